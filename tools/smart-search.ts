import { z } from "zod"
import { searchKnowledge } from "../src/app/index.ts"
import { defineTool } from "./define.ts"

const DEFAULT_LIMIT = 8

export const smartSearchTool = defineTool({
  name: "smart_search",
  description: "Searches this project's lessons, past findings, plans and decision records.",
  args: { query: z.string().trim().min(1), limit: z.number().int().min(1).max(50).optional() },
  run: ({ query, limit = DEFAULT_LIMIT }, context) => searchKnowledge(context, query, limit),
})
