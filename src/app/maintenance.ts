import { pruneCheckCache } from "../checks/index.ts"
import { collectGarbage, type Repository, type Session } from "../session/index.ts"
import { type Host, logAndIgnore, logError } from "../util/index.ts"
import { hasReadyWorktree, refillWorktreePool } from "../worktree/index.ts"

/** Lets an immediate next turn, and the host's own work after a turn, run first. */
const MIN_DELAY_MS = 2000
/** Applies only while the pool has a ready worktree. */
const MIN_INTERVAL_MS = 30_000

/** Collects garbage and refills the worktree pool in the background. */
export class MaintenanceScheduler {
  private timer?: NodeJS.Timeout
  private scheduledAt = Number.POSITIVE_INFINITY
  private latestRun?: Promise<void>
  private lastFinishedAt = 0

  constructor(
    private readonly repository: Repository,
    private readonly host: Host,
  ) {}

  /** Schedules a run, unless one is due earlier. A failure is only logged: the next turn schedules another. */
  schedule(): void {
    const intervalMs = hasReadyWorktree(this.repository) ? MIN_INTERVAL_MS : 0
    const delayMs = Math.max(MIN_DELAY_MS, this.lastFinishedAt + intervalMs - Date.now())
    if (this.scheduledAt <= Date.now() + delayMs) return
    clearTimeout(this.timer)
    this.scheduledAt = Date.now() + delayMs
    this.timer = setTimeout(() => this.run().catch(logAndIgnore("run maintenance")), delayMs).unref()
  }

  /** Runs maintenance as soon as the previous run has settled. */
  run(): Promise<void> {
    clearTimeout(this.timer)
    this.scheduledAt = Number.POSITIVE_INFINITY
    this.latestRun = Promise.allSettled([this.latestRun]).then(() => this.runTasks())
    return this.latestRun
  }

  private async runTasks(): Promise<void> {
    await collectGarbage(this.repository, { moveSessionOut: (session) => this.moveSessionOut(session) })
    pruneCheckCache(this.repository)
    await refillWorktreePool(this.repository)
    this.lastFinishedAt = Date.now()
  }

  /** Sets the host session's working directory back to the checkout. Returns whether it was moved. */
  private async moveSessionOut({ hostSessionId, checkout }: Session): Promise<boolean> {
    try {
      await this.host.moveSessionOut?.(hostSessionId, checkout)
      return this.host.changesSessionCwd
    } catch (error) {
      logError(`move host session ${hostSessionId} out of its worktree`, error)
      return false
    }
  }
}
