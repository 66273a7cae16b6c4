import { connectForge, type PostReviewResult, postReview } from "../forge/index.ts"
import { CodeforgeError, isApproval, joinParagraphs } from "../util/index.ts"
import type { ReviewCoordinator } from "./coordinator.ts"

/** A review to post on the pull request `number`. */
export interface ReviewComment<Verdict extends string> {
  readonly number: number
  readonly verdict: Verdict
  readonly body: string
}

/** Returns the message with a posted review's URL, and the reason if its inline comments failed. */
export function formatPostedReview({ url, isNew, inlineCommentError }: PostReviewResult): string {
  return joinParagraphs(
    `${isNew ? "Review posted" : "That review is already posted"}: ${url}`,
    inlineCommentError && `Some findings are in the summary only, not on their lines: ${inlineCommentError}`,
  )
}

/**
 * Posts the verdict of the reviewer in `hostSessionId` on the pull request that it was assigned, and returns the
 * tool's reply. The verdict is recorded first, so that it survives a failed post.
 */
export async function postCodeReview(
  coordinator: ReviewCoordinator,
  hostSessionId: string,
  { number, verdict, body }: ReviewComment<"APPROVE" | "REQUEST_CHANGES" | "NEEDS_DISCUSSION">,
): Promise<string> {
  const review = coordinator.getReview(hostSessionId)
  if (review?.context.target.pullRequest?.number !== number || coordinator.isSpawnedReviewer(hostSessionId)) {
    const summary = `Not posted: you were not asked to review pull request #${number} as a whole.`
    throw new CodeforgeError("REVIEW_NOT_ASSIGNED", summary, {
      hint: `Submit your verdict with review_approval. To post, a reviewer must be started with pr_number=${number}.`,
    })
  }
  if (!review.hasSubmission(0)) {
    await coordinator.submitReview(hostSessionId, {
      verdict: verdict === "NEEDS_DISCUSSION" ? "BLOCK" : verdict,
      notes: body,
    })
  }
  const { record } = review
  if (verdict === "APPROVE" && !(record && isApproval(record.verdict))) {
    const summary = `Not posted: the recorded verdict is ${record?.verdict ?? "incomplete"}.`
    throw new CodeforgeError("REVIEW_NOT_POSTED", summary, {
      hint: "Post that verdict instead of APPROVE.",
    })
  }
  const { session, settings, target } = review.context
  const forge = await connectForge(session.checkout, settings.forge)
  const reviewedCommit = target.code?.change.to
  // CI pipelines assume that the latest verdict applies to the head commit.
  if (verdict === "APPROVE" && (await forge.getPullRequest(number)).headCommit !== reviewedCommit) {
    const summary = `Not posted: someone has pushed to pull request #${number} since this review started.`
    throw new CodeforgeError("REVIEW_NOT_POSTED", summary, {
      hint: "Say so in your answer. The new commits need a new review.",
    })
  }
  const result = await postReview(forge, {
    kind: "code",
    number,
    body,
    commit: reviewedCommit,
    verdict: record?.verdict === "BLOCK" ? "BLOCK" : verdict,
    findings: record?.findings,
    diffs: target.code?.diffs,
  })
  return formatPostedReview(result)
}
