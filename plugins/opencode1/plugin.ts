import type { Hooks, PluginInput } from "@opencode-ai/plugin"
import { openRepository } from "../../src/session/index.ts"
import { assertSupportedOpencode, formatError, logAndIgnore, truncateMiddle } from "../../src/util/index.ts"
import { createEngine, createReadOnlyEvents } from "../shared/engine.ts"
import { reportHookFailure } from "../shared/report-failure.ts"
import { createSessionCache } from "../shared/session-cache.ts"
import { CommandRunner } from "./commands.ts"
import { registerAgents, registerCommands } from "./config.ts"
import { Opencode1Host } from "./host.ts"
import { HostSessions } from "./host-sessions.ts"
import { SessionLifecycle } from "./lifecycle.ts"
import { ToolGuard } from "./tool-guard.ts"
import { createToolDefinitions } from "./tools.ts"
import type { Config, DraftMessage } from "./types.ts"
import { rereadAttachments } from "./workarounds/attachments.ts"
import { appendSyntheticPart, hideTools, replaceDraftText } from "./workarounds/draft-messages.ts"
import { isAgentSystemPrompt, qualifyToolReferences, removeRootInstructions } from "./workarounds/instructions.ts"
import { restorePatchTitles } from "./workarounds/patch-titles.ts"
import { installShellWrapper } from "./workarounds/shell-wrapper.ts"
import { tryClaimClient } from "./workarounds/single-instance.ts"
import { removeUserOnlyParts } from "./workarounds/stored-parts.ts"
import { restoreOriginalArguments, restoreStoredArguments } from "./workarounds/tool-call-history.ts"
import { createUserShellEnvironment, USER_SHELL_NOTICE } from "./workarounds/user-shell.ts"
import { fetchOpencodeVersion } from "./workarounds/version.ts"

/** The characters of a merge result that a toast shows. The outcome is at the end. */
const TOAST_EXCERPT = { head: 0, tail: 600 }

function getUserText({ parts }: DraftMessage): string {
  return parts.flatMap((part) => (part.type === "text" && !part.synthetic ? [part.text] : [])).join("\n")
}

/** Starts Codeforge for one opencode 1 project, and returns the hooks that connect the two. */
export async function createOpencode1Hooks({ client, directory, worktree: projectRoot }: PluginInput): Promise<Hooks> {
  if (!tryClaimClient(client)) return {}

  const sessions = new HostSessions(client)
  const host = new Opencode1Host(client, sessions)
  const engine = await createEngine(host, openRepository(directory))
  const { events, repository } = engine
  const lifecycle = new SessionLifecycle({ client, sessions, host, events })
  const commands = new CommandRunner(client, sessions, engine)
  const sessionsShownShellNotice = createSessionCache<true>()
  let toolGuard = new ToolGuard(events)
  let versionCheck: Promise<void> | undefined

  /** Denies all but read-only tools from now on, if this opencode is too old to isolate sessions. */
  async function checkVersion(): Promise<void> {
    try {
      if (repository) assertSupportedOpencode(await fetchOpencodeVersion(client))
    } catch (error) {
      toolGuard = new ToolGuard(createReadOnlyEvents(host, error))
      host.toasts.showWarning(formatError(error))
    }
  }

  async function beginTurn(draft: DraftMessage): Promise<void> {
    const { sessionID, id: messageId, agent } = draft.message
    const result = await events.handlePrompt({
      hostSessionId: sessionID,
      agent,
      messageId,
      text: getUserText(draft),
      joinsRunningTurn: sessions.busySessionIds.has(sessionID),
    })
    if (result.replacement !== undefined) replaceDraftText(draft, result.replacement)
    hideTools(draft, events.listUnneededTools({ hostSessionId: sessionID, agent }))
    if (result.notice) appendSyntheticPart(draft, result.notice)
    if (result.paths && repository) rereadAttachments(draft.parts, repository.checkout, result.paths.worktree)
  }

  /** Opens the session's worktree, and returns the variables that make the user's `!command` run there. */
  async function prepareUserShell(sessionID: string, cwd: string, checkout: string): Promise<Record<string, string>> {
    await lifecycle.prepareSession(sessionID)
    const paths = await events.openSessionWorktree(sessionID)
    if (!paths) return {}
    if (!sessionsShownShellNotice.has(sessionID)) host.toasts.showWarning(USER_SHELL_NOTICE)
    sessionsShownShellNotice.set(sessionID, true)
    return createUserShellEnvironment(cwd, checkout, paths.worktree)
  }

  return {
    tool: createToolDefinitions(engine.tools, host),

    async config(publishedConfig) {
      const config = publishedConfig as Config
      host.config = config
      try {
        registerCommands(config, engine.commands)
        if (!repository) return
        registerAgents(config, { agents: engine.agents, repository, projectRoot })
        installShellWrapper(config)
      } catch (error) {
        toolGuard = new ToolGuard(createReadOnlyEvents(host, error))
      }
    },

    async event({ event }) {
      lifecycle.handleEvent(event)
      if (event.type === "message.part.updated" && event.properties.part.type === "tool") {
        const { part } = event.properties
        const originalValues = toolGuard.getOriginalValues(part.sessionID, part.callID)
        await restoreStoredArguments(client, part, originalValues).catch(logAndIgnore("restore a tool call's title"))
      }
      if (event.type !== "session.idle") return
      const { sessionID } = event.properties
      toolGuard.clearRunningCalls(sessionID)
      const mergeResult = commands.takeUnreportedMergeResult(sessionID)
      if (mergeResult) host.toasts.showWarning(truncateMiddle(mergeResult, TOAST_EXCERPT))
    },

    dispose: () => lifecycle.queues.waitForAllSessions(),

    "command.execute.before": async (input, output) => commands.tagCommand(input, output),

    async "chat.message"({ sessionID }, draft) {
      if (!sessions.busySessionIds.has(sessionID)) sessions.setActiveAgent(sessionID, draft.message.agent)
      try {
        events.announcePrompt(sessionID)
        if (repository) await lifecycle.prepareSession(sessionID)
        const isHandled = await commands.runIfCommand(draft)
        if (!isHandled) await beginTurn(draft)
      } catch (error) {
        reportHookFailure(host, sessionID, error)
      }
      host.toasts.clearProgress(sessionID)
    },

    async "experimental.chat.system.transform"({ sessionID }, { system }) {
      if (!sessionID || !isAgentSystemPrompt(system)) return
      const instructions = await events.getInstructions(await sessions.resolveCaller(sessionID))
      if (instructions) system[0] += `\n\n${instructions}`
    },

    async "experimental.chat.messages.transform"(_input, history) {
      removeUserOnlyParts(history)
      restoreOriginalArguments(history)
    },

    async "chat.params"({ sessionID, agent, message }) {
      if (agent === message.agent) sessions.setActiveAgent(sessionID, agent)
      // opencode ignores an abort that arrives before the session's loop has begun, so the request is failed as well.
      if (await host.subagents.interruptIfAborted(sessionID)) throw new DOMException("Aborted", "AbortError")
    },

    "tool.definition": async ({ toolID }, definition) => qualifyToolReferences(toolID, definition),

    async "tool.execute.before"({ sessionID, callID, tool }, { args }) {
      versionCheck ??= checkVersion()
      await versionCheck
      await toolGuard.authorizeCall(callID, { caller: await sessions.resolveCaller(sessionID), toolName: tool, args })
    },

    async "tool.execute.after"({ sessionID, callID, tool, args }, result) {
      if (tool === "read" && repository) removeRootInstructions(result, repository.symlinkDirectory)
      if (tool === "apply_patch" && repository) restorePatchTitles(result, { ...repository, projectRoot })
      // A reviewer's last reply may contain its verdict, which must be recorded before the parent continues.
      if (tool === "task" && result?.metadata?.sessionId)
        await lifecycle.queues.waitForSession(result.metadata.sessionId)
      await toolGuard.filterResult(callID, await sessions.resolveCaller(sessionID), result)
      if (tool === "session_merge" && args.action === "merge") commands.recordMergeResult(sessionID, result.output)
    },

    "experimental.text.complete": async ({ sessionID }, reply) => commands.insertMergeResult(sessionID, reply),

    async "shell.env"({ sessionID, callID = "", cwd }, { env }) {
      if (!sessionID || !repository) return
      const variables = toolGuard.isAgentCall(sessionID, callID)
        ? { ...(await events.getShellEnvironment(sessionID)), OPENCODE_SERVER_PASSWORD: "" }
        : await prepareUserShell(sessionID, cwd, repository.checkout)
      Object.assign(env, variables)
    },
  }
}
