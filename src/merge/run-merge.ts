// The entry point of a merge: locking, crash recovery, open questions and error reporting around the merge loop.

import { assertKnownCheckNames } from "../checks/index.ts"
import { readPlan } from "../knowledge/index.ts"
import { getDismissibleFinding, omitNextStep } from "../review/index.ts"
import {
  captureWorktreeStateIfPresent,
  createActivityPatch,
  hasWorktreeFiles,
  type LockedSession,
  type PendingQuestion,
  restoreExcludedPaths,
  type Session,
  syncFromCheckout,
} from "../session/index.ts"
import { readSettings } from "../storage/index.ts"
import { CodeforgeError, formatError, joinParagraphs, logAndIgnore, logError, toCodeforgeError } from "../util/index.ts"
import { applyAnswer, findAnsweredQuestion } from "./answers.ts"
import { createNothingToMergeError } from "./candidate.ts"
import { hasPendingWrite, recoverPendingWrites } from "./land/transaction.ts"
import { runMergeLoop } from "./merge-loop.ts"
import type { MergeContext, MergeOutput } from "./merge-run.ts"
import { assertPublishable } from "./pull-request.ts"
import { formatOpenQuestion } from "./questions.ts"
import type { MergeOutcome, MergeRequest } from "./request.ts"
import { resolveSelection } from "./selection.ts"
import { truncateReport } from "./summary.ts"
import { assertWithMinePathsUncommitted } from "./user-files.ts"

interface LockedMergeContext extends MergeContext {
  readonly session: LockedSession
  readonly output: MergeOutput
}

/** Throws if the session is not isolated, the settings are invalid, or `request` names an unknown check, plan or finding. */
export async function assertMergeable(session: Session, request: MergeRequest): Promise<void> {
  if (!session.state.identity.isolated) {
    throw new CodeforgeError("SESSION_NOT_ISOLATED", "Nothing to merge: this chat works directly in the checkout.", {
      hint: "Commit there, or run /isolate on.",
    })
  }
  await assertKnownCheckNames(session, readSettings(session.checkout), request.skipChecks ?? [])
  for (const { id } of request.dismissals ?? []) getDismissibleFinding(session.state, id)
  if (request.planId) readPlan(session.repository.stateDirectory, request.planId)
}

async function startMerge(context: LockedMergeContext, request: MergeRequest): Promise<MergeOutcome> {
  const { session } = context
  await assertMergeable(session, request)
  // The checks need the ignored files, which an evicted worktree gets only from a sync.
  const isEvicted = session.hasChange && !hasWorktreeFiles(session)
  if (request.withMine || isEvicted) await syncFromCheckout(session)
  if (!session.state.revisions) throw createNothingToMergeError()
  const settings = readSettings(session.checkout)
  await assertWithMinePathsUncommitted(session, request)
  if (request.pr) await assertPublishable(session, request, settings)
  if (request.planId) session.setPlanId(request.planId)
  const initialState = { startedAt: Date.now(), lostRaceCount: 0, rewritingCheckNames: [] }
  const only = await resolveSelection(session, request)
  try {
    return await runMergeLoop({ ...context, ...initialState, request: { ...request, only }, settings })
  } finally {
    // A pending write must be completed first. If it or this call fails, the next command restores the paths.
    if (!hasPendingWrite(session)) await restoreExcludedPaths(session).catch(logAndIgnore("restore excluded paths"))
  }
}

/** Acts on an answer to `question` from outside the chat. Without one, the outcome repeats the question. */
async function resumeIfAnswered(context: LockedMergeContext, question: PendingQuestion): Promise<MergeOutcome> {
  const { session, output } = context
  await captureWorktreeStateIfPresent(session)
  const answeredQuestion = await findAnsweredQuestion(session).catch((error) => {
    logError("read the answer to the open question", error)
    output.notes.push(formatError(error))
    return undefined
  })
  const action = answeredQuestion && applyAnswer(session, answeredQuestion)
  if (action && "merge" in action) return startMerge(context, action.merge)
  if (action && "forModel" in action) return { status: "failed", text: `Not merged yet. ${action.forModel}` }
  return { status: "awaiting", text: formatOpenQuestion(session, question) }
}

function toMergeError(error: unknown, signal: AbortSignal): CodeforgeError {
  if (!signal.aborted || error instanceof CodeforgeError) return toCodeforgeError(error)
  return new CodeforgeError("MERGE_CANCELLED", "Not merged: the merge was stopped. The work is kept.", {
    hint: "Run /merge to continue.",
    cause: error,
  })
}

/** Marks the session as merging for the duration of the merge, and stores the reason for a failure. */
async function runLockedMerge(context: LockedMergeContext, request: MergeRequest): Promise<MergeOutcome> {
  const { session, signal } = context
  session.update({ merge: { stage: "Starting", lastFailure: undefined } }, createActivityPatch())
  try {
    const recoveredWrite = await recoverPendingWrites(session)
    if (recoveredWrite?.branch && recoveredWrite.event !== "undone") {
      return { status: "merged", text: `An interrupted merge is now finished: ${recoveredWrite.summary}` }
    }
    const { question } = session.state
    if (question && !request.resetReviewState) return await resumeIfAnswered(context, question)
    return await startMerge(context, request)
  } catch (error) {
    const { summary, hint } = toMergeError(error, signal)
    const { digest = "" } = session.state.change
    if (session.hasChange) session.update({ merge: { lastFailure: { digest, reason: `${summary} ${hint}` } } })
    throw error
  } finally {
    session.update({ merge: { stage: undefined } })
  }
}

/** Takes the session's lock and runs a merge. Never throws: an error becomes a `failed` outcome, and the work is kept. */
export async function runMerge(context: MergeContext, request: MergeRequest): Promise<MergeOutcome> {
  const { session, host, signal } = context
  const output: MergeOutput = { notes: [] }
  // The outcome of a model's merge goes only to the model.
  const notifyUser = (text: string): void => host.showNotification(session.hostSessionId, text, "warning")
  let outcome: MergeOutcome
  try {
    outcome = await session.withLock((locked) => runLockedMerge({ ...context, session: locked, output }, request))
    if (outcome.status === "merged" && !request.userAuthorized) notifyUser(outcome.text)
  } catch (error) {
    logError(`merge session ${session.id}`, error)
    const { code, message } = toMergeError(error, signal)
    outcome = { status: "failed", text: message, errorCode: code }
    if (!request.userAuthorized) notifyUser(outcome.text)
  }
  const report = output.reviewReport && truncateReport(omitNextStep(output.reviewReport))
  return { ...outcome, text: joinParagraphs(report, ...new Set(output.notes), outcome.text) }
}
