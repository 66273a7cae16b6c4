// Makes a landing, its undo or an apply crash-safe. Each has four steps, and recovery continues from any of them:
// store the intent, write the user's files and branch, mark the write as completed, and update the session.

import { detectChecks } from "../../checks/index.ts"
import { diffTrees } from "../../git/index.ts"
import { setPlanStatus } from "../../knowledge/index.ts"
import {
  deriveSessionId,
  getActivePrompts,
  getLandedIncludedPaths,
  getMergeQueueDirectory,
  getPendingWritesDirectory,
  type LockedSession,
  type Repository,
  recordAppliedEntries,
  recordChecksBeforeApply,
  removeLandedPaths,
  reopenLandedChange,
  resetSession,
  restoreExcludedPaths,
  Session,
  type SessionState,
} from "../../session/index.ts"
import { acquireFifoLock, type FifoLockOptions, JsonStore, type ReleaseLock } from "../../storage/index.ts"
import {
  findPathsEditedSinceWrite,
  hasWrittenFiles,
  type PendingWrite,
  pendingWriteSchema,
  performWrite,
  resumeWrite,
} from "./pending-write.ts"

export type WriteRequest = Omit<PendingWrite, "hostSessionId" | "startedAt" | "completed">

/** After a landing, `ignoredFilesBackup` holds the ignored files that the session wrote. */
export type WriteResult = Pick<SessionState["worktree"], "ignoredFilesBackup">

/** Opens the store of unfinished writes, which is keyed by session id. */
function openPendingWriteStore(repository: Repository): JsonStore<PendingWrite> {
  return new JsonStore(getPendingWritesDirectory(repository), pendingWriteSchema, { mirrored: true })
}

function markCompleted(repository: Repository, write: PendingWrite): void {
  const session = new Session(repository, write.hostSessionId)
  session.recordAuditEvent(write.event, write.summary, { commit: write.branch?.commit })
  openPendingWriteStore(repository).write(session.id, { ...write, completed: true })
}

/**
 * Waits for the repository's merge lock, which every write to the user's files or branches requires. Before it
 * returns, it completes or drops the writes of all sessions that a crash interrupted.
 */
export async function acquireMergeLock(repository: Repository, options?: FifoLockOptions): Promise<ReleaseLock> {
  const releaseLock = await acquireFifoLock(getMergeQueueDirectory(repository), options)
  try {
    const store = openPendingWriteStore(repository)
    for (const write of store.readAll().filter(({ completed }) => !completed)) {
      if (await resumeWrite(repository, write)) markCompleted(repository, write)
      else store.remove(deriveSessionId(write.hostSessionId))
    }
    return releaseLock
  } catch (error) {
    await releaseLock()
    throw error
  }
}

/** If `write` is a landing, stores what its undo needs from the state that is about to be reset. Idempotent. */
async function recordLanding(
  session: LockedSession,
  { branch, to, hasAgentCommits = false }: PendingWrite,
): Promise<void> {
  const { change, landing } = session.state
  if (!branch || landing?.commit === branch.commit) return
  session.update({
    landing: {
      target: branch.name,
      commit: branch.commit,
      previousTip: branch.tip,
      hasAgentCommits,
      includedPaths: Object.keys(change.includedUncommittedPaths),
      appliedPaths: await getLandedIncludedPaths(session, to),
      planId: change.planId,
      userPrompts: getActivePrompts(session.state),
    },
  })
}

/** Updates the session after a completed write, and deletes the write's record. `skippedPaths` stay pending. */
async function finalizeSession(
  session: LockedSession,
  write: PendingWrite,
  skippedPaths: ReadonlySet<string> = new Set(),
): Promise<WriteResult> {
  const { repository } = session
  let ignoredFilesBackup: WriteResult["ignoredFilesBackup"]
  if (write.event !== "undone") await recordLanding(session, write)
  if (write.event === "undone") {
    await reopenLandedChange(session, await diffTrees(session.checkout, write.from, write.to))
  } else if (write.branch && session.state.change.excluded) {
    await removeLandedPaths(session, { baseCommit: write.branch.commit, baseTree: write.to })
  } else if (write.branch) {
    const { planId } = session.state.change
    if (planId) setPlanStatus(repository.stateDirectory, planId, "merged")
    await resetSession(session, {
      baseCommit: write.branch.commit,
      baseTree: write.to,
      beforeClear: ({ worktree }) => {
        ignoredFilesBackup = worktree.ignoredFilesBackup
      },
    })
  } else {
    const entries = await diffTrees(session.checkout, write.from, write.to)
    const writtenEntries = entries.filter(({ path }) => !skippedPaths.has(path))
    await recordAppliedEntries(session, writtenEntries)
  }
  openPendingWriteStore(repository).remove(session.id)
  return { ignoredFilesBackup }
}

/**
 * Performs a landing or an apply, and updates the session. Requires the merge lock. `timeoutMs` limits a landing's
 * fast-forward, which runs the user's hooks. Returns `undefined`, and writes nothing, if the target has moved.
 */
export async function writeToCheckout(
  session: LockedSession,
  request: WriteRequest,
  timeoutMs = 0,
): Promise<WriteResult | undefined> {
  const { repository, hostSessionId, checkout } = session
  const store = openPendingWriteStore(repository)
  const write = { ...request, hostSessionId, startedAt: Date.now() }
  const checksBeforeApply = write.branch ? undefined : await detectChecks(checkout)
  function recordIntent(): void {
    if (checksBeforeApply) recordChecksBeforeApply(session, checksBeforeApply)
    store.write(session.id, write)
  }
  const isWritten = await performWrite(checkout, write, { onStart: recordIntent, timeoutMs }).catch(async (error) => {
    // A partial write, as on a full disk, keeps its record so that the next command completes it.
    const isPartial = store.read(session.id) && (!write.directory || (await hasWrittenFiles(write)))
    if (!isPartial) store.remove(session.id)
    throw error
  })
  if (!isWritten) {
    store.remove(session.id)
    return undefined
  }
  markCompleted(repository, write)
  return finalizeSession(session, write)
}

/** Returns true if a write of `session` has begun, and the session has not been updated for it yet. */
export function hasPendingWrite({ repository, id }: Session): boolean {
  return openPendingWriteStore(repository).listKeys().includes(id)
}

/**
 * Completes the writes that a crash interrupted, and returns this session's, if it had one. Then restores the paths
 * that an interrupted `/merge --only` excluded. Call it before reading the checkout, which may be partly written.
 */
export async function recoverPendingWrites(session: LockedSession): Promise<PendingWrite | undefined> {
  const store = openPendingWriteStore(session.repository)
  if (store.readAll().some(({ completed }) => !completed)) {
    const releaseMergeLock = await acquireMergeLock(session.repository)
    await releaseMergeLock()
  }
  const write = store.readAll().find(({ hostSessionId }) => hostSessionId === session.hostSessionId)
  if (write) {
    // A file that the user has edited since the crash may never have received the agent's version.
    const skippedPaths = write.branch ? [] : await findPathsEditedSinceWrite(write)
    await finalizeSession(session, write, new Set(skippedPaths))
  }
  await restoreExcludedPaths(session)
  return write
}
