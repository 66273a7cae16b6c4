import { CHANGE_TARGET_KEY, findLatestReview, getOpenFindings } from "../review/index.ts"
import { restoreExcludedPaths } from "../session/index.ts"
import { formatCount, formatMessage, isBlockingFinding } from "../util/index.ts"
import { leaveMergeQueue, type MergeRun } from "./merge-run.ts"
import { dropUnmatchedPaths } from "./paths.ts"
import { askQuestion, PAUSE_OPTIONS } from "./questions.ts"
import { formatMergeCommand, type MergeOutcome } from "./request.ts"
import { listChangedPaths } from "./selection.ts"

/** Returns the command that repeats `run` with `skipChecks`, without the `--only` paths that have left the change. */
function formatRetryCommand({ session, request }: MergeRun, skipChecks = request.skipChecks): string {
  const only = request.only && dropUnmatchedPaths(listChangedPaths(session.state), request.only)
  return formatMergeCommand({ ...request, only, skipChecks })
}

/** Returns a hint with the command that dismisses a finding, if the latest review of this content requested changes. */
function formatDismissHint(run: MergeRun): string | undefined {
  const { review, change } = run.session.state
  const record = findLatestReview(review.records, CHANGE_TARGET_KEY)
  if (record?.verdict !== "REQUEST_CHANGES" || record.digest !== change.digest) return undefined
  const finding = getOpenFindings(record).find(isBlockingFinding)
  return finding && `To overrule a finding: ${formatRetryCommand(run)} --dismiss ${finding.id} --reason "text"`
}

/** Ends the merge with a stored question, which holds `reason` and the arguments for a retry. */
export async function pauseMerge(run: MergeRun, reason: string): Promise<MergeOutcome> {
  await leaveMergeQueue(run)
  const { session } = run
  const text = [reason, formatDismissHint(run)].filter(Boolean).join("\n")
  // The question is bound to the digest of the whole change.
  await restoreExcludedPaths(session)
  const { userAuthorized, message, into, pr, draft, branch, withMine, skipChecks, only, noSquash } = run.request
  const pausedMerge = {
    digest: session.state.change.digest ?? "",
    request: { userAuthorized, message, into, pr, draft, branch, withMine, skipChecks, only, noSquash },
  }
  return { status: "awaiting", text: await askQuestion(session, { text, options: PAUSE_OPTIONS, pausedMerge }) }
}

/** Returns the reason for a pause after `max_review_loops` rounds: what used each of them, and then `details`. */
export function formatOutOfRounds({ session }: MergeRun, details: readonly string[]): string {
  const { roundsUsed, roundCauses = [] } = session.state.merge
  const hasReview = findLatestReview(session.state.review.records, CHANGE_TARGET_KEY) !== undefined
  const summary = `Paused after ${formatCount(roundsUsed, "round")} (max_review_loops).`
  const causes = roundCauses.map(({ round, cause }) => `Round ${round}: ${cause}`)
  return formatMessage(hasReview ? summary : `${summary} No review has been recorded.`, [...causes, ...details])
}

/** Returns a hint with the command that repeats `run` and also skips the checks in `checkNames`. */
export function formatSkipHint(run: MergeRun, checkNames: readonly string[]): string {
  const skipChecks = [...(run.request.skipChecks ?? []), ...checkNames]
  return `To waive that, on record: ${formatRetryCommand(run, skipChecks)}`
}
