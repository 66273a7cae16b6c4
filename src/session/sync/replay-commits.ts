// Replays the agent's commits on another tree, as a rebase would, but without a worktree and without stopping.
import {
  type CommitAuthor,
  createInternalCommit,
  diffTrees,
  getCommitTree,
  type LinearCommit,
  listLinearCommits,
  mergeTrees,
  restorePathsInTree,
} from "../../git/index.ts"
import { getPaths, type ObjectId } from "../../util/index.ts"
import type { Session } from "../session.ts"

/** A commit that has yet to be created. */
export interface PlannedCommit {
  readonly tree: ObjectId
  readonly message: string
  readonly author: CommitAuthor
}

export interface ReplayOptions {
  /** The tree that the first commit is applied to. */
  readonly onto: ObjectId
  /** A file whose edit conflicts gets its version in this tree, so that no commit has conflict markers. */
  readonly conflictSource: ObjectId
  /** The commits' edits to the matching paths are left out. */
  isOmitted(path: string): boolean
}

/** Returns the commits that the agent made on top of the user's and `foreignTips`, parents first, without merges. */
export async function listAgentCommits(
  { checkout, revisions, state }: Session,
  foreignTips: readonly ObjectId[] = [],
): Promise<LinearCommit[]> {
  const { baseCommit, headCommit } = revisions
  if (!headCommit) return []
  const { formerBaseCommits = [] } = state.change
  const otherTips = [...formerBaseCommits, ...foreignTips]
  return listLinearCommits(checkout, headCommit, baseCommit ? [baseCommit, ...otherTips] : otherTips)
}

/** Returns `commits` as they are after a replay. A commit that becomes empty is dropped. */
export async function replayCommits(
  cwd: string,
  commits: readonly LinearCommit[],
  { onto, conflictSource, isOmitted }: ReplayOptions,
): Promise<PlannedCommit[]> {
  const plannedCommits: PlannedCommit[] = []
  for (const { parent, tree, message, author } of commits) {
    const previousTree = plannedCommits.at(-1)?.tree ?? onto
    const merged = await mergeTrees(cwd, {
      ancestor: await getCommitTree(cwd, parent),
      ours: tree,
      theirs: previousTree,
    })
    const resolvedTree = await restorePathsInTree(cwd, merged.tree, { source: conflictSource, paths: merged.conflicts })
    const omittedPaths = getPaths(await diffTrees(cwd, previousTree, resolvedTree)).filter(isOmitted)
    const newTree = await restorePathsInTree(cwd, resolvedTree, { source: previousTree, paths: omittedPaths })
    if (newTree !== previousTree) plannedCommits.push({ tree: newTree, message, author })
  }
  return plannedCommits
}

/** Returns each path that any of `commits` changes, even if a later one reverts that. */
export async function listCommittedPaths(cwd: string, commits: readonly LinearCommit[]): Promise<Set<string>> {
  const paths = new Set<string>()
  for (const { parent, tree } of commits) {
    for (const { path } of await diffTrees(cwd, await getCommitTree(cwd, parent), tree)) paths.add(path)
  }
  return paths
}

/**
 * Returns the worktree's HEAD after the agent's commits are rewritten on the base commit without their edits to
 * `paths`, or `undefined` if no commit is left. If none of them edits one of `paths`, HEAD is returned as it is.
 */
export async function removePathsFromAgentCommits(
  session: Session,
  paths: readonly string[],
): Promise<ObjectId | undefined> {
  const { checkout, revisions } = session
  const commits = paths.length > 0 ? await listAgentCommits(session) : []
  const committedPaths = await listCommittedPaths(checkout, commits)
  if (!paths.some((path) => committedPaths.has(path))) return revisions.headCommit
  const removedPaths = new Set(paths)
  return recreateCommits(session, commits, {
    conflictSource: await getCommitTree(checkout, revisions.headCommit),
    isOmitted: (path) => removedPaths.has(path),
  })
}

/** Replays `commits` on the base commit, and returns the last new commit, or `undefined` if all have become empty. */
export async function recreateCommits(
  { checkout, revisions }: Session,
  commits: readonly LinearCommit[],
  options: Omit<ReplayOptions, "onto">,
): Promise<ObjectId | undefined> {
  const onto = await getCommitTree(checkout, revisions.baseCommit)
  const plannedCommits = await replayCommits(checkout, commits, { ...options, onto })
  let headCommit: ObjectId | undefined
  for (const { tree, message, author } of plannedCommits) {
    const parent = headCommit ?? revisions.baseCommit
    headCommit = await createInternalCommit(checkout, tree, { parents: parent ? [parent] : [], message, author })
  }
  return headCommit
}
