// One function for each slash command. slash-commands.ts has their table and the checks that precede all of them.
import { scaffoldAdrDirectory } from "../knowledge/index.ts"
import {
  applyAnswer,
  applyUnreviewedChanges,
  assertMergeable,
  createNothingToMergeError,
  findAnsweredQuestion,
  formatQuestion,
  type MergeRequest,
  recordAnswer,
  undoMerge,
} from "../merge/index.ts"
import { captureWorktreeState, evictWorktree, hasWorktreeFiles, type Session } from "../session/index.ts"
import { CodeforgeError, formatCodeBlock, formatMessage, joinParagraphs } from "../util/index.ts"
import { type CommandInput, createUsageError, parseArguments, resolveProjectPath } from "./arguments.ts"
import { loadChangeView } from "./change-view.ts"
import { discardById, discardSession, restoreSession } from "./discard.ts"
import { parseDiscardArguments } from "./discard-arguments.ts"
import type { CommandResult } from "./events.ts"
import { parseMergeArguments } from "./merge-arguments.ts"
import { captureHasChange, isMergingOrChecking } from "./session-lock.ts"
import type { ResolvedCaller } from "./session-registry.ts"
import { formatSessionChange } from "./session-reports.ts"
import { formatSessionTable } from "./session-table.ts"
import { loadSessionStatuses } from "./status.ts"

/** A finished command, or a merge that the caller has yet to run. */
export type CommandOutcome = CommandResult | { readonly merge: MergeRequest }

export interface CommandCaller extends ResolvedCaller {
  /** Whether the command revoked a typed /merge for which the model had not yet called `session_merge`. */
  readonly hasRevokedMerge: boolean
}

export async function handleMerge(
  { activeSession, directory, hasRevokedMerge }: CommandCaller,
  input: CommandInput,
): Promise<CommandOutcome | string> {
  const { session } = activeSession
  const request = parseMergeArguments(input, (path) => resolveProjectPath(session, directory, path))
  if (request === "cancel") {
    if (activeSession.cancelMerge()) return "Stopping the merge. The work is kept."
    if (hasRevokedMerge) return "The merge is cancelled. Nothing lands until /merge is typed again."
    const hint = "There is nothing to cancel."
    throw new CodeforgeError("MERGE_NOT_RUNNING", "No merge is running in this chat.", { hint })
  }
  await assertMergeable(session, request)
  if (!session.hasChange && !hasWorktreeFiles(session) && !request.withMine) throw createNothingToMergeError()
  return { merge: request }
}

/** Without `text`, it looks for an answer that was given outside the chat, and otherwise repeats the question. */
export async function handleDecide(
  { activeSession }: ResolvedCaller,
  { text }: CommandInput,
): Promise<CommandOutcome | string> {
  const { session } = activeSession
  await activeSession.refreshState()
  const { question } = session.state
  const answeredQuestion =
    question && !text.trim()
      ? await findAnsweredQuestion(session)
      : recordAnswer(session, { text, via: "chat", from: "the user" })
  if (!answeredQuestion) return { status: "awaiting", text: question ? formatQuestion(question) : "" }
  const nextAction = applyAnswer(session, answeredQuestion)
  if ("forModel" in nextAction) {
    activeSession.resumePrompt = nextAction.forModel
    return { status: "done", text: nextAction.forModel, resumesModel: true }
  }
  return "merge" in nextAction ? nextAction : activeSession.withLock(discardSession)
}

export async function handleUndoMerge({ activeSession }: ResolvedCaller, input: CommandInput): Promise<string> {
  parseArguments(input, {})
  return activeSession.withLock(undoMerge)
}

export async function handleApply({ activeSession, directory }: ResolvedCaller, input: CommandInput): Promise<string> {
  const { session } = activeSession
  const { positionals } = parseArguments(input, {}, Number.POSITIVE_INFINITY)
  if (!session.state.identity.isolated) {
    throw new CodeforgeError("SESSION_NOT_ISOLATED", "Nothing to apply: this chat works directly in the checkout.", {
      hint: "Its edits are already there.",
    })
  }
  const paths = positionals.map((path) => resolveProjectPath(session, directory, path))
  return activeSession.withLock((locked) => applyUnreviewedChanges(locked, paths))
}

function isOwnId(session: Session, id: string): boolean {
  return id === session.id || id === session.hostSessionId
}

export async function handleDiscardSession(
  { activeSession, directory }: ResolvedCaller,
  input: CommandInput,
): Promise<string> {
  const { session } = activeSession
  const { id, ...options } = parseDiscardArguments(input, (path) => resolveProjectPath(session, directory, path))
  if (id && !isOwnId(session, id)) return discardById(session.repository, id, options)
  return activeSession.withLock((locked) => discardSession(locked, options))
}

export async function handleRestoreSession({ activeSession }: ResolvedCaller, input: CommandInput): Promise<string> {
  const [id] = parseArguments(input, {}, 1).positionals
  return activeSession.withLock((locked) => restoreSession(locked, id))
}

export async function handleIsolate({ activeSession }: ResolvedCaller, input: CommandInput): Promise<string> {
  const currentMode = activeSession.session.state.identity.isolated ? "on" : "off"
  const requestedMode = parseArguments(input, {}, 1).positionals[0]?.toLowerCase()
  if (requestedMode !== "on" && requestedMode !== "off") {
    throw createUsageError(`isolation is ${currentMode}; specify "on" or "off".`, input.usage)
  }
  if (requestedMode === currentMode) return `Isolation is already ${currentMode}.`
  return activeSession.withLock(async (session) => {
    if (await captureHasChange(session)) {
      const hint = "Run /merge or /discard-session first."
      throw new CodeforgeError("SESSION_HAS_CHANGE", "Isolation stays on: this chat has a change.", { hint })
    }
    const isolated = requestedMode === "on"
    const backupNotice = !isolated && session.state.revisions ? await evictWorktree(session) : undefined
    session.setIsolated(isolated)
    session.recordAuditEvent("isolation", requestedMode)
    if (isolated) return "Isolation is on: this chat works in its own worktree again."
    return joinParagraphs(
      "Isolation is off: this chat now edits your checkout directly, with no gate. /isolate on turns it back on.",
      backupNotice,
    )
  })
}

export async function handleAdrInit({ activeSession }: ResolvedCaller, input: CommandInput): Promise<string> {
  parseArguments(input, {})
  return activeSession.withSyncedWorktree(async (session) => {
    const { isolated } = session.state.identity
    const addedPaths = await scaffoldAdrDirectory(isolated ? session.worktree : session.checkout)
    if (isolated) await captureWorktreeState(session)
    if (addedPaths.length === 0) return "docs/adr/ already has its README and template. Nothing was changed."
    if (!isolated) return formatMessage("Added:", addedPaths)
    return formatMessage("Added to this session's change:", addedPaths, "/merge lands them.")
  })
}

export async function handleSessions({ activeSession }: ResolvedCaller, input: CommandInput): Promise<string> {
  parseArguments(input, {})
  await activeSession.refreshState()
  const { repository, id } = activeSession.session
  const statuses = await loadSessionStatuses(repository)
  const table = formatSessionTable(statuses, id)
  return statuses.length > 0 ? formatCodeBlock(table) : table
}

export async function handleSessionDiff({ activeSession }: ResolvedCaller, input: CommandInput): Promise<string> {
  const { session } = activeSession
  const [id] = parseArguments(input, {}, 1).positionals
  if (id && !isOwnId(session, id)) return formatSessionChange(await loadChangeView(session.repository, id))
  if (session.hasChange && !isMergingOrChecking(session)) await activeSession.prepareWorktree()
  await activeSession.refreshState()
  return formatSessionChange(session)
}
