// Writes a session's revisions into its worktree. The state is saved first, so the next `openWorktree` finishes a
// write that a crash interrupted.

import { basename } from "node:path"
import {
  attachHead,
  checkOutTree,
  diffTrees,
  getCommitTree,
  getOperationInProgress,
  quitOperation,
  type Snapshot,
  snapshotWorktree,
  startBranch,
  unstageChanges,
} from "../git/index.ts"
import { type ObjectId, settleBoth } from "../util/index.ts"
import { syncSubmodules } from "../worktree/index.ts"
import { backUpCommandWrites } from "./backup-refs.ts"
import { leaveCommitBranch, waitForSessionGitLocks } from "./commit-branch.ts"
import {
  backUpDisplacedFiles,
  backUpForRestore,
  findDisplacedFiles,
  restoreIgnoredFiles,
} from "./ignored-file-backup.ts"
import { saveState } from "./save-state.ts"
import type { LockedSession, Session } from "./session.ts"
import type { SessionRevisions } from "./state.ts"
import type { StatePatch } from "./state-patch.ts"

/** Returns the paths that count as ignored whatever .gitignore says, including all copies of the user's ignored files. */
export function getForcedIgnoredPaths({ state }: Session): string[] {
  return [...Object.keys(state.worktree.copiedIgnoredFiles), ...state.worktree.forcedIgnoredPaths]
}

/** Hashes the worktree's files into a tree. Does not update the session state. */
export function snapshotSessionWorktree(session: LockedSession): Promise<Snapshot> {
  return snapshotWorktree(session.worktree, getForcedIgnoredPaths(session), session.revisions)
}

/** Call before changing the worktree's files or HEAD, so that after a crash those changes do not count as the agent's. */
export function markNeedsCheckout(session: LockedSession): void {
  session.update({ worktree: { status: "needs-checkout" } })
}

interface FileReplacement {
  /** The worktree as it is now. */
  readonly snapshot: Snapshot
  /** The tree whose files it should have. */
  readonly tree: ObjectId
  /** Moves away the session's ignored files at `paths`, which the tree's files would overwrite. */
  backUpFiles(session: LockedSession, paths: string[]): Promise<unknown>
}

/** Replaces the worktree's files with those of `tree`. Ignored files stay ignored, even if .gitignore changes. */
async function replaceFiles(session: LockedSession, { snapshot, tree, backUpFiles }: FileReplacement): Promise<void> {
  const hasFilesOutsideTree = snapshot.ignored.length > 0 || snapshot.editedSubmodules.length > 0
  const entries = hasFilesOutsideTree ? await diffTrees(session.checkout, snapshot.tree, tree) : []
  if (entries.some(({ path }) => basename(path) === ".gitignore")) {
    const forcedIgnoredPaths = [...new Set([...session.state.worktree.forcedIgnoredPaths, ...snapshot.ignored])]
    session.update({ worktree: { forcedIgnoredPaths } })
  }
  await backUpFiles(session, await findDisplacedFiles(session, entries))
  await checkOutTree(session.worktree, tree, snapshot)
}

/** Points HEAD at the session's branch, and sets that to the stored commit. */
async function moveHeadToRevisions({ worktree, branch, revisions, state }: LockedSession): Promise<void> {
  const { baseCommit, headCommit } = revisions
  if (baseCommit && !headCommit)
    await startBranch(worktree, branch, { commit: baseCommit, startPoint: state.change.target })
  await attachHead(worktree, branch, headCommit ?? baseCommit)
}

/** Ends any rebase or merge in progress, and resets the files, the index and HEAD to the stored revisions. */
async function resetToRevisions(session: LockedSession, snapshot: Snapshot): Promise<void> {
  const { worktree } = session
  const { baseCommit, headCommit = baseCommit, workTree } = session.revisions
  await quitOperation(worktree)
  const isHeadCorrect = snapshot.head === headCommit && snapshot.branch !== undefined
  const movingHead = isHeadCorrect ? undefined : moveHeadToRevisions(session)
  const replacingFiles = replaceFiles(session, { snapshot, tree: workTree, backUpFiles: backUpDisplacedFiles })
  const [headTree] = await settleBoth(getCommitTree(worktree, headCommit), settleBoth(replacingFiles, movingHead))
  if (headTree !== workTree) await unstageChanges(worktree, headTree)
}

/**
 * Makes the worktree match the stored revisions, and marks it active. `knownSnapshot` is a current snapshot, if the
 * caller has one. Returns the snapshot if the worktree already matched, and otherwise `undefined`.
 */
export async function checkOutRevisions(
  session: LockedSession,
  knownSnapshot?: Snapshot,
): Promise<Snapshot | undefined> {
  const { worktree } = session
  const { baseCommit, headCommit = baseCommit, workTree } = session.revisions
  await waitForSessionGitLocks(session)
  const hasHeadMoved = await leaveCommitBranch(session)
  const snapshot = (!hasHeadMoved && knownSnapshot) || (await snapshotSessionWorktree(session))
  const isUpToDate =
    !hasHeadMoved && snapshot.tree === workTree && snapshot.head === headCommit && !getOperationInProgress(worktree)
  if (!isUpToDate) await resetToRevisions(session, snapshot)
  await syncSubmodules(session.checkout, worktree, workTree)
  session.update({
    worktree: { status: "active" },
    sync: { destructiveCommandRunning: false, overwrittenUserPaths: [] },
  })
  return isUpToDate ? snapshot : undefined
}

/** Saves `patch`, which includes new revisions, and then checks those out. */
export async function saveAndCheckOut(
  session: LockedSession,
  patch: StatePatch & { readonly revisions: SessionRevisions },
  knownSnapshot?: Snapshot,
): Promise<void> {
  await saveState(session, patch, { worktree: { status: "needs-checkout" } })
  await checkOutRevisions(session, knownSnapshot)
}

/** Replaces the session's revisions, and the worktree's files with them. */
export function setRevisions(
  session: LockedSession,
  revisions: SessionRevisions,
  knownSnapshot?: Snapshot,
): Promise<void> {
  return saveAndCheckOut(session, { revisions }, knownSnapshot)
}

/** What a command wrote in the worktree before that was reverted. */
export interface RevertedWrites {
  /** The tree of the worktree's files when the command ended. */
  readonly endTree: ObjectId
  /** If that differs from the tree that it started on, a notice that names the files and their backup. */
  readonly revertNotice: string | undefined
}

async function revertCommandWrites(session: LockedSession, startTree: ObjectId): Promise<RevertedWrites> {
  await waitForSessionGitLocks(session)
  const snapshot = await snapshotSessionWorktree(session)
  const revertNotice = await backUpCommandWrites(session, startTree, snapshot.tree)
  await checkOutRevisions(session, snapshot)
  return { endTree: snapshot.tree, revertNotice }
}

/** Calls `run` with `tree` checked out, then restores the stored revisions. Only writes to ignored files persist. */
export async function withTreeCheckedOut<T>(
  session: LockedSession,
  tree: ObjectId,
  run: () => Promise<T>,
): Promise<T & RevertedWrites> {
  // A caller that has moved ignored files to the backup restores them itself.
  const ownsBackup = session.state.worktree.ignoredFilesBackup === undefined
  markNeedsCheckout(session)
  if (tree !== session.revisions.workTree) {
    const snapshot = await snapshotSessionWorktree(session)
    await replaceFiles(session, { snapshot, tree, backUpFiles: backUpForRestore })
    await syncSubmodules(session.checkout, session.worktree, tree)
  }
  const running = run()
  // A failure is rethrown below, once the worktree is restored.
  await Promise.allSettled([running])
  const revertedWrites = await revertCommandWrites(session, tree)
  if (ownsBackup) await restoreIgnoredFiles(session)
  return { ...(await running), ...revertedWrites }
}
