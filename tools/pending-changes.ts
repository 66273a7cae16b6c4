import { z } from "zod"
import { runPendingChangesAction } from "../src/app/index.ts"
import { defineTool } from "./define.ts"

export const pendingChangesTool = defineTool({
  name: "pending_changes",
  description:
    "This chat's changed files, by id. apply (primary agents) copies an approved set to the checkout, uncommitted.",
  args: {
    action: z.enum(["list", "show", "diff", "apply", "discard"]),
    ids: z.array(z.string()).optional().describe("Default: all"),
  },
  run: (args, context) => runPendingChangesAction(context, args),
})
