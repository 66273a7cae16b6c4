import { z } from "zod"
import { saveSessionPlan } from "../src/app/index.ts"
import { defineTool } from "./define.ts"

export const planWriteTool = defineTool({
  name: "plan_write",
  description: "Stores a plan for this chat's change, and returns its id. Revising a plan invalidates its approvals.",
  args: {
    title: z.string().trim().min(1),
    content: z.string().trim().min(1).describe("Markdown"),
    spec: z.string().optional().describe("A directory name in .codeforge/specs/"),
    plan_id: z.string().optional().describe("To revise that plan"),
  },
  run: ({ plan_id, ...draft }, context) => saveSessionPlan(context, { ...draft, planId: plan_id }),
})
