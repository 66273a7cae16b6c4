import { submitCallerReview } from "../src/app/index.ts"
import { reviewSubmissionShape } from "../src/util/index.ts"
import { defineTool } from "./define.ts"

export const reviewApprovalTool = defineTool({
  name: "review_approval",
  description: "Records your verdict on the review request that you were given. Nothing else approves.",
  args: reviewSubmissionShape,
  run: (submission, context) => submitCallerReview(context, submission),
})
