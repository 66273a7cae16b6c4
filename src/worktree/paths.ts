/** The real paths of a user's checkout and of Codeforge's directories for it. */
export interface RepositoryPaths {
  readonly checkout: string
  readonly stateDirectory: string
  /** Holds the repository's session worktrees, worktree pool and backups. */
  readonly worktreesDirectory: string
}

/** The real paths of a session's worktree and of the user's checkout that it mirrors. */
export interface WorktreeLocation {
  readonly checkout: string
  readonly worktree: string
}

/** A `WorktreeLocation` with the session's git directory, which also holds its build directories. */
export interface SessionPaths extends WorktreeLocation {
  readonly gitDir: string
}

/** Returns the path of the file that names the checkout of `worktree`. It works even while the worktree is empty. */
export function getCheckoutPointerPath(worktree: string): string {
  return `${worktree}.checkout`
}

/** Returns the directory that a host session runs in while it cannot run in `worktree`. */
export function getProxyDirectory(worktree: string): string {
  return `${worktree}.proxy`
}
