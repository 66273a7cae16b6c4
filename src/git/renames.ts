// A `Change` records a rename as a deletion and an addition. This module pairs them up for display and review.
import type { Change, ObjectId } from "../util/index.ts"
import { computeChange, type FileDiff, type Rename } from "./diff.ts"
import { getDiffStat } from "./diff-stat.ts"
import { readFileDiffs } from "./patches.ts"
import { applyEntriesToTree } from "./trees.ts"

type RenamePair = Pick<Rename, "from" | "to">

export interface RenameOptions {
  /** The diffs of the change. */
  readonly diffs: readonly FileDiff[]
  /** Decides whether a pair of files that git considers similar counts as a rename. */
  readonly isRename: (deleted: FileDiff, added: FileDiff) => boolean
}

function indexByPath(diffs: readonly FileDiff[]): Map<string, FileDiff> {
  return new Map(diffs.map((diff) => [diff.entry.path, diff]))
}

async function findRenamePairs(cwd: string, change: Change, { diffs, isRename }: RenameOptions): Promise<RenamePair[]> {
  const deletions = indexByPath(diffs.filter(({ entry }) => !entry.after))
  const additions = indexByPath(diffs.filter(({ entry }) => !entry.before))
  if (deletions.size === 0 || additions.size === 0) return []
  const stats = await getDiffStat(cwd, { from: change.from, to: change.to, findRenames: true })
  return stats.flatMap(({ path, renamedFrom = "" }) => {
    const deleted = deletions.get(renamedFrom)
    const added = additions.get(path)
    return deleted && added && isRename(deleted, added) ? [{ from: deleted.entry, to: added.entry }] : []
  })
}

/** Returns the diff between the old and the new content of each pair, by new path. `tree` has the new content. */
async function diffRenamePairs(
  cwd: string,
  tree: ObjectId,
  pairs: readonly RenamePair[],
): Promise<Map<string, FileDiff>> {
  const oldContentAtNewPaths = pairs.map(({ from, to }) => ({ ...to, after: from.before }))
  const uneditedTree = await applyEntriesToTree(cwd, tree, oldContentAtNewPaths)
  return indexByPath(await readFileDiffs(cwd, await computeChange(cwd, uneditedTree, tree)))
}

/** Returns `options.diffs` with `rename` set on both paths of each rename. An edited binary file is not paired. */
export async function detectRenames(cwd: string, change: Change, options: RenameOptions): Promise<FileDiff[]> {
  const pairs = await findRenamePairs(cwd, change, options)
  const contentDiffs = await diffRenamePairs(cwd, change.to, pairs)
  const renames = new Map<string, Rename>()
  for (const { from, to } of pairs) {
    const { added = 0, removed = 0, hunks = "", binary } = contentDiffs.get(to.path) ?? {}
    if (binary) continue
    const rename = { from, to, added, removed, hunks }
    renames.set(from.path, rename).set(to.path, rename)
  }
  return options.diffs.map((diff) => ({ ...diff, rename: renames.get(diff.entry.path) }))
}
