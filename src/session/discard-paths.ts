import { restorePathsInTree } from "../git/index.ts"
import { captureWorktreeState } from "./capture.ts"
import { type DiscardedChange, storeDiscardedChange } from "./discard.ts"
import { partitionIncludedPaths } from "./excluded-paths.ts"
import { saveAndCheckOut } from "./revisions.ts"
import type { LockedSession } from "./session.ts"
import { summarizeChange } from "./session-change.ts"
import type { SessionState } from "./state.ts"
import { applyPatches, createChangeReplacementPatch, createUndoBarrierPatch } from "./state-patch.ts"
import { filterConflictState } from "./sync/conflicts.ts"
import { removePathsFromAgentCommits } from "./sync/replay-commits.ts"

/** Returns a state of `session` whose change has only `paths`, with no commits, plan, reviews or ignored files. */
async function createPartialState(session: LockedSession, paths: readonly string[]): Promise<SessionState> {
  const { checkout, state } = session
  const { baseCommit, baseTree, workTree: source } = session.revisions
  const { target, unmergedPaths, conflictState, checksBeforeApply } = state.change
  const pathSet = new Set(paths)
  const change = {
    target,
    unmergedPaths,
    checksBeforeApply,
    conflictState: filterConflictState(conflictState, (path) => pathSet.has(path)),
    includedUncommittedPaths: partitionIncludedPaths(state.change.includedUncommittedPaths, paths)[0],
  }
  const partialState = applyPatches(state, createChangeReplacementPatch({ change, conversation: state.conversation }), {
    revisions: { baseCommit, baseTree, workTree: await restorePathsInTree(checkout, baseTree, { source, paths }) },
    worktree: { ignoredFilesBackup: undefined },
  })
  return applyPatches(partialState, { change: await summarizeChange(checkout, partialState) })
}

/** Stores the files at `paths` as a discarded change, then removes them from the session's change and its commits. */
export async function discardPaths(session: LockedSession, paths: readonly string[]): Promise<DiscardedChange> {
  const snapshot = await captureWorktreeState(session)
  const { checkout, revisions, state } = session
  const discarded = await storeDiscardedChange(session, await createPartialState(session, paths), { expires: true })
  const workTree = await restorePathsInTree(checkout, revisions.workTree, { source: revisions.baseTree, paths })
  const pathSet = new Set(paths)
  const patch = {
    ...createUndoBarrierPatch(state),
    revisions: { ...revisions, workTree, headCommit: await removePathsFromAgentCommits(session, paths) },
    change: {
      conflictState: filterConflictState(state.change.conflictState, (path) => !pathSet.has(path)),
      includedUncommittedPaths: partitionIncludedPaths(state.change.includedUncommittedPaths, paths)[1],
    },
  }
  await saveAndCheckOut(session, patch, snapshot)
  return discarded
}
