// Copies the checkout's ignored files into a worktree, and tells those copies from files that the session wrote.
import { dirname, join } from "node:path"
import { z } from "zod"
import {
  getErrorCode,
  getParentDirectories,
  isPermissionError,
  isUnreadable,
  isWithin,
  isWriteProtected,
  listDirectory,
  logError,
  lstatIfExists,
  removePath,
  statIfExists,
  walkFiles,
} from "../util/index.ts"
import { COPY_MARKER_FILE, copyIgnoredPath } from "./copy.ts"
import { isDependencyPath, isToolCacheName, isTransientName } from "./dependencies.ts"
import { isDisposable } from "./disposable.ts"
import { getStatFingerprint } from "./fingerprint.ts"
import type { SessionPaths, WorktreeLocation } from "./paths.ts"
import { relocateCopiedPaths } from "./relocate.ts"
import { isCoveredBySet } from "./selection.ts"

/** For each ignored path that was copied into a worktree: the stat fingerprints of the original and of the copy. */
export const copiedIgnoredFilesSchema = z.record(
  z.string(),
  z.object({ sourceFingerprint: z.string(), copyFingerprint: z.string() }),
)
export type CopiedIgnoredFiles = z.infer<typeof copiedIgnoredFilesSchema>

/** The fingerprints of a copy that the next sync replaces, whatever it contains. */
const INVALID_COPY = { sourceFingerprint: "", copyFingerprint: "" }

/** Returns the directories that contain one of `copies`, at any depth. */
export function getParentsOfCopies(copies: CopiedIgnoredFiles): Set<string> {
  return new Set(Object.keys(copies).flatMap(getParentDirectories))
}

/** Whether `copies` covers exactly `paths`, and none of the originals in `checkout` has changed since. */
export function areCopiesCurrent(checkout: string, paths: readonly string[], copies: CopiedIgnoredFiles): boolean {
  if (paths.length !== Object.keys(copies).length) return false
  return paths.every((path) => copies[path]?.sourceFingerprint === getStatFingerprint(checkout, path))
}

export interface IgnoredFileSyncOptions {
  /** The paths that the worktree should have copies of. */
  readonly paths: readonly string[]
  /** The copies that it has now. */
  readonly copies?: CopiedIgnoredFiles
  /** Called before and after copying, so that an interrupted copy is never mistaken for the session's own file. */
  saveCopies?(copies: CopiedIgnoredFiles): void
}

/** Copies `path`, and returns whether it did. A file that is unreadable or vanishes must not fail the turn. */
async function tryCopy({ checkout, worktree }: WorktreeLocation, path: string): Promise<boolean> {
  try {
    await copyIgnoredPath(checkout, worktree, path)
    return true
  } catch (error) {
    if (getErrorCode(error) === "ENOSPC") throw error
    logError(`copy the ignored path ${path}`, error)
    if (lstatIfExists(join(worktree, path))) await removePath(join(worktree, path))
    return false
  }
}

/**
 * Replaces each of `paths` that contains one of `copies` with the entries that `listNames` returns for it, recursively.
 * A directory for which that returns `undefined` stays whole.
 */
function splitAtCopies(
  paths: readonly string[],
  copies: CopiedIgnoredFiles,
  listNames: (path: string) => readonly string[] | undefined,
): string[] {
  const parentsOfCopies = getParentsOfCopies(copies)
  function splitPath(path: string): string[] {
    const names = parentsOfCopies.has(path) ? listNames(path) : undefined
    return names ? names.flatMap((name) => splitPath(`${path}/${name}`)) : [path]
  }
  return paths.flatMap(splitPath)
}

/** Creates, updates and deletes copies of ignored files, except those that the session wrote or edited. */
export async function syncIgnoredFiles(
  { checkout, worktree }: WorktreeLocation,
  { paths, copies = {}, saveCopies }: IgnoredFileSyncOptions,
): Promise<CopiedIgnoredFiles> {
  function isOutdated(path: string, sourceFingerprint: string): boolean {
    const copy = copies[path]
    if (isWriteProtected(dirname(join(worktree, path)))) return false
    if (!lstatIfExists(join(worktree, path))) return sourceFingerprint !== "" || copy !== undefined
    if (copy?.sourceFingerprint === INVALID_COPY.sourceFingerprint && !copy.copyFingerprint) return true
    if (!copy || copy.sourceFingerprint === sourceFingerprint) return false
    return copy.copyFingerprint === "" || copy.copyFingerprint === getStatFingerprint(worktree, path)
  }

  const copyablePaths = paths.filter((path) => !isWithin(join(checkout, path), worktree))
  // A parent of a copy already exists in the worktree, and may hold the session's own files, so it is not copied whole.
  const requestedPaths = new Set(
    splitAtCopies(copyablePaths, copies, (path) =>
      listDirectory(join(checkout, path)).filter((name) => !isTransientName(name)),
    ),
  )
  const obsoletePaths = new Set(Object.keys(copies).filter((path) => !requestedPaths.has(path) && isOutdated(path, "")))
  // Obsolete copies are deleted first, because one may be a directory that contains a requested path.
  const outdated = [...obsoletePaths, ...requestedPaths]
    .map((path) => ({ path, sourceFingerprint: requestedPaths.has(path) ? getStatFingerprint(checkout, path) : "" }))
    .filter(({ path, sourceFingerprint }) => isCoveredBySet(path, obsoletePaths) || isOutdated(path, sourceFingerprint))
  if (outdated.length === 0) return copies

  const updatedCopies = { ...copies }
  for (const { path } of outdated) updatedCopies[path] = INVALID_COPY
  saveCopies?.({ ...updatedCopies })
  for (const { path, sourceFingerprint } of outdated) {
    if (lstatIfExists(join(worktree, path))) await removePath(join(worktree, path))
    if (sourceFingerprint && (await tryCopy({ checkout, worktree }, path))) {
      updatedCopies[path] = { sourceFingerprint, copyFingerprint: getStatFingerprint(worktree, path) }
    } else {
      delete updatedCopies[path]
    }
  }
  saveCopies?.(updatedCopies)
  return updatedCopies
}

/** Points the copies at `paths` at the worktree, and returns `copies` with their new fingerprints. */
export function relocateCopies(
  location: SessionPaths,
  copies: CopiedIgnoredFiles,
  paths: readonly string[],
): CopiedIgnoredFiles {
  relocateCopiedPaths(location, paths)
  const updatedCopies = { ...copies }
  for (const path of paths) {
    const sourceFingerprint = copies[path]?.sourceFingerprint ?? ""
    updatedCopies[path] = { sourceFingerprint, copyFingerprint: getStatFingerprint(location.worktree, path) }
  }
  return updatedCopies
}

/** Returns `copies` with the dependencies that changed in `worktree` marked for replacement; `undefined` if none did. */
export function invalidateModifiedDependencies(
  worktree: string,
  copies: CopiedIgnoredFiles,
): CopiedIgnoredFiles | undefined {
  const modifiedPaths = Object.keys(copies).filter(
    (path) => isDependencyPath(worktree, path) && copies[path]?.copyFingerprint !== getStatFingerprint(worktree, path),
  )
  if (modifiedPaths.length === 0) return undefined
  return { ...copies, ...Object.fromEntries(modifiedPaths.map((path) => [path, INVALID_COPY])) }
}

/** Whether the copy of the dependencies at `path` has every file as it was copied, apart from caches. */
export function isUnmodifiedDependency(worktree: string, copies: CopiedIgnoredFiles, path: string): boolean {
  const directory = join(worktree, path)
  const copiedAt = statIfExists(join(directory, COPY_MARKER_FILE))?.mtimeNs
  if (copiedAt === undefined || copies[path]?.copyFingerprint !== getStatFingerprint(worktree, path)) return false
  try {
    for (const { name, stats } of walkFiles(directory, { isSkipped: isTransientName, throwsIfUnreadable: true })) {
      if (stats.mtimeNs > copiedAt && !name.split("/").some(isToolCacheName)) return false
    }
    return true
  } catch (error) {
    if (!isPermissionError(error)) throw error
    // A copy has no unreadable directory.
    return false
  }
}

/**
 * Replaces each directory among `ignoredPaths` that contains one of `copies` with its entries, recursively. Git lists an
 * ignored directory as one path, even if only some files in it are copies. An unreadable directory stays whole.
 */
export function separateCopies(
  worktree: string,
  copies: CopiedIgnoredFiles,
  ignoredPaths: readonly string[],
): string[] {
  return splitAtCopies(ignoredPaths, copies, (path) =>
    isUnreadable(join(worktree, path)) ? undefined : listDirectory(join(worktree, path)),
  )
}

/** Returns those of `ignoredPaths` that are neither unchanged `copies` nor proven dependencies or caches. */
export function filterSessionWrittenPaths(
  worktree: string,
  copies: CopiedIgnoredFiles,
  ignoredPaths: readonly string[],
): string[] {
  return separateCopies(worktree, copies, ignoredPaths).filter((path) => {
    const copy = copies[path]
    const isCopiedDependency = copy !== undefined && path.split("/").includes("node_modules")
    if (isCopiedDependency || isDisposable(worktree, path)) return false
    return !copy || copy.copyFingerprint !== getStatFingerprint(worktree, path)
  })
}

/** Deletes those of `ignoredPaths` that are not one of `copies`, inside one, or a parent directory of one. */
export async function removeUncopiedPaths(
  worktree: string,
  copies: CopiedIgnoredFiles,
  ignoredPaths: readonly string[],
): Promise<void> {
  const copiedPaths = new Set(Object.keys(copies))
  const parentsOfCopies = getParentsOfCopies(copies)
  for (const path of ignoredPaths) {
    if (!isCoveredBySet(path, copiedPaths) && !parentsOfCopies.has(path)) await removePath(join(worktree, path))
  }
}
