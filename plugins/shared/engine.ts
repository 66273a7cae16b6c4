import { appendStatusLine, Codeforge, type HostEvents, type ToolContext } from "../../src/app/index.ts"
import type { ToolCall } from "../../src/policy/index.ts"
import type { Repository } from "../../src/session/index.ts"
import { CodeforgeError, getErrorMessage, type Host, logError } from "../../src/util/index.ts"
import type { Tool } from "../../tools/define.ts"
import { TOOLS } from "../../tools/index.ts"
import { type AgentEntry, type CommandEntry, loadAgents, loadCommands } from "./catalog.ts"
import { STARTUP_FAILURE_HINT, STARTUP_FAILURE_SUMMARY } from "./fail-closed.ts"

/** A Codeforge tool that is bound to one repository's service. */
export interface BoundTool extends Omit<Tool, "execute"> {
  execute(input: unknown, context: Omit<ToolContext, "codeforge">): Promise<string>
}

/** What an adapter registers with its host. A disabled engine has no repository, agents or tools. */
export interface Engine {
  readonly events: HostEvents
  readonly repository?: Repository
  readonly agents: readonly AgentEntry[]
  readonly commands: readonly CommandEntry[]
  readonly tools: readonly BoundTool[]
}

/** Returns handlers that report `reason` at the first prompt, for every command and for each denied tool call. */
function createDisabledEvents(host: Host, reason: CodeforgeError, isAllowed: (call: ToolCall) => boolean): HostEvents {
  const ignoreEvent = async (): Promise<undefined> => undefined
  const rejectCommand = async () => appendStatusLine({ status: "failed", text: reason.message })
  let hasNotifiedUser = false
  return {
    async handlePrompt({ hostSessionId }) {
      if (!hasNotifiedUser) host.showNotification(hostSessionId, reason.message, "warning")
      hasNotifiedUser = true
      return {}
    },
    async beforeToolCall(_caller, call) {
      if (!isAllowed(call)) throw reason
      return { call, hasUnknownEffects: false, mayOverwriteFiles: false }
    },
    afterToolCall: async (_caller, _decision, output) => output,
    getShellEnvironment: async () => ({}),
    runCommand: rejectCommand,
    runCommandOrAuthorizeMerge: rejectCommand,
    announcePrompt: () => {},
    listUnneededTools: () => [],
    handleTurnEnd: ignoreEvent,
    getInstructions: ignoreEvent,
    openSessionWorktree: ignoreEvent,
    handleUndo: ignoreEvent,
    handleRedoCleared: ignoreEvent,
    handleFork: ignoreEvent,
    handleDeletion: ignoreEvent,
  }
}

/** Returns handlers for a directory outside git, which allow every tool call. */
function createPassThroughEvents(host: Host): HostEvents {
  const summary = "Codeforge is off here: this directory is not in a git repository, so agents edit it directly."
  const hint = "Run `git init` and restart opencode to turn it on."
  return createDisabledEvents(host, new CodeforgeError("NOT_A_REPOSITORY", summary, { hint }), () => true)
}

/** Logs `cause`, and returns handlers that deny every tool call except reads and searches. */
export function createReadOnlyEvents(host: Host, cause: unknown): HostEvents {
  logError("start the plugin", cause)
  const reason = new CodeforgeError("PLUGIN_START_FAILED", STARTUP_FAILURE_SUMMARY, {
    hint: STARTUP_FAILURE_HINT,
    details: [getErrorMessage(cause)],
    cause,
  })
  return createDisabledEvents(host, reason, ({ kind }) => kind === "read" || kind === "search")
}

function bindTool(tool: Tool, codeforge: Codeforge): BoundTool {
  return { ...tool, execute: (input, context) => tool.execute(input, { ...context, codeforge }) }
}

/**
 * Starts Codeforge for the repository that `repositoryLookup` resolves to. Returns a disabled engine if there is none
 * (all tool calls are allowed) or if the lookup or start-up fails (only reads are allowed).
 */
export async function createEngine(host: Host, repositoryLookup: Promise<Repository | undefined>): Promise<Engine> {
  try {
    const repository = await repositoryLookup
    if (!repository) return createDisabledEngine(createPassThroughEvents(host))
    const codeforge = new Codeforge(repository, host)
    const tools = TOOLS.map((tool) => bindTool(tool, codeforge))
    return { events: codeforge, repository, agents: loadAgents(), commands: loadCommands(), tools }
  } catch (error) {
    return createDisabledEngine(createReadOnlyEvents(host, error))
  }
}

/** The commands stay registered, so that typing one reports why Codeforge is disabled. */
function createDisabledEngine(events: HostEvents): Engine {
  return { events, agents: [], commands: loadCommands(), tools: [] }
}
