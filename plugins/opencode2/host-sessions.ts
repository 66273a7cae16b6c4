import { join, relative, sep } from "node:path"
import { isWithin, type SubagentResult } from "../../src/util/index.ts"
import { sumTokens } from "../shared/opencode.ts"
import type { ModelRef, PluginContext, SessionInfo } from "./types.ts"
import { replaceProxyPaths } from "./workarounds/proxy-directory.ts"

const AGENT_OUTCOMES = { succeeded: "finished", failed: "failed", interrupted: "interrupted" } as const
const UNKNOWN_FAILURE = "opencode could not send the model request. Check that the model exists and is enabled."

/** Queries the host sessions of one checkout, whether they run in the checkout or in one of its worktrees. */
export class HostSessions {
  /** The sessions that are running a turn. */
  readonly busySessionIds = new Set<string>()
  /** By directory. opencode loads the plugin once per directory, and unloads it from idle ones. */
  readonly #contexts = new Map<string, PluginContext>()
  #latestContext: PluginContext

  constructor(
    context: PluginContext,
    readonly checkout: string,
    /** The directory that contains the worktrees. Undefined outside a repository. */
    private readonly dataDirectory?: string,
  ) {
    this.#latestContext = context
  }

  /** opencode's session API, which behaves the same in every context. */
  get api(): PluginContext["session"] {
    return this.#latestContext.session
  }

  addContext(context: PluginContext): void {
    this.#contexts.set(context.location.directory, context)
    this.#latestContext = context
  }

  removeContext(context: PluginContext): void {
    const { directory } = context.location
    if (this.#contexts.get(directory) === context) this.#contexts.delete(directory)
    this.#latestContext = [...this.#contexts.values()].at(-1) ?? this.#latestContext
  }

  /** Returns the context of the session's directory, which determines its agents, models and permissions. */
  getContext(session: SessionInfo): PluginContext {
    return this.#contexts.get(session.location.directory) ?? this.#latestContext
  }

  isPluginLoaded(directory: string): boolean {
    return this.#contexts.has(directory)
  }

  /** Whether `directory` is in a worktree or in a worktree's proxy directory. */
  isInWorktree(directory: string): boolean {
    return this.dataDirectory !== undefined && isWithin(this.dataDirectory, directory)
  }

  /** Returns the worktree that `directory` belongs to. `isInWorktree` must be true for it. */
  getWorktree(directory: string): string {
    const dataDirectory = this.dataDirectory ?? ""
    const [repositoryName = "", sessionId = ""] = relative(dataDirectory, replaceProxyPaths(directory)).split(sep)
    return join(dataDirectory, repositoryName, sessionId)
  }

  /** Returns the session's directory, relative to the root of the checkout or worktree that it runs in. */
  getSubdirectory({ location: { directory }, subpath = "" }: SessionInfo): string {
    if (this.isInWorktree(directory)) return relative(this.getWorktree(directory), replaceProxyPaths(directory))
    return isWithin(this.checkout, directory) ? relative(this.checkout, directory) : subpath
  }

  fetchSession(sessionID: string): Promise<SessionInfo> {
    return this.api.get({ sessionID })
  }

  /** Returns the id of the session's top-level ancestor, or its own if it has no parent. */
  async findRootSessionId(hostSessionId: string): Promise<string> {
    const { parentID } = await this.fetchSession(hostSessionId)
    return parentID ? this.findRootSessionId(parentID) : hostSessionId
  }

  /** Returns the session's selected model, else the model of its last reply, else the default model. */
  async resolveModel(session: SessionInfo): Promise<ModelRef | undefined> {
    let model = session.model
    if (!model) {
      const messages = await this.api.context({ sessionID: session.id })
      model = messages.findLast(({ type }) => type === "assistant")?.model
    }
    model ??= (await this.getContext(session).model.default()).data
    return model && { providerID: model.providerID, id: model.id, variant: model.variant }
  }

  /** Summarizes the replies to the session's latest user message. */
  async fetchLastTurn(sessionID: string): Promise<SubagentResult> {
    const messages = await this.api.context({ sessionID })
    const turn = messages.slice(messages.findLastIndex(({ type }) => type === "user") + 1)
    const replies = turn.filter(({ type }) => type === "assistant")
    const usage = { requests: replies.length, tokens: 0, cost: 0 }
    for (const { tokens, cost = 0 } of replies) {
      if (tokens) usage.tokens += sumTokens(tokens)
      usage.cost += cost
    }
    const outcome = AGENT_OUTCOMES[turn.at(-1)?.outcome ?? "failed"]
    if (outcome === "failed") return { outcome, usage, text: replies.at(-1)?.error?.message ?? UNKNOWN_FAILURE }
    const lastTextPart = replies.flatMap(({ content = [] }) => content).findLast(({ type }) => type === "text")
    return { outcome, usage, text: lastTextPart?.text ?? "" }
  }
}
