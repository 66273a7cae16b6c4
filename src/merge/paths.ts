// Path matching that merges and applies share. All paths are relative to the repository's root.

import { join } from "node:path"
import {
  CodeforgeError,
  type DiffEntry,
  getParentDirectories,
  getPaths,
  listPathAndParents,
  lstatIfExists,
} from "../util/index.ts"

/** Returns each of `otherPaths` that equals one of `paths`, is below one, or is a parent directory of one. */
export function findOverlappingPaths(paths: readonly string[], otherPaths: readonly string[]): string[] {
  const files = new Set(paths)
  const directories = new Set(paths.flatMap(getParentDirectories))
  return otherPaths.filter(
    (other) => directories.has(other) || listPathAndParents(other).some((path) => files.has(path)),
  )
}

/**
 * Returns the ignored files in the working tree `directory` that writing `entries` would overwrite. Git has no copy of
 * them. In `ignoredPaths`, a directory that is ignored as a whole is one item.
 */
export function findOverwrittenIgnoredFiles(
  directory: string,
  ignoredPaths: readonly string[],
  entries: readonly DiffEntry[],
): string[] {
  const addedPaths = getPaths(entries.filter(({ before }) => !before))
  const ignoredSet = new Set(ignoredPaths)
  const pathsInIgnoredDirectories = addedPaths.filter((path) =>
    getParentDirectories(path).some((parent) => ignoredSet.has(parent)),
  )
  const candidates = new Set([
    ...findOverlappingPaths(addedPaths, ignoredPaths),
    ...pathsInIgnoredDirectories.flatMap(listPathAndParents),
  ])
  const requiredDirectories = new Set(addedPaths.flatMap(getParentDirectories))
  return [...candidates].filter((path) => {
    const stats = lstatIfExists(join(directory, path))
    return stats && !(stats.isDirectory() && requiredDirectories.has(path))
  })
}

/**
 * Returns a predicate for the paths that are one of `requestedPaths` or below one. The empty string is the repository's
 * root. Without `requestedPaths`, it matches every path.
 */
export function createPathMatcher(requestedPaths: readonly string[] = [""]): (path: string) => boolean {
  const requestedSet = new Set(requestedPaths)
  return (path) => requestedSet.has("") || listPathAndParents(path).some((candidate) => requestedSet.has(candidate))
}

function findUnmatchedPaths(availablePaths: readonly string[], requestedPaths: readonly string[]): string[] {
  const selectablePaths = new Set(availablePaths.flatMap((path) => ["", ...listPathAndParents(path)]))
  return requestedPaths.filter((path) => !selectablePaths.has(path))
}

/** Returns the `requestedPaths` that select one of `availablePaths`. Never empty: if none does, returns them all. */
export function dropUnmatchedPaths(availablePaths: readonly string[], requestedPaths: string[]): string[] {
  const unmatchedPaths = new Set(findUnmatchedPaths(availablePaths, requestedPaths))
  const matchedPaths = requestedPaths.filter((path) => !unmatchedPaths.has(path))
  return matchedPaths.length > 0 ? matchedPaths : requestedPaths
}

/**
 * Returns the `availablePaths` that the files or directories in `requestedPaths` select, or all of them if it is empty.
 * Throws if a requested path selects nothing; `description` names the available paths in that error.
 */
export function selectPaths(
  availablePaths: readonly string[],
  requestedPaths: readonly string[],
  description: string,
): string[] {
  if (requestedPaths.length === 0) return [...availablePaths]
  const unmatchedPaths = findUnmatchedPaths(availablePaths, requestedPaths)
  if (unmatchedPaths.length > 0) {
    throw new CodeforgeError("INVALID_ARGUMENT", `Nothing was done: these are not ${description}.`, {
      hint: "Check the paths, or omit them to select all files.",
      details: unmatchedPaths,
    })
  }
  return availablePaths.filter(createPathMatcher(requestedPaths))
}
