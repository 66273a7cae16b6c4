import { holdLanding, releaseLandingHold } from "../merge/index.ts"
import { AGENT_ENV_VARIABLE, CodeforgeError, logError, toCodeforgeError } from "../util/index.ts"
import { assertNoAgentClient } from "../worktree/index.ts"
import type { CommandInput } from "./arguments.ts"
import {
  type CommandCaller,
  type CommandOutcome,
  handleAdrInit,
  handleApply,
  handleDecide,
  handleDiscardSession,
  handleIsolate,
  handleMerge,
  handleRestoreSession,
  handleSessionDiff,
  handleSessions,
  handleUndoMerge,
} from "./command-handlers.ts"
import { type CommandHelp, formatCommandHelp, isHelpRequest } from "./command-help.ts"
import { appendStatusLine } from "./events.ts"
import { MERGE_ARGUMENT_HELP } from "./merge-arguments.ts"
import type { SessionRegistry } from "./session-registry.ts"

interface SlashCommand extends CommandHelp {
  /** A string is short for a result with the status "done". */
  run(caller: CommandCaller, input: CommandInput): Promise<CommandOutcome | string>
  /** Whether the output ends with `codeforge: <status>`, for scripts. */
  readonly hasStatusLine?: boolean
  /** A read-only command keeps the user's pending merge authorization. Any other revokes it. */
  readonly isReadOnly?: boolean
}

/** Every slash command, by name. Each has a description for the host in `commands/<name>.md`. */
export const SLASH_COMMANDS: Readonly<Record<string, SlashCommand>> = {
  merge: {
    usage: "/merge [plan_id] [options]",
    arguments: MERGE_ARGUMENT_HELP,
    run: handleMerge,
    hasStatusLine: true,
  },
  decide: {
    usage: "/decide <number, keyword or text>",
    arguments: [
      ["(nothing)", "Show the open decision again"],
      ["number or keyword", "Choose that option"],
      ["text", "Send your own instructions to the agent"],
    ],
    run: handleDecide,
    hasStatusLine: true,
  },
  "undo-merge": { usage: "/undo-merge", run: handleUndoMerge },
  apply: {
    usage: "/apply [paths]",
    arguments: [["paths", "Copy only these; by default, the whole change"]],
    run: handleApply,
  },
  "discard-session": {
    usage: "/discard-session [id] [--only <paths>] [--purge [--yes]]",
    arguments: [
      ["id", "Another session, as /sessions shows it"],
      ["--only <paths>", "Discard these paths, and keep the rest"],
      ["--purge", "Delete it permanently; asks for --yes"],
      ["--yes", "Confirm --purge"],
    ],
    run: handleDiscardSession,
  },
  "restore-session": {
    usage: "/restore-session [id]",
    arguments: [["id", "As /sessions shows it; by default, this chat's latest"]],
    run: handleRestoreSession,
  },
  isolate: { usage: "/isolate on|off", run: handleIsolate },
  "adr-init": { usage: "/adr-init", run: handleAdrInit },
  sessions: { usage: "/sessions", run: handleSessions, isReadOnly: true },
  "session-diff": {
    usage: "/session-diff [id]",
    arguments: [["id", "Another session, as /sessions shows it"]],
    run: handleSessionDiff,
    isReadOnly: true,
  },
}

export interface CommandInvocation {
  readonly hostSessionId: string
  /** The command's name, without the slash. */
  readonly name: string
  /** What the user typed after the name. */
  readonly text: string
}

/** Runs a slash command, except for a merge that it requests. Never rejects: an error becomes a "failed" result. */
export async function dispatchCommand(
  sessions: SessionRegistry,
  invocation: CommandInvocation,
): Promise<CommandOutcome> {
  const outcome = await executeCommand(sessions, invocation).catch((error): CommandOutcome => {
    logError(`run /${invocation.name}`, error)
    const { code, message } = toCodeforgeError(error)
    return { status: "failed", text: message, errorCode: code }
  })
  if ("merge" in outcome || !SLASH_COMMANDS[invocation.name]?.hasStatusLine) return outcome
  return appendStatusLine(outcome)
}

async function executeCommand(
  sessions: SessionRegistry,
  { hostSessionId, name, text }: CommandInvocation,
): Promise<CommandOutcome> {
  if (process.env[AGENT_ENV_VARIABLE]) {
    const summary = `/${name} is for the user, and this opencode was started by an agent.`
    throw new CodeforgeError("USER_ONLY_COMMAND", summary, { hint: "Ask the user to type it." })
  }
  const caller = await sessions.resolveCaller(hostSessionId)
  const command = SLASH_COMMANDS[name]
  if (!caller.isPrimary || !command) {
    const hint = "Type it in the top-level chat."
    throw new CodeforgeError("UNKNOWN_COMMAND", `/${name} does not work in this chat.`, { hint })
  }
  if (isHelpRequest(text)) return { status: "done", text: formatCommandHelp(name, command) }
  if (!command.isReadOnly) assertNoAgentClient(name)
  const { activeSession } = caller
  const { session } = activeSession
  const hasRevokedMerge = !command.isReadOnly && activeSession.consumeMergeAuthorization() !== undefined
  // The model may still call `session_merge`, which would land the change if `auto_merge` is set.
  if (hasRevokedMerge) holdLanding(session)
  const usage = `${command.usage}\nFor details: /${name} --help`
  const outcome = await command.run({ ...caller, hasRevokedMerge }, { text, usage })
  if (typeof outcome === "string") return activeSession.appendNotices({ status: "done", text: outcome })
  if ("merge" in outcome && !outcome.merge.dryRun && !session.isMerging) releaseLandingHold(session)
  return outcome
}
