// A pool of prepared worktrees, so that a new session waits neither for a checkout nor for a copy of dependencies.

import { randomUUID } from "node:crypto"
import { cp, rename } from "node:fs/promises"
import { dirname, join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { z } from "zod"
import {
  getCommitTree,
  getUnregisteredIndexPath,
  readStatus,
  refreshUnregisteredIndex,
  resetUnregisteredWorktree,
  resolveRevision,
} from "../git/index.ts"
import { acquireLock, JsonStore, tryAcquireLock } from "../storage/index.ts"
import {
  getErrorCode,
  listDirectory,
  logAndIgnore,
  logError,
  lstatIfExists,
  movePath,
  type ObjectId,
  removePath,
} from "../util/index.ts"
import {
  areCopiesCurrent,
  type CopiedIgnoredFiles,
  copiedIgnoredFilesSchema,
  syncIgnoredFiles,
} from "./ignored-files.ts"
import { removeEmptyDirectory } from "./lifecycle.ts"
import type { RepositoryPaths, WorktreeLocation } from "./paths.ts"
import { mayBeInUse } from "./processes.ts"
import { partitionByProtection } from "./protected-paths.ts"
import { selectIgnoredPaths } from "./selection.ts"

const DEFAULT_CAPACITY = 2
/** Git rehashes files whose mtime is in the same second as the index's, so the index is rewritten after this delay. */
const INDEX_REFRESH_DELAY_MS = 1100
/** The UUID that starts the names of a pooled worktree's directory, index and record. */
const ENTRY_NAME_PATTERN = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}(?=\.|$)/
/** Starts the name of a released worktree that must be deleted, and never reused. */
const UNUSABLE_PREFIX = "unusable-"

const poolRecordSchema = z.object({
  name: z.string(),
  checkout: z.string(),
  copiedIgnoredFiles: copiedIgnoredFilesSchema,
})

/** A pooled worktree is ready if it has a record here. Without one, it still holds a previous session's files. */
type PoolStore = JsonStore<z.infer<typeof poolRecordSchema>>

/** What a ready worktree should contain. */
interface PoolTemplate {
  readonly checkout: string
  readonly commit: ObjectId | undefined
  readonly ignoredPaths: readonly string[]
}

function openPoolStore({ worktreesDirectory }: RepositoryPaths): PoolStore {
  return new JsonStore(join(worktreesDirectory, "pool"), poolRecordSchema)
}

/** Moves `worktree` to `destination`, and returns whether it did. The rename is atomic, so only one process succeeds. */
async function tryClaimWorktree(worktree: string, destination: string): Promise<boolean> {
  const indexPath = getUnregisteredIndexPath(worktree)
  const destinationIndexPath = getUnregisteredIndexPath(destination)
  try {
    // The index is copied first, because a refill deletes it as soon as its directory is gone.
    if (lstatIfExists(indexPath)) await cp(indexPath, destinationIndexPath, { preserveTimestamps: true })
    await rename(worktree, destination)
  } catch (error) {
    if (getErrorCode(error) !== "ENOENT") logError(`claim the pooled worktree ${worktree}`, error)
    await removePath(destinationIndexPath)
    return false
  }
  await removePath(indexPath)
  return true
}

/** Deletes the pooled `worktree`. If it has undeletable files, such as a container's, it is marked unusable instead. */
async function removePooledWorktree(worktree: string): Promise<void> {
  await removePath(getUnregisteredIndexPath(worktree))
  try {
    await removePath(worktree)
  } catch (error) {
    logError(`delete the pooled worktree ${worktree}`, error)
    await rename(worktree, join(dirname(worktree), UNUSABLE_PREFIX + randomUUID()))
  }
}

/** Returns the names of the pooled worktrees that have a directory and no record. */
function listUnpreparedNames(pool: PoolStore): string[] {
  const readyNames = new Set(pool.readAll().map(({ name }) => name))
  return listDirectory(pool.directory).filter(
    (file) => ENTRY_NAME_PATTERN.exec(file)?.[0] === file && !readyNames.has(file),
  )
}

/** Deletes each index that has no directory. Its name is never reused, since a claim or release may be in progress. */
async function removeOrphanedIndexes(pool: PoolStore): Promise<void> {
  for (const name of listDirectory(pool.directory).flatMap((file) => ENTRY_NAME_PATTERN.exec(file)?.[0] ?? [])) {
    const worktree = join(pool.directory, name)
    if (!lstatIfExists(worktree)) await removePath(getUnregisteredIndexPath(worktree))
  }
}

function getLockPath({ stateDirectory }: RepositoryPaths): string {
  return join(stateDirectory, "locks", "pool")
}

/** Resets a released worktree, which is faster than a new checkout, and moves it to `worktree`. Returns whether it did. */
async function acquireReleasedWorktree(
  repository: RepositoryPaths,
  { checkout, worktree }: WorktreeLocation,
): Promise<boolean> {
  const pool = openPoolStore(repository)
  const releaseLock = listUnpreparedNames(pool).length > 0 && (await tryAcquireLock(getLockPath(repository)))
  if (!releaseLock) return false
  try {
    const [name] = listUnpreparedNames(pool)
    if (!name) return false
    const source = join(pool.directory, name)
    const tree = await getCommitTree(checkout, await resolveRevision(checkout, "HEAD"))
    await resetUnregisteredWorktree(checkout, source, tree)
    await removeEmptyDirectory(worktree)
    return await tryClaimWorktree(source, worktree)
  } catch (error) {
    logError("reuse a released worktree", error)
    return false
  } finally {
    await releaseLock()
  }
}

/** Whether a new session would find a prepared worktree. */
export function hasReadyWorktree(repository: RepositoryPaths): boolean {
  return openPoolStore(repository).listKeys().length > 0
}

/**
 * Replaces the empty or missing `worktree` with a pooled one for `checkout`. Returns false if there is none.
 * `saveCopies` is called with the copies of ignored files that `worktree` is about to have.
 */
export async function acquirePooledWorktree(
  repository: RepositoryPaths,
  { checkout, worktree }: WorktreeLocation,
  saveCopies: (copies: CopiedIgnoredFiles) => void,
): Promise<boolean> {
  const pool = openPoolStore(repository)
  for (const { name, copiedIgnoredFiles } of pool.readAll().filter((record) => record.checkout === checkout)) {
    await removeEmptyDirectory(worktree)
    saveCopies(copiedIgnoredFiles)
    if (await tryClaimWorktree(join(pool.directory, name), worktree)) {
      pool.remove(name)
      return true
    }
  }
  saveCopies({})
  return acquireReleasedWorktree(repository, { checkout, worktree })
}

/**
 * Moves the unregistered `worktree` into the pool, and returns its new path. `refillWorktreePool` later deletes it or,
 * if `isReusable`, may reset it.
 */
export async function releaseWorktree(
  repository: RepositoryPaths,
  worktree: string,
  { isReusable }: { readonly isReusable: boolean },
): Promise<string> {
  // A process's working directory and open files follow a rename, so it could write into the next session's worktree.
  // A reset leaves submodules as they are, with this session's files and git directories.
  const hasSubmodules = [repository.checkout, worktree].some((root) => lstatIfExists(join(root, ".gitmodules")))
  const prefix = isReusable && !hasSubmodules && !mayBeInUse(worktree) ? "" : UNUSABLE_PREFIX
  const destination = join(openPoolStore(repository).directory, prefix + randomUUID())
  const indexPath = getUnregisteredIndexPath(worktree)
  if (lstatIfExists(indexPath)) await movePath(indexPath, getUnregisteredIndexPath(destination))
  if (lstatIfExists(worktree)) await movePath(worktree, destination)
  return destination
}

/** Resets or creates the pooled worktree `name` from `template`, and marks it ready. Deletes it on failure. */
async function prepareWorktree(pool: PoolStore, name: string, template: PoolTemplate): Promise<void> {
  const { checkout, commit, ignoredPaths } = template
  const worktree = join(pool.directory, name)
  try {
    await resetUnregisteredWorktree(checkout, worktree, await getCommitTree(checkout, commit))
    const [copiedIgnoredFiles] = await Promise.all([
      syncIgnoredFiles({ checkout, worktree }, { paths: ignoredPaths }),
      sleep(INDEX_REFRESH_DELAY_MS),
    ])
    await refreshUnregisteredIndex(checkout, worktree)
    pool.write(name, { name, checkout, copiedIgnoredFiles })
  } catch (error) {
    await removePooledWorktree(worktree)
    throw error
  }
}

async function resizePool(pool: PoolStore, template: PoolTemplate, capacity: number): Promise<void> {
  const unusableNames = listDirectory(pool.directory).filter((file) => file.startsWith(UNUSABLE_PREFIX))
  // Another user's write-protected directory has no backup, so it is left intact for the user.
  for (const path of partitionByProtection(pool.directory, unusableNames).movablePaths) {
    await removePath(join(pool.directory, path)).catch(logAndIgnore("delete an unusable worktree"))
  }
  for (const { name, checkout, copiedIgnoredFiles } of pool.readAll()) {
    const worktree = join(pool.directory, name)
    const isUsable = capacity > 0 && checkout === template.checkout && lstatIfExists(worktree) !== undefined
    if (isUsable && areCopiesCurrent(checkout, template.ignoredPaths, copiedIgnoredFiles)) continue
    // Under a new name, no session that has already read its record can acquire it during the reset.
    await tryClaimWorktree(worktree, join(pool.directory, randomUUID()))
    pool.remove(name)
  }

  await removeOrphanedIndexes(pool)
  const readyCount = pool.readAll().length
  const unpreparedNames = listUnpreparedNames(pool)
  if (readyCount + unpreparedNames.length === 0) unpreparedNames.push(randomUUID())
  for (const [index, name] of unpreparedNames.entries()) {
    if (readyCount + index < capacity) await prepareWorktree(pool, name, template)
    else await removePooledWorktree(join(pool.directory, name))
  }
}

/**
 * Resets released and outdated worktrees up to `capacity`, deletes the rest, and creates one if the pool is empty.
 * A `capacity` of 0 waits for the pool's lock, and empties it. Any other does nothing while the lock is held.
 */
export async function refillWorktreePool(repository: RepositoryPaths, capacity = DEFAULT_CAPACITY): Promise<void> {
  const { checkout } = repository
  const releaseLock = await (capacity === 0 ? acquireLock : tryAcquireLock)(getLockPath(repository))
  if (!releaseLock) return
  try {
    const { head, ignored } = await readStatus(checkout, "user")
    const { paths: ignoredPaths } = await selectIgnoredPaths(checkout, ignored)
    await resizePool(openPoolStore(repository), { checkout, commit: head, ignoredPaths }, capacity)
  } finally {
    await releaseLock()
  }
}
