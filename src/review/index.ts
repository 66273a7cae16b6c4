export { ReviewCoordinator } from "./coordinator.ts"
export { hasReviewerMention, parseReviewDirective } from "./directive.ts"
export { buildDocsReviewRequest, captureCurrentTree, postDocsReview } from "./docs-review.ts"
export { findExcludedFiles } from "./excluded-files.ts"
export { dismissFinding, type FindingDismissal, getDismissibleFinding } from "./finding-dismissal.ts"
export { formatPostedReview, postCodeReview } from "./posting.ts"
export { readDiffsWithRenames } from "./read-diffs.ts"
export {
  CHANGE_TARGET_KEY,
  createDismissalPatch,
  findApprovals,
  findBlockingReview,
  findLatestReview,
  getDismissedFindings,
  getOpenFindings,
  getPlanTargetKey,
  meetsCriteria,
} from "./records.ts"
export { omitNextStep } from "./report.ts"
export { formatSection, formatTask } from "./request/context.ts"
export { formatFileSummary, formatNumberedDiff, formatPath } from "./request/diff.ts"
export { Review } from "./review.ts"
export { hasProfile, loadReviewCriteria, type ReviewCriteria } from "./review-context.ts"
export { createSessionTarget, loadReviewContext } from "./targets.ts"
export { listUnneededTools } from "./tools.ts"
