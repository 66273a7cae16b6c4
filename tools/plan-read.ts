import { z } from "zod"
import { showPlan } from "../src/app/index.ts"
import { defineTool } from "./define.ts"

export const planReadTool = defineTool({
  name: "plan_read",
  description: "Reads a stored plan, with its spec if it has one.",
  args: { plan_id: z.string() },
  run: ({ plan_id }, context) => showPlan(context, plan_id),
})
