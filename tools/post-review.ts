import { z } from "zod"
import { postCallerCodeReview } from "../src/app/index.ts"
import { defineTool } from "./define.ts"

export const postReviewTool = defineTool({
  name: "post_review",
  description: "Posts your review on the pull request. Codeforge adds the heading, the findings and the verdict line.",
  args: {
    pr_number: z.number().int().min(1),
    verdict: z.enum(["APPROVE", "REQUEST_CHANGES", "NEEDS_DISCUSSION"]),
    body: z.string().trim().min(1),
  },
  run: ({ pr_number, verdict, body }, context) => postCallerCodeReview(context, { number: pr_number, verdict, body }),
})
