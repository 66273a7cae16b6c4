import { CodeforgeError } from "../util/index.ts"
import type { PolicyContext, ToolCall } from "./types.ts"

/** Which of the host's tools one of Codeforge's agents may use. Other agents keep the user's permissions. */
export interface Role {
  readonly edits: "anything" | "documentation" | "nothing"
  readonly canRunCommands: boolean
  /** Whether it may start subagents. */
  readonly canDelegate: boolean
  /** Whether it may use MCP tools, web access and other tools that could modify or transmit data. */
  readonly canUseOtherTools: boolean
}

/** The role of each of Codeforge's agents, by agent name. */
export const ROLES: Readonly<Record<string, Role>> = {
  codeforge: { edits: "anything", canRunCommands: true, canDelegate: true, canUseOtherTools: true },
  planner: { edits: "nothing", canRunCommands: false, canDelegate: false, canUseOtherTools: false },
  coder: { edits: "anything", canRunCommands: true, canDelegate: false, canUseOtherTools: true },
  reviewer: { edits: "nothing", canRunCommands: false, canDelegate: false, canUseOtherTools: false },
  "docs-reviewer": { edits: "documentation", canRunCommands: false, canDelegate: false, canUseOtherTools: false },
}

const CODEFORGE_AGENTS = Object.keys(ROLES)

interface ToolAccess {
  readonly agents: readonly string[]
  /** Also offers the tool to every primary agent that is not Codeforge's, such as `build`. */
  readonly includesPrimaryAgents?: true
}

/** The agents that are offered each of Codeforge's tools, by tool name. */
export const TOOL_ACCESS: Readonly<Record<string, ToolAccess>> = {
  session_merge: { agents: ["codeforge"], includesPrimaryAgents: true },
  pending_changes: { agents: ["codeforge", "reviewer"], includesPrimaryAgents: true },
  review_approval: { agents: ["reviewer"] },
  plan_write: { agents: ["codeforge", "planner"] },
  plan_read: { agents: CODEFORGE_AGENTS },
  smart_search: { agents: CODEFORGE_AGENTS },
  request_decision: { agents: ["codeforge"] },
  post_review: { agents: ["reviewer"] },
  post_docs_review: { agents: ["docs-reviewer"] },
}

/** Host tools that neither modify files nor transmit data. */
const SIDE_EFFECT_FREE_TOOLS = new Set(["todowrite", "todoread", "question", "invalid"])
/** The actions of `pending_changes` that the reviewer may use. */
const READ_ONLY_ACTIONS: readonly unknown[] = ["list", "show", "diff"]
const DELEGATE_HINT = "Say in your answer what should be done, and leave it to the agent or the user who asked you."

export function isCodeforgeTool(name: string): boolean {
  return Object.hasOwn(TOOL_ACCESS, name)
}

/** Whether `agent` may call Codeforge's `tool`. Returns false for a tool that is not Codeforge's. */
export function isToolOffered(tool: string, agent: string, isPrimary: boolean): boolean {
  const access = isCodeforgeTool(tool) ? TOOL_ACCESS[tool] : undefined
  if (!access) return false
  if (access.agents.includes(agent)) return true
  return access.includesPrimaryAgents === true && isPrimary && !CODEFORGE_AGENTS.includes(agent)
}

/** Returns the action of `call` that `role` lacks, as a verb phrase, or `undefined` if the call is allowed. */
function findDeniedAction(role: Role, call: ToolCall, agent: string): string | undefined {
  switch (call.kind) {
    case "read":
    case "search":
      return undefined
    case "write":
    case "patch":
      return role.edits === "nothing" ? "edit files" : undefined
    case "shell":
      return role.canRunCommands ? undefined : "run commands"
    case "delegate":
      return role.canDelegate ? undefined : "start other agents"
    case "other": {
      // A skill loads files from outside the session, which the reviewer may not read.
      const isAllowedSkill = call.name === "skill" && agent !== "reviewer"
      const isAllowed = role.canUseOtherTools || SIDE_EFFECT_FREE_TOOLS.has(call.name) || isAllowedSkill
      return isAllowed ? undefined : `use ${call.name}`
    }
  }
}

function assertCodeforgeToolAllowed(
  { name, args }: Extract<ToolCall, { kind: "other" }>,
  context: PolicyContext,
): void {
  const { agent } = context
  if (!isToolOffered(name, agent, context.isPrimary)) {
    const allowedAgents = TOOL_ACCESS[name]?.agents.join(", ")
    const summary = `Refused: ${name} is not for the ${agent} agent. It is for: ${allowedAgents}.`
    throw new CodeforgeError("TOOL_NOT_ALLOWED", summary, { hint: DELEGATE_HINT })
  }
  if (agent === "reviewer" && name === "pending_changes" && !READ_ONLY_ACTIONS.includes(args.action)) {
    throw new CodeforgeError("TOOL_NOT_ALLOWED", "Refused: the reviewer may only read pending changes.", {
      hint: "Use the action list, show or diff.",
    })
  }
}

/** Throws if the calling agent's role does not include `call`, regardless of the host's permissions. */
export function assertRoleAllows(call: ToolCall, context: PolicyContext): void {
  const { agent } = context
  if (call.kind === "other" && isCodeforgeTool(call.name)) {
    assertCodeforgeToolAllowed(call, context)
    return
  }
  const role = Object.hasOwn(ROLES, agent) ? ROLES[agent] : undefined
  const deniedAction = role && findDeniedAction(role, call, agent)
  if (!deniedAction) return
  throw new CodeforgeError("TOOL_NOT_ALLOWED", `Refused: the ${agent} agent may not ${deniedAction}.`, {
    hint: DELEGATE_HINT,
  })
}
