import type { Caller, HostEvents } from "../../src/app/index.ts"
import type { PolicyDecision } from "../../src/policy/index.ts"
import { applyToolPolicy, type HostToolCall, type ToolArguments, type ToolMappings } from "../tool-policy.ts"
import type { HookOutput } from "./types.ts"
import { findOriginalValues, saveOriginalValues } from "./workarounds/tool-call-history.ts"

const HOST_TOOLS: ToolMappings = {
  read: { kind: "read", path: "filePath" },
  lsp: { kind: "read", path: "filePath" },
  write: { kind: "write", path: "filePath" },
  edit: { kind: "write", path: "filePath" },
  apply_patch: { kind: "patch", text: "patchText" },
  glob: { kind: "search", path: "path" },
  grep: { kind: "search", path: "path" },
  bash: { kind: "shell", command: "command", workdir: "workdir" },
  task: { kind: "delegate", agent: "subagent_type", prompt: "prompt" },
}

/** An MCP tool's result has `content` instead of `output`. */
type ToolResult = Partial<HookOutput<"tool.execute.after">> & { readonly content?: { text?: string }[] }

interface RunningCall {
  readonly decision: PolicyDecision
  /** What the model passed for each argument that the policy rewrote. */
  readonly originalValues: ToolArguments
}

/** Applies the policy to each tool call and to its result. */
export class ToolGuard {
  /** By host session id, then by call id. */
  readonly #runningCalls = new Map<string, Map<string, RunningCall>>()

  constructor(private readonly events: HostEvents) {}

  /** Rewrites `call.args` as the policy requires. Throws if the call is denied. */
  async authorizeCall(callId: string, call: HostToolCall): Promise<void> {
    const originalArguments = { ...call.args }
    const decision = await applyToolPolicy(this.events, HOST_TOOLS, call)
    const originalValues = decision.call.kind === "other" ? {} : findOriginalValues(originalArguments, call.args)
    const sessionCalls = this.#runningCalls.get(call.caller.hostSessionId) ?? new Map<string, RunningCall>()
    sessionCalls.set(callId, { decision, originalValues })
    this.#runningCalls.set(call.caller.hostSessionId, sessionCalls)
  }

  /** Replaces the text in `result` with what the model may see of it. */
  async filterResult(callId: string, caller: Caller, result: ToolResult | undefined): Promise<void> {
    const sessionCalls = this.#runningCalls.get(caller.hostSessionId)
    const call = sessionCalls?.get(callId)
    sessionCalls?.delete(callId)
    if (!call || !result) return
    saveOriginalValues(result, call.originalValues)
    if (result.output !== undefined)
      result.output = await this.events.afterToolCall(caller, call.decision, result.output)
    for (const item of result.content ?? []) {
      if (item.text !== undefined) item.text = await this.events.afterToolCall(caller, call.decision, item.text)
    }
  }

  /** Returns what the model passed for the rewritten arguments of a call that is running or has failed. */
  getOriginalValues(hostSessionId: string, callId: string): ToolArguments | undefined {
    return this.#runningCalls.get(hostSessionId)?.get(callId)?.originalValues
  }

  /** Whether `callId` is an agent's running tool call, as opposed to the user's `!command`. */
  isAgentCall(hostSessionId: string, callId: string): boolean {
    return this.#runningCalls.get(hostSessionId)?.has(callId) ?? false
  }

  /** Call this at the end of a turn: opencode does not run `tool.execute.after` for a failed call. */
  clearRunningCalls(hostSessionId: string): void {
    this.#runningCalls.delete(hostSessionId)
  }
}
