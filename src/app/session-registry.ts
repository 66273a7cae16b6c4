import { type Repository, Session } from "../session/index.ts"
import { BoundedMap, type Host } from "../util/index.ts"
import { ActiveSession } from "./active-session.ts"

const MAX_CACHED_CALLERS = 1000

/** A host session, resolved to the top-level session that it belongs to. */
export interface ResolvedCaller {
  readonly activeSession: ActiveSession
  /** False for a subagent. */
  readonly isPrimary: boolean
  /** The host session's working directory. */
  readonly directory: string
}

/** Maps the id of any host session, including a subagent's, to its `ActiveSession`. */
export class SessionRegistry {
  /** By the id of the top-level host session. An entry may hold a running merge, so only a deletion removes it. */
  private readonly activeSessions = new Map<string, ActiveSession>()
  private readonly callerCache = new BoundedMap<string, Promise<ResolvedCaller>>(MAX_CACHED_CALLERS)

  constructor(
    private readonly repository: Repository,
    private readonly host: Host,
  ) {}

  /** Asks the host about `hostSessionId` and its ancestors. Results are cached; failures are not. */
  async resolveCaller(hostSessionId: string): Promise<ResolvedCaller> {
    const caller = this.callerCache.get(hostSessionId) ?? this.loadCaller(hostSessionId)
    this.callerCache.set(hostSessionId, caller)
    try {
      return await caller
    } catch (error) {
      this.callerCache.delete(hostSessionId)
      throw error
    }
  }

  /** Returns the `ActiveSession` of a top-level host session that has already been resolved. */
  getActiveSession(hostSessionId: string): ActiveSession | undefined {
    return this.activeSessions.get(hostSessionId)
  }

  removeActiveSession(hostSessionId: string): void {
    this.activeSessions.delete(hostSessionId)
  }

  private async loadCaller(hostSessionId: string): Promise<ResolvedCaller> {
    const { parentId, directory } = await this.host.getSessionInfo(hostSessionId)
    if (parentId) {
      const { activeSession } = await this.resolveCaller(parentId)
      return { activeSession, directory, isPrimary: false }
    }
    const activeSession =
      this.activeSessions.get(hostSessionId) ??
      new ActiveSession(new Session(this.repository, hostSessionId), this.host, directory)
    this.activeSessions.set(hostSessionId, activeSession)
    return { activeSession, directory, isPrimary: true }
  }
}
