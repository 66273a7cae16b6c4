import { type BigIntStats, readlinkSync } from "node:fs"
import { basename, dirname, join } from "node:path"
import { computeSha256, getErrorCode, isUnreadable, listDirectory, lstatIfExists, statIfExists } from "../util/index.ts"
import { walkCopiedEntries } from "./copied-entries.ts"
import { isInternalSymlink } from "./copy.ts"
import { isDependencyPath, isToolCacheName } from "./dependencies.ts"

const FINGERPRINT_LENGTH = 16
const UNREADABLE_FINGERPRINT = "unreadable"

interface FingerprintEntry {
  readonly name: string
  readonly stats: BigIntStats | undefined
}

/** Returns the entries of a dependency `directory` that an install changes: its top level and `site-packages`. */
function listDependencySample(directory: string): FingerprintEntry[] {
  const libraryPath = basename(directory) === "lib" ? "." : "lib"
  const pythonVersions = listDirectory(join(directory, libraryPath))
  const names = [
    ...listDirectory(directory).filter((name) => !isToolCacheName(name)),
    ...pythonVersions.map((version) => join(libraryPath, version, "site-packages")),
  ]
  return names.map((name) => ({ name, stats: lstatIfExists(join(directory, name)) }))
}

/** Returns a hash of the names, sizes and modification times of `entries`. */
export function computeFingerprint(entries: Iterable<FingerprintEntry>): string {
  const lines = Array.from(entries, ({ name, stats }) => `${name} ${stats?.size} ${stats?.mtimeNs}`)
  return computeSha256(lines.join("\n")).slice(0, FINGERPRINT_LENGTH)
}

/**
 * Returns a hash of the sizes and modification times of the file or directory `path` below `root`, or "" if it does
 * not exist. A dependency directory is sampled instead of walked. All partly unreadable directories have one value.
 */
export function getStatFingerprint(root: string, path: string): string {
  const fullPath = join(root, path)
  if (isUnreadable(dirname(fullPath))) return UNREADABLE_FINGERPRINT
  if (isInternalSymlink(root, path)) return computeFingerprint([{ name: readlinkSync(fullPath), stats: undefined }])
  const stats = statIfExists(fullPath)
  if (!stats) return ""
  const isSampled = stats.isDirectory() && isDependencyPath(root, path)
  try {
    return computeFingerprint(isSampled ? listDependencySample(fullPath) : walkCopiedEntries(fullPath))
  } catch (error) {
    if (getErrorCode(error) !== "EACCES") throw error
    return UNREADABLE_FINGERPRINT
  }
}
