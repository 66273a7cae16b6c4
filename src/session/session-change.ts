import { computeChange, getCommitTree, getDiffStat, restorePathsInTree } from "../git/index.ts"
import { type Change, type ObjectId, settleBoth } from "../util/index.ts"
import type { LockedSession } from "./session.ts"
import type { ChangeState, SessionState } from "./state.ts"
import { type ChangeSource, filterConflictState, findUnresolvedConflicts } from "./sync/conflicts.ts"

/** Returns the tree that the change starts from: `baseTree`, with the included uncommitted paths as they are committed. */
async function getChangeBaseTree({ checkout, revisions, state }: ChangeSource): Promise<ObjectId> {
  const includedPaths = Object.keys(state.change.includedUncommittedPaths)
  if (includedPaths.length === 0) return revisions.baseTree
  const committedTree = await getCommitTree(checkout, revisions.baseCommit)
  return restorePathsInTree(checkout, revisions.baseTree, { source: committedTree, paths: includedPaths })
}

/** Returns the session's change as of the last capture. Does not read the worktree. */
export async function getSessionChange({ checkout, revisions, state }: ChangeSource): Promise<Change> {
  return computeChange(checkout, await getChangeBaseTree({ checkout, revisions, state }), revisions.workTree)
}

/** Computes the fields of `state.change` that are derived from `state.revisions`. */
export async function summarizeChange(
  checkout: string,
  state: SessionState,
): Promise<Pick<ChangeState, "digest" | "files" | "conflictedPaths">> {
  const { revisions } = state
  if (!revisions) return { digest: undefined, files: [], conflictedPaths: [] }
  const source = { checkout, revisions, state }
  const fromTree = await getChangeBaseTree(source)
  const [change, files] = await settleBoth(
    computeChange(checkout, fromTree, revisions.workTree),
    getDiffStat(checkout, { from: fromTree, to: revisions.workTree, findRenames: true }),
  )
  const { conflictState, conflictedPaths, unmergedPaths } = state.change
  const mayHaveConflicts = conflictState !== undefined || conflictedPaths.length > 0 || unmergedPaths.length > 0
  return {
    digest: change.digest,
    files,
    conflictedPaths: mayHaveConflicts ? await findUnresolvedConflicts(source, change) : [],
  }
}

/** Treats the last rebase's conflicts in `paths` as resolved if they left no markers. Markers still block a merge. */
export function clearConflictState(session: LockedSession, paths: readonly string[]): void {
  const resolvedPaths = new Set(paths)
  const conflictState = filterConflictState(session.state.change.conflictState, (path) => !resolvedPaths.has(path))
  session.update({ change: { conflictState } })
}

/** Stores the detected `checks`, unless an earlier apply of this change has already stored them. */
export function recordChecksBeforeApply(session: LockedSession, checks: Record<string, string>): void {
  if (!session.state.change.checksBeforeApply) session.update({ change: { checksBeforeApply: checks } })
}
