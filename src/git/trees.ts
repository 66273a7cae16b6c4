// Builds and merges git trees. Nothing here touches a working tree, and only `stageEntries` can touch a real index.
import { randomUUID } from "node:crypto"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { BoundedMap, type DiffEntry, type ObjectId, removePath, reverseEntries } from "../util/index.ts"
import { diffTrees } from "./diff.ts"
import {
  decodeRawPath,
  GitError,
  type GitOptions,
  joinNulFields,
  runGit,
  spawnGit,
  splitNulFields,
  toConfigArgs,
} from "./run.ts"

/** Keeps the index in a single file that can be moved, and makes git check every entry against the disk. */
export const RELOCATABLE_INDEX_CONFIG = toConfigArgs({
  "core.splitIndex": false,
  "core.fsmonitor": false,
  "core.ignoreStat": false,
})
/** `RELOCATABLE_INDEX_CONFIG`, with sparse checkout disabled. */
export const FULL_INDEX_CONFIG = [...RELOCATABLE_INDEX_CONFIG, "-c", "core.sparseCheckout=false"]

const INTERNAL_IDENTITY_ENV = {
  GIT_AUTHOR_NAME: "Codeforge",
  GIT_AUTHOR_EMAIL: "codeforge@localhost",
  GIT_COMMITTER_NAME: "Codeforge",
  GIT_COMMITTER_EMAIL: "codeforge@localhost",
}

const MAX_CACHED_COMMITS = 1000
/** Commits are immutable, so an entry never becomes stale. */
const commitTreeCache = new BoundedMap<ObjectId, ObjectId>(MAX_CACHED_COMMITS)

/** Calls `run` with the git options that select an empty temporary index, and with its path. Deletes it afterwards. */
export async function withTemporaryIndex<T>(run: (options: GitOptions, indexPath: string) => Promise<T>): Promise<T> {
  const indexPath = join(tmpdir(), `codeforge-index-${randomUUID()}`)
  try {
    return await run({ env: { GIT_INDEX_FILE: indexPath } }, indexPath)
  } finally {
    await removePath(indexPath)
  }
}

/** Returns the tree of `commit`, which must be an object id and not a ref; the empty tree if it is undefined. */
export async function getCommitTree(cwd: string, commit: ObjectId | undefined): Promise<ObjectId> {
  if (!commit) return runGit(cwd, ["mktree"])
  const tree = commitTreeCache.get(commit) ?? (await runGit(cwd, ["rev-parse", `${commit}^{tree}`]))
  commitTreeCache.set(commit, tree)
  return tree
}

/** Sets the index entry at each path of `entries` to its `after` version, or removes it. */
export async function stageEntries(cwd: string, entries: readonly DiffEntry[], options?: GitOptions): Promise<void> {
  const removals = entries.flatMap(({ rawPath, before, after }) =>
    before && !after ? `0 ${before.oid}\t${rawPath}` : [],
  )
  const updates = entries.flatMap(({ rawPath, after }) => (after ? `${after.mode} ${after.oid}\t${rawPath}` : []))
  // Removals go first, in case a directory replaces a file.
  const input = joinNulFields([...removals, ...updates])
  await runGit(cwd, ["update-index", "-z", "--index-info"], { ...options, input })
}

/** Returns a copy of `tree` in which each path of `entries` has its `after` version. */
export async function applyEntriesToTree(
  cwd: string,
  tree: ObjectId,
  entries: readonly DiffEntry[],
): Promise<ObjectId> {
  if (entries.length === 0) return tree
  return withTemporaryIndex(async (options) => {
    await runGit(cwd, [...FULL_INDEX_CONFIG, "read-tree", tree], options)
    await stageEntries(cwd, entries, options)
    return runGit(cwd, ["write-tree"], options)
  })
}

/** Returns a tree that has only the `after` version of each of `entries`. */
export async function createTreeFromEntries(cwd: string, entries: readonly DiffEntry[]): Promise<ObjectId> {
  return applyEntriesToTree(cwd, await getCommitTree(cwd, undefined), entries)
}

/** Returns a copy of `tree` in which the files at `paths` are as in the tree `source`, and absent if absent there. */
export async function restorePathsInTree(
  cwd: string,
  tree: ObjectId,
  { source, paths }: { readonly source: ObjectId; readonly paths: Iterable<string> },
): Promise<ObjectId> {
  const requestedPaths = new Set(paths)
  if (requestedPaths.size === 0) return tree
  const entries = (await diffTrees(cwd, source, tree)).filter(({ path }) => requestedPaths.has(path))
  return applyEntriesToTree(cwd, tree, reverseEntries(entries))
}

export interface CommitAuthor {
  readonly name: string
  readonly email: string
  /** In ISO 8601 format. */
  readonly date: string
}

interface InternalCommitOptions {
  readonly parents?: readonly ObjectId[]
  readonly message?: string
  /** Replaces Codeforge as the author, but not as the committer. */
  readonly author?: CommitAuthor
}

/** Creates a commit of `tree` with Codeforge's identity. It is unsigned, runs no hooks and moves no ref. */
export function createInternalCommit(
  cwd: string,
  tree: ObjectId,
  { parents = [], message = "Codeforge", author }: InternalCommitOptions = {},
): Promise<ObjectId> {
  const parentArgs = parents.flatMap((parent) => ["-p", parent])
  const authorEnv = author && {
    GIT_AUTHOR_NAME: author.name,
    GIT_AUTHOR_EMAIL: author.email,
    GIT_AUTHOR_DATE: author.date,
  }
  const args = ["-c", "i18n.commitEncoding=UTF-8", "commit-tree", "--no-gpg-sign", "-m", message, ...parentArgs, tree]
  return runGit(cwd, args, { env: { ...INTERNAL_IDENTITY_ENV, ...authorEnv } })
}

/** Creates a tree that has `trees` as named subdirectories, so that one ref protects them all from `git gc`. */
export function createRetentionTree(cwd: string, trees: Readonly<Record<string, ObjectId>>): Promise<ObjectId> {
  const lines = Object.entries(trees).map(([name, oid]) => `040000 tree ${oid}\t${name}\n`)
  return runGit(cwd, ["mktree"], { input: lines.join("") })
}

/** The three trees of a three-way merge. */
export interface TreeMergeInput {
  readonly ancestor: ObjectId
  /** Comes first in conflict markers, labelled "session". */
  readonly ours: ObjectId
  /** Comes second in conflict markers, labelled "user". */
  readonly theirs: ObjectId
}

export interface TreeMergeResult {
  /** The merged tree. Files with content conflicts contain conflict markers. */
  readonly tree: ObjectId
  /** The conflicted paths. */
  readonly conflicts: readonly string[]
}

/** Performs a three-way merge of trees. Conflicts are returned, not thrown. */
export async function mergeTrees(cwd: string, { ancestor, ours, theirs }: TreeMergeInput): Promise<TreeMergeResult> {
  if (ancestor === theirs || ours === theirs) return { tree: ours, conflicts: [] }
  if (ancestor === ours) return { tree: theirs, conflicts: [] }
  // `merge-tree --merge-base` needs git 2.40, so both sides are committed on a common parent instead.
  const parent = await createInternalCommit(cwd, ancestor)
  // Conflict markers show a revision as it was given, and the `git describe` syntax lets it start with any label.
  async function createLabelledRevision(label: string, tree: ObjectId): Promise<string> {
    const commit = await createInternalCommit(cwd, tree, { parents: [parent] })
    return `${label}-0-g${commit.slice(0, 16)}`
  }
  const revisions = await Promise.all([createLabelledRevision("session", ours), createLabelledRevision("user", theirs)])
  const flags = ["--write-tree", "-z", "--name-only", "--no-messages"]
  const args = ["-c", "merge.directoryRenames=false", "merge-tree", ...flags, ...revisions]
  const { code, stdout, stderr } = await spawnGit(cwd, args)
  const [tree, ...conflicts] = splitNulFields(stdout)
  // Exit code 1 means that there are conflicts.
  if (!tree || code > 1) throw new GitError(args, stderr)
  return { tree, conflicts: conflicts.map(decodeRawPath) }
}

/** Like `mergeTrees`, but returns a tree in which each conflicted file is as in `ours`. */
export async function mergeTreesPreferringOurs(cwd: string, input: TreeMergeInput): Promise<ObjectId> {
  const { tree, conflicts } = await mergeTrees(cwd, input)
  return restorePathsInTree(cwd, tree, { source: input.ours, paths: conflicts })
}

/** Merges the difference between the commits `from` and `to` into `tree`. The result may contain conflict markers. */
export async function applyCommitRange(
  cwd: string,
  tree: ObjectId,
  { from, to }: { readonly from: ObjectId | undefined; readonly to: ObjectId },
): Promise<ObjectId> {
  const ancestor = await getCommitTree(cwd, from)
  const theirs = await getCommitTree(cwd, to)
  return (await mergeTrees(cwd, { ancestor, ours: tree, theirs })).tree
}

/** Returns every file of `tree` as an addition. */
export async function listTreeEntries(cwd: string, tree: ObjectId): Promise<DiffEntry[]> {
  return diffTrees(cwd, await getCommitTree(cwd, undefined), tree)
}

/** Returns the files that differ between the commits `from` and `to`. An undefined commit has no files. */
export async function diffCommits(
  cwd: string,
  from: ObjectId | undefined,
  to: ObjectId | undefined,
): Promise<DiffEntry[]> {
  const [fromTree, toTree] = await Promise.all([getCommitTree(cwd, from), getCommitTree(cwd, to)])
  return diffTrees(cwd, fromTree, toTree)
}

/** Returns the uncommitted edits in `tree`: the files in which it differs from `commit`, or all if that is undefined. */
export async function listUncommittedEntries(
  cwd: string,
  commit: ObjectId | undefined,
  tree: ObjectId,
): Promise<DiffEntry[]> {
  return diffTrees(cwd, await getCommitTree(cwd, commit), tree)
}

/** Returns the content of the blob `name`, an object id or `<tree>:<path>`; `undefined` if it does not exist. */
export async function readBlob(cwd: string, name: string): Promise<Buffer | undefined> {
  const { code, stdout } = await spawnGit(cwd, ["cat-file", "blob", name])
  return code === 0 ? stdout : undefined
}
