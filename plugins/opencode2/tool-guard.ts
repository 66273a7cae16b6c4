import type { Caller, HostEvents } from "../../src/app/index.ts"
import { isCodeforgeTool, isToolOffered, type PolicyDecision, ROLES } from "../../src/policy/index.ts"
import { applyToolPolicy, type ToolArguments, type ToolMappings } from "../tool-policy.ts"
import type { ModelRequestEvent, ToolCallEvent, ToolCallRef, ToolContent, ToolResultEvent } from "./types.ts"
import type { AgentShells } from "./workarounds/agent-shells.ts"
import { replaceProxyPaths } from "./workarounds/proxy-directory.ts"

const HOST_TOOLS: ToolMappings = {
  read: { kind: "read", path: "path" },
  write: { kind: "write", path: "path" },
  edit: { kind: "write", path: "path" },
  patch: { kind: "patch", text: "patchText" },
  glob: { kind: "search", path: "path" },
  grep: { kind: "search", path: "path" },
  shell: { kind: "shell", command: "command", workdir: "workdir" },
  subagent: { kind: "delegate", agent: "agent", prompt: "prompt" },
}

const PATH_ARGUMENTS = ["path", "patchText", "command", "workdir"]

/** Host tools with which an agent could leave its worktree or delete one. */
export const DISABLED_HOST_TOOLS = ["opencode_session_move", "opencode_worktree_remove"]

function isToolAvailable(toolName: string, agent: string, isPrimary: boolean): boolean {
  if (isCodeforgeTool(toolName)) return isToolOffered(toolName, agent, isPrimary)
  const role = ROLES[agent]
  if (!role) return true
  const kind = HOST_TOOLS[toolName]?.kind
  if (!kind) return role.canUseOtherTools
  const canEdit = role.edits !== "nothing"
  const allowedKinds = {
    read: true,
    search: true,
    write: canEdit,
    patch: canEdit,
    shell: role.canRunCommands,
    delegate: role.canDelegate,
  }
  return allowedKinds[kind]
}

/**
 * Removes from `request` the tools that its agent's role may not use. A permission rule would not suffice, because the
 * user's global rules take precedence over an agent's.
 */
export function removeUnavailableTools({ tools, agent }: ModelRequestEvent, isPrimary: boolean): void {
  for (const toolName of Object.keys(tools)) {
    if (!isToolAvailable(toolName, agent, isPrimary)) delete tools[toolName]
  }
}

export function getCaller({ sessionID, agent }: ToolCallRef): Caller {
  return { hostSessionId: sessionID, agent }
}

/** Call ids are chosen by the model, so they are unique only within a session. */
function getCallKey({ sessionID, id }: ToolCallRef): string {
  return `${sessionID} ${id}`
}

async function mapContentText(content: ToolContent, mapText: (text: string) => Promise<string>): Promise<ToolContent> {
  if (typeof content === "string") return mapText(content)
  return Promise.all(
    content.map(async (part) => (part.text === undefined ? part : { ...part, text: await mapText(part.text) })),
  )
}

/** Applies the policy to each tool call and to its result. */
export class ToolGuard {
  /** The policy's decision for each running call, by call key. */
  readonly #decisions = new Map<string, PolicyDecision>()

  constructor(
    private readonly events: HostEvents,
    private readonly shells: AgentShells,
  ) {}

  /** Rewrites `event.input` as the policy requires. Throws if the call is denied. */
  async authorizeCall(event: ToolCallEvent): Promise<void> {
    const args: ToolArguments = { ...(event.input as object) }
    for (const name of PATH_ARGUMENTS) {
      if (typeof args[name] === "string") args[name] = replaceProxyPaths(args[name])
    }
    const hostCall = { caller: getCaller(event), toolName: event.tool, args }
    const decision = await applyToolPolicy(this.events, HOST_TOOLS, hostCall)
    event.input = args
    const callKey = getCallKey(event)
    this.#decisions.set(callKey, decision)
    if (decision.call.kind !== "shell") return
    const environment = await this.events.getShellEnvironment(event.sessionID)
    const { command, workdir } = decision.call
    this.shells.addCall(callKey, { hostSessionId: event.sessionID, command, workdir, environment })
  }

  /** Replaces the text in `event.result` with what the model may see of it. */
  async filterResult(event: ToolResultEvent): Promise<void> {
    const callKey = getCallKey(event)
    const decision = this.#decisions.get(callKey)
    this.#removeCall(callKey)
    if (!decision || !event.result) return
    const filterText = (text: string) => this.events.afterToolCall(getCaller(event), decision, text)
    const content = await mapContentText(event.result.content ?? "", filterText)
    event.result = { ...event.result, content }
  }

  /** Call this at the end of a turn: opencode does not run `execute.after` for an interrupted or declined call. */
  clearRunningCalls(hostSessionId: string): void {
    for (const callKey of this.#decisions.keys()) {
      if (callKey.startsWith(`${hostSessionId} `)) this.#removeCall(callKey)
    }
  }

  #removeCall(callKey: string): void {
    this.#decisions.delete(callKey)
    this.shells.removeCall(callKey)
  }
}
