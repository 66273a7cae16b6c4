// An edit that `/apply` copied to the checkout, and that the user then reverted or stashed, stays in the change.
import {
  applyEntriesToTree,
  containsEdit,
  diffCommits,
  diffTrees,
  getCommitTree,
  mergeTrees,
  mergeTreesPreferringOurs,
  restorePathsInTree,
  toUncommittedEdit,
} from "../../git/index.ts"
import { type DiffEntry, getPaths } from "../../util/index.ts"
import type { Session } from "../session.ts"
import type { IncludedUncommittedPaths, RebaseBase, TreePair } from "../state.ts"

interface ReclaimOptions {
  readonly onto: RebaseBase
  /** The included paths after the rebase, if they change. */
  readonly stillIncluded: IncludedUncommittedPaths | undefined
}

/**
 * Returns the `entries`, which lead from the base commit to `baseTree`, that the user's commits up to `onto` lack.
 * A commit with part of an edit, or with a conflicting one, is the user's own version of that edit.
 */
async function dropCommittedEntries(
  { checkout, revisions }: Session,
  entries: readonly DiffEntry[],
  onto: RebaseBase,
): Promise<DiffEntry[]> {
  const committedEntries = await diffCommits(checkout, revisions.baseCommit, onto.baseCommit)
  const committedVersions = new Map(committedEntries.map(({ path, after }) => [path, after]))
  const missingEntries: DiffEntry[] = []
  for (const entry of entries) {
    const oid = committedVersions.get(entry.path)?.oid
    if (oid && !(await containsEdit(checkout, toUncommittedEdit(entry), { cwd: checkout, oid })))
      missingEntries.push(entry)
  }
  const untouchedEntries = entries.filter(({ path }) => !committedVersions.has(path))
  if (missingEntries.length === 0) return untouchedEntries

  const ancestor = await getCommitTree(checkout, revisions.baseCommit)
  const ours = await applyEntriesToTree(checkout, ancestor, missingEntries)
  const conflictedPaths = new Set((await mergeTrees(checkout, { ancestor, ours, theirs: onto.baseTree })).conflicts)
  return [...untouchedEntries, ...missingEntries.filter(({ path }) => !conflictedPaths.has(path))]
}

/** Returns `trees` such that they differ by the applied edits that are neither uncommitted nor committed in `onto`. */
export async function reclaimUnappliedEdits(
  session: Session,
  trees: TreePair,
  { onto, stillIncluded }: ReclaimOptions,
): Promise<TreePair> {
  const { checkout, revisions, state } = session
  const removedPaths = new Set(
    Object.entries(state.change.includedUncommittedPaths)
      .filter(([path, { source }]) => source === "applied" && stillIncluded && !Object.hasOwn(stillIncluded, path))
      .map(([path]) => path),
  )
  if (removedPaths.size === 0) return trees
  const source = await getCommitTree(checkout, revisions.baseCommit)
  const removedEntries = (await diffTrees(checkout, source, trees.baseTree)).filter(({ path }) =>
    removedPaths.has(path),
  )
  const entries = await dropCommittedEntries(session, removedEntries, onto)
  function selectVersions(side: "before" | "after"): DiffEntry[] {
    return entries.flatMap((entry) => {
      const edit = state.change.includedUncommittedPaths[entry.path]?.appliedEdit
      // Only an entry that has a `before` version can remove its file.
      return edit ? { ...entry, before: entry.before ?? entry.after, after: edit[side] } : []
    })
  }
  const committedTree = await restorePathsInTree(checkout, trees.baseTree, { source, paths: getPaths(entries) })
  const appliedTree = await applyEntriesToTree(checkout, trees.baseTree, selectVersions("after"))
  // Both trees get the user's edits from before the apply, and neither gets their later ones.
  return {
    baseTree: await applyEntriesToTree(checkout, committedTree, selectVersions("before")),
    workTree: await mergeTreesPreferringOurs(checkout, {
      ancestor: trees.baseTree,
      ours: trees.workTree,
      theirs: appliedTree,
    }),
  }
}
