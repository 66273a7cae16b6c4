// Locates git directories without running git. gitrepository-layout(5) documents the two files that this reads.

import { existsSync, statSync } from "node:fs"
import { basename, join, resolve } from "node:path"
import { listDirectory, readTextIfExists } from "../util/index.ts"

/** Returns the git directory that holds the HEAD and index of the working tree `directory`. */
export function getGitDir(directory: string): string {
  const dotGitPath = join(directory, ".git")
  if (!existsSync(dotGitPath) || !statSync(dotGitPath).isFile()) return dotGitPath
  const linkedPath = /^gitdir: (.+)/.exec(readTextIfExists(dotGitPath) ?? "")?.[1]
  return linkedPath ? resolve(directory, linkedPath.trim()) : dotGitPath
}

/** Returns the directory that holds the objects, refs and configuration for `gitDir`. */
export function getCommonDir(gitDir: string): string {
  return resolve(gitDir, readTextIfExists(join(gitDir, "commondir"))?.trim() ?? ".")
}

/** Returns the private git directory of the session `id`. Below `gitCommonDir`, `includeIf gitdir:` still matches it. */
export function getSessionGitDir(gitCommonDir: string, id: string): string {
  return join(gitCommonDir, "codeforge", "git", id)
}

export function listSessionGitDirs(gitCommonDir: string): string[] {
  return listDirectory(getSessionGitDir(gitCommonDir, "")).map((id) => getSessionGitDir(gitCommonDir, id))
}

export function isSessionGitDir(gitDir: string): boolean {
  return gitDir === getSessionGitDir(resolve(gitDir, "../../.."), basename(gitDir))
}

/** Returns the path of the object store that belongs to `gitDir`, which is the user's or a session's. */
export function getObjectStoreOfGitDir(gitDir: string): string {
  const gitCommonDir = isSessionGitDir(gitDir) ? resolve(gitDir, "../../..") : getCommonDir(gitDir)
  return join(gitCommonDir, "codeforge", "objects.git")
}

/**
 * Returns the path of Codeforge's object store, a bare repository, for a checkout or a session's worktree. It need
 * not exist yet.
 */
export function getObjectStore(directory: string): string {
  return getObjectStoreOfGitDir(getGitDir(directory))
}
