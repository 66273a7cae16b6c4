// On a case-insensitive file system (the default on macOS and Windows), several paths name one file. Git's index and
// the directory entry can then spell a path differently, and `git status` does not report it.

import { renameSync } from "node:fs"
import { join, posix } from "node:path"
import { type DiffEntry, listAllEntries, listPathAndParents, lstatIfExists } from "../util/index.ts"
import { type GitOptions, runGit, runGitForBuffer } from "./run.ts"

/** A tracked file whose path in the index differs from its path on disk, in letter case or Unicode normalization. */
export interface CaseMismatch {
  readonly indexPath: string
  readonly diskPath: string
  readonly mode: string
  readonly oid: string
}

/** Returns a key that is equal for all paths that name the same file on a case-insensitive file system. */
export function foldPath(path: string): string {
  return path.normalize("NFC").toLowerCase()
}

/** Tests the file system of `directory` without writing to it. `core.ignoreCase` only describes the git directory's. */
export function isCaseInsensitive(directory: string): boolean {
  const names = listAllEntries(directory)
  const name = names.find((candidate) => /[a-z]/i.test(candidate))
  if (name === undefined) return false
  const variant = name.replace(/[a-z]/i, (letter) => (letter < "a" ? letter.toLowerCase() : letter.toUpperCase()))
  return !names.includes(variant) && lstatIfExists(join(directory, variant)) !== undefined
}

/**
 * Returns a function that maps a path below `root` to its spelling on disk, reading each directory once. A component
 * that does not exist is unchanged. So is an NFC component that is stored as NFD, as with `core.precomposeUnicode`.
 */
export function createDiskPathResolver(root: string): (path: string) => string {
  const listings = new Map<string, Map<string, string>>()

  function readListing(directory: string): Map<string, string> {
    const cached = listings.get(directory)
    if (cached) return cached
    const absolutePath = join(root, directory)
    const names = lstatIfExists(absolutePath)?.isDirectory() ? listAllEntries(absolutePath) : []
    const listing = new Map(names.map((name) => [foldPath(name), name]))
    listings.set(directory, listing)
    return listing
  }

  return (path) => {
    let resolved = ""
    for (const name of path.split("/")) {
      const diskName = readListing(resolved).get(foldPath(name)) ?? name
      const spelling = name === name.normalize("NFC") ? diskName.normalize("NFC") : diskName
      resolved = resolved ? `${resolved}/${spelling}` : spelling
    }
    return resolved
  }
}

/** Lists the tracked files of `directory` that are spelled differently on disk. Empty on a case-sensitive file system. */
export async function findCaseMismatches(directory: string, options?: GitOptions): Promise<CaseMismatch[]> {
  if (!isCaseInsensitive(directory)) return []
  const output = (await runGitForBuffer(directory, ["ls-files", "-z", "-t", "--stage"], options)).toString()
  // The tag H excludes unmerged entries and those outside a sparse checkout.
  const records = [...output.matchAll(/(?<=^|\0)H (\d+) (\w+) 0\t([^\0]+)/g)]
  const resolveDiskPath = createDiskPathResolver(directory)
  const files = records.map(([, mode = "", oid = "", indexPath = ""]) => {
    return { indexPath, diskPath: resolveDiskPath(indexPath), mode, oid }
  })
  const mismatches = files.filter(({ indexPath, diskPath }) => indexPath !== diskPath)
  if (mismatches.length === 0) return []
  // A repository may track both spellings (docs/a and Docs/b). The disk can hold only one, which is not a rename.
  const trackedPrefixes = new Set(files.flatMap(({ indexPath }) => listPathAndParents(indexPath)))
  return mismatches.filter(({ indexPath, diskPath }) => {
    const indexPrefixes = listPathAndParents(indexPath)
    return listPathAndParents(diskPath).every(
      (prefix, depth) => prefix === indexPrefixes[depth] || !trackedPrefixes.has(prefix),
    )
  })
}

/** Renames each index entry to its `diskPath`, as `git mv` would have done. */
export async function stageDiskCase(directory: string, mismatches: readonly CaseMismatch[]): Promise<void> {
  if (mismatches.length === 0) return
  const removals = mismatches.map(({ oid, indexPath }) => `0 ${oid}\t${indexPath}\0`)
  const additions = mismatches.map(({ mode, oid, diskPath }) => `${mode} ${oid}\t${diskPath}\0`)
  await runGit(directory, ["update-index", "-z", "--index-info"], { input: [...removals, ...additions].join("") })
}

/** Renames files and directories below `root` to the spelling in `paths`. Git never renames a non-empty directory. */
export function renameToMatchCase(root: string, paths: readonly string[]): void {
  if (paths.length === 0 || !isCaseInsensitive(root)) return
  const resolveDiskPath = createDiskPathResolver(root)
  for (const prefix of new Set(paths.flatMap(listPathAndParents))) {
    const diskPath = resolveDiskPath(prefix)
    if (posix.basename(diskPath) !== posix.basename(prefix)) renameSync(join(root, diskPath), join(root, prefix))
  }
}

/** Renames files and directories in `directory` to their spelling in its index. */
export async function renameToMatchIndex(directory: string, options?: GitOptions): Promise<void> {
  const mismatches = await findCaseMismatches(directory, options)
  renameToMatchCase(
    directory,
    mismatches.map(({ indexPath }) => indexPath),
  )
}

/** A deletion and an addition whose paths name the same file. */
export interface CaseRename {
  readonly deleted: DiffEntry
  readonly added: DiffEntry
}

/** Pairs the `entries` that rename a file in letter case or normalization only. Empty if `directory` is case-sensitive. */
export function findCaseRenames(directory: string, entries: readonly DiffEntry[]): CaseRename[] {
  const deletions = new Map(entries.filter(({ after }) => !after).map((entry) => [foldPath(entry.path), entry]))
  const renames = entries.flatMap((added) => {
    const deleted = added.before ? undefined : deletions.get(foldPath(added.path))
    return deleted ? [{ deleted, added }] : []
  })
  return renames.length > 0 && isCaseInsensitive(directory) ? renames : []
}

/** Returns the paths of `available` that name the same file in `directory` as one of `selected`. */
export function includeCaseAliases(
  directory: string,
  selected: readonly string[],
  available: readonly string[],
): string[] {
  if (!isCaseInsensitive(directory)) return [...selected]
  const keys = new Set(selected.map(foldPath))
  return available.filter((path) => keys.has(foldPath(path)))
}

/** Returns the folded path of every tracked file in `directory`. */
export async function listFoldedTrackedPaths(directory: string, options?: GitOptions): Promise<Set<string>> {
  const output = await runGitForBuffer(directory, ["ls-files", "-z"], options)
  return new Set(output.toString().split("\0").map(foldPath))
}
