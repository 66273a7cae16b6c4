import {
  diffTrees,
  getCommitTree,
  listDeclaredSubmodulePaths,
  restorePathsInTree,
  type Snapshot,
  snapshotCheckout,
} from "../git/index.ts"
import {
  captureWorktreeState,
  dropForeignCommits,
  excludePaths,
  findUnresolvedConflicts,
  getSessionChange,
  type LockedSession,
  rebaseChange,
  restoreExcludedPaths,
  saveIncludedPaths,
} from "../session/index.ts"
import {
  type Change,
  CodeforgeError,
  type DiffEntry,
  getPaths,
  type ObjectId,
  SUBMODULE_MODE,
  settleBoth,
} from "../util/index.ts"
import { createPathMatcher } from "./paths.ts"
import type { MergeRequest } from "./request.ts"
import { type MergeTarget, resolveMergeTarget } from "./target.ts"
import { assertNoUserFilesOverwritten, resolveIncludedPaths } from "./user-files.ts"

/** A change that is based on its target's tip, and that would overwrite none of the user's files. */
export interface MergeCandidate extends MergeTarget {
  readonly change: Change
  readonly conflictedPaths: readonly string[]
  /** The tips of other people's commits that the agent built on. Their content was removed from `change`. */
  readonly foreignCommits: readonly ObjectId[]
}

export function createNothingToMergeError(): CodeforgeError {
  return new CodeforgeError("NOTHING_TO_MERGE", "Nothing to merge: this session has no change.", {
    hint: "To commit your own edits, use /merge --with-mine, or /isolate off. /sessions lists the work of other chats.",
  })
}

/** Throws if a nested repository has content that would not land, since a tree stores only its commit id. */
async function assertNoNestedContent(cwd: string, snapshot: Snapshot, entries: readonly DiffEntry[]): Promise<void> {
  if (snapshot.editedSubmodules.length > 0) {
    const summary = "Not merged: these submodules have uncommitted edits, which cannot land."
    throw new CodeforgeError("DIRTY_SUBMODULE", summary, {
      hint: "Have the agent commit or revert them inside the submodule, then run /merge again.",
      details: snapshot.editedSubmodules,
    })
  }
  const addedGitlinks = entries.filter(
    ({ before, after }) => before?.mode !== SUBMODULE_MODE && after?.mode === SUBMODULE_MODE,
  )
  if (addedGitlinks.length === 0) return
  const declaredPaths = await listDeclaredSubmodulePaths(cwd, snapshot.tree)
  const undeclaredPaths = getPaths(addedGitlinks).filter((path) => !declaredPaths.includes(path))
  if (undeclaredPaths.length > 0) {
    const summary = "Not merged: these nested repositories were added as bare links, without their files."
    throw new CodeforgeError("NESTED_REPOSITORY", summary, {
      hint: "Have the agent run `git rm --cached` on each, so that its files become part of the change.",
      details: undeclaredPaths,
    })
  }
}

/** Makes the applied `paths` ordinary edits of the session, so that they can be rebased onto another branch. */
async function moveAppliedFilesToSession(session: LockedSession, paths: readonly string[]): Promise<void> {
  if (paths.length === 0) return
  const { checkout, revisions } = session
  const source = await getCommitTree(checkout, revisions.baseCommit)
  const baseTree = await restorePathsInTree(checkout, revisions.baseTree, { source, paths })
  await saveIncludedPaths(session, { baseTree, includedUncommittedPaths: {} })
}

/**
 * Rebases the session's change onto the target's tip, without the user's other uncommitted edits or the paths outside
 * `--only`, so that the worktree holds exactly what would land. Throws if there is no change, or if it cannot land.
 */
export async function rebaseOntoTarget(session: LockedSession, request: MergeRequest): Promise<MergeCandidate> {
  const { checkout } = session
  await restoreExcludedPaths(session)
  const [checkoutSnapshot, worktreeSnapshot] = await settleBoth(
    snapshotCheckout(checkout),
    captureWorktreeState(session),
  )
  const isSelected = createPathMatcher(request.only)
  const allEntries = await diffTrees(checkout, session.revisions.baseTree, session.revisions.workTree)
  const pendingEntries = allEntries.filter(({ path }) => isSelected(path))
  await assertNoNestedContent(checkout, worktreeSnapshot, pendingEntries)
  if (!session.hasChange && !request.withMine) throw createNothingToMergeError()

  const { target, targetTip, targetWorktree } = await resolveMergeTarget(session, request, checkoutSnapshot)
  const isOnTarget = checkoutSnapshot.branch === target
  let includedPaths = await resolveIncludedPaths(session, { request, checkoutSnapshot, isOnTarget })
  assertNoUserFilesOverwritten(pendingEntries, { request, targetWorktree, includedPaths })

  const foreignCommits = await dropForeignCommits(session, target, targetTip)
  if (!isOnTarget) {
    await moveAppliedFilesToSession(session, Object.keys(includedPaths))
    includedPaths = {}
  }
  const baseTree = await restorePathsInTree(checkout, await getCommitTree(checkout, targetTip), {
    source: checkoutSnapshot.tree,
    paths: Object.keys(includedPaths),
  })
  await rebaseChange(session, {
    onto: { baseCommit: targetTip, baseTree },
    snapshot: worktreeSnapshot,
    change: { target, includedUncommittedPaths: includedPaths },
  })

  if (request.only) {
    const changedPaths = [...getPaths((await getSessionChange(session)).entries), ...Object.keys(includedPaths)]
    await excludePaths(
      session,
      changedPaths.filter((path) => !isSelected(path)),
    )
  }

  const change = await getSessionChange(session)
  const conflictedPaths = (await findUnresolvedConflicts(session, change)).filter(isSelected)
  if (change.entries.length === 0 && conflictedPaths.length === 0) throw createNothingToMergeError()
  // The rebase may have moved an edit to another path, by following a rename.
  assertNoUserFilesOverwritten(change.entries, { request, targetWorktree, includedPaths })
  return { target, targetTip, targetWorktree, change, conflictedPaths, foreignCommits }
}
