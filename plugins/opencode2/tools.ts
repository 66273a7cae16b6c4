import { z } from "zod"
import type { BoundTool } from "../shared/engine.ts"
import type { Opencode2Host } from "./host.ts"
import { getCaller } from "./tool-guard.ts"
import type { ToolDefinition } from "./types.ts"
import { requestConfirmation } from "./workarounds/confirmation.ts"

/** Converts `tool` to opencode 2's format, in which the arguments are described by a JSON Schema. */
export function createToolDefinition(tool: BoundTool, host: Opencode2Host): ToolDefinition {
  const { $schema: _dialect, ...inputSchema } = z.toJSONSchema(tool.schema, { io: "input" })
  return {
    name: tool.name,
    description: tool.description,
    input: inputSchema,
    // In code mode, the tool would be callable only through the `execute` tool.
    options: { codemode: false },
    async execute(input, call) {
      const confirm = (question: string) => requestConfirmation(host.sessions, call.sessionID, question)
      const content = await host.subagents.trackToolCall(call.sessionID, () =>
        tool.execute(input, { ...getCaller(call), signal: call.signal, confirm }),
      )
      return { content }
    },
  }
}
