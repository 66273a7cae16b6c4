import {
  CodeforgeError,
  getErrorMessage,
  getOpencodeConfigDirectory,
  type Host,
  type HostSessionInfo,
  logAndIgnore,
  logError,
  NO_USAGE,
  type SubagentRequest,
  type SubagentResult,
} from "../../src/util/index.ts"
import { DEFAULT_CONTEXT_TOKENS, parseModelName } from "../shared/opencode.ts"
import { SubagentTracker } from "../shared/subagent-tracker.ts"
import type { HostSessions } from "./host-sessions.ts"
import type { Client, Config } from "./types.ts"
import { escapeInlineMarkup } from "./workarounds/markdown.ts"
import { appendToLatestReply } from "./workarounds/stored-parts.ts"
import { Toasts } from "./workarounds/toasts.ts"

interface ModelSelection {
  readonly model?: { readonly providerID: string; readonly modelID: string }
  readonly variant?: string
}

/** Implements `Host` on opencode 1's HTTP client. */
export class Opencode1Host implements Host {
  readonly configDirectory = getOpencodeConfigDirectory()
  readonly changesSessionCwd = false
  readonly subagents = new SubagentTracker((hostSessionId) => this.#abortSession(hostSessionId))
  readonly toasts: Toasts
  /** opencode's merged configuration. Empty until the `config` hook has run. */
  config: Config = {}

  constructor(
    private readonly client: Client,
    private readonly sessions: HostSessions,
  ) {
    this.toasts = new Toasts(client)
  }

  async getSessionInfo(hostSessionId: string): Promise<HostSessionInfo> {
    const { parentID, title, directory } = await this.sessions.loadSession(hostSessionId)
    return { parentId: parentID, title, directory }
  }

  async getLastReply(hostSessionId: string): Promise<string> {
    return (await this.sessions.fetchLastTurn(hostSessionId)).text
  }

  async getReviewerContextSize(hostSessionId: string): Promise<number> {
    const [{ model }, { data }] = await Promise.all([
      this.#selectModel(hostSessionId, "reviewer"),
      this.client.config.providers(),
    ])
    const provider = data?.providers.find(({ id }) => id === model?.providerID)
    // opencode reports 0 for a model without a configured limit.
    return provider?.models[model?.modelID ?? ""]?.limit.context || DEFAULT_CONTEXT_TOKENS
  }

  async runSubagent(request: SubagentRequest): Promise<SubagentResult> {
    try {
      request.signal.throwIfAborted()
      const hostSessionId = request.hostSessionId ?? (await this.#createChildSession(request))
      request.onStart(hostSessionId)
      await this.#promptSubagent(hostSessionId, request)
      const { text, usage, error } = await this.sessions.fetchLastTurn(hostSessionId)
      if (request.signal.aborted || error?.name === "MessageAbortedError")
        return { outcome: "interrupted", text, usage }
      if (error) return { outcome: "failed", text: String(error.data.message ?? error.name), usage }
      return { outcome: "finished", text, usage }
    } catch (error) {
      logError(`run the ${request.agent} agent`, error)
      return {
        outcome: request.signal.aborted ? "interrupted" : "failed",
        text: getErrorMessage(error),
        usage: NO_USAGE,
      }
    }
  }

  async postMessage(hostSessionId: string, text: string): Promise<void> {
    const handleFailure = logAndIgnore("post a message in the chat")
    await appendToLatestReply(this.client, hostSessionId, escapeInlineMarkup(text)).catch(handleFailure)
  }

  showNotification(hostSessionId: string, text: string, level: "progress" | "warning"): void {
    if (level === "progress") this.toasts.showProgress(hostSessionId, text)
    else this.toasts.showWarning(text)
  }

  clearProgress(hostSessionId: string): void {
    this.toasts.clearProgress(hostSessionId)
  }

  /** Selects `modelName` if given, else the model configured for `agent`, else the parent session's model. */
  async #selectModel(parentId: string, agent: string, modelName?: string): Promise<ModelSelection> {
    const requestedName = modelName ?? this.config.agent?.[agent]?.model
    if (requestedName) {
      const { providerId, modelId } = parseModelName(requestedName)
      return { model: { providerID: providerId, modelID: modelId } }
    }
    const { model } = await this.sessions.fetchSession(parentId)
    if (!model) return {}
    const variant = model.variant === "default" ? undefined : model.variant
    return { model: { providerID: model.providerID, modelID: model.id }, variant }
  }

  async #createChildSession({ parentId, title, agent }: SubagentRequest): Promise<string> {
    const body = { parentID: parentId, title, agent }
    const { data: child } = await this.client.session.create({ body, throwOnError: true })
    this.sessions.cacheSession(child)
    return child.id
  }

  async #promptSubagent(
    hostSessionId: string,
    { parentId, agent, model, prompt, signal }: SubagentRequest,
  ): Promise<void> {
    const selection = await this.#selectModel(parentId, agent, model)
    const body = { ...selection, agent, parts: [{ type: "text" as const, text: prompt }] }
    const { error } = await this.subagents.trackTurn(hostSessionId, signal, () =>
      this.client.session.prompt({ path: { id: hostSessionId }, body }),
    )
    if (!error) return
    const modelSuffix = selection.model ? ` on ${selection.model.providerID}/${selection.model.modelID}` : ""
    throw new CodeforgeError("HOST_REQUEST_FAILED", `opencode could not run the ${agent} agent${modelSuffix}.`, {
      hint: "Check that the agent and the model exist and are enabled.",
      cause: error,
    })
  }

  async #abortSession(hostSessionId: string): Promise<void> {
    await this.client.session.abort({ path: { id: hostSessionId } }).catch(logAndIgnore("abort a subagent"))
  }
}
