import { isHelpRequest } from "../../src/app/index.ts"

/** A slash command as it was sent to a host session. */
export interface CommandInvocation {
  readonly hostSessionId: string
  /** The command's name, without the slash. */
  readonly name: string
  readonly argumentText: string
}

export function formatCommandLine({ name, argumentText }: CommandInvocation): string {
  return `/${name} ${argumentText}`.trim()
}

/** Whether the command only reads state or cancels a merge, so that it is safe whoever sent it. */
export function isUnprivilegedCommand(invocation: CommandInvocation): boolean {
  if (isHelpRequest(invocation.argumentText)) return true
  return /^\/(sessions|session-diff)\b|^\/merge\s+--cancel$/.test(formatCommandLine(invocation))
}

/** Whether the command is a /merge with no option other than a plan id or a message, so that the full gate applies. */
export function isPlainMerge(invocation: CommandInvocation): boolean {
  return /^\/merge( +(plan-[\d-]+|-m +("[^"\\]*"|'[^']*')))*$/.test(formatCommandLine(invocation))
}

/** Whether the command acts on the session's change, and so must not run while a turn is still editing it. */
export function requiresIdleSession(invocation: CommandInvocation): boolean {
  if (isHelpRequest(invocation.argumentText)) return false
  return /^\/(apply|decide|undo-merge|merge(?! +--cancel$))\b/.test(formatCommandLine(invocation))
}
