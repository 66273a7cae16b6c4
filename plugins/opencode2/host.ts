import { join } from "node:path"
import {
  getErrorMessage,
  getOpencodeConfigDirectory,
  type Host,
  type HostSessionInfo,
  joinParagraphs,
  logAndIgnore,
  logError,
  NO_USAGE,
  type SubagentRequest,
  type SubagentResult,
} from "../../src/util/index.ts"
import { DEFAULT_CONTEXT_TOKENS, parseModelName } from "../shared/opencode.ts"
import { toPlainText } from "../shared/plain-text.ts"
import { createSessionCache } from "../shared/session-cache.ts"
import { SubagentTracker } from "../shared/subagent-tracker.ts"
import type { HostSessions } from "./host-sessions.ts"
import type { EmitTerminalEvent, Notification, TerminalEvents } from "./notifications.ts"
import type { ModelRef, SessionInfo } from "./types.ts"
import { QueuedResults } from "./workarounds/queued-results.ts"
import { SessionMover } from "./workarounds/session-mover.ts"

/** A synthetic message needs a text for the model, which gets the content from a tool's or a command's result. */
const POSTED_MESSAGE_NOTICE =
  "[Codeforge] The user was shown a result of the checks or the review. This changes no task."

/** Implements `Host` on opencode 2's plugin API. */
export class Opencode2Host implements Host {
  readonly configDirectory = getOpencodeConfigDirectory()
  readonly changesSessionCwd = true
  readonly subagents = new SubagentTracker((hostSessionId) => this.#interruptSession(hostSessionId))
  /** One per directory in which the plugin is loaded. Each of them reaches every terminal. */
  readonly terminalChannels = new Set<{ emit: EmitTerminalEvent }>()
  readonly queuedResults = new QueuedResults()
  readonly mover: SessionMover
  /** For each session, the warnings that its chat has yet to show. A toast reaches only an attached terminal. */
  readonly #pendingWarnings = createSessionCache<ReadonlySet<string>>()

  constructor(readonly sessions: HostSessions) {
    this.mover = new SessionMover(sessions, (hostSessionId, text) =>
      this.showNotification(hostSessionId, text, "warning"),
    )
  }

  async getSessionInfo(hostSessionId: string): Promise<HostSessionInfo> {
    const session = await this.sessions.fetchSession(hostSessionId)
    const directory = join(this.sessions.checkout, this.sessions.getSubdirectory(session))
    return { parentId: session.parentID, title: session.title ?? "", directory }
  }

  moveSessionOut(hostSessionId: string, checkout: string): Promise<void> {
    return this.mover.moveToCheckout(hostSessionId, checkout)
  }

  async getLastReply(hostSessionId: string): Promise<string> {
    const { outcome, text } = await this.sessions.fetchLastTurn(hostSessionId)
    return outcome === "failed" ? "" : text
  }

  async getReviewerContextSize(hostSessionId: string): Promise<number> {
    const session = await this.sessions.fetchSession(hostSessionId)
    const [selected, { data: models }] = await Promise.all([
      this.#selectModel(session, "reviewer"),
      this.sessions.getContext(session).model.list(),
    ])
    const model = models.find(({ providerID, id }) => providerID === selected?.providerID && id === selected.id)
    return model?.limit.context || DEFAULT_CONTEXT_TOKENS
  }

  async runSubagent(request: SubagentRequest): Promise<SubagentResult> {
    const { agent, signal } = request
    try {
      signal.throwIfAborted()
      const hostSessionId = request.hostSessionId ?? (await this.#createChildSession(request))
      request.onStart(hostSessionId)
      await this.#promptSubagent(hostSessionId, request)
      const turn = await this.sessions.fetchLastTurn(hostSessionId)
      return signal.aborted ? { ...turn, outcome: "interrupted" } : turn
    } catch (error) {
      logError(`run the ${agent} agent`, error)
      return { outcome: signal.aborted ? "interrupted" : "failed", text: getErrorMessage(error), usage: NO_USAGE }
    }
  }

  async postMessage(hostSessionId: string, text: string): Promise<void> {
    const message = { forUser: text, forModel: POSTED_MESSAGE_NOTICE }
    await this.addSyntheticMessage(hostSessionId, message).catch(logAndIgnore("post a message in the chat"))
  }

  /** Shows the Markdown `forUser` in the chat. The model receives `forModel` with its next request. */
  async addSyntheticMessage(sessionID: string, message: { forUser: string; forModel: string }): Promise<void> {
    const text = message.forModel
    await this.sessions.api.synthetic({ sessionID, text, description: toPlainText(message.forUser), resume: false })
    if (!this.sessions.busySessionIds.has(sessionID)) this.queuedResults.setResult(sessionID, text)
  }

  showNotification(hostSessionId: string, text: string, level: Notification["level"]): void {
    this.showInTerminal(hostSessionId, text, level)
    if (level !== "warning") return
    this.#pendingWarnings.set(hostSessionId, new Set(this.#pendingWarnings.get(hostSessionId)).add(text))
  }

  /**
   * Removes the session's pending warnings, and returns them as one text for the chat. They are not posted as they
   * occur, since a synthetic message can cause a model request, and is deleted while /undo is in effect.
   */
  takeWarnings(hostSessionId: string): string | undefined {
    const warnings = this.#pendingWarnings.get(hostSessionId)
    this.#pendingWarnings.delete(hostSessionId)
    return warnings && `Codeforge: ${joinParagraphs(...warnings)}`
  }

  showInTerminal(hostSessionId: string, text: string, level: Notification["level"]): void {
    this.emitTerminalEvent("notification", { hostSessionId, text: toPlainText(text), level })
  }

  clearProgress(hostSessionId: string): void {
    this.showNotification(hostSessionId, "", "progress")
  }

  emitTerminalEvent<Name extends keyof TerminalEvents>(name: Name, data: TerminalEvents[Name]): void {
    const [channel] = this.terminalChannels
    channel?.emit(name, data).catch(logAndIgnore(`send a ${name} event to the terminal`))
  }

  /** Selects `modelName` if given, else the model configured for `agent`, else the model of `parent`. */
  async #selectModel(parent: SessionInfo, agent: string, modelName?: string): Promise<ModelRef | undefined> {
    if (modelName) {
      const { providerId, modelId } = parseModelName(modelName)
      return { providerID: providerId, id: modelId }
    }
    const { data: agents } = await this.sessions.getContext(parent).agent.list()
    return agents.find(({ id }) => id === agent)?.model ?? this.sessions.resolveModel(parent)
  }

  async #createChildSession(request: SubagentRequest): Promise<string> {
    const { parentId, agent, title } = request
    // A merge removes the user's uncommitted files from the worktree, and their opencode config may be one of them.
    await this.mover.enforceProjectConfig(parentId)
    const model = await this.#selectModel(await this.sessions.fetchSession(parentId), agent, request.model)
    const child = await this.sessions.api.create({ parentID: parentId, title, agent, model })
    await this.mover.enforceProjectConfig(child.id)
    return child.id
  }

  #promptSubagent(sessionID: string, { prompt, signal }: SubagentRequest): Promise<void> {
    return this.subagents.trackTurn(sessionID, signal, async () => {
      await this.sessions.api.prompt({ sessionID, text: prompt })
      await this.sessions.api.wait({ sessionID })
    })
  }

  async #interruptSession(sessionID: string): Promise<void> {
    await this.sessions.api.interrupt({ sessionID }).catch(logAndIgnore("interrupt a subagent"))
  }
}
