// Tested on opencode 2.2.5. A command carries the user's authorization, but opencode does not identify its sender, and
// an agent's shell can reach the API. So a command counts as the user's only if no agent has a shell that could have
// sent it, or if the user confirms it.

import { CodeforgeError, logAndIgnore } from "../../../src/util/index.ts"
import { assertNoAgentClient } from "../../../src/worktree/index.ts"
import {
  type CommandInvocation,
  formatCommandLine,
  isPlainMerge,
  isUnprivilegedCommand,
} from "../command-invocation.ts"
import type { HostSessions } from "../host-sessions.ts"
import type { AgentShells } from "./agent-shells.ts"

export interface SenderCheck {
  readonly sessions: HostSessions
  readonly shells: AgentShells
  /** Asks the user a yes-or-no question. Undefined if no terminal can show one. */
  readonly confirm?: (question: string) => Promise<boolean>
}

/** A faster answer is assumed to come from `opencode run --auto` and not from a person. */
const MIN_HUMAN_RESPONSE_MS = 700

/** Whether any of `candidateIds` has the same top-level session as `hostSessionId`. */
async function hasSameRoot(sessions: HostSessions, hostSessionId: string, candidateIds: string[]): Promise<boolean> {
  async function findRootId(id: string): Promise<string> {
    return (await sessions.findRootSessionId(id).catch(logAndIgnore(`find the root of session ${id}`))) ?? id
  }
  const [rootId, candidateRootIds] = await Promise.all([
    findRootId(hostSessionId),
    Promise.all(candidateIds.map(findRootId)),
  ])
  return candidateRootIds.includes(rootId)
}

function createSenderError({ name }: CommandInvocation, reason: string, hint: string): CodeforgeError {
  return new CodeforgeError("COMMAND_SENDER_UNVERIFIED", `Not run: /${name} is for the user, and ${reason}.`, { hint })
}

/** Throws a `CodeforgeError` if an agent's shell could have sent `invocation` and the user does not confirm it. */
export async function assertSentByUser(
  invocation: CommandInvocation,
  { sessions, shells, confirm }: SenderCheck,
): Promise<void> {
  if (isUnprivilegedCommand(invocation)) return
  const { hostSessionId } = invocation
  if (await hasSameRoot(sessions, hostSessionId, shells.listSessionsAwaitingShell())) {
    const hint = "If you typed it, wait or press Esc, then type it again."
    throw createSenderError(invocation, "this chat's agent is running a shell", hint)
  }

  // This also finds a detached process, which opencode does not track.
  assertNoAgentClient(invocation.name)

  const shellSessionIds = shells.listSessionsRunningShell()
  // A plain /merge lands nothing without checks and a review, so an unrelated session's shell is ignored.
  const needsConfirmation = isPlainMerge(invocation)
    ? await hasSameRoot(sessions, hostSessionId, shellSessionIds)
    : shellSessionIds.length > 0
  if (!needsConfirmation) return

  const askedAt = Date.now()
  const commandLine = formatCommandLine(invocation)
  const isConfirmed = await confirm?.(
    `Did you type ${commandLine}? An agent's shell is running, and could have sent it.`,
  )
  if (isConfirmed && Date.now() - askedAt >= MIN_HUMAN_RESPONSE_MS) return
  throw createSenderError(
    invocation,
    "an agent's shell, which is still running, could have sent it",
    "If you typed it, confirm it when the terminal asks (not under --auto), or stop that shell first.",
  )
}
