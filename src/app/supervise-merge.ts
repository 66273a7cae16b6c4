// Runs a merge for a chat: registers it so that it can be cancelled, and handles its interruption.
import { holdLanding, type MergeRequest, releaseLandingHold, runMerge } from "../merge/index.ts"
import { recordUserPrompt } from "../session/index.ts"
import { logAndIgnore } from "../util/index.ts"
import type { ActiveSession, RunningMerge } from "./active-session.ts"
import type { Codeforge } from "./codeforge.ts"
import { appendStatusLine, type CommandResult } from "./events.ts"

/** Whether `request` may lead to a review. A forced merge does not, nor does one with nothing to merge. */
export async function mayNeedReview(activeSession: ActiveSession, request: MergeRequest): Promise<boolean> {
  if (request.force) return false
  const { session } = activeSession
  // If this fails, the merge fails too, and reports it.
  if (!session.hasChange) await activeSession.refreshState().catch(logAndIgnore("refresh the state before a merge"))
  return session.hasChange || request.withMine !== undefined
}

/** Clears `runningMerge`, and records the prompts that the user sent while it ran. */
function endMerge(activeSession: ActiveSession): void {
  activeSession.runningMerge = undefined
  // A hold that came too late to stop the landing must not apply to the next change.
  if (activeSession.session.state.merge.isLandingHeld && !activeSession.session.hasChange) {
    releaseLandingHold(activeSession.session)
  }
  for (const { text, messageId } of activeSession.promptsDuringMerge.splice(0)) {
    recordUserPrompt(activeSession.session, text, messageId)
  }
}

/** Runs the merge loop for `request`, until it ends, `signal` is aborted or `activeSession.cancelMerge` is called. */
export async function superviseMerge(
  codeforge: Pick<Codeforge, "host" | "reviewCoordinator" | "maintenance">,
  activeSession: ActiveSession,
  { request, signal }: { request: MergeRequest; signal?: AbortSignal },
): Promise<CommandResult> {
  const { session } = activeSession
  const merge: RunningMerge = { abortController: new AbortController(), coderIds: new Set() }
  // A second, concurrent merge fails, and must not replace the first one here.
  activeSession.runningMerge ??= merge
  // The merge itself handles what the queued notices report, such as a conflict.
  activeSession.drainNotices()
  const cancelSignal = merge.abortController.signal
  const context = {
    session,
    host: codeforge.host,
    reviewCoordinator: codeforge.reviewCoordinator,
    signal: signal ? AbortSignal.any([signal, cancelSignal]) : cancelSignal,
    coderIds: merge.coderIds,
  }
  try {
    const outcome = await runMerge(context, request)
    // A host shows no result for a turn that the user has interrupted.
    const failure = session.state.merge.lastFailure
    if (signal?.aborted && request.userAuthorized && failure) {
      codeforge.host.showNotification(session.hostSessionId, failure.reason, "warning")
    }
    return appendStatusLine(activeSession.appendNotices(outcome))
  } finally {
    if (context.signal.aborted && session.hasChange) holdLanding(session)
    if (activeSession.runningMerge === merge) endMerge(activeSession)
    activeSession.markUnsynced()
    codeforge.maintenance.schedule()
  }
}
