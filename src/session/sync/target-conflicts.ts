import { diffCommits, getBranchTip, getCommitTree, listFileStatPaths, mergeTrees } from "../../git/index.ts"
import { BoundedMap, getPaths, type ObjectId } from "../../util/index.ts"
import type { Session } from "../session.ts"

const MAX_CACHED_RESULTS = 100

/** By the target's tip and the session's revisions. The sidebar repeats the query while none of them changes. */
const resultCache = new BoundedMap<string, string[]>(MAX_CACHED_RESULTS)

/** Shares one lookup of each branch between the predictions for many sessions. */
export type BranchTipCache = Map<string, Promise<ObjectId | undefined>>

/**
 * Returns the paths in which the change, as last captured, conflicts with commits that its target has gained since the
 * last sync. Takes no lock, and changes neither the session nor its worktree.
 */
export async function predictTargetConflicts(
  { checkout, state }: Session,
  branchTips: BranchTipCache = new Map(),
): Promise<string[]> {
  const { revisions, change } = state
  if (!revisions || !change.target || revisions.workTree === revisions.baseTree) return []
  const { baseCommit, baseTree, workTree } = revisions
  if (!branchTips.has(change.target)) branchTips.set(change.target, getBranchTip(checkout, change.target))
  const targetTip = await branchTips.get(change.target)
  if (!targetTip || targetTip === baseCommit) return []
  const cacheKey = [targetTip, baseCommit, baseTree, workTree].join(" ")
  const cachedPaths = resultCache.get(cacheKey)
  if (cachedPaths) return cachedPaths

  const committedPaths = new Set(getPaths(await diffCommits(checkout, baseCommit, targetTip)))
  if (!change.files.flatMap(listFileStatPaths).some((path) => committedPaths.has(path))) return []
  const targetTree = await getCommitTree(checkout, targetTip)
  const { conflicts } = await mergeTrees(checkout, { ancestor: baseTree, ours: workTree, theirs: targetTree })
  // `baseTree` also differs from the target by the user's uncommitted edits, which are no conflict with the target.
  const paths = conflicts.filter((path) => committedPaths.has(path))
  resultCache.set(cacheKey, paths)
  return paths
}
