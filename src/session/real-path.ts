import { existsSync, readlinkSync, realpathSync } from "node:fs"
import { join, parse, resolve, sep } from "node:path"
import { joinWithoutNormalizing } from "../policy/index.ts"
import { getErrorCode, logError } from "../util/index.ts"

/** Linux's limit on the symlinks that one path lookup follows. */
const MAX_SYMLINK_DEPTH = 40
/** The errors with which `readlink` reports that a path is not a symlink, or cannot exist. */
const NOT_A_SYMLINK_CODES = ["ENOENT", "ENOTDIR", "EINVAL", "ENAMETOOLONG"]

function resolveExistingPath(path: string): string {
  try {
    return realpathSync.native(path)
  } catch (error) {
    logError(`resolve the real path of ${path}`, error)
    return resolve(path)
  }
}

function readSymlinkIfExists(path: string): string | undefined {
  try {
    return readlinkSync(path)
  } catch (error) {
    if (!NOT_A_SYMLINK_CODES.includes(getErrorCode(error) ?? "")) logError(`read the symlink ${path}`, error)
    return undefined
  }
}

/** Returns the real path of the longest existing prefix of the absolute `path`, and the segments after it. */
export function splitAtMissingSegment(path: string): { existingPath: string; missingSegments: string[] } {
  if (existsSync(path)) return { existingPath: resolveExistingPath(path), missingSegments: [] }
  const { root } = parse(path)
  const segments = path.slice(root.length).split(sep === "/" ? sep : /[\\/]/)
  // Not `join`: it would remove ".." before the symlink that precedes it is resolved.
  const getPrefix = (segmentCount: number): string => root + segments.slice(0, segmentCount).join(sep)
  let existingCount = 0
  while (existingCount < segments.length && existsSync(getPrefix(existingCount + 1))) existingCount++
  return { existingPath: resolveExistingPath(getPrefix(existingCount)), missingSegments: segments.slice(existingCount) }
}

function resolveSymlinks(path: string, remainingDepth: number): string {
  const { existingPath, missingSegments } = splitAtMissingSegment(path)
  const [firstSegment, ...otherSegments] = missingSegments
  if (firstSegment === undefined) return existingPath
  const normalizedPath = resolve(existingPath, missingSegments.join(sep))
  if (remainingDepth === 0) return normalizedPath

  const danglingTarget = readSymlinkIfExists(join(existingPath, firstSegment))
  if (danglingTarget !== undefined) {
    const targetPath = joinWithoutNormalizing(existingPath, danglingTarget)
    return resolveSymlinks([targetPath, ...otherSegments].join(sep), remainingDepth - 1)
  }
  // A ".." can lead out of the missing segments and on to a symlink.
  return missingSegments.includes("..") ? resolveSymlinks(normalizedPath, remainingDepth - 1) : normalizedPath
}

/** Resolves every symlink in the absolute `path`, including dangling ones. `path` need not exist. */
export function resolveRealPath(path: string): string {
  return resolveSymlinks(path, MAX_SYMLINK_DEPTH)
}
