import { z } from "zod"
import { postCallerDocsReview } from "../src/app/index.ts"
import { defineTool } from "./define.ts"

export const postDocsReviewTool = defineTool({
  name: "post_docs_review",
  description: "Posts your documentation review on the pull request. Codeforge adds the heading and the verdict line.",
  args: {
    pr_number: z.number().int().min(1),
    verdict: z.enum(["APPROVE", "FIXED", "NO_CHANGES"]),
    body: z.string().trim().min(1),
  },
  run: ({ pr_number, verdict, body }, context) => postCallerDocsReview(context, { number: pr_number, verdict, body }),
})
