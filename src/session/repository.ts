import { basename, dirname, join, resolve } from "node:path"
import { ensureObjectStore, findRepositoryLayout, getCommonDir, getGitDir } from "../git/index.ts"
import { migrateStore } from "../storage/index.ts"
import { lstatIfExists, readTextIfExists } from "../util/index.ts"
import { getCheckoutPointerPath } from "../worktree/index.ts"
import { migrateGitData } from "./format-1-git-data.ts"
import { resolveRealPath } from "./real-path.ts"
import { adoptMovedWorktrees, findWorktreesDirectory, type RepositoryLocation } from "./worktrees-directory.ts"

/** A user's checkout and Codeforge's directories for it. All are real paths. */
export interface Repository {
  /** The root of the user's working tree. */
  readonly checkout: string
  /** The git directory that all of the repository's working trees share. */
  readonly gitCommonDir: string
  /** Holds session states, plans, the audit log and locks. */
  readonly stateDirectory: string
  /** Holds a symlink to each worktree. It is inside the checkout, so the host's path permissions cover the worktrees. */
  readonly symlinkDirectory: string
  /** Holds one `worktreesDirectory` for each repository. */
  readonly dataDirectory: string
  /** Holds this repository's session worktrees, worktree pool and backups. */
  readonly worktreesDirectory: string
}

/** Returns the directory of the merge lock, which every write to the user's branch or checkout holds. */
export function getMergeQueueDirectory({ stateDirectory }: Repository): string {
  return join(stateDirectory, "queue")
}

/** Returns the directory that has a record for each landing, undo or apply that has begun and is not finalized. */
export function getPendingWritesDirectory({ stateDirectory }: Repository): string {
  return join(stateDirectory, "pending-writes")
}

/** Returns true if `name` has the format of a session id, which is also the name of the session's worktree. */
export function isSessionId(name: string): boolean {
  return /^[0-9a-f]{8}$/.test(name)
}

/** If `directory` is inside a session's worktree, returns the checkout that the session belongs to. */
function findSessionCheckout(directory: string): string | undefined {
  const parent = dirname(directory)
  if (parent === directory) return undefined
  const isWorktreeRoot = isSessionId(basename(directory)) && /-[0-9a-f]{8}$/.test(parent)
  const checkout = isWorktreeRoot ? readTextIfExists(getCheckoutPointerPath(directory)) : undefined
  return checkout || findSessionCheckout(parent)
}

/** Whether `directory` is the root of one of the user's working trees in `repository`. */
export function isRepositoryCheckout({ gitCommonDir }: Repository, directory: string): boolean {
  return resolveRealPath(getCommonDir(getGitDir(directory))) === gitCommonDir
}

/** Creates the repository's object store and state directory, or migrates what an older version stored. */
export async function prepareStorage(location: RepositoryLocation): Promise<void> {
  const { checkout, stateDirectory } = location
  await ensureObjectStore(checkout)
  await migrateStore({
    stateDirectory,
    findWorktreesDirectory: () => findWorktreesDirectory(location),
    migrateGitData: () => migrateGitData({ ...location, worktreesDirectory: findWorktreesDirectory(location) }),
  })
}

/**
 * Returns the repository that contains `directory`, or `undefined` outside git. Inside a session's worktree, it
 * returns the user's checkout. Migrates the stored data if an older version wrote it.
 */
export async function openRepository(directory: string): Promise<Repository | undefined> {
  const realDirectory = resolveRealPath(resolve(directory))
  const layout = await findRepositoryLayout(findSessionCheckout(realDirectory) ?? realDirectory)
  if (!layout) return undefined
  const { checkout, gitCommonDir } = layout
  const stateDirectory = join(gitCommonDir, "codeforge", "store")
  const location = { checkout, gitCommonDir, stateDirectory }
  if (lstatIfExists(stateDirectory)) await prepareStorage(location)
  const worktreesDirectory = findWorktreesDirectory(location)
  adoptMovedWorktrees({ ...location, worktreesDirectory })
  const isGitDirInCheckout = gitCommonDir === join(checkout, ".git")
  return {
    checkout,
    gitCommonDir,
    stateDirectory,
    symlinkDirectory: isGitDirInCheckout ? join(gitCommonDir, "codeforge") : join(checkout, ".codeforge-sessions"),
    dataDirectory: dirname(worktreesDirectory),
    worktreesDirectory,
  }
}
