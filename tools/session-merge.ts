import { z } from "zod"
import { runSessionMergeAction } from "../src/app/index.ts"
import { defineTool } from "./define.ts"

export const sessionMergeTool = defineTool({
  name: "session_merge",
  description: "Checks and reviews this chat's change. It lands only if the user typed /merge or allows auto_merge.",
  args: {
    action: z.enum(["merge", "status", "discard"]),
    plan_id: z.string().optional(),
    force: z.boolean().optional().describe("Refused; only the user can force"),
  },
  run: ({ action, plan_id, force }, context) =>
    runSessionMergeAction(context, { action, planId: plan_id || undefined, force }),
})
