// What happens at the start and at the end of a turn in a top-level host session.
import { isDeepStrictEqual } from "node:util"
import type { Snapshot } from "../git/index.ts"
import { applyAnswer, findAnsweredQuestion, holdLanding, matchOption, recordAnswer } from "../merge/index.ts"
import { CHANGE_TARGET_KEY, createDismissalPatch, hasReviewerMention } from "../review/index.ts"
import {
  beginCheckpoint,
  captureWorktreeState,
  deactivateWorktree,
  endCheckpoint,
  isTextOnlyTurn,
  isWorktreeOpen,
  type LockedSession,
  predictTargetConflicts,
  recordModelReply,
  recordUserPrompt,
  saveSessionRefs,
} from "../session/index.ts"
import { formatError, formatMessage, type Host, logAndIgnore, logError, toSingleLine } from "../util/index.ts"
import type { ActiveSession } from "./active-session.ts"
import type { Prompt } from "./events.ts"

const LANDING_HOLD_NOTICE = "After this message, nothing lands until /merge is typed again."

/** Applies an answer to the pending question that was given on the command line or in a pull request. */
async function applyExternalAnswer(activeSession: ActiveSession): Promise<void> {
  const answeredQuestion = await findAnsweredQuestion(activeSession.session).catch((error) => {
    logError("look for an answer to the pending question", error)
    activeSession.notifyUserAndModel(formatError(error))
  })
  if (!answeredQuestion) return
  const nextAction = applyAnswer(activeSession.session, answeredQuestion)
  if ("forModel" in nextAction) activeSession.notifyUserAndModel(nextAction.forModel)
  else activeSession.queueModelNotice("The paused merge is to be tried again. Call session_merge to resume it.")
}

/**
 * If the prompt `text` is an option of the model's pending question, applies it as the answer and returns true.
 * The question of a paused merge accepts only /decide.
 */
function applyPromptAsAnswer(activeSession: ActiveSession, text: string): boolean {
  const { session } = activeSession
  const { question } = session.state
  if (!question || question.answer) return false
  const isOption = Boolean(matchOption(question, text))
  if (question.pausedMerge) {
    const notice = `That did not answer the paused merge. The user must type /decide ${toSingleLine(text)}`
    if (isOption) activeSession.notifyUserAndModel(notice)
    return false
  }
  if (!isOption) {
    activeSession.queueModelNotice("Your question stays open, and blocks merges, until the user answers with /decide.")
    return false
  }
  const nextAction = applyAnswer(session, recordAnswer(session, { text, via: "chat", from: "the user" }))
  if ("forModel" in nextAction) activeSession.queueModelNotice(nextAction.forModel)
  return true
}

/** Handles a prompt that is not a slash command: as an answer to the pending question, or else as a request. */
async function processUserPrompt(activeSession: ActiveSession, { messageId, text }: Prompt): Promise<void> {
  const { session } = activeSession
  const isAnswer = text === activeSession.resumePrompt || applyPromptAsAnswer(activeSession, text)
  if (!isAnswer) {
    recordUserPrompt(session, text, messageId)
    // /merge dismisses a rejection of the change. For a plan or a pull request, the user's @reviewer does.
    if (hasReviewerMention(text)) {
      session.update(createDismissalPatch(session.state, ({ targetKey }) => targetKey !== CHANGE_TARGET_KEY))
    }
  }
  await applyExternalAnswer(activeSession)
}

/** Synchronizes the worktree with the checkout, and begins the undo checkpoint of the turn `messageId`. */
async function syncAndCheckpoint(activeSession: ActiveSession, host: Host, messageId: string): Promise<void> {
  const { session } = activeSession
  activeSession.recordHostCwd()
  const earlierConflicts = new Set(session.state.change.conflictedPaths)
  async function beginUndoCheckpoint(locked: LockedSession): Promise<void> {
    // Such a host's own undo covers the sessions that work in the checkout.
    if (host.changesSessionCwd && !locked.state.identity.isolated) return
    await beginCheckpoint(locked, messageId).catch((error) => {
      logError("begin an undo checkpoint", error)
      activeSession.notifyUserAndModel(`/undo will not cover this turn.\n${formatError(error)}`)
    })
  }
  await activeSession.withSyncedWorktree(beginUndoCheckpoint, await activeSession.snapshotPrefetch.take())
  const remainingConflicts = session.state.change.conflictedPaths.filter((path) => earlierConflicts.has(path))
  if (remainingConflicts.length > 0) {
    activeSession.queueModelNotice(formatMessage("These files still have conflicts to resolve:", remainingConflicts))
  }
}

/** Binds a new merge authorization to the turn of `prompt` and returns true, or revokes one of an earlier turn. */
function bindMergeAuthorization(activeSession: ActiveSession, prompt: Prompt): boolean {
  const authorization = activeSession.mergeAuthorization
  if (!authorization) return false
  if (!authorization.hasTurnStarted) {
    authorization.hasTurnStarted = true
    return true
  }
  if (!prompt.joinsRunningTurn) activeSession.mergeAuthorization = undefined
  return false
}

/** Prepares the worktree for the turn of `prompt`, and records the prompt. During a merge, both are deferred. */
export async function beginTurn(activeSession: ActiveSession, host: Host, prompt: Prompt): Promise<void> {
  const { session } = activeSession
  const isMergeCommand = bindMergeAuthorization(activeSession, prompt)
  // A typed /merge may still be waiting for the model's call of `session_merge`.
  const hasMerge = session.isMerging || activeSession.runningMerge || activeSession.mergeAuthorization
  if (hasMerge && !isMergeCommand) {
    holdLanding(session)
    activeSession.notifyUserAndModel(LANDING_HOLD_NOTICE)
  }
  async function setUpTurn(): Promise<void> {
    await syncAndCheckpoint(activeSession, host, prompt.messageId)
    if (!isMergeCommand) await processUserPrompt(activeSession, prompt)
  }
  if (!session.isMerging) return setUpTurn()
  activeSession.deferredTurnSetups.push(setUpTurn)
  if (!isMergeCommand) activeSession.promptsDuringMerge.push(prompt)
  activeSession.queueModelNotice(
    `This message was sent during a merge (${session.state.merge.stage}). Edits and commands are refused until that has ended, and are no part of it.`,
  )
}

/**
 * Stores the result of a turn and ends its undo checkpoint. A worktree without a change is deactivated. Returns the
 * worktree's snapshot, if the turn had one.
 */
async function saveTurnResult(session: LockedSession, host: Host): Promise<Snapshot | undefined> {
  if (!session.state.identity.isolated || !isWorktreeOpen(session)) {
    await endCheckpoint(session)
    return undefined
  }
  const snapshot = await captureWorktreeState(session)
  if (isTextOnlyTurn(session.state)) {
    const reply = await host.getLastReply(session.hostSessionId).catch(logAndIgnore("read the model's last reply"))
    recordModelReply(session, reply ?? "")
  }
  await endCheckpoint(session)
  await saveSessionRefs(session)
  deactivateWorktree(session, snapshot)
  return snapshot
}

/** Warns the user, once for each set of paths, if the change conflicts with new commits on its target. */
async function warnOfTargetConflicts(activeSession: ActiveSession, host: Host): Promise<void> {
  const { session } = activeSession
  const paths = await predictTargetConflicts(session)
  const isReported = isDeepStrictEqual(paths, activeSession.reportedConflictPaths)
  activeSession.reportedConflictPaths = paths
  if (isReported || paths.length === 0) return
  const summary = `This chat's change conflicts with new commits on ${session.state.change.target} in:`
  const warning = formatMessage(summary, paths, "/merge has the coder resolve the conflicts.")
  host.showNotification(session.hostSessionId, warning, "warning")
}

/** Revokes the turn's unused merge authorization and, unless a merge is running, stores the turn's result. */
export async function endTurn(activeSession: ActiveSession, host: Host): Promise<void> {
  const { session } = activeSession
  activeSession.debouncedRefresh.handleTurnEnd()
  activeSession.deferredTurnSetups.length = 0
  if (activeSession.mergeAuthorization?.hasTurnStarted) {
    activeSession.mergeAuthorization = undefined
    const warning = "Nothing was merged: the model did not call session_merge. Type /merge again."
    host.showNotification(session.hostSessionId, warning, "warning")
  }
  if (session.isMerging || !session.exists) return
  await activeSession.snapshotPrefetch.trackCapture(activeSession.withLock((locked) => saveTurnResult(locked, host)))
  if (session.hasChange || session.state.question) {
    const { title } = await host.getSessionInfo(session.hostSessionId)
    session.setTitle(title)
    await warnOfTargetConflicts(activeSession, host).catch(logAndIgnore("predict conflicts"))
  }
}
