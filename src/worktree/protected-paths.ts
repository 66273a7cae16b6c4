// Finds what Codeforge can neither move nor delete, such as the directories that a container created as another user.
import { dirname, join } from "node:path"
import { isForeignDirectory, isUnreadable, isWriteProtected, listTypedEntries, lstatIfExists } from "../util/index.ts"

export interface PathPartition {
  /** The paths that can be moved and deleted with all their contents. */
  readonly movablePaths: string[]
  /** The write-protected directories of other users, and the paths that are directly in a write-protected directory. */
  readonly protectedPaths: string[]
}

function isRealDirectory(path: string): boolean {
  return lstatIfExists(path)?.isDirectory() === true
}

/** Whether `path` can be renamed into another directory. The permissions of its contents do not matter. */
export function canMovePath(path: string): boolean {
  return !isWriteProtected(dirname(path)) && !(isRealDirectory(path) && isForeignDirectory(path))
}

function mergePartitions(partitions: readonly PathPartition[]): PathPartition {
  return {
    movablePaths: partitions.flatMap(({ movablePaths }) => movablePaths),
    protectedPaths: partitions.flatMap(({ protectedPaths }) => protectedPaths),
  }
}

/**
 * Partitions `paths`, which are relative to `root`. A directory that contains a protected path is replaced by its
 * entries. Each of `retainedPaths` counts as protected, whatever its permissions.
 */
export function partitionByProtection(
  root: string,
  paths: readonly string[],
  retainedPaths: ReadonlySet<string> = new Set(),
): PathPartition {
  function partitionPath(path: string, isDirectory: boolean): PathPartition {
    const fullPath = join(root, path)
    const protectedPartition = { movablePaths: [], protectedPaths: [path] }
    if (retainedPaths.has(path) || (isDirectory && isForeignDirectory(fullPath))) return protectedPartition
    const entries = isDirectory && !isUnreadable(fullPath) ? listTypedEntries(fullPath) : []
    const children = mergePartitions(
      entries.map((entry) => partitionPath(`${path}/${entry.name}`, entry.isDirectory())),
    )
    if (children.protectedPaths.length === 0) return { movablePaths: [path], protectedPaths: [] }
    return isWriteProtected(fullPath) ? protectedPartition : children
  }
  return mergePartitions(
    paths.map((path) =>
      canMovePath(join(root, path))
        ? partitionPath(path, isRealDirectory(join(root, path)))
        : { movablePaths: [], protectedPaths: [path] },
    ),
  )
}
