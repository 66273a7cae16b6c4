import { readSettingsIfValid } from "../storage/index.ts"
import { getErrorMessage, logError } from "../util/index.ts"
import { deleteBackup, listExpiredBackups } from "../worktree/index.ts"
import { deleteExpiredBackupRefs } from "./backup-refs.ts"
import { listDiscardedChanges, purgeDiscardedChange } from "./discard.ts"
import { deleteSession, evictWorktree } from "./eviction.ts"
import { canEmptyHostCwd, DAY_MS, EvictionPolicy } from "./eviction-policy.ts"
import { pruneUnusedObjects } from "./prune-objects.ts"
import type { Repository } from "./repository.ts"
import { type LockedSession, Session } from "./session.ts"
import type { SessionState } from "./state.ts"
import { hasWorktreeFiles } from "./worktree-lifecycle.ts"

const EMPTY_SESSION_TIMEOUT_MS = 14 * DAY_MS

export interface GarbageCollectionOptions {
  /** Evicts every worktree that is inactive, or has been idle for ten minutes. */
  readonly eager?: boolean
  /** Moves the host session's cwd out of its worktree, and returns whether it did. */
  moveSessionOut?(session: Session): Promise<boolean>
}

export interface GarbageCollectionResult {
  /** The ids of the sessions whose worktrees were evicted. */
  readonly reclaimed: string[]
  /** The names of the discarded changes that were deleted. */
  readonly expired: string[]
  /** Names the ignored files that were backed up or deleted. */
  readonly notices: string[]
  /** One message for each step that failed. The other steps still ran. */
  readonly failures: string[]
}

/** Whether deleting the session would lose nothing. */
function isEmptySession({ state, hasChange }: Session): boolean {
  const { identity, worktree, question, revisions } = state
  const hasWork = hasChange || revisions?.headCommit || worktree.ignoredFilesBackup || question
  return identity.isolated && !worktree.isHostCwd && !hasWork
}

function hasBackupDirectory(state: SessionState, directory: string): boolean {
  return state.worktree.ignoredFilesBackup?.directory === directory
}

/** One garbage collection of one repository. */
class GarbageCollector {
  private readonly startTime = Date.now()
  private readonly evictionPolicy: EvictionPolicy
  private readonly result: GarbageCollectionResult = { reclaimed: [], expired: [], notices: [], failures: [] }

  constructor(
    private readonly repository: Repository,
    private readonly options: GarbageCollectionOptions,
  ) {
    this.evictionPolicy = new EvictionPolicy(options.eager === true)
  }

  async run(): Promise<GarbageCollectionResult> {
    for (const session of await this.loadSessions()) {
      await this.runStep(`clean up session ${session.id}`, () => this.collectSession(session))
    }
    const { checkout } = this.repository
    const settings = readSettingsIfValid(checkout)
    // With invalid settings the retention period is unknown, so nothing expires.
    if (!settings) return this.result
    const cutoffTime = this.startTime - settings.retention_days * DAY_MS
    await this.runStep("expire discarded changes", () => this.expireDiscardedChanges(cutoffTime))
    await this.runStep("expire backup refs", () => deleteExpiredBackupRefs(checkout, cutoffTime))
    // A session that could not be read may refer to any object.
    if (this.result.failures.length === 0) {
      await this.runStep("prune the object store", () => pruneUnusedObjects(this.repository, this.options))
    }
    // Last, because a backup with undeletable files fails on every run, which must not prevent pruning.
    await this.runStep("expire backups of ignored files", () => this.expireBackups(cutoffTime))
    return this.result
  }

  /** Calls `step`, and records its failure instead of throwing. `operation` is an infinitive phrase. */
  private async runStep(operation: string, step: () => unknown): Promise<void> {
    try {
      await step()
    } catch (error) {
      logError(operation, error)
      this.result.failures.push(`Failed to ${operation}: ${getErrorMessage(error)}`)
    }
  }

  /** Returns the readable sessions, most recently used first. */
  private async loadSessions(): Promise<Session[]> {
    const sessions: Session[] = []
    for (const id of Session.listIds(this.repository)) {
      await this.runStep(`read session ${id}`, () => {
        const session = Session.load(this.repository, id)
        if (session) sessions.push(session)
      })
    }
    return sessions.sort((a, b) => b.state.identity.lastActiveAt - a.state.identity.lastActiveAt)
  }

  private async collectSession(session: Session): Promise<void> {
    const { identity, revisions } = session.state
    const idleTimeMs = this.startTime - identity.lastActiveAt
    const hasWorktree = revisions !== undefined && hasWorktreeFiles(session)
    const isExpired = hasWorktree
      ? await this.evictionPolicy.shouldEvict(session, idleTimeMs)
      : isEmptySession(session) && idleTimeMs > EMPTY_SESSION_TIMEOUT_MS
    if (!isExpired || session.isLocked) return

    await session.withLock(async (locked) => {
      const wasUsedMeanwhile = locked.state.identity.lastActiveAt !== identity.lastActiveAt
      if (wasUsedMeanwhile) return
      if (hasWorktree) await this.evictIdleWorktree(locked)
      else await deleteSession(locked)
    })
  }

  private async evictIdleWorktree(session: LockedSession): Promise<void> {
    const isStillHostCwd = session.state.worktree.isHostCwd && !(await this.options.moveSessionOut?.(session))
    if (isStillHostCwd && !canEmptyHostCwd(session)) return
    const notice = await evictWorktree(session)
    this.result.reclaimed.push(session.id)
    if (notice) this.result.notices.push(notice)
  }

  private async expireDiscardedChanges(cutoffTime: number): Promise<void> {
    for (const discarded of listDiscardedChanges(this.repository)) {
      if (!discarded.expires || discarded.discardedAt > cutoffTime) continue
      await this.runStep(`delete the discarded change ${discarded.name}`, async () => {
        await purgeDiscardedChange(this.repository, discarded)
        this.result.expired.push(discarded.name)
      })
    }
  }

  private async expireBackups(cutoffTime: number): Promise<void> {
    for (const directory of listExpiredBackups(this.repository, cutoffTime)) {
      await this.runStep(`delete the backup ${directory}`, async () => {
        if (!(await this.releaseBackup(directory))) return
        await deleteBackup(this.repository, directory)
        this.result.notices.push(`Deleted the expired backup ${directory}`)
      })
    }
  }

  /** Removes any session's reference to the backup in `directory`. Returns false if unmerged work still needs it. */
  private async releaseBackup(directory: string): Promise<boolean> {
    if (listDiscardedChanges(this.repository).some(({ state }) => hasBackupDirectory(state, directory))) return false
    const owner = Session.listAll(this.repository).find(({ state }) => hasBackupDirectory(state, directory))
    if (!owner) return true
    if (owner.isLocked) return false
    return owner.withLock(async (locked) => {
      if (locked.hasChange || !hasBackupDirectory(locked.state, directory)) return false
      locked.update({ worktree: { ignoredFilesBackup: undefined } })
      return true
    })
  }
}

/**
 * Evicts idle worktrees, deletes long-unused empty sessions, and deletes the discarded changes and backups that are
 * older than `retention_days`. A step that fails is reported in the result, and does not stop the others.
 */
export function collectGarbage(
  repository: Repository,
  options: GarbageCollectionOptions = {},
): Promise<GarbageCollectionResult> {
  return new GarbageCollector(repository, options).run()
}
