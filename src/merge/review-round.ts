import {
  CHANGE_TARGET_KEY,
  createDismissalPatch,
  createSessionTarget,
  dismissFinding,
  type Review,
} from "../review/index.ts"
import type { ReviewRecord } from "../session/index.ts"
import { type Change, CodeforgeError, formatCount } from "../util/index.ts"
import { applyAnswer } from "./answers.ts"
import { getCurrentRound, type MergeAttempt, type MergeRun, reportStage } from "./merge-run.ts"

/** A review whose reviewers have ended. Its verdict is not stored yet. */
export interface EndedReview {
  readonly review: Review
  /** The reasons why any reviewer submitted no verdict. */
  readonly failures: readonly string[]
}

export function reportReviewStage(run: MergeRun): void {
  const { request, settings } = run
  reportStage(run, request.dryRun ? "Review" : `Review, round ${getCurrentRound(run)} of ${settings.max_review_loops}`)
}

/** Without this label, a reviewer would report the paths outside `--only` as missing work. */
function formatPartialLabel({ entries }: Change): string {
  return `${formatCount(entries.length, "file")} of the session's change, which the user merges apart from the rest`
}

/** Runs the reviewers on `attempt`, until they end or `signal` aborts them. */
export async function runReviewers(run: MergeRun, attempt: MergeAttempt, signal = run.signal): Promise<EndedReview> {
  const { session, settings, reviewCoordinator } = run
  const { change, diffs = [], criteria, checkRun } = attempt
  reportReviewStage(run)
  const target = createSessionTarget(session, change, diffs)
  const review = await reviewCoordinator.prepareReview({
    session,
    settings,
    target: session.state.change.excluded ? { ...target, label: formatPartialLabel(change) } : target,
    criteria,
    round: getCurrentRound(run),
    checks: checkRun?.results ?? [],
    note: run.coderReply,
  })
  return { review, failures: await reviewCoordinator.spawnReviewers(review, signal) }
}

/** Stores the verdict of a review, and returns its record. Throws if the reviewers gave none. */
export async function storeVerdict(run: MergeRun, { review, failures }: EndedReview): Promise<ReviewRecord> {
  const { session, signal } = run
  const round = getCurrentRound(run)
  const record = await review.finalize()
  if (record) return record

  session.recordAuditEvent("review", `No verdict: ${failures.join(" ")}`, { round, usage: review.usage })
  signal.throwIfAborted()
  throw new CodeforgeError("NO_VERDICT", "Not merged: there is no verdict, so nothing is approved. The work is kept.", {
    hint: "Run /merge to try again.",
    details: failures,
  })
}

/**
 * Resets the round count and closes the open question. Dismisses the findings that `request` names or, if it names
 * none, the rejections of the change, so that it is reviewed again.
 */
export function resetReviewState({ session, request: { dismissals = [] } }: MergeRun): void {
  for (const dismissal of dismissals) dismissFinding(session, dismissal)
  const { question, change } = session.state
  if (question && !question.pausedMerge) {
    // Applying the answer adds it to the user's prompts, which the reviewer is shown.
    if (question.answer) applyAnswer(session, question)
    else session.recordAuditEvent("answer", `dropped by a merge, unanswered: ${question.text}`)
  }
  const dismissalPatch = createDismissalPatch(
    session.state,
    ({ targetKey, digest }) => targetKey === CHANGE_TARGET_KEY || digest === change.digest,
  )
  session.update({ merge: { roundsUsed: 0 }, question: undefined }, dismissals.length > 0 ? {} : dismissalPatch)
}
