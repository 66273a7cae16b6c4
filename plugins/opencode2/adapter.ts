import { logAndIgnore } from "../../src/util/index.ts"
import { coerceArguments } from "../../tools/coerce-arguments.ts"
import type { Engine } from "../shared/engine.ts"
import { reportHookFailure } from "../shared/report-failure.ts"
import { configureAgent } from "./agents.ts"
import { CommandRunner } from "./commands.ts"
import type { Opencode2Host } from "./host.ts"
import { SessionLifecycle } from "./lifecycle.ts"
import { TERMINAL_RPC } from "./notifications.ts"
import { DISABLED_HOST_TOOLS, ToolGuard } from "./tool-guard.ts"
import { createToolDefinition } from "./tools.ts"
import type {
  PluginContext,
  PromptEvent,
  ServerEvent,
  SessionEventData,
  ToolCallEvent,
  ToolResultEvent,
} from "./types.ts"
import type { AgentShells } from "./workarounds/agent-shells.ts"
import { forceConfirmationDialog } from "./workarounds/confirmation.ts"
import { evaluateInWorktree, isInProxyDirectory } from "./workarounds/proxy-directory.ts"

const SUBSCRIBED_EVENTS = [
  "session.execution.succeeded",
  "session.execution.failed",
  "session.execution.interrupted",
  "session.revert.staged",
  "session.revert.cleared",
  "session.revert.committed",
  "session.forked",
  "session.deleted",
  "shell.created",
  "shell.exited",
  "shell.deleted",
]
const MAX_RECENT_EVENTS = 256
const PLUGIN_NOT_LOADED_REPLY =
  "Not sent to the model: opencode did not load Codeforge in this chat's worktree, and in your checkout /undo would " +
  "revert your own edits.\nRun `codeforge install`, which adds the plugin to the global opencode config, and send the " +
  "message again."

/** Connects one checkout's engine to opencode 2, in the checkout and in each of its worktrees. */
export class Opencode2Adapter {
  readonly #toolGuard: ToolGuard
  readonly #lifecycle: SessionLifecycle
  readonly #commands: CommandRunner
  /** For deduplication: opencode delivers some events once per directory. */
  readonly #recentEventIds: string[] = []

  constructor(
    readonly engine: Engine,
    private readonly host: Opencode2Host,
    private readonly shells: AgentShells,
  ) {
    this.#toolGuard = new ToolGuard(engine.events, shells)
    this.#lifecycle = new SessionLifecycle(engine, host)
    this.#commands = new CommandRunner({ engine, host, lifecycle: this.#lifecycle, shells })
  }

  /** Registers the hooks, commands, tools and agents in the directory of `context`, until `unloadSignal` is aborted. */
  async attachContext(context: PluginContext, unloadSignal: AbortSignal): Promise<void> {
    const { sessions, mover, terminalChannels } = this.host
    sessions.addContext(context)
    unloadSignal.addEventListener("abort", () => {
      sessions.removeContext(context)
      mover.handlePluginUnload(context.location.directory).catch(logAndIgnore("check an unloaded directory's sessions"))
    })
    await this.#registerHooks(context)
    await this.#registerDefinitions(context)

    const { events } = await context.rpc.register(TERMINAL_RPC, {})
    terminalChannels.add(events)
    unloadSignal.addEventListener("abort", () => terminalChannels.delete(events))
    this.#consumeEvents(context, unloadSignal).catch(logAndIgnore("receive opencode's events"))
  }

  async #registerHooks(context: PluginContext): Promise<void> {
    const { tool, session, shell, permission, location } = context
    await tool.hook("execute.before", (event) => this.#handleToolCall(event))
    await tool.hook("execute.after", (event) => this.#handleToolResult(event))
    await shell.hook("create.before", (event) => this.shells.configureShell(event))
    await permission.hook("evaluate", forceConfirmationDialog)
    if (isInProxyDirectory(location.directory)) {
      const worktree = this.host.sessions.getWorktree(location.directory)
      await permission.hook("evaluate", (event) => evaluateInWorktree(event, context, worktree))
    }
    await session.hook("prompt", (event) => this.#reportFailure(event.sessionID, this.#handlePrompt(event)))
    await session.hook("context", async (request) => {
      await this.host.subagents.interruptIfAborted(request.sessionID)
      const isMoving = await this.host.mover.interruptIfMoving(request.sessionID)
      if (!isMoving) await this.#lifecycle.beginStep(request)
    })
    // A compaction request must have the same prefix as the session's other requests to hit the prompt cache.
    await session.hook("compaction", (request) => this.#lifecycle.customizeRequest(request))
  }

  async #registerDefinitions({ agent, command, tool }: PluginContext): Promise<void> {
    await command.transform((commands) => {
      for (const definition of this.#commands.createDefinitions()) commands.add(definition)
    })
    if (!this.engine.repository) return
    const toolDefinitions = this.engine.tools.map((boundTool) => createToolDefinition(boundTool, this.host))
    await tool.transform((tools) => {
      for (const definition of toolDefinitions) tools.add(definition)
      for (const name of DISABLED_HOST_TOOLS) tools.remove(name)
    })
    await agent.transform((agents) => {
      for (const entry of this.engine.agents) agents.update(entry.name, (config) => configureAgent(config, entry))
    })
  }

  async #handlePrompt(event: PromptEvent): Promise<void> {
    this.engine.events.announcePrompt(event.sessionID)
    await this.#lifecycle.leaveCheckoutForCommand(event)
    const session = await this.#lifecycle.prepareSession(event.sessionID)
    if (await this.#commands.runIfCommand(event, session)) return
    const isInExpectedDirectory = await this.#lifecycle.beginTurn(event, session)
    if (isInExpectedDirectory || session.parentID) return
    // In the checkout, opencode's /undo would revert whatever the user edits during the turn.
    await this.#commands.tryReplyWithStub(session, async () => PLUGIN_NOT_LOADED_REPLY)
  }

  #handleToolCall(event: ToolCallEvent): Promise<void> {
    // opencode validates the arguments before the tool could coerce them.
    const tool = this.engine.tools.find(({ name }) => name === event.tool)
    if (tool) event.input = coerceArguments(tool.schema, event.input)
    return this.#toolGuard.authorizeCall(event)
  }

  async #handleToolResult(event: ToolResultEvent): Promise<void> {
    // A reviewer's last reply may contain its verdict, which must be recorded before the parent continues.
    const { sessionID: subagentSessionId, status } = event.result?.metadata ?? {}
    if (subagentSessionId && status === "completed") await this.#lifecycle.endTurn(subagentSessionId)
    await this.#toolGuard.filterResult(event)
    await this.#reportFailure(event.sessionID, this.host.mover.enforceProjectConfig(event.sessionID))
  }

  async #consumeEvents(context: PluginContext, unloadSignal: AbortSignal): Promise<void> {
    for await (const event of context.event.subscribe({ types: SUBSCRIBED_EVENTS, signal: unloadSignal })) {
      if (this.#recentEventIds.includes(event.id)) continue
      this.#recentEventIds.push(event.id)
      if (this.#recentEventIds.length > MAX_RECENT_EVENTS) this.#recentEventIds.shift()

      if (event.type === "shell.created") this.shells.addProcess(event.data.info, unloadSignal)
      else if ("id" in event.data) this.shells.removeProcess(event.data.id)
      else this.#reportFailure(event.data.sessionID, this.#handleSessionEvent(event.type, event.data))
    }
  }

  async #handleSessionEvent(type: ServerEvent["type"], { sessionID, revert }: SessionEventData): Promise<void> {
    switch (type) {
      case "session.forked":
        return this.#lifecycle.handleFork(sessionID)
      case "session.deleted":
        return this.#lifecycle.handleDeletion(sessionID)
      case "session.revert.staged":
      case "session.revert.cleared":
        return this.#lifecycle.handleUndoOrRedo(sessionID, revert)
      case "session.revert.committed":
        return this.#lifecycle.handleUndoCommitted(sessionID)
      case "session.execution.succeeded":
      case "session.execution.failed":
      case "session.execution.interrupted":
        this.#toolGuard.clearRunningCalls(sessionID)
        await Promise.all([this.#lifecycle.endTurn(sessionID), this.#commands.removeStubModel(sessionID)])
    }
  }

  /** Awaits `job`, and shows a failure to the user instead of rejecting. The tool guard stays active regardless. */
  #reportFailure(hostSessionId: string, job: Promise<void>): Promise<void> {
    return job.catch((error) => reportHookFailure(this.host, hostSessionId, error))
  }
}
