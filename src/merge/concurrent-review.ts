// Starts a round's review beside checks that take long.
import { setImmediate as yieldToEventLoop } from "node:timers/promises"
import { type CheckContext, type CheckResult, getFailedChecks } from "../checks/index.ts"
import { listTreeEntries, resolveRawPath } from "../git/index.ts"
import { logAndIgnore, lstatIfExists, SUBMODULE_MODE } from "../util/index.ts"
import { getCurrentRound, type MergeAttempt, type MergeRun } from "./merge-run.ts"
import { type EndedReview, reportReviewStage, runReviewers } from "./review-round.ts"

/** Most failures occur within this time, and so cost no review. */
export const REVIEW_START_DELAY_MS = 10_000
const STAT_CALLS_PER_YIELD = 1000

/**
 * A review that starts once the checks have run for `REVIEW_START_DELAY_MS` without a failure. The reviewers read the
 * worktree in which the checks run, so the review is void if any of the change's tracked files is written meanwhile.
 */
export class ConcurrentReview {
  /** In ms since the epoch. At this time the worktree has the files of the change. */
  private readonly checksStartedAt = Date.now()
  private readonly abortController = new AbortController()
  private timer?: NodeJS.Timeout
  private pendingReview?: Promise<EndedReview | undefined>

  /** The callbacks to pass to `runChecks`. Without them, no review starts. */
  readonly checkCallbacks: Pick<CheckContext, "onCommandsStart" | "onFailure"> = {
    onCommandsStart: (results) => this.scheduleReview(results),
    onFailure: () => this.abortController.abort(),
  }

  constructor(
    private readonly run: MergeRun,
    private readonly attempt: MergeAttempt,
  ) {}

  /**
   * Waits for `pendingChecks` and the reviewers. Returns the results, and the review if it counts: one that the checks
   * did not disturb and, beside a failing check, only a rejection. No reviewer outlives this call.
   */
  async waitForResults(
    pendingChecks: Promise<CheckResult[]>,
  ): Promise<{ results: CheckResult[]; ended?: EndedReview }> {
    const [checks] = await Promise.allSettled([pendingChecks])
    clearTimeout(this.timer)
    const { abortController, pendingReview, run } = this
    if (checks.status === "rejected" || getFailedChecks(checks.value).length > 0) abortController.abort()
    if (pendingReview && !abortController.signal.aborted) reportReviewStage(run)
    const ended = await pendingReview
    const results = await pendingChecks
    if (!ended) return { results }
    if (abortController.signal.aborted && !ended.review.hasRejection()) {
      this.recordVoidReview(ended, "a check failed or rewrote files")
      return { results }
    }
    ended.review.setCheckResults(results)
    return { results, ended }
  }

  private scheduleReview(results: readonly CheckResult[]): void {
    // The secret scan is among `results`, and must have passed before a reviewer is shown the diff.
    if (getFailedChecks(results).length > 0) return
    const remainingDelayMs = Math.max(0, this.checksStartedAt + REVIEW_START_DELAY_MS - Date.now())
    this.timer = setTimeout(() => {
      // After an error the review step runs the review again, and reports it.
      this.pendingReview = this.runReview(results).catch(logAndIgnore("run a review beside the checks"))
    }, remainingDelayMs)
  }

  private async runReview(results: readonly CheckResult[]): Promise<EndedReview | undefined> {
    const { run, attempt } = this
    const signal = AbortSignal.any([run.signal, this.abortController.signal])
    if (signal.aborted || (await this.hasWrittenTrackedFile())) return undefined
    const ended = await runReviewers(run, { ...attempt, checkRun: { tree: attempt.change.to, results } }, signal)
    if (!(await this.hasWrittenTrackedFile())) return ended
    this.recordVoidReview(ended, "tracked files were written meanwhile")
    return undefined
  }

  /** Compares change times, which also reveal a file that a check edited and then restored. */
  private async hasWrittenTrackedFile(): Promise<boolean> {
    const { checkout, worktree } = this.run.session
    const entries = await listTreeEntries(checkout, this.attempt.change.to)
    for (const [index, { rawPath, after }] of entries.entries()) {
      if (index % STAT_CALLS_PER_YIELD === 0) await yieldToEventLoop()
      if (after?.mode === SUBMODULE_MODE) continue
      const stats = lstatIfExists(resolveRawPath(worktree, rawPath))
      if (!stats || stats.ctimeMs > this.checksStartedAt) return true
    }
    return false
  }

  private recordVoidReview({ review }: EndedReview, reason: string): void {
    const details = { round: getCurrentRound(this.run), usage: review.usage }
    this.run.session.recordAuditEvent("review", `No verdict from the review beside the checks: ${reason}.`, details)
  }
}
