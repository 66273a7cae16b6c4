// Relates the commits that the agent made in its worktree to the user's commits.

import {
  containsEdit,
  createInternalCommit,
  diffCommits,
  diffTrees,
  findMergeBase,
  getCommitTree,
  isAncestor,
  mergeTreesPreferringOurs,
  type UncommittedEdit,
} from "../../git/index.ts"
import { getPaths, type ObjectId } from "../../util/index.ts"
import { listUserEdits } from "../push/user-edits.ts"
import type { Session } from "../session.ts"
import type { RebaseBase } from "../state.ts"
import { listAgentCommits, listCommittedPaths, removePathsFromAgentCommits } from "./replay-commits.ts"

interface CommonBase extends RebaseBase {
  /** The newest commit of the user's that `headCommit` descends from. */
  readonly mergeBase: ObjectId | undefined
}

/**
 * Returns the base advanced to the merge base of `headCommit` and `targetTip`, if that is newer than `baseCommit`:
 * either the agent has merged the target, or the user has merged the agent's commits. Otherwise returns it unchanged.
 */
export async function findCommonBase(
  cwd: string,
  { baseCommit, baseTree }: RebaseBase,
  { headCommit, targetTip }: { readonly headCommit?: ObjectId; readonly targetTip?: ObjectId },
): Promise<CommonBase> {
  if (!baseCommit || !headCommit || headCommit === baseCommit) return { baseCommit, baseTree, mergeBase: baseCommit }
  const mergeBase = (await findMergeBase(cwd, headCommit, [baseCommit, targetTip ?? baseCommit])) ?? baseCommit
  if (mergeBase === baseCommit || (await isAncestor(cwd, mergeBase, baseCommit))) {
    return { baseCommit, baseTree, mergeBase }
  }
  const advancedTree = await mergeTreesPreferringOurs(cwd, {
    ancestor: await getCommitTree(cwd, baseCommit),
    ours: await getCommitTree(cwd, mergeBase),
    theirs: baseTree,
  })
  return { baseCommit: mergeBase, baseTree: advancedTree, mergeBase }
}

/** Returns the user's uncommitted edits to files that an agent's commit changes and that differ in `onto`. */
async function findRevertedUserEdits(session: Session, onto: RebaseBase): Promise<UncommittedEdit[]> {
  const { checkout, revisions } = session
  const userEdits = await listUserEdits(session)
  if (userEdits.length === 0) return []
  const agentPaths = await listCommittedPaths(checkout, await listAgentCommits(session))
  const changedPaths = new Set(getPaths(await diffTrees(checkout, revisions.baseTree, onto.baseTree)))
  return userEdits.filter(({ path }) => agentPaths.has(path) && changedPaths.has(path))
}

/** Returns the `edits` that the user's commits up to `onto` do not contain. The others are no longer private. */
async function dropCommittedEdits(
  { checkout, revisions }: Session,
  edits: UncommittedEdit[],
  onto: RebaseBase,
): Promise<UncommittedEdit[]> {
  if (edits.length === 0) return edits
  const entries = await diffCommits(checkout, revisions.baseCommit, onto.baseCommit)
  const committedBlobs = new Map(entries.map(({ path, after }) => [path, { cwd: checkout, oid: after?.oid }]))
  const remainingEdits: UncommittedEdit[] = []
  for (const edit of edits) {
    const blob = committedBlobs.get(edit.path)
    if (!blob || !(await containsEdit(checkout, edit, blob, { requiresAllLines: true }))) remainingEdits.push(edit)
  }
  return remainingEdits
}

/** Returns a commit that descends from `headCommit` and `newBase`, or `undefined` if the user already has `headCommit`. */
async function mergeNewBase(
  { checkout, revisions }: Session,
  headCommit: ObjectId,
  newBase: ObjectId,
): Promise<ObjectId | undefined> {
  if (revisions.baseCommit && (await isAncestor(checkout, headCommit, revisions.baseCommit))) return undefined
  const mergeBase = await findMergeBase(checkout, headCommit, [newBase])
  if (mergeBase === headCommit) return undefined
  if (mergeBase === newBase) return headCommit
  const tree = await mergeTreesPreferringOurs(checkout, {
    ancestor: await getCommitTree(checkout, mergeBase),
    ours: await getCommitTree(checkout, headCommit),
    theirs: await getCommitTree(checkout, newBase),
  })
  return createInternalCommit(checkout, tree, { parents: [headCommit, newBase], message: "Merge the user's commits" })
}

interface RebasedCommits {
  readonly headCommit?: ObjectId
  /** The new values of these fields of the session's state. */
  readonly revertedUserEdits: UncommittedEdit[]
  readonly formerBaseCommits?: ObjectId[]
}

/** Returns `change.formerBaseCommits`, plus the base commit if `newBase` does not descend from it. */
async function listFormerBaseCommits({ checkout, revisions, state }: Session, newBase: ObjectId): Promise<ObjectId[]> {
  const { baseCommit } = revisions
  const { formerBaseCommits = [] } = state.change
  if (!baseCommit || baseCommit === newBase || (await isAncestor(checkout, baseCommit, newBase)))
    return formerBaseCommits
  return [...new Set([...formerBaseCommits, baseCommit])]
}

/**
 * Returns the worktree's HEAD for the new base `onto`. The base is merged into the agent's commits, which may have been
 * pushed. They are rewritten only to remove files with edits that the user has reverted, so that neither a reset nor
 * `/merge --no-squash` can make those edits the agent's.
 */
export async function rebaseAgentCommits(session: Session, onto: RebaseBase): Promise<RebasedCommits> {
  const newlyReverted = session.revisions.headCommit ? await findRevertedUserEdits(session, onto) : []
  const allReverted = [...session.state.sync.revertedUserEdits, ...newlyReverted]
  const revertedUserEdits = await dropCommittedEdits(session, allReverted, onto)
  const headCommit = session.hasChange && (await removePathsFromAgentCommits(session, getPaths(newlyReverted)))
  if (!headCommit) return { revertedUserEdits }
  if (!onto.baseCommit) return { headCommit, revertedUserEdits }
  return {
    headCommit: await mergeNewBase(session, headCommit, onto.baseCommit),
    revertedUserEdits,
    formerBaseCommits: await listFormerBaseCommits(session, onto.baseCommit),
  }
}
