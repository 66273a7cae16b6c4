import type { ToolContext, ToolDefinition } from "@opencode-ai/plugin"
import { logError } from "../../src/util/index.ts"
import type { BoundTool } from "../shared/engine.ts"
import { formatConfirmationPermission } from "../shared/opencode.ts"
import type { Opencode1Host } from "./host.ts"

/** Shows `question` in the permission dialog, and returns whether the user allowed it. */
async function requestConfirmation(context: ToolContext, question: string): Promise<boolean> {
  try {
    // With an empty `always` list, the answer applies to this request only.
    await context.ask({ permission: formatConfirmationPermission(question), patterns: ["*"], always: [], metadata: {} })
    return true
  } catch (error) {
    logError("get the user's confirmation", error)
    return false
  }
}

function createToolDefinition(tool: BoundTool, host: Opencode1Host): ToolDefinition {
  return {
    description: tool.description,
    args: tool.schema.shape,
    async execute(input, context) {
      const { sessionID: hostSessionId, agent, abort: signal } = context
      const confirm = (question: string) => requestConfirmation(context, question)
      try {
        return await host.subagents.trackToolCall(hostSessionId, () =>
          tool.execute(input, { hostSessionId, agent, signal, confirm }),
        )
      } finally {
        host.toasts.clearProgress(hostSessionId)
      }
    },
  }
}

/** Converts `tools` to opencode 1's format, keyed by name. */
export function createToolDefinitions(
  tools: readonly BoundTool[],
  host: Opencode1Host,
): Record<string, ToolDefinition> {
  return Object.fromEntries(tools.map((tool) => [tool.name, createToolDefinition(tool, host)]))
}
