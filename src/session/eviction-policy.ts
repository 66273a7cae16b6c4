// Decides which worktrees a garbage collection evicts.
import { join } from "node:path"
import { getOperationInProgress, readStatus } from "../git/index.ts"
import { lstatIfExists } from "../util/index.ts"
import { isDependencyPath, isUnmodifiedDependency, mayBeInUse } from "../worktree/index.ts"
import { getForcedIgnoredPaths } from "./revisions.ts"
import type { Session } from "./session.ts"
import { isWorktreeOpen } from "./worktree-lifecycle.ts"

const MINUTE_MS = 60_000
const HOUR_MS = 60 * MINUTE_MS
export const DAY_MS = 24 * HOUR_MS

/**
 * How long a worktree may be idle before it is evicted: `idleTimeoutMs`; `overLimitTimeoutMs` if `maxCount` others of
 * its kind were used more recently; `eagerTimeoutMs` in an eager collection.
 */
const IDLE_LIMITS = {
  inactive: { maxCount: 3, idleTimeoutMs: HOUR_MS, overLimitTimeoutMs: 0, eagerTimeoutMs: 0 },
  active: { maxCount: 8, idleTimeoutMs: 3 * DAY_MS, overLimitTimeoutMs: HOUR_MS, eagerTimeoutMs: 10 * MINUTE_MS },
}
/** Beyond this many worktrees with a copy of the dependencies, each that `isReproducible` is evicted at once. */
const MAX_WORKTREES_WITH_DEPENDENCIES = 4
const HOST_CONFIG_NAMES = ["opencode.json", "opencode.jsonc", ".opencode"]

function listCopiedDependencies({ worktree, state }: Session): string[] {
  return Object.keys(state.worktree.copiedIgnoredFiles).filter((path) => isDependencyPath(worktree, path))
}

/** Whether nothing is working in the worktree, and a recreated one would have the same dependencies and git state. */
async function isReproducible(session: Session): Promise<boolean> {
  const { worktree, state } = session
  const lastCheckpoint = state.undo.checkpoints.at(-1)
  const isTurnRunning = lastCheckpoint !== undefined && !lastCheckpoint.after
  const isAttached = isWorktreeOpen(session) || state.worktree.status === "inactive"
  if (isTurnRunning || !isAttached || getOperationInProgress(worktree) || mayBeInUse(worktree)) return false
  const { ignored } = await readStatus(worktree, "user", { forcedIgnoredPaths: getForcedIgnoredPaths(session) })
  return ignored
    .filter((path) => isDependencyPath(worktree, path))
    .every((path) => isUnmodifiedDependency(worktree, state.worktree.copiedIgnoredFiles, path))
}

/**
 * Whether the host session can stay in its worktree's directory while that is empty. The host rejects prompts in a
 * missing subdirectory, and without the project's configuration it might not load Codeforge.
 */
export function canEmptyHostCwd({ worktree, state }: Session): boolean {
  const hasHostConfig = HOST_CONFIG_NAMES.some((name) => lstatIfExists(join(worktree, name)))
  return state.worktree.isHostCwdAtRoot === true && !hasHostConfig
}

/** Counts the worktrees of one garbage collection, which must be passed in order, most recently used first. */
export class EvictionPolicy {
  private readonly counts = { inactive: 0, active: 0, withDependencies: 0 }

  constructor(private readonly isEager: boolean) {}

  async shouldEvict(session: Session, idleTimeMs: number): Promise<boolean> {
    const kind = session.state.worktree.status === "inactive" ? "inactive" : "active"
    const hasDependencies = listCopiedDependencies(session).length > 0
    this.counts[kind]++
    if (hasDependencies) this.counts.withDependencies++
    if (session.isLocked) return false
    if (idleTimeMs >= this.getIdleTimeoutMs(kind)) return true
    return hasDependencies && this.counts.withDependencies > MAX_WORKTREES_WITH_DEPENDENCIES && isReproducible(session)
  }

  private getIdleTimeoutMs(kind: keyof typeof IDLE_LIMITS): number {
    const limits = IDLE_LIMITS[kind]
    if (this.isEager) return limits.eagerTimeoutMs
    return this.counts[kind] > limits.maxCount ? limits.overLimitTimeoutMs : limits.idleTimeoutMs
  }
}
