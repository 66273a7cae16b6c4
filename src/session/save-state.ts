import { createRetentionTree, releaseObjects, retainObjects } from "../git/index.ts"
import { type ObjectId, settleBoth } from "../util/index.ts"
import type { LockedSession } from "./session.ts"
import { summarizeChange } from "./session-change.ts"
import type { IncludedUncommittedPaths, SessionState } from "./state.ts"
import { applyPatches, createUndoBarrierPatch, type StatePatch } from "./state-patch.ts"

const MAX_RETAINED_TREES = 20

/** Returns every tree that `state` names, by entry name. The current ones are named `base` and `work`. */
function listTreesToRetain({ revisions, undo, change, retention }: SessionState): Record<string, ObjectId> {
  const treePairs = undo.checkpoints.flatMap(({ before, after = before }) => [before, after])
  if (change.conflictState) treePairs.push(change.conflictState.before)
  if (change.excluded) treePairs.push(change.excluded.whole, change.excluded.selected)
  const earlierTrees = [...retention.trees, ...treePairs.flatMap(({ baseTree, workTree }) => [baseTree, workTree])]
  const trees = Object.fromEntries(earlierTrees.map((tree) => [tree, tree]))
  return revisions ? { ...trees, base: revisions.baseTree, work: revisions.workTree } : trees
}

/** Protects the objects in `state` from garbage collection, with refs below `refPrefix`. */
export async function retainState(checkout: string, refPrefix: string, state: SessionState): Promise<void> {
  const { baseCommit, headCommit } = state.revisions ?? {}
  const trees = await createRetentionTree(checkout, listTreesToRetain(state))
  await retainObjects(checkout, refPrefix, { refs: { trees, commit: headCommit }, baseCommit })
}

/** Returns false if `state` names no work that could be lost, so that such a session leaves no refs. */
function hasWorkToRetain({ revisions, undo, change, retention }: SessionState): boolean {
  const treePairs = [revisions, change.conflictState?.before, ...undo.checkpoints.map(({ after }) => after)]
  return (
    treePairs.some((pair) => pair && pair.workTree !== pair.baseTree) ||
    revisions?.headCommit !== undefined ||
    Object.keys(change.includedUncommittedPaths).length > 0 ||
    change.excluded !== undefined ||
    retention.trees.length > 0
  )
}

/** Creates, updates or deletes the session's retention refs to match `state`. Returns whether they now exist. */
async function updateRetentionRefs(session: LockedSession, state: SessionState): Promise<boolean> {
  const { checkout, refPrefix } = session
  const needsRefs = hasWorkToRetain(state)
  if (needsRefs) await retainState(checkout, refPrefix, state)
  else if (state.retention.hasRefs) await releaseObjects(checkout, refPrefix)
  return needsRefs
}

/** Updates the retention refs, then applies `patches` and the change's new summary in one atomic write. */
export async function saveState(session: LockedSession, ...patches: readonly StatePatch[]): Promise<void> {
  const nextState = applyPatches(session.state, ...patches)
  const [summary, hasRefs] = await settleBoth(
    summarizeChange(session.checkout, nextState),
    updateRetentionRefs(session, nextState),
  )
  session.update(...patches, { change: summary, retention: { hasRefs } })
}

/** Protects `tree` from `git gc`, so that the user can still recover it. Only the newest 20 such trees are kept. */
export function retainTree(session: LockedSession, tree: ObjectId): Promise<void> {
  const otherTrees = session.state.retention.trees.filter((retainedTree) => retainedTree !== tree)
  return saveState(session, { retention: { trees: [...otherTrees, tree].slice(-MAX_RETAINED_TREES) } })
}

export interface IncludedPathsUpdate {
  /** The base tree that has the checkout's version of each included path. */
  readonly baseTree: ObjectId
  readonly includedUncommittedPaths: IncludedUncommittedPaths
  /** True after a write to the checkout, which undo cannot reverse. */
  readonly setsUndoBarrier?: boolean
}

/** Changes which of the checkout's uncommitted files belong to the change. The worktree's files stay as they are. */
export function saveIncludedPaths(session: LockedSession, update: IncludedPathsUpdate): Promise<void> {
  const { baseTree, includedUncommittedPaths, setsUndoBarrier } = update
  return saveState(
    session,
    { revisions: { ...session.revisions, baseTree }, change: { includedUncommittedPaths } },
    setsUndoBarrier ? createUndoBarrierPatch(session.state) : {},
  )
}
