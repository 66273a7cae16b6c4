// Reads and writes the files and the index of a working tree.

import { posix } from "node:path"
import {
  type DiffEntry,
  type FileVersion,
  getPaths,
  lstatIfExists,
  type ObjectId,
  reverseEntries,
} from "../util/index.ts"
import { findSymlinkInPath } from "./file-reader.ts"
import {
  createDiskPathResolver,
  findCaseMismatches,
  findCaseRenames,
  renameToMatchCase,
  renameToMatchIndex,
  stageDiskCase,
} from "./path-case.ts"
import { runGit, runGitForBuffer } from "./run.ts"
import { type Snapshot, stageFiles } from "./snapshot.ts"
import { getOperationInProgress, resolveRawPath } from "./status.ts"
import { createTreeFromEntries, FULL_INDEX_CONFIG, listTreeEntries, stageEntries, withTemporaryIndex } from "./trees.ts"

/** Followed by a tree, overwrites the index and the files with it. */
export const FORCE_CHECKOUT_ARGS = ["read-tree", "--reset", "-u", "--no-recurse-submodules"]

/** The version of each file by raw path. A path that is not a file has none. */
type FileVersions = Map<string, FileVersion | undefined>

/** Overwrites the index and the files of a session's worktree with `tree`. `current` is a current snapshot of it. */
export async function checkOutTree(directory: string, tree: ObjectId, current: Snapshot): Promise<void> {
  // Git deletes only files that are in the index.
  await stageFiles(directory, [...current.unstaged, ...current.untracked])
  if (current.tree === tree) return
  await runGit(directory, [...FORCE_CHECKOUT_ARGS, tree])
  await renameToMatchIndex(directory)
}

/** Sets the index of `directory` to `tree`. The files are unchanged. */
export async function resetIndex(directory: string, tree: ObjectId): Promise<void> {
  await runGit(directory, ["read-tree", "--reset", "--no-recurse-submodules", tree])
}

/** Like `resetIndex`, but force-added ignored files and case-only renames stay staged: git would not see them again. */
export async function unstageChanges(directory: string, tree: ObjectId): Promise<void> {
  const args = ["ls-files", "-z", "--stage", "--cached", "--ignored", "--exclude-standard"]
  const ignoredEntries = await runGitForBuffer(directory, args)
  await resetIndex(directory, tree)
  if (ignoredEntries.length > 0)
    await runGit(directory, ["update-index", "-z", "--index-info"], { input: ignoredEntries })
  await stageDiskCase(directory, await findCaseMismatches(directory))
}

/** Ends an unfinished rebase, merge, cherry-pick or revert with `--quit`. The files are unchanged. */
export async function quitOperation(directory: string): Promise<void> {
  const operation = getOperationInProgress(directory)
  if (operation) await runGit(directory, [operation.name, "--quit"])
}

/** Writes the `after` version of each of `entries` to `directory`, or deletes the file. The index is unchanged. */
export async function writeEntries(directory: string, entries: readonly DiffEntry[]): Promise<void> {
  const tree = await createTreeFromEntries(directory, entries)
  await withTemporaryIndex(async (options) => {
    await stageEntries(directory, reverseEntries(entries), options)
    await runGit(directory, [...FULL_INDEX_CONFIG, ...FORCE_CHECKOUT_ARGS, tree], options)
  })
  renameToMatchCase(directory, listCaseRenamedPaths(directory, entries))
}

/** Returns the new path of each case-only rename among `entries`. */
function listCaseRenamedPaths(directory: string, entries: readonly DiffEntry[]): string[] {
  return getPaths(findCaseRenames(directory, entries).map(({ added }) => added))
}

/** Stages the case-only renames among `entries`, which git would otherwise not see. Content edits stay unstaged. */
export async function stageCaseRenames(directory: string, entries: readonly DiffEntry[]): Promise<void> {
  const newPaths = new Set(listCaseRenamedPaths(directory, entries))
  if (newPaths.size === 0) return
  renameToMatchCase(directory, [...newPaths])
  const mismatches = (await findCaseMismatches(directory)).filter(({ diskPath }) => newPaths.has(diskPath))
  await stageDiskCase(directory, mismatches)
}

/** Writes a blob for the file at each path of `entries`, and returns the versions. */
async function hashFiles(directory: string, entries: readonly DiffEntry[]): Promise<FileVersions> {
  const existingEntries = entries.filter(({ path, rawPath }) => {
    const stats = lstatIfExists(resolveRawPath(directory, rawPath))
    return stats && !stats.isDirectory() && !findSymlinkInPath(directory, posix.dirname(path))
  })
  const rawPaths = existingEntries.map(({ rawPath }) => rawPath)
  const tree = await withTemporaryIndex(async (options) => {
    // Git determines a file's mode and line-ending conversion from its existing index entry.
    await stageEntries(directory, reverseEntries(existingEntries), options)
    await stageFiles(directory, rawPaths, options)
    return runGit(directory, ["write-tree"], options)
  })
  return new Map((await listTreeEntries(directory, tree)).map(({ rawPath, after }) => [rawPath, after]))
}

/** Returns the version on disk at each path of `entries`, regardless of the index, its flags and ignore rules. */
export async function readVersionsOnDisk(directory: string, entries: readonly DiffEntry[]): Promise<FileVersions> {
  const renames = findCaseRenames(directory, entries)
  const newPaths = new Set(renames.map(({ added }) => added.rawPath))
  const distinctEntries = entries.filter(({ rawPath }) => !newPaths.has(rawPath))
  const versions = await hashFiles(directory, distinctEntries)
  // Both paths of a case-only rename open the same file. Its content, or else its spelling, determines which it is.
  const resolveDiskPath = createDiskPathResolver(directory)
  for (const { deleted, added } of renames) {
    const version = versions.get(deleted.rawPath)
    const hasOldContent = version?.oid === deleted.before?.oid
    const hasNewContent = version?.oid === added.after?.oid
    const hasNewName = resolveDiskPath(added.path) === added.path && resolveDiskPath(deleted.path) !== deleted.path
    const isRenamed = hasOldContent === hasNewContent ? hasNewName : hasNewContent
    if (!isRenamed) continue
    versions.set(added.rawPath, version)
    versions.delete(deleted.rawPath)
  }
  return versions
}

/** Returns `entries`, each with the version on disk as its `after`. */
export async function readEntriesFromDisk(directory: string, entries: readonly DiffEntry[]): Promise<DiffEntry[]> {
  if (entries.length === 0) return []
  const versions = await readVersionsOnDisk(directory, entries)
  return entries.map((entry) => ({ ...entry, after: versions.get(entry.rawPath) }))
}
