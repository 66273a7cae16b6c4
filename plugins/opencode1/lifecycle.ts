import type { HostEvents } from "../../src/app/index.ts"
import { createSessionCache } from "../shared/session-cache.ts"
import { SessionQueues } from "../shared/session-queues.ts"
import type { Opencode1Host } from "./host.ts"
import type { HostSessions } from "./host-sessions.ts"
import type { Client, HookInput, SessionInfo } from "./types.ts"
import { readSessionMetadata, writeSessionMetadata } from "./workarounds/session-metadata.ts"

export interface LifecycleDependencies {
  readonly client: Client
  readonly sessions: HostSessions
  readonly host: Opencode1Host
  readonly events: HostEvents
}

/** Translates opencode's session events into `HostEvents`: the end of a turn, a fork, an undo and a deletion. */
export class SessionLifecycle {
  readonly queues: SessionQueues
  /** Each session's `revert.messageID` as of its last event. */
  readonly #revertMessageIds = createSessionCache<string | undefined>()
  readonly #initializedSessions = createSessionCache<true>()
  /** Sessions whose undone messages were deleted, which makes a redo impossible. */
  readonly #truncatedSessions = createSessionCache<true>()

  constructor(private readonly dependencies: LifecycleDependencies) {
    this.queues = new SessionQueues(dependencies.host)
  }

  handleEvent(event: HookInput<"event">["event"]): void {
    const { sessions, events } = this.dependencies
    switch (event.type) {
      case "session.status":
        this.#handleStatus(event.properties.sessionID, event.properties.status.type)
        break
      case "message.removed":
        this.#truncatedSessions.set(event.properties.sessionID, true)
        break
      case "session.created": {
        const session = event.properties.info
        sessions.cacheSession(session)
        // Only a fork is created with Codeforge's metadata.
        if (readSessionMetadata(session)) this.prepareSession(session.id)
        break
      }
      case "session.updated":
        sessions.cacheSession(event.properties.info)
        this.#detectUndoOrRedo(event.properties.info)
        break
      case "session.deleted": {
        const session = event.properties.info
        sessions.cacheSession(session)
        if (!session.parentID) this.queues.enqueue(session.id, () => events.handleDeletion(session.id))
        break
      }
    }
  }

  /**
   * Resolves when the session may begin a turn: a fork has its copy of the change, and an undo has restored the files.
   */
  prepareSession(hostSessionId: string): Promise<void> {
    return this.queues.enqueue(hostSessionId, () => this.#initializeSession(hostSessionId))
  }

  #handleStatus(hostSessionId: string, status: string): void {
    const { busySessionIds } = this.dependencies.sessions
    if (status !== "idle") {
      busySessionIds.add(hostSessionId)
      return
    }
    const wasBusy = busySessionIds.delete(hostSessionId)
    if (wasBusy) this.queues.enqueue(hostSessionId, () => this.#endTurn(hostSessionId))
  }

  async #endTurn(hostSessionId: string): Promise<void> {
    const { sessions, host, events } = this.dependencies
    host.toasts.clearProgress(hostSessionId)
    const { agent } = await sessions.resolveCaller(hostSessionId)
    const reviewerTurn = agent === "reviewer" ? await sessions.fetchLastTurn(hostSessionId) : undefined
    await events.handleTurnEnd(hostSessionId, reviewerTurn)
  }

  /** Writes a top-level session's metadata, and reports a fork if the metadata named another session. */
  async #initializeSession(hostSessionId: string): Promise<void> {
    if (this.#initializedSessions.has(hostSessionId)) return
    this.#initializedSessions.set(hostSessionId, true)
    const { sessions, events } = this.dependencies
    const session = await sessions.loadSession(hostSessionId)
    const sourceId = readSessionMetadata(session)?.hostSessionId
    if (session.parentID || sourceId === hostSessionId) return
    await this.#saveMetadata(hostSessionId)
    if (sourceId) await events.handleFork(hostSessionId, sourceId)
  }

  #detectUndoOrRedo(session: SessionInfo): void {
    const { id, revert } = session
    const metadata = readSessionMetadata(session)
    if (metadata?.hostSessionId !== id) return
    const previousMessageId = this.#revertMessageIds.has(id) ? this.#revertMessageIds.get(id) : metadata.revertMessageId
    const messageId = revert?.messageID
    this.#revertMessageIds.set(id, messageId)
    if (messageId === previousMessageId) return
    // `revert` is cleared both by a redo and by a new prompt. Only the latter deletes messages first.
    const wasTruncated = this.#truncatedSessions.delete(id)
    const { events } = this.dependencies
    this.queues.enqueue(id, async () => {
      await this.#saveMetadata(id, messageId)
      if (wasTruncated && messageId === undefined) await events.handleRedoCleared(id)
      else await events.handleUndo(id, messageId)
    })
  }

  async #saveMetadata(hostSessionId: string, revertMessageId?: string): Promise<void> {
    const { client, sessions } = this.dependencies
    await writeSessionMetadata(client, await sessions.fetchSession(hostSessionId), revertMessageId)
  }
}
