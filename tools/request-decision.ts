import { z } from "zod"
import { requestUserDecision } from "../src/app/index.ts"
import { defineTool } from "./define.ts"

export const requestDecisionTool = defineTool({
  name: "request_decision",
  description: "Records a question that only a person can answer. Then end your turn; the answer comes later.",
  args: {
    question: z.string().trim().min(1).max(4000),
    options: z.array(z.string().trim().min(1).max(500)).min(2).max(9),
  },
  run: ({ question, options }, context) => requestUserDecision(context, question, options),
})
