// Moves ignored files out of the worktree while checks run, and back afterwards. Other users' directories stay.
import { constants } from "node:fs"
import { cp } from "node:fs/promises"
import { join } from "node:path"
import { backUpForRestore, type LockedSession, restoreIgnoredFiles, type Session } from "../session/index.ts"
import { getPaths, isUnreadable, lstatIfExists, removePath } from "../util/index.ts"
import { copyIgnoredPath, isCacheEntry, partitionByProtection, relocateCopiedPaths } from "../worktree/index.ts"
import { type IgnoredFile, listOutputPaths } from "./ignored-files.ts"

/** Whether `path` is a symlink, or a readable file or directory. `cp` throws on any other, such as a socket. */
function isCopyable(path: string): boolean {
  const stats = lstatIfExists(path)
  if (!stats) return false
  return stats.isSymbolicLink() || ((stats.isFile() || stats.isDirectory()) && !isUnreadable(path))
}

/** Copies the checkout's version of those of `files` that have one, and are among `movedPaths`, into the worktree. */
async function copyOriginals(
  session: Session,
  files: readonly IgnoredFile[],
  movedPaths: ReadonlySet<string>,
): Promise<void> {
  const { checkout, worktree } = session
  for (const { path, hasOriginal } of files) {
    if (!hasOriginal || !movedPaths.has(path)) continue
    await removePath(join(worktree, path))
    if (!lstatIfExists(join(checkout, path))) continue
    await copyIgnoredPath(checkout, worktree, path)
    relocateCopiedPaths(session, [path])
  }
}

/** Whether `files` can all be moved. Otherwise a pass may depend on one of them, and must not be cached. */
export function canHideFiles({ worktree }: Session, files: readonly IgnoredFile[]): boolean {
  return partitionByProtection(worktree, getPaths(files)).protectedPaths.length === 0
}

/** Calls `run` with `files` moved to the session's backup directory, from which crash recovery also restores them. */
export async function withFilesHidden<T>(
  session: LockedSession,
  files: readonly IgnoredFile[],
  run: () => Promise<T>,
): Promise<T> {
  const { movablePaths } = partitionByProtection(session.worktree, getPaths(files))
  try {
    await backUpForRestore(session, movablePaths)
    await copyOriginals(session, files, new Set(movablePaths))
    return await run()
  } finally {
    await restoreIgnoredFiles(session)
  }
}

/**
 * As `withFilesHidden`, for a run on a tree other than the session's. `run` starts with no caches and with copies of
 * the other ignored files, and every ignored file that it writes is deleted afterwards.
 */
export async function withOutputsDiscarded<T>(
  session: LockedSession,
  hiddenFiles: readonly IgnoredFile[],
  run: () => Promise<T>,
): Promise<T> {
  const { worktree } = session
  const hiddenPaths = new Set(getPaths(hiddenFiles))
  const outputPaths = await listOutputPaths(session)
  const visiblePaths = outputPaths.filter((path) => !hiddenPaths.has(path) && !isCacheEntry(worktree, path))
  const copiedPaths = partitionByProtection(worktree, visiblePaths).movablePaths
  const { movablePaths, protectedPaths } = partitionByProtection(worktree, [
    ...new Set([...outputPaths, ...hiddenPaths]),
  ])
  try {
    const backupDirectory = await backUpForRestore(session, movablePaths)
    const copyOptions = { recursive: true, preserveTimestamps: true, verbatimSymlinks: true, filter: isCopyable }
    for (const path of copiedPaths) {
      await cp(join(backupDirectory, path), join(worktree, path), { ...copyOptions, mode: constants.COPYFILE_FICLONE })
    }
    await copyOriginals(session, hiddenFiles, new Set(movablePaths))
    try {
      return await run()
    } finally {
      const outputs = partitionByProtection(worktree, await listOutputPaths(session), new Set(protectedPaths))
      for (const path of outputs.movablePaths) await removePath(join(worktree, path))
    }
  } finally {
    await restoreIgnoredFiles(session)
  }
}
