// Removes paths from a session's change for the duration of a merge, so that the worktree holds only what will land.
import { getCommitTree, mergeTrees, restorePathsInTree } from "../git/index.ts"
import { captureWorktreeState } from "./capture.ts"
import { saveAndCheckOut } from "./revisions.ts"
import type { LockedSession } from "./session.ts"
import type { IncludedUncommittedPaths, RebaseBase, TreePair } from "./state.ts"
import { createChangeReplacementPatch, createUndoBarrierPatch } from "./state-patch.ts"

/** Returns the entries of `includedPaths` that are among `paths`, and the other entries. */
export function partitionIncludedPaths(
  includedPaths: IncludedUncommittedPaths,
  paths: readonly string[],
): [matching: IncludedUncommittedPaths, other: IncludedUncommittedPaths] {
  const pathSet = new Set(paths)
  const entries = Object.entries(includedPaths)
  return [
    Object.fromEntries(entries.filter(([path]) => pathSet.has(path))),
    Object.fromEntries(entries.filter(([path]) => !pathSet.has(path))),
  ]
}

/**
 * Reverts `paths` in the session's revisions and worktree, and stores their content for `restoreExcludedPaths`. The
 * worktree must have been captured. The user's uncommitted versions of those paths leave the base tree too.
 */
export async function excludePaths(session: LockedSession, paths: readonly string[]): Promise<void> {
  if (paths.length === 0) return
  const { checkout, revisions, state } = session
  const [excludedIncludedPaths, includedUncommittedPaths] = partitionIncludedPaths(
    state.change.includedUncommittedPaths,
    paths,
  )
  const source = await getCommitTree(checkout, revisions.baseCommit)
  const selected = {
    baseTree: await restorePathsInTree(checkout, revisions.baseTree, { source, paths }),
    workTree: await restorePathsInTree(checkout, revisions.workTree, { source, paths }),
  }
  const whole = { baseTree: revisions.baseTree, workTree: revisions.workTree }
  await saveAndCheckOut(session, {
    revisions: { ...revisions, ...selected },
    change: {
      includedUncommittedPaths,
      excluded: { whole, selected, includedUncommittedPaths: excludedIncludedPaths },
    },
  })
}

/** Merges the excluded paths back into the change, if there are any. Edits made since their exclusion are kept. */
export async function restoreExcludedPaths(session: LockedSession): Promise<void> {
  const { excluded } = session.state.change
  if (!excluded) return
  const snapshot = await captureWorktreeState(session)
  const { checkout, revisions, state } = session
  const { whole, selected } = excluded
  async function restoreTree(key: keyof TreePair): Promise<string> {
    return (await mergeTrees(checkout, { ancestor: selected[key], ours: whole[key], theirs: revisions[key] })).tree
  }
  const includedUncommittedPaths = { ...excluded.includedUncommittedPaths, ...state.change.includedUncommittedPaths }
  const patch = {
    revisions: { ...revisions, baseTree: await restoreTree("baseTree"), workTree: await restoreTree("workTree") },
    change: { includedUncommittedPaths, excluded: undefined },
  }
  await saveAndCheckOut(session, patch, snapshot)
}

/**
 * Moves the session to `base`, in which its selected paths have landed. Unlike `resetSession`, it keeps what the
 * excluded paths need: the worktree, the plan, the user's prompts and the state of their conflicts. Idempotent.
 */
export async function removeLandedPaths(session: LockedSession, base: RebaseBase): Promise<void> {
  const { change, conversation, review, merge } = session.state
  await saveAndCheckOut(session, {
    ...createChangeReplacementPatch({
      change: { ...change, includedUncommittedPaths: {} },
      conversation,
      review: { findingCount: review.findingCount },
      merge: { pullRequest: merge.pullRequest },
    }),
    ...createUndoBarrierPatch(session.state),
    retention: { endedRefs: [] },
    revisions: { ...base, workTree: base.baseTree },
  })
}
