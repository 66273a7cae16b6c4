import { mkdir } from "node:fs/promises"
import { join } from "node:path"
import { listDirectory, lstatIfExists, movePath, type ObjectId, removePath } from "../util/index.ts"
import { getGitDir } from "./directories.ts"
import { listFlaggedPaths } from "./index-marks.ts"
import { renameToMatchIndex } from "./path-case.ts"
import { isGitDir, linkGitDir } from "./private-dir/create.ts"
import { type GitOptions, runGit } from "./run.ts"
import { readStatus, type WorkingTreeStatus } from "./status.ts"
import { FULL_INDEX_CONFIG, RELOCATABLE_INDEX_CONFIG } from "./trees.ts"
import { FORCE_CHECKOUT_ARGS } from "./working-tree.ts"

/** Returns where the index of an unregistered worktree is stored. Keeping it makes `directory` fast to reuse. */
export function getUnregisteredIndexPath(directory: string): string {
  return `${directory}.index`
}

/** Whether `gitDir` is complete, and is the git directory of `directory`. */
export function isRegistered(directory: string, gitDir: string): boolean {
  return getGitDir(directory) === gitDir && isGitDir(gitDir)
}

/** Links `directory` to `gitDir`, and moves its index there. The files are unchanged. */
export async function registerWorktree(directory: string, gitDir: string): Promise<void> {
  const indexPath = getUnregisteredIndexPath(directory)
  if (lstatIfExists(indexPath)) await movePath(indexPath, join(gitDir, "index"))
  linkGitDir(directory, gitDir)
}

/** Unlinks `directory` from `gitDir`, and moves its index out of there. */
export async function unregisterWorktree(directory: string, gitDir: string): Promise<void> {
  const isSplit = listDirectory(gitDir).some((file) => file.startsWith("sharedindex."))
  if (isSplit && isRegistered(directory, gitDir)) await runGit(directory, ["update-index", "--no-split-index"])
  await removePath(join(directory, ".git"))
  if (lstatIfExists(join(gitDir, "index"))) await movePath(join(gitDir, "index"), getUnregisteredIndexPath(directory))
}

/** Returns the options that let git run in the unregistered worktree `directory`. */
function getUnregisteredOptions(checkout: string, directory: string): GitOptions {
  return {
    env: {
      GIT_DIR: getGitDir(checkout),
      GIT_WORK_TREE: directory,
      GIT_INDEX_FILE: getUnregisteredIndexPath(directory),
    },
  }
}

/** Returns the status of an unregistered worktree. `head` and `branch` are those of `checkout`. */
export function readUnregisteredStatus(
  checkout: string,
  directory: string,
  forcedIgnoredPaths: readonly string[],
): Promise<WorkingTreeStatus> {
  return readStatus(directory, "session", {
    forcedIgnoredPaths,
    config: RELOCATABLE_INDEX_CONFIG,
    ...getUnregisteredOptions(checkout, directory),
  })
}

/** Sets the files of an unregistered worktree to exactly `tree`, and deletes all others. */
export async function resetUnregisteredWorktree(checkout: string, directory: string, tree: ObjectId): Promise<void> {
  const indexPath = getUnregisteredIndexPath(directory)
  const options = getUnregisteredOptions(checkout, directory)
  await Promise.all([mkdir(directory, { recursive: true }), removePath(`${indexPath}.lock`)])
  if ((await listFlaggedPaths(directory, options)).length > 0) await removePath(indexPath)
  await runGit(directory, [...RELOCATABLE_INDEX_CONFIG, "clean", "-ffdxq"], options)
  await runGit(directory, [...RELOCATABLE_INDEX_CONFIG, ...FORCE_CHECKOUT_ARGS, tree], options)
  await renameToMatchIndex(directory, options)
}

/** Rewrites the index with a newer timestamp, so that git no longer rereads the files that were as new as the index. */
export async function refreshUnregisteredIndex(checkout: string, directory: string): Promise<void> {
  await runGit(
    directory,
    [...FULL_INDEX_CONFIG, "update-index", "-q", "--refresh", "--force-write-index"],
    getUnregisteredOptions(checkout, directory),
  )
}
