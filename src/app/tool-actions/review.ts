// The tool actions with which reviewers record and post their reviews. Each returns its output for the model.
import { postCodeReview, postDocsReview } from "../../review/index.ts"
import type { ReviewSubmission } from "../../util/index.ts"
import { findActiveSession, type ToolContext } from "./context.ts"

/** Validates and records the calling reviewer's verdict, and returns the review report. */
export function submitCallerReview(context: ToolContext, submission: ReviewSubmission): Promise<string> {
  return context.codeforge.reviewCoordinator.submitReview(context.hostSessionId, submission)
}

/** Posts the calling reviewer's code review as a comment on a pull request. */
export function postCallerCodeReview(
  context: ToolContext,
  comment: Parameters<typeof postCodeReview>[2],
): Promise<string> {
  return postCodeReview(context.codeforge.reviewCoordinator, context.hostSessionId, comment)
}

/** Posts the calling docs reviewer's review as a comment on a pull request. */
export async function postCallerDocsReview(
  context: ToolContext,
  comment: Parameters<typeof postDocsReview>[2],
): Promise<string> {
  const { session } = await findActiveSession(context)
  return postDocsReview(session, context.codeforge.delegatedReviews.getDocsStartTree(context.hostSessionId), comment)
}
