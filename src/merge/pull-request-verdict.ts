// The verdict that `/merge --pr` posts. CI pipelines apply it to the whole pull request.
import { type Forge, type PullRequest, postReview } from "../forge/index.ts"
import { fetchBranch, listCommits } from "../git/index.ts"
import { formatPostedReview } from "../review/index.ts"
import type { ReviewRecord, Session } from "../session/index.ts"
import { formatCount, joinParagraphs, type ObjectId } from "../util/index.ts"
import type { MergeAttempt } from "./merge-run.ts"

interface VerdictInput {
  readonly attempt: MergeAttempt
  /** Missing if the merge was forced. */
  readonly approval: ReviewRecord | undefined
  /** The tip of the pull request's branch. */
  readonly tip: ObjectId
}

/**
 * Returns how many commits of the local target the pull request adds to `baseBranch` on the forge. The change is based
 * on them, so its review did not cover them.
 */
async function countUnreviewedCommits(
  { checkout }: Session,
  { remote }: Forge,
  { baseBranch, targetTip }: { readonly baseBranch: string; readonly targetTip: ObjectId | undefined },
): Promise<number> {
  if (!targetTip) return 0
  const baseTip = await fetchBranch(checkout, remote, baseBranch)
  return (await listCommits(checkout, baseTip ? `${baseTip}..${targetTip}` : targetTip)).length
}

/** Posts the verdict of `approval`, or NEEDS_DISCUSSION unless that covers every commit. Returns the lines for the chat. */
export async function postVerdict(
  session: Session,
  forge: Forge,
  { number, baseBranch }: PullRequest,
  { attempt, approval, tip }: VerdictInput,
): Promise<string[]> {
  const { target, targetTip, diffs } = attempt
  const review = { number, kind: "code", commit: tip, diffs, verdict: "NEEDS_DISCUSSION" } as const
  if (!approval) {
    const body = `${tip} was forced, without checks or review.`
    return [formatPostedReview(await postReview(forge, { ...review, body }))]
  }
  const unreviewedCount = await countUnreviewedCommits(session, forge, { baseBranch, targetTip })
  const warning =
    unreviewedCount > 0 &&
    `The review does not cover ${formatCount(unreviewedCount, "commit")} of ${target} that the pull request also adds to ${baseBranch}.`
  const postedReview = await postReview(forge, {
    ...review,
    verdict: warning ? review.verdict : approval.verdict,
    // Naming `tip` keeps the review of a new commit from counting as a duplicate of one with the same text.
    body: joinParagraphs(warning, approval.notes, `Commit: ${tip}`),
    findings: approval.findings,
  })
  if (!warning) return [formatPostedReview(postedReview)]
  const hint = `So the posted verdict is ${review.verdict}. Run /merge --pr again once ${baseBranch} on the forge is up to date, or review the whole pull request with @reviewer pr_number=${number}.`
  return [formatPostedReview(postedReview), warning, hint]
}
