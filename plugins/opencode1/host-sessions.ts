import type { Caller } from "../../src/app/index.ts"
import { NO_USAGE, type Usage } from "../../src/util/index.ts"
import { DEFAULT_AGENT, sumTokens } from "../shared/opencode.ts"
import { createSessionCache } from "../shared/session-cache.ts"
import type { Client, SessionInfo } from "./types.ts"

export interface TurnResult {
  /** The last text that the model produced. */
  readonly text: string
  readonly usage: Usage
  readonly error?: { readonly name: string; readonly data: { readonly message?: unknown } }
}

/** Tracks what opencode's hooks do not pass: a session's details, its active agent and whether it is running a turn. */
export class HostSessions {
  readonly busySessionIds = new Set<string>()
  readonly #sessions = createSessionCache<SessionInfo>()
  readonly #activeAgents = createSessionCache<string>()

  constructor(private readonly client: Client) {}

  cacheSession(session: SessionInfo): void {
    this.#sessions.set(session.id, session)
  }

  /** Returns the session as of the last event, which may lag behind the server, or fetches it if it is not cached. */
  async loadSession(hostSessionId: string): Promise<SessionInfo> {
    return this.#sessions.get(hostSessionId) ?? this.fetchSession(hostSessionId)
  }

  /** Requests the session's current state from the server, and caches it. */
  async fetchSession(hostSessionId: string): Promise<SessionInfo> {
    const { data } = await this.client.session.get({ path: { id: hostSessionId }, throwOnError: true })
    this.cacheSession(data)
    return data
  }

  setActiveAgent(hostSessionId: string, agent: string): void {
    this.#activeAgents.set(hostSessionId, agent)
  }

  /** Returns the session id together with the agent that is running in the session. */
  async resolveCaller(hostSessionId: string): Promise<Caller> {
    const agent = this.#activeAgents.get(hostSessionId) ?? (await this.loadSession(hostSessionId)).agent
    return { hostSessionId, agent: agent ?? DEFAULT_AGENT }
  }

  /** Summarizes the replies to the session's latest user message. */
  async fetchLastTurn(hostSessionId: string): Promise<TurnResult> {
    const { data: messages } = await this.client.session.messages({ path: { id: hostSessionId }, throwOnError: true })
    const replies = messages.slice(messages.findLastIndex(({ info }) => info.role === "user") + 1)
    const parts = replies.flatMap((reply) => reply.parts)
    const usage = { ...NO_USAGE }
    for (const part of parts) {
      if (part.type === "step-start") usage.requests++
      if (part.type !== "step-finish") continue
      usage.tokens += sumTokens(part.tokens)
      usage.cost += part.cost
    }
    const lastReply = replies.at(-1)?.info
    return {
      text: parts.findLast((part) => part.type === "text")?.text ?? "",
      usage,
      error: lastReply?.role === "assistant" ? (lastReply.error as TurnResult["error"]) : undefined,
    }
  }
}
