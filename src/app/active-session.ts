import type { MergeRequest } from "../merge/index.ts"
import {
  captureWorktreeStateIfPresent,
  isWorktreeOpen,
  type LockedSession,
  type Session,
  type SyncSnapshots,
  syncFromCheckout,
  takeNotices,
} from "../session/index.ts"
import { formatMessage, type Host, joinParagraphs } from "../util/index.ts"
import { DebouncedRefresh } from "./debounced-refresh.ts"
import type { Prompt } from "./events.ts"
import { isMergingOrChecking, withRecoveredSession } from "./session-lock.ts"
import { SnapshotPrefetch } from "./snapshot-prefetch.ts"

/** The minimum interval between two writes of `lastActiveAt` by tool calls. */
const ACTIVITY_WRITE_INTERVAL_MS = 60_000

/** A /merge that the user typed, waiting for the model to call `session_merge`. It is valid once, for one turn. */
interface MergeAuthorization {
  readonly request: MergeRequest
  hasTurnStarted: boolean
}

export interface RunningMerge {
  readonly abortController: AbortController
  /** The host session ids of the merge's coders. Only they may edit the worktree while it runs. */
  readonly coderIds: Set<string>
}

/** A stored `Session`, plus the state of its top-level host session that exists only in this process. */
export class ActiveSession {
  mergeAuthorization?: MergeAuthorization
  runningMerge?: RunningMerge
  /** The text that /decide sends to the model as a prompt. It is not recorded as one of the user's prompts. */
  resumePrompt?: string
  /** The setup of each turn that began during a merge. It runs before the first tool call after the merge. */
  readonly deferredTurnSetups: (() => Promise<void>)[] = []
  /** The prompts of those turns. They are recorded when the merge ends, even if no tool call follows. */
  readonly promptsDuringMerge: Prompt[] = []
  /** The paths in conflict with the target that the user was last warned of. */
  reportedConflictPaths: readonly string[] = []
  readonly debouncedRefresh: DebouncedRefresh
  readonly snapshotPrefetch = new SnapshotPrefetch()
  private readonly pendingNotices: string[] = []
  /** Whether the worktree has been synchronized with the checkout since the last operation under the lock. */
  private isSynced = false

  constructor(
    readonly session: Session,
    private readonly host: Host,
    /** The directory of the checkout in which the host session was started. */
    private readonly hostDirectory: string,
  ) {
    this.debouncedRefresh = new DebouncedRefresh(session)
  }

  /** Records whether the host is about to move the session into its worktree. */
  recordHostCwd(): void {
    const { session, host, hostDirectory } = this
    session.setHostCwd(host.changesSessionCwd && session.state.identity.isolated, hostDirectory === session.checkout)
  }

  /** Takes the session's lock, completes any write to the checkout that a crash interrupted, and calls `run`. */
  withLock<T>(run: (session: LockedSession) => Promise<T>): Promise<T> {
    return withRecoveredSession(this.session, (session, recoveredWrite) => {
      this.isSynced = false
      if (recoveredWrite) {
        const summary = "An interrupted write to the checkout is now finished:"
        this.notifyUserAndModel(formatMessage(summary, [recoveredWrite.summary]))
      }
      return run(session)
    })
  }

  /** Like `withLock`, but first brings the user's latest edits and commits into the worktree of an isolated session. */
  withSyncedWorktree<T>(run: (session: LockedSession) => Promise<T>, prefetched?: SyncSnapshots): Promise<T> {
    return this.withLock(async (session) => {
      const notices = session.state.identity.isolated ? await syncFromCheckout(session, prefetched) : []
      for (const notice of notices) this.notifyUserAndModel(notice)
      const result = await run(session)
      this.isSynced = true
      return result
    })
  }

  /** Makes the next tool call synchronize the worktree. A merge removes the user's uncommitted edits from it. */
  markUnsynced(): void {
    this.isSynced = false
  }

  /** Opens and synchronizes the worktree for a tool call. If that is already done, it costs a few stat calls. */
  async prepareWorktree(): Promise<void> {
    const { session } = this
    if (!session.state.identity.isolated || session.isMerging) return
    for (const setUpTurn of this.deferredTurnSetups.splice(0)) await setUpTurn()
    await session.waitUntilUnlocked()
    if (!this.isSynced || !isWorktreeOpen(session)) await this.withSyncedWorktree(async () => {})
    else if (Date.now() - session.state.identity.lastActiveAt > ACTIVITY_WRITE_INTERVAL_MS) session.recordActivity()
  }

  /** Updates the stored state from the worktree's files, unless a running merge or check has done that. */
  async refreshState(): Promise<void> {
    const { session } = this
    if (!isMergingOrChecking(session) && session.state.revisions) await this.withLock(captureWorktreeStateIfPresent)
  }

  /** Returns the request of the user's pending /merge, if there is one, and revokes the authorization. */
  consumeMergeAuthorization(): MergeRequest | undefined {
    const request = this.mergeAuthorization?.request
    this.mergeAuthorization = undefined
    return request
  }

  /** Aborts the merge that this process is running. Returns whether there was one. */
  cancelMerge(): boolean {
    this.runningMerge?.abortController.abort()
    return this.runningMerge !== undefined
  }

  /** Shows `text` to the user now, and queues it for the model. */
  notifyUserAndModel(text: string): void {
    this.host.showNotification(this.session.hostSessionId, text, "warning")
    this.queueModelNotice(text)
  }

  /** Queues `text` to be appended to the model's next prompt or tool result. */
  queueModelNotice(text: string): void {
    this.pendingNotices.push(text)
  }

  /** Returns `result` with the notices that the session queued during the command appended to its text. */
  appendNotices<Result extends { readonly text: string }>(result: Result): Result {
    return { ...result, text: joinParagraphs(result.text, ...takeNotices(this.session)) }
  }

  /** Empties the queue of notices, and returns them as one text; `undefined` if there were none. */
  drainNotices(): string | undefined {
    // A running merge reports its own in its result.
    const sessionNotices = this.runningMerge ? [] : takeNotices(this.session)
    for (const notice of sessionNotices) this.notifyUserAndModel(notice)
    const text = this.pendingNotices.splice(0).join("\n\n")
    return text ? `[Codeforge] ${text}` : undefined
  }
}
