// Chooses the directory of a repository's worktrees, and keeps it when the repository is moved or renamed.
import { homedir } from "node:os"
import { basename, dirname, join } from "node:path"
import { computeSha256, listDirectory, lstatIfExists, readTextIfExists, writeFileIfChanged } from "../util/index.ts"
import { getCheckoutPointerPath } from "../worktree/index.ts"
import { resolveRealPath } from "./real-path.ts"

const MAX_PROJECT_NAME_LENGTH = 32

export interface RepositoryLocation {
  readonly checkout: string
  readonly gitCommonDir: string
  readonly stateDirectory: string
}

export interface WorktreesLocation extends RepositoryLocation {
  readonly worktreesDirectory: string
}

/** Returns the path of the file that names the repository's worktrees directory, so that all processes agree on it. */
function getDirectoryPointerPath(stateDirectory: string): string {
  return join(stateDirectory, "worktrees-directory")
}

/** Returns the path of the file that names the state directory of the repository that uses `worktreesDirectory`. */
function getOwnerPointerPath(worktreesDirectory: string): string {
  return join(worktreesDirectory, "state-directory")
}

/**
 * Returns the data directory for this environment. It is never below a hidden directory such as ~/.local, where
 * projects break: Express does not serve files from there, and many globs do not match.
 */
function getDefaultDataDirectory(): string {
  const dataHome = process.env.XDG_DATA_HOME || process.env.LOCALAPPDATA
  if (dataHome) {
    const directory = resolveRealPath(join(dataHome, "codeforge"))
    const hasHiddenSegment = /[\\/]\./.test(directory)
    if (!hasHiddenSegment) return directory
  }
  return resolveRealPath(join(homedir(), "codeforge-worktrees"))
}

/** Returns the project's name and a hash of its path. Each `attempt` after the first has another hash. */
function getDirectoryName(gitCommonDir: string, attempt = 0): string {
  const projectDirectory = basename(gitCommonDir) === ".git" ? dirname(gitCommonDir) : gitCommonDir
  const projectName = basename(projectDirectory).replace(/[^\w-]+/g, "-")
  const hash = computeSha256(attempt === 0 ? gitCommonDir : `${gitCommonDir}\0${attempt}`)
  return `${projectName.slice(0, MAX_PROJECT_NAME_LENGTH)}-${hash.slice(0, 8)}`
}

/** Whether another repository uses `worktreesDirectory`, such as the original of a copied one. */
function hasOtherOwner(worktreesDirectory: string, stateDirectory: string): boolean {
  const owner = readTextIfExists(getOwnerPointerPath(worktreesDirectory))
  if (!owner || resolveRealPath(owner) === stateDirectory) return false
  return readTextIfExists(getDirectoryPointerPath(owner)) === worktreesDirectory
}

/** Returns the worktrees directory that the repository already uses, or else one inside the default data directory. */
export function findWorktreesDirectory({ gitCommonDir, stateDirectory }: RepositoryLocation): string {
  // Until it is claimed again, a migrated repository has only the path of the data directory.
  const dataDirectory = readTextIfExists(join(stateDirectory, "data-directory"))
  const storedDirectory =
    readTextIfExists(getDirectoryPointerPath(stateDirectory)) ??
    (dataDirectory && join(dataDirectory, getDirectoryName(gitCommonDir)))
  if (storedDirectory && lstatIfExists(storedDirectory) && !hasOtherOwner(storedDirectory, stateDirectory)) {
    return storedDirectory
  }
  for (let attempt = 0; ; attempt++) {
    const directory = join(getDefaultDataDirectory(), getDirectoryName(gitCommonDir, attempt))
    if (!hasOtherOwner(directory, stateDirectory)) return directory
  }
}

/** Records that `worktreesDirectory` belongs to the repository. */
export function claimWorktreesDirectory({ stateDirectory, worktreesDirectory }: WorktreesLocation): void {
  writeFileIfChanged(getDirectoryPointerPath(stateDirectory), worktreesDirectory)
  writeFileIfChanged(getOwnerPointerPath(worktreesDirectory), stateDirectory)
}

/** If the repository has moved, makes its worktrees lead to the new checkout. `openWorktree` repairs the rest. */
export function adoptMovedWorktrees(location: WorktreesLocation): void {
  const { checkout, stateDirectory, worktreesDirectory } = location
  const owner = readTextIfExists(getOwnerPointerPath(worktreesDirectory))
  if (!owner || owner === stateDirectory || !lstatIfExists(stateDirectory)) return
  for (const name of listDirectory(worktreesDirectory)) {
    const pointerPath = getCheckoutPointerPath(join(worktreesDirectory, name))
    const previousCheckout = readTextIfExists(pointerPath)
    if (previousCheckout && !lstatIfExists(join(previousCheckout, ".git"))) writeFileIfChanged(pointerPath, checkout)
  }
  claimWorktreesDirectory(location)
}
