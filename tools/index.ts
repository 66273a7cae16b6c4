import type { ToolContext } from "../src/app/index.ts"
import type { Tool } from "./define.ts"
import { pendingChangesTool } from "./pending-changes.ts"
import { planReadTool } from "./plan-read.ts"
import { planWriteTool } from "./plan-write.ts"
import { postDocsReviewTool } from "./post-docs-review.ts"
import { postReviewTool } from "./post-review.ts"
import { requestDecisionTool } from "./request-decision.ts"
import { reviewApprovalTool } from "./review-approval.ts"
import { sessionMergeTool } from "./session-merge.ts"
import { smartSearchTool } from "./smart-search.ts"

export const TOOLS: readonly Tool[] = [
  sessionMergeTool,
  pendingChangesTool,
  reviewApprovalTool,
  planWriteTool,
  planReadTool,
  smartSearchTool,
  requestDecisionTool,
  postReviewTool,
  postDocsReviewTool,
]

/** Executes the tool called `name`, and returns its output for the model. */
export function runTool(name: string, input: unknown, context: ToolContext): Promise<string> {
  const tool = TOOLS.find((tool) => tool.name === name)
  if (!tool) throw new Error(`No tool is named "${name}".`)
  return tool.execute(input, context)
}
