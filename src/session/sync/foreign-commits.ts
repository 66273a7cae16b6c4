// Foreign commits are in the worktree's history but not the agent's work: a pulled upstream, or a checked-out branch.
import {
  findMergeBase,
  getCommitTree,
  isAncestor,
  mergeTrees,
  readHeadReflog,
  resolveRevision,
} from "../../git/index.ts"
import { CodeforgeError, type ObjectId } from "../../util/index.ts"
import { saveState } from "../save-state.ts"
import type { LockedSession } from "../session.ts"
import { listAgentCommits, recreateCommits } from "./replay-commits.ts"

/** Returns the ancestors of `headCommit` that came from the upstream of `target`, or from a checkout in the reflog. */
async function findForeignTips(worktree: string, headCommit: ObjectId, target: string): Promise<ObjectId[]> {
  const upstream = await resolveRevision(worktree, `${target}@{upstream}`)
  const pulledTip = upstream && (await findMergeBase(worktree, headCommit, [upstream]))
  const foreignTips = pulledTip ? [pulledTip] : []

  const reflog = await readHeadReflog(worktree)
  // An entry with `from === to` is a reset to the current HEAD, which creates no commit.
  const commitEntries = reflog.filter(({ from, to, isCheckout }) => !isCheckout && from !== to)
  const agentCommits = new Set(commitEntries.map(({ to }) => to))
  for (const { from, to, isCheckout } of reflog) {
    if (!isCheckout || agentCommits.has(to) || !(await isAncestor(worktree, to, headCommit))) continue
    if (!from || !(await isAncestor(worktree, to, from))) foreignTips.push(to)
  }
  return foreignTips
}

/**
 * Removes the content of foreign commits from the change, so that a squash does not land it under the user's name.
 * The agent's own commits are replayed on the base commit. Returns the tip of each removed range.
 * Updates only the stored revisions; the next rebase writes the files.
 */
export async function dropForeignCommits(
  session: LockedSession,
  target: string,
  targetTip: ObjectId | undefined,
): Promise<ObjectId[]> {
  const { checkout, worktree, revisions } = session
  const { headCommit, baseCommit } = revisions
  if (!headCommit || !baseCommit || !targetTip) return []

  const droppedTips: ObjectId[] = []
  let { workTree } = revisions
  for (const foreignTip of await findForeignTips(worktree, headCommit, target)) {
    const mergeBase = await findMergeBase(checkout, foreignTip, [baseCommit, targetTip, ...droppedTips])
    if (!mergeBase || mergeBase === foreignTip) continue
    const { tree, conflicts } = await mergeTrees(checkout, {
      ancestor: await getCommitTree(checkout, foreignTip),
      ours: workTree,
      theirs: await getCommitTree(checkout, mergeBase),
    })
    if (conflicts.length > 0) {
      const summary = `Not merged: the change builds on commits that ${target} lacks, up to ${foreignTip.slice(0, 12)}, in these files.`
      throw new CodeforgeError("DEPENDS_ON_FOREIGN_COMMITS", summary, {
        details: conflicts,
        hint: `Pull or merge those into ${target} first, or choose their branch with /merge --into.`,
      })
    }
    workTree = tree
    droppedTips.push(foreignTip)
  }

  if (droppedTips.length > 0) {
    const agentCommits = await listAgentCommits(session, droppedTips)
    const newHead = await recreateCommits(session, agentCommits, { conflictSource: workTree, isOmitted: () => false })
    await saveState(session, {
      revisions: { ...revisions, workTree, headCommit: newHead },
      worktree: { status: "needs-checkout" },
    })
  }
  return droppedTips
}
