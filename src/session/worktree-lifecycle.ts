// The transitions between a session's worktree states: opening, deactivating and closing.

import { join } from "node:path"
import {
  applyEntriesToTree,
  attachHead,
  getCurrentBranch,
  getUnregisteredIndexPath,
  isRegistered,
  listTreeEntries,
  readStatus,
  registerWorktree,
  type Snapshot,
  snapshotEmptyWorktree,
  snapshotFromStatus,
  unregisterWorktree,
  type WorkingTreeStatus,
} from "../git/index.ts"
import { formatMessage, listAllEntries, listDirectory, lstatIfExists, removePath, settleBoth } from "../util/index.ts"
import {
  acquirePooledWorktree,
  createIgnoredDirectory,
  describeLeftoverProcesses,
  invalidateModifiedDependencies,
  linkWorktree,
  releaseWorktree,
  relinkSubmodules,
  unlinkWorktree,
} from "../worktree/index.ts"
import { waitForSessionGitLocks } from "./commit-branch.ts"
import { closeGitDir, openGitDir } from "./git-dir.ts"
import { backUpIgnoredFiles, restoreIgnoredFiles } from "./ignored-file-backup.ts"
import { queueNotice } from "./notices.ts"
import { adoptPooledWorktree, saveCopies } from "./provisioning.ts"
import { checkOutRevisions, getForcedIgnoredPaths, markNeedsCheckout, snapshotSessionWorktree } from "./revisions.ts"
import { retainTree, saveState } from "./save-state.ts"
import type { LockedSession, Session } from "./session.ts"
import { claimWorktreesDirectory } from "./worktrees-directory.ts"

/** Whether the worktree is active and registered with git, so that it is usable without `openWorktree`. */
export function isWorktreeOpen(session: Session): boolean {
  return session.state.worktree.status === "active" && isRegistered(session.worktree, session.gitDir)
}

/** Whether the worktree's directory exists and is not empty. */
export function hasWorktreeFiles(session: Session): boolean {
  return listDirectory(session.worktree).length > 0
}

/** Overlays the files on disk on `workTree`, so that the files missing from a damaged worktree are not deletions. */
async function recoverWorktreeWithoutIndex(session: LockedSession): Promise<void> {
  const { checkout, revisions } = session
  const snapshot = await snapshotSessionWorktree(session)
  const remainingEntries = await listTreeEntries(checkout, snapshot.tree)
  await saveState(session, {
    revisions: { ...revisions, workTree: await applyEntriesToTree(checkout, revisions.workTree, remainingEntries) },
    worktree: { status: "needs-checkout" },
  })
}

/**
 * Links the session's directory to its git directory, and takes its files from the pool if it is empty. Returns a
 * snapshot if the directory is still empty, or if the pooled worktree's status provides one.
 */
async function attachWorktree(session: LockedSession): Promise<Snapshot | undefined> {
  const { repository, worktree, gitDir, branch } = session
  const { baseCommit, headCommit = baseCommit } = session.revisions
  const isEmpty = !hasWorktreeFiles(session)
  const indexPaths = [getUnregisteredIndexPath(worktree), join(gitDir, "index")]
  createIgnoredDirectory(repository.dataDirectory)
  if (isEmpty) {
    session.update({
      worktree: { status: "needs-checkout", copiedIgnoredFiles: {}, forcedIgnoredPaths: [], setupDigest: undefined },
    })
    await Promise.all(indexPaths.map(removePath))
  }
  await waitForSessionGitLocks(session)

  const isPooled =
    isEmpty && (await acquirePooledWorktree(repository, session, (copies) => saveCopies(session, copies)))
  // Reading a pooled worktree's status is the slowest step, so it runs while the git directory is created.
  const [pooledStatus] = await settleBoth(
    isPooled ? adoptPooledWorktree(session) : undefined,
    openGitDir(session, { resetsHead: isEmpty }),
  )
  const hasIndex = indexPaths.some(lstatIfExists)
  await registerWorktree(worktree, gitDir)
  claimWorktreesDirectory(repository)
  linkWorktree(session)
  if (!isEmpty) await relinkSubmodules(session)

  if (session.state.worktree.status !== "needs-checkout" && !hasIndex) await recoverWorktreeWithoutIndex(session)
  if (isEmpty && !isPooled && listAllEntries(worktree).join() === ".git") {
    return snapshotEmptyWorktree(worktree, { head: headCommit, branch })
  }
  if (!pooledStatus || pooledStatus.head !== headCommit) return undefined
  return snapshotFromStatus(worktree, { ...pooledStatus, branch })
}

/**
 * Makes the session's worktree active. Recreates or repairs it after an eviction, a crash or a manual deletion.
 * Returns a current snapshot if one was taken along the way.
 */
export async function openWorktree(session: LockedSession): Promise<Snapshot | undefined> {
  const { worktree, gitDir, branch } = session
  const wasRegistered = isRegistered(worktree, gitDir)
  const attachedSnapshot = wasRegistered ? undefined : await attachWorktree(session)
  const { status } = session.state.worktree
  if (wasRegistered && status === "inactive" && !(await getCurrentBranch(worktree))) {
    const { baseCommit, headCommit = baseCommit } = session.revisions
    await attachHead(worktree, branch, headCommit)
  }

  let currentSnapshot: Snapshot | undefined
  if (status === "needs-checkout") {
    const snapshot = attachedSnapshot ?? (await snapshotSessionWorktree(session))
    // A registered worktree has this status only after a crash, and its files may have been edited since.
    if (wasRegistered && snapshot.tree !== session.revisions.workTree) await retainTree(session, snapshot.tree)
    currentSnapshot = await checkOutRevisions(session, snapshot)
  }

  const hasBackup = session.state.worktree.ignoredFilesBackup !== undefined
  await restoreIgnoredFiles(session)
  session.update({ worktree: { status: "active" } })
  return hasBackup ? undefined : currentSnapshot
}

/**
 * Marks the worktree as inactive, and keeps its files for the next turn. Does nothing if the session has a change or
 * commits, or if `snapshot` shows other files or another branch.
 */
export function deactivateWorktree(session: LockedSession, snapshot?: Snapshot): void {
  const { branch } = session
  const { headCommit, workTree } = session.revisions
  if (session.hasChange || headCommit) return
  if (snapshot && (snapshot.tree !== workTree || (snapshot.branch ?? branch) !== branch)) return
  session.update({ worktree: { status: "inactive" } })
}

/** Resets the worktree to the stored revisions. The next sync replaces the dependencies that the session modified. */
async function resetWorktreeInPlace(session: LockedSession): Promise<void> {
  const copies = invalidateModifiedDependencies(session.worktree, session.state.worktree.copiedIgnoredFiles)
  if (copies) session.update({ worktree: { copiedIgnoredFiles: copies, setupDigest: undefined } })
  await checkOutRevisions(session)
  deactivateWorktree(session)
}

/** Names, to the user and in the audit log, the processes that the session's commands left running. */
function reportLeftoverProcesses(session: Session): void {
  const notice = describeLeftoverProcesses(session.worktree)
  if (notice) session.recordAuditEvent("leftover-processes", notice)
  queueNotice(session, notice)
}

/** Names, to the user and in the audit log, the write-protected `paths` that remain in `directory`. */
function reportProtectedPaths(session: Session, directory: string, paths: readonly string[]): string | undefined {
  if (paths.length === 0) return undefined
  const notice = formatMessage(
    "Codeforge has no permission to back up or delete these ignored files:",
    paths.map((path) => join(directory, path)),
    "Stop any container that uses them, then move or delete them as their owner or with sudo.",
  )
  session.recordAuditEvent("discarded", notice)
  queueNotice(session, notice)
  return notice
}

interface CloseOptions {
  /** The worktree's current status, if the caller has it. */
  readonly status?: WorkingTreeStatus
  /** Resets the worktree instead of releasing it to the pool. */
  readonly inPlace?: boolean
  /** Whether the backup of ignored files is limited in size and time. By default, only if the session has no change. */
  readonly backupExpires?: boolean
  /** Called after the backup, and before anything is removed. */
  afterBackup?(): Promise<void>
}

/**
 * Backs up the session's ignored files and submodule edits, then releases or resets its worktree. The caller must have
 * captured the worktree's state. All removals of a worktree's files go through this function. Returns a notice that
 * names the ignored files that could not be backed up, if any.
 */
export async function closeWorktree(session: LockedSession, options: CloseOptions = {}): Promise<string | undefined> {
  const { inPlace, afterBackup, backupExpires = !session.hasChange } = options
  const { repository, worktree, gitDir } = session
  const { isHostCwd } = session.state.worktree
  const wasRegistered = isRegistered(worktree, gitDir)
  let protectedPaths: string[] = []
  if (wasRegistered) {
    const forcedIgnoredPaths = getForcedIgnoredPaths(session)
    const status = options.status ?? (await readStatus(worktree, "session", { forcedIgnoredPaths }))
    protectedPaths = await backUpIgnoredFiles(session, status.ignored, { expires: backupExpires })
  }
  await afterBackup?.()
  reportLeftoverProcesses(session)
  markNeedsCheckout(session)
  if (inPlace && wasRegistered) {
    await resetWorktreeInPlace(session)
    return reportProtectedPaths(session, worktree, protectedPaths)
  }

  await unregisterWorktree(worktree, gitDir)
  const [, releasedWorktree] = await settleBoth(
    closeGitDir(session),
    releaseWorktree(repository, worktree, { isReusable: protectedPaths.length === 0 }),
  )
  unlinkWorktree(session, { keepDirectory: isHostCwd })
  return reportProtectedPaths(session, releasedWorktree, protectedPaths)
}
