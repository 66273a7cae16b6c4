// `git reset --hard`, `git clean` or a checkout can remove the user's uncommitted edits from the worktree. That is not
// an edit by the agent, so it must not become part of the change.

import { join } from "node:path"
import {
  applyEntriesToTree,
  diffTrees,
  getCommitTree,
  getDiffStat,
  listUncommittedEntries,
  mergeTrees,
} from "../../git/index.ts"
import { getPaths, lstatIfExists, type ObjectId } from "../../util/index.ts"
import type { Session } from "../session.ts"
import type { SessionRevisions } from "../state.ts"

/**
 * Call before a git command that may overwrite files, and call the returned function after it. That records which of
 * the files with uncommitted user edits the command touched, for `restoreUserChanges`.
 */
export async function trackDestructiveCommand(session: Session): Promise<() => void> {
  const { checkout, worktree, revisions } = session
  const userPaths = getPaths(await listUncommittedEntries(checkout, revisions.baseCommit, revisions.baseTree))
  const getChangeTime = (path: string): bigint | undefined => lstatIfExists(join(worktree, path))?.ctimeNs
  const changeTimes = userPaths.map(getChangeTime)
  if (userPaths.length > 0) session.update({ sync: { destructiveCommandRunning: true } })

  return () => {
    const touchedPaths = userPaths.filter((path, index) => getChangeTime(path) !== changeTimes[index])
    const overwrittenUserPaths = [...new Set([...session.state.sync.overwrittenUserPaths, ...touchedPaths])]
    session.update({ sync: { destructiveCommandRunning: false, overwrittenUserPaths } })
  }
}

/** Returns the number of changed lines in each path that differs between two trees. A binary file counts as one. */
async function countChangedLines(cwd: string, from: ObjectId, to: ObjectId): Promise<Map<string, number>> {
  const files = await getDiffStat(cwd, { from, to })
  return new Map(files.map(({ path, added, removed }) => [path, Math.max(added + removed, 1)]))
}

/**
 * Returns `workTree` merged with the user's changes that the agent's git commands removed from it, with conflict
 * markers where needed. `mergeBase` is the user's commit that the worktree's HEAD descends from.
 */
export async function restoreUserChanges(
  { checkout, state }: Session,
  { baseCommit, baseTree, workTree }: SessionRevisions,
  mergeBase: ObjectId | undefined,
): Promise<ObjectId> {
  const overwrittenPaths = new Set(state.sync.overwrittenUserPaths)
  const mayAffectAnyPath = mergeBase !== baseCommit || state.sync.destructiveCommandRunning
  if (!mayAffectAnyPath && overwrittenPaths.size === 0) return workTree

  const committedTree = await getCommitTree(checkout, mergeBase)
  const linesFromCommitted = await countChangedLines(checkout, committedTree, workTree)
  const linesFromUser = await countChangedLines(checkout, baseTree, workTree)
  const removedEntries = (await diffTrees(checkout, committedTree, baseTree)).filter(({ path }) => {
    // A file that is at least as close to the user's version was edited on top of it.
    const isCloserToCommitted = (linesFromCommitted.get(path) ?? 0) < (linesFromUser.get(path) ?? 0)
    return isCloserToCommitted && (mayAffectAnyPath || overwrittenPaths.has(path))
  })
  const userTree = await applyEntriesToTree(checkout, committedTree, removedEntries)
  const { tree } = await mergeTrees(checkout, { ancestor: committedTree, ours: workTree, theirs: userTree })
  return tree
}
