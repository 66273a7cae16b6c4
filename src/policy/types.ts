/** A tool call in a host-independent form. Paths are as the model wrote them. */
export type ToolCall =
  | { readonly kind: "read" | "write"; readonly path: string }
  /** Lists or searches a directory. */
  | { readonly kind: "search"; readonly path?: string }
  | { readonly kind: "patch"; readonly text: string }
  | { readonly kind: "shell"; readonly command: string; readonly workdir?: string }
  | { readonly kind: "delegate"; readonly agent: string; readonly prompt: string }
  /** Any other tool, such as Codeforge's own or an MCP server's. */
  | { readonly kind: "other"; readonly name: string; readonly args: Record<string, unknown> }

/** The isolated session that a tool call belongs to. */
export interface SessionContext {
  /** The real, absolute path of the session's worktree. */
  readonly worktree: string
  /** The path by which the host's file tools must access the worktree: a symlink to it, or `worktree` itself. */
  readonly accessPath: string
  /** The session's private git directory. */
  readonly gitDir: string
  /** The directory in `gitDir` that holds the pre-push hook. */
  readonly pushGuardDirectory: string
  /** The short name of the branch that the change will land on. */
  readonly target: string | undefined
}

/** Who makes a tool call, and where. All paths are real and absolute. */
export interface PolicyContext {
  readonly agent: string
  /** False for a subagent. */
  readonly isPrimary: boolean
  /** The root of the user's working tree. */
  readonly checkout: string
  /** The host session's working directory, against which relative paths are resolved. */
  readonly workingDirectory: string
  /** The result of `git rev-parse --git-common-dir`. */
  readonly gitCommonDir: string
  /** Contains the worktrees of all sessions of all repositories. */
  readonly dataDirectory: string
  /** Contains a symlink to each worktree, named by session id. */
  readonly symlinkDirectory: string
  /** Absent when isolation is off. The agent then works in `checkout`, and the rules that protect it do not apply. */
  readonly session?: SessionContext
  /** The `reviewer_read` setting. `adr` is `strict` plus docs/adr/. */
  readonly reviewerRead: "repository" | "strict" | "adr"
  /** Project paths that are named like credentials, but that the caller is reviewing and that hold no secret. */
  readonly scannedPaths?: ReadonlySet<string>
}

/** What a shell command may do that Codeforge must follow up on when it has ended. */
export interface CommandEffects {
  /** The command's writes cannot be determined from its text, so the checkout must be inspected afterwards. */
  readonly hasUnknownEffects: boolean
  /** The command may make git overwrite files in the worktree, as reset, clean, checkout, stash and rebase do. */
  readonly mayOverwriteFiles: boolean
}

/** The result for an allowed call. A denied call throws a `CodeforgeError` instead. */
export interface PolicyDecision extends CommandEffects {
  /** The call to execute, with its paths rewritten to the session's worktree. */
  readonly call: ToolCall
}

/** The repository that git would discover from some directory. */
export interface GitLocation {
  /** The root of the working tree. */
  readonly topLevel: string
  /** The git directory that holds this working tree's HEAD and index. */
  readonly gitDir: string
}

/** All of the policy's I/O. Only `findIgnoredPaths` runs git. */
export interface RepositoryQueries {
  readonly homeDirectory: string
  /** Resolves every symlink in `path`, including dangling ones. `path` need not exist. */
  resolveRealPath(path: string): string
  pathExists(path: string): boolean
  /** Returns the repository whose working tree contains `path`. */
  findRepository(path: string): GitLocation | undefined
  /** Returns those of the real `paths` that git ignores. */
  findIgnoredPaths(paths: readonly string[]): Promise<ReadonlySet<string>>
}
