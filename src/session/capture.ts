// Reads a worktree into the session's revisions, and separates the agent's edits from side effects of its git commands.
import {
  applyCommitRange,
  applyEntriesToTree,
  diffTrees,
  findCaseRenames,
  findMergeBase,
  getBranchTip,
  getCommitTree,
  getOperationInProgress,
  isAncestor,
  listUnmergedPaths,
  readEntriesFromDisk,
  resolveRawPath,
  resolveRevision,
  type Snapshot,
} from "../git/index.ts"
import { getPaths, lstatIfExists, type ObjectId, settleBoth } from "../util/index.ts"
import { snapshotSessionWorktree } from "./revisions.ts"
import { saveState } from "./save-state.ts"
import type { LockedSession, Session } from "./session.ts"
import type { SessionRevisions } from "./state.ts"
import { findCommonBase } from "./sync/agent-commits.ts"
import { restoreUserChanges } from "./sync/destructive-commands.ts"
import { rebaseReviews } from "./sync/rebase-reviews.ts"
import { hasWorktreeFiles, openWorktree } from "./worktree-lifecycle.ts"

/** The commits after `from`, up to and including `to`. */
interface CommitRange {
  readonly from: ObjectId | undefined
  readonly to: ObjectId
}

/**
 * Returns the agent's commits whose edits are temporarily missing from the files: during an unfinished rebase or a
 * bisection, or while an older commit or the target is checked out.
 */
async function findUnappliedCommits(session: Session, snapshot: Snapshot): Promise<CommitRange | undefined> {
  const { checkout, worktree, branch, state } = session
  const { head } = snapshot
  if (!head) return undefined

  const originalHead = getOperationInProgress(worktree)?.originalHead
  if (originalHead) {
    const rebaseHead = await resolveRevision(worktree, "REBASE_HEAD")
    return { from: rebaseHead ?? (await findMergeBase(worktree, head, [originalHead])), to: originalHead }
  }

  const tip = snapshot.branch === branch ? undefined : await getBranchTip(worktree, branch)
  if (!tip || tip === state.revisions?.baseCommit) return undefined
  const mergeBase = await findMergeBase(worktree, head, [tip])
  if (mergeBase === tip) return undefined
  // If HEAD has commits that are on neither branch, the agent has started over or rewritten its commits.
  const { target } = state.change
  const isHeadOnKnownBranch =
    mergeBase === head || (target && (await isAncestor(checkout, head, `refs/heads/${target}`)))
  return isHeadOnKnownBranch ? { from: mergeBase, to: tip } : undefined
}

/**
 * Returns `workTree` plus the user's untracked files that the agent has added to .gitignore. A snapshot omits them,
 * which would otherwise count as a deletion.
 */
async function includeNewlyIgnoredFiles(worktree: string, revisions: SessionRevisions): Promise<ObjectId> {
  const { baseCommit, baseTree, workTree } = revisions
  const committedTree = await getCommitTree(worktree, baseCommit)
  if (committedTree === baseTree) return workTree

  const entriesToBase = await diffTrees(worktree, workTree, baseTree)
  const caseRenamedPaths = new Set(findCaseRenames(worktree, entriesToBase).map(({ added }) => added.rawPath))
  const omittedEntries = entriesToBase.filter(
    ({ before, rawPath }) =>
      !before && !caseRenamedPaths.has(rawPath) && lstatIfExists(resolveRawPath(worktree, rawPath))?.isFile(),
  )
  if (omittedEntries.length === 0) return workTree

  const userEntries = await diffTrees(worktree, committedTree, baseTree)
  const untrackedPaths = new Set(getPaths(userEntries.filter(({ before }) => !before)))
  const newlyIgnoredEntries = omittedEntries.filter(({ path }) => untrackedPaths.has(path))
  return applyEntriesToTree(worktree, workTree, await readEntriesFromDisk(worktree, newlyIgnoredEntries))
}

/** Returns the revisions for `snapshot`, such that `baseTree` and `workTree` differ by the agent's edits alone. */
async function computeRevisions(
  session: Session,
  snapshot: Snapshot,
  unappliedCommits: CommitRange | undefined,
): Promise<SessionRevisions> {
  const { worktree, revisions: previous } = session
  const { target } = session.state.change
  let workTree = unappliedCommits ? await applyCommitRange(worktree, snapshot.tree, unappliedCommits) : snapshot.tree

  const hasHeadMoved = previous.baseCommit && snapshot.head && snapshot.head !== previous.baseCommit
  const targetTip = hasHeadMoved && target ? await getBranchTip(session.checkout, target) : undefined
  const { baseCommit, baseTree, mergeBase } = await findCommonBase(worktree, previous, {
    headCommit: snapshot.head,
    targetTip,
  })
  workTree = await restoreUserChanges(session, { baseCommit, baseTree, workTree }, mergeBase)
  workTree = await includeNewlyIgnoredFiles(worktree, { baseCommit, baseTree, workTree })

  const headCommit = unappliedCommits?.to ?? snapshot.head
  return { baseCommit, baseTree, workTree, headCommit: headCommit === baseCommit ? undefined : headCommit }
}

/**
 * Opens the worktree if needed, and saves its content as the session's revisions. The agent's files stay as they are.
 * Returns the worktree's snapshot, which a rebase or checkout under the same lock can reuse.
 */
export async function captureWorktreeState(session: LockedSession): Promise<Snapshot> {
  const snapshot = (await openWorktree(session)) ?? (await snapshotSessionWorktree(session))
  const { baseCommit, headCommit = baseCommit, workTree } = session.revisions
  const unappliedCommits = await findUnappliedCommits(session, snapshot)
  if (snapshot.tree === workTree && snapshot.head === headCommit && !unappliedCommits) return snapshot

  const [revisions, newUnmergedPaths] = await settleBoth(
    computeRevisions(session, snapshot, unappliedCommits),
    listUnmergedPaths(session.worktree),
  )
  await saveState(session, {
    revisions,
    change: { unmergedPaths: [...new Set([...session.state.change.unmergedPaths, ...newUnmergedPaths])] },
    ...(await rebaseReviews(session, revisions.baseTree)),
  })
  return snapshot
}

/** Like `captureWorktreeState`, but returns `undefined` instead of recreating a worktree that has been removed. */
export async function captureWorktreeStateIfPresent(session: LockedSession): Promise<Snapshot | undefined> {
  return session.state.revisions && hasWorktreeFiles(session) ? captureWorktreeState(session) : undefined
}
