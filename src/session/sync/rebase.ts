import { isDeepStrictEqual } from "node:util"
import { getOperationInProgress, mergeTrees, type Snapshot } from "../../git/index.ts"
import { saveAndCheckOut } from "../revisions.ts"
import type { LockedSession, Session } from "../session.ts"
import type { ChangeState, RebaseBase } from "../state.ts"
import { findCommonBase, rebaseAgentCommits } from "./agent-commits.ts"
import { createConflictState, getPreConflictTrees } from "./conflicts.ts"
import { rebaseReviews } from "./rebase-reviews.ts"
import { reclaimUnappliedEdits } from "./unapplied-edits.ts"

export interface RebaseOptions {
  readonly onto: RebaseBase
  /** The result of `captureWorktreeState` under the same lock. */
  readonly snapshot: Snapshot
  /** Fields of `state.change` to save in the same write as the new revisions. */
  readonly change?: Partial<Pick<ChangeState, "target" | "includedUncommittedPaths" | "notifiedBranch">>
}

/** Whether the session and its worktree are already in the state that the rebase would produce. */
function isAlreadyRebased({ worktree, revisions, state }: Session, { onto, snapshot, change }: RebaseOptions): boolean {
  const includedPaths = state.change.includedUncommittedPaths
  return (
    onto.baseCommit === revisions.baseCommit &&
    onto.baseTree === revisions.baseTree &&
    snapshot.tree === revisions.workTree &&
    state.worktree.status !== "needs-checkout" &&
    isDeepStrictEqual(change?.includedUncommittedPaths ?? includedPaths, includedPaths) &&
    !getOperationInProgress(worktree)
  )
}

/** Moves the change to a new base by a three-way merge, and checks out the result. Returns the conflicted paths. */
export async function rebaseChange(session: LockedSession, options: RebaseOptions): Promise<readonly string[]> {
  const { onto, snapshot, change = {} } = options
  const { checkout, revisions } = session
  if (isAlreadyRebased(session, options)) {
    session.update({ change, sync: { destructiveCommandRunning: false, overwrittenUserPaths: [] } })
    return []
  }

  const trees = await getPreConflictTrees(session)
  const commonBase = await findCommonBase(
    checkout,
    { baseCommit: revisions.baseCommit, baseTree: trees.baseTree },
    { headCommit: revisions.headCommit, targetTip: onto.baseCommit },
  )
  const { baseTree: ancestor, workTree } = await reclaimUnappliedEdits(
    session,
    { ...trees, baseTree: commonBase.baseTree },
    { onto, stillIncluded: change.includedUncommittedPaths },
  )
  const mergeResult = await mergeTrees(checkout, { ancestor, ours: workTree, theirs: onto.baseTree })

  const { headCommit, revertedUserEdits, formerBaseCommits } = await rebaseAgentCommits(session, onto)
  const conflictState = await createConflictState(checkout, mergeResult, {
    baseTree: onto.baseTree,
    before: { baseTree: ancestor, workTree },
  })
  const patch = {
    revisions: { ...onto, workTree: mergeResult.tree, headCommit },
    change: { ...change, conflictState, formerBaseCommits },
    ...(await rebaseReviews(session, onto.baseTree)),
    sync: { revertedUserEdits },
  }
  await saveAndCheckOut(session, patch, snapshot)
  return mergeResult.conflicts
}
