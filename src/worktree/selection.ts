// Decides which of the checkout's ignored files a worktree gets.

import { readFileSync } from "node:fs"
import { basename, join } from "node:path"
import picomatch from "picomatch"
import {
  BoundedMap,
  type FoundFile,
  getErrorCode,
  getParentDirectories,
  listDirectory,
  listPathAndParents,
  logError,
  lstatIfExists,
} from "../util/index.ts"
import { walkCopiedEntries } from "./copied-entries.ts"
import { isInternalSymlink } from "./copy.ts"
import { isCacheEntry, isDependencyPath, isTransientName } from "./dependencies.ts"
import { computeFingerprint } from "./fingerprint.ts"
import { type IncludeRules, readIncludeRules } from "./include-file.ts"

/** The limits for one ignored file or directory, and for all of them. Every turn compares each copied file. */
const PATH_LIMIT = { bytes: 50e6, fileCount: 5000 }
const TOTAL_LIMIT = { bytes: 100e6, fileCount: 10_000, pathCount: 1000 }
const MAX_CACHE_ENTRIES = 2000

/** Whether an ignored path is configuration that the project or opencode needs, which has no size limit. */
export const isConfigurationPath: (path: string) => boolean = picomatch(
  [
    ...["**/.env*", "**/.npmrc", "**/*.egg-info", ".pnp.*", ".yarn/*", "**/.husky/_", "**/.husky/_/*"],
    ...["**/opencode.{json,jsonc}", "**/.opencode", "**/.opencode/**", "**/{AGENTS,CLAUDE}.md"],
  ],
  { dot: true },
)
/** Whether an ignored path belongs to Codeforge, or is output that tools write and never need. */
const isIrrelevantPath = picomatch("**/{.codeforge-sessions,.tox,.nox,.nyc_output,*.o,*.sw[op]}{,/**}", { dot: true })

export interface OmittedPath {
  readonly path: string
  readonly reason: string
}

export interface IgnoredPathSelection {
  /** The paths to copy. None contains another. */
  readonly paths: string[]
  /** The paths that are left out, other than caches. */
  readonly omitted: OmittedPath[]
}

interface MeasuredPath {
  readonly path: string
  readonly bytes: number
  readonly fileCount: number
}

/** The directories that exceeded `PATH_LIMIT`, with their mtime then. They are measured again only when it changes. */
const oversizedDirectories = new BoundedMap<string, bigint | undefined>(MAX_CACHE_ENTRIES)
/** The results of `hasBinaryWithPath`, by directory and fingerprint. */
const binaryScanResults = new BoundedMap<string, boolean>(MAX_CACHE_ENTRIES)

/** Whether `path`, or a directory above it, is one of `paths`. */
export function isCoveredBySet(path: string, paths: ReadonlySet<string>): boolean {
  return listPathAndParents(path).some((prefix) => paths.has(prefix))
}

/** Returns the entries of the file or directory `fullPath` and their size, or `undefined` if over `PATH_LIMIT`. */
function listWithinLimit(fullPath: string): { entries: FoundFile[]; bytes: number } | undefined {
  const stats = lstatIfExists(fullPath)
  if (stats && oversizedDirectories.get(fullPath) === stats.mtimeNs) return undefined
  const entries: FoundFile[] = []
  let bytes = 0
  for (const entry of walkCopiedEntries(fullPath)) {
    entries.push(entry)
    bytes += Number(entry.stats.size)
    if (bytes <= PATH_LIMIT.bytes && entries.length <= PATH_LIMIT.fileCount) continue
    oversizedDirectories.set(fullPath, stats?.mtimeNs)
    return undefined
  }
  return { entries, bytes }
}

/** Whether a binary file among the `entries` of `directory` contains the path `checkout`, which cannot be rewritten. */
function hasBinaryWithPath(checkout: string, directory: string, entries: readonly FoundFile[]): boolean {
  const key = `${directory} ${computeFingerprint(entries)}`
  const hasPath =
    binaryScanResults.get(key) ??
    entries.some(({ name, file, stats }) => {
      const content = name !== "." && stats.isFile() ? readFileSync(file) : undefined
      return content?.includes(0) && content.includes(join(checkout, "/"))
    })
  binaryScanResults.set(key, hasPath)
  return hasPath
}

/** Returns the size of the ignored `path`, or the reason not to copy it. */
function measurePath(checkout: string, path: string): MeasuredPath | OmittedPath {
  const fullPath = join(checkout, path)
  if (isInternalSymlink(checkout, path)) return { path, bytes: 0, fileCount: 1 }
  if (path.endsWith(".log")) return { path, reason: "a log" }
  try {
    if (lstatIfExists(join(fullPath, ".git"))?.isFile()) return { path, reason: "another git worktree" }
    const listing = listWithinLimit(fullPath)
    if (!listing) return { path, reason: "too large" }
    const { entries, bytes } = listing
    if (hasBinaryWithPath(checkout, fullPath, entries)) return { path, reason: "built for the checkout's path" }
    return { path, bytes, fileCount: entries.length }
  } catch (error) {
    logError(`measure the ignored path ${fullPath}`, error)
    return { path, reason: "unreadable" }
  }
}

/** Selects those of `candidates` that can be copied, smallest first, up to `TOTAL_LIMIT`. */
function selectWithinLimits(checkout: string, candidates: readonly string[]): IgnoredPathSelection {
  const measurements = candidates.map((path) => measurePath(checkout, path))
  const omitted = measurements.filter((measurement) => "reason" in measurement)
  const copyable = measurements.filter((measurement) => "bytes" in measurement).sort((a, b) => a.bytes - b.bytes)
  const paths: string[] = []
  const remaining = { ...TOTAL_LIMIT }
  for (const { path, bytes, fileCount } of copyable) {
    if (bytes > remaining.bytes || fileCount > remaining.fileCount || paths.length === remaining.pathCount) {
      omitted.push({ path, reason: "over the total limit" })
      continue
    }
    remaining.bytes -= bytes
    remaining.fileCount -= fileCount
    paths.push(path)
  }
  return { paths, omitted }
}

/** Whether `isExcluded` differs between the directory `path` and a file in it. False if that cannot be read. */
function isPartlyExcluded(checkout: string, path: string, isExcluded: (path: string) => boolean): boolean {
  const isDirectoryExcluded = isExcluded(path)
  let visitedCount = 0
  try {
    for (const { name } of walkCopiedEntries(join(checkout, path))) {
      if (isExcluded(`${path}/${name}`) !== isDirectoryExcluded) return true
      if (++visitedCount > TOTAL_LIMIT.fileCount) break
    }
  } catch (error) {
    if (getErrorCode(error) !== "EACCES") throw error
  }
  return false
}

/** Returns `path`, or its descendants if .worktreeinclude excludes only some of them. */
function splitAtExclusions(checkout: string, path: string, isExcluded: IncludeRules["isExcluded"]): string[] {
  const fullPath = join(checkout, path)
  if (!isExcluded || !lstatIfExists(fullPath)?.isDirectory()) return [path]
  const isSplittable = !isDependencyPath(checkout, path) && !isCacheEntry(checkout, path)
  if (!isSplittable || !isPartlyExcluded(checkout, path, isExcluded)) return [path]
  return listDirectory(fullPath).flatMap((child) => splitAtExclusions(checkout, `${path}/${child}`, isExcluded))
}

/**
 * Divides the `ignoredPaths` of `checkout` into those to copy and those to leave out. Dependencies, configuration and
 * .worktreeinclude's matches are copied whatever their size; caches never are; everything else is, within limits.
 */
export async function selectIgnoredPaths(
  checkout: string,
  ignoredPaths: readonly string[],
): Promise<IgnoredPathSelection> {
  const rules = await readIncludeRules(checkout)
  const ignored = new Set(ignoredPaths)
  const includedPaths = [...rules.includedPaths].filter(
    (path) => isCoveredBySet(path, ignored) && !isDependencyPath(checkout, path),
  )
  const candidates = new Set(
    [...ignoredPaths, ...includedPaths].flatMap((path) => splitAtExclusions(checkout, path, rules.isExcluded)),
  )
  const required: string[] = []
  const optional: string[] = []
  const excluded: OmittedPath[] = []
  for (const path of candidates) {
    const isUnneeded = isTransientName(basename(path)) || isIrrelevantPath(path) || isCacheEntry(checkout, path)
    const isRequired =
      isDependencyPath(checkout, path) || isConfigurationPath(path) || isCoveredBySet(path, rules.includedPaths)
    if (rules.isExcluded?.(path)) excluded.push({ path, reason: "excluded by .worktreeinclude" })
    else if (isRequired) required.push(path)
    else if (!isUnneeded) optional.push(path)
  }
  const { paths, omitted } = selectWithinLimits(checkout, optional)
  const selected = new Set([...required, ...paths])
  return {
    paths: [...selected].filter((path) => !getParentDirectories(path).some((directory) => selected.has(directory))),
    omitted: [...excluded, ...omitted],
  }
}
