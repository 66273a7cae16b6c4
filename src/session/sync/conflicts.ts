// Tracks the conflicts of the last rebase, including those that leave no markers, such as an edit of a deleted file.
import { computeChange, findConflictedFiles, restorePathsInTree, type TreeMergeResult } from "../../git/index.ts"
import { type Change, formatFileVersion, type ObjectId } from "../../util/index.ts"
import type { Session } from "../session.ts"
import type { ChangeState, TreePair } from "../state.ts"

/** A live session, or the stored state of a discarded one. */
export type ChangeSource = Pick<Session, "checkout" | "revisions" | "state">

/** Returns the version in `workTree` of each path that differs from `baseTree`. */
async function getChangedVersions(cwd: string, { baseTree, workTree }: TreePair): Promise<Map<string, string>> {
  const { entries } = await computeChange(cwd, baseTree, workTree)
  return new Map(entries.map((entry) => [entry.path, formatFileVersion(entry.after)]))
}

/**
 * Returns the version of each conflicted path in `mergeResult`, which is a rebase of the trees `before` onto
 * `baseTree`. Returns `undefined` if there are no conflicts.
 */
export async function createConflictState(
  cwd: string,
  mergeResult: TreeMergeResult,
  { baseTree, before }: { readonly baseTree: ObjectId; readonly before: TreePair },
): Promise<ChangeState["conflictState"]> {
  if (mergeResult.conflicts.length === 0) return undefined
  const versions = await getChangedVersions(cwd, { baseTree, workTree: mergeResult.tree })
  return { before, versions: Object.fromEntries(mergeResult.conflicts.map((path) => [path, versions.get(path) ?? ""])) }
}

/** Returns `conflictState` with only the paths that match `predicate`, or `undefined` if there are none. */
export function filterConflictState(
  conflictState: ChangeState["conflictState"],
  predicate: (path: string) => boolean,
): ChangeState["conflictState"] {
  const entries = Object.entries(conflictState?.versions ?? {}).filter(([path]) => predicate(path))
  return conflictState && entries.length > 0 ? { ...conflictState, versions: Object.fromEntries(entries) } : undefined
}

/** Returns the paths that conflicted in the last rebase and have not been edited since. */
async function findUneditedConflicts({ checkout, revisions, state }: ChangeSource): Promise<string[]> {
  const { conflictState } = state.change
  if (!conflictState) return []
  const currentVersions = await getChangedVersions(checkout, revisions)
  const paths = Object.keys(conflictState.versions)
  return paths.filter((path) => (currentVersions.get(path) ?? "") === conflictState.versions[path])
}

/**
 * Returns the session's trees with each unedited conflict reverted to its state before the last rebase. Rebasing from
 * these trees does not nest markers, and does not keep an edit that the user has since reverted.
 */
export async function getPreConflictTrees(session: Session): Promise<TreePair> {
  const { checkout, revisions } = session
  const before = session.state.change.conflictState?.before ?? revisions
  const paths = await findUneditedConflicts(session)
  return {
    baseTree: await restorePathsInTree(checkout, revisions.baseTree, { source: before.baseTree, paths }),
    workTree: await restorePathsInTree(checkout, revisions.workTree, { source: before.workTree, paths }),
  }
}

/** Returns the paths in `change` that have markers from a real conflict, and the last rebase's unedited conflicts. */
export async function findUnresolvedConflicts(session: ChangeSource, change: Change): Promise<string[]> {
  const markedPaths = await findConflictedFiles(session.checkout, change, session.state.change.unmergedPaths)
  const uneditedPaths = await findUneditedConflicts(session)
  return [...new Set([...markedPaths, ...uneditedPaths])]
}
