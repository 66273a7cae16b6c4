import { isAbsolute, join, relative, resolve, sep } from "node:path"
import type { PolicyContext, RepositoryQueries } from "./types.ts"

/** What a path belongs to. `worktree` and `session-git` are the calling session's; `state` is Codeforge's own data. */
export type PathScope = "worktree" | "session-git" | "checkout" | "git" | "state" | "other-session" | "external"

/** A directory whose contents belong to `scope`, except for those under a deeper root. */
interface ScopeRoot {
  readonly directory: string
  readonly scope: PathScope
}

interface IndexedScopeRoot extends ScopeRoot {
  /** The result of `toPathPrefix` for `directory`. */
  readonly prefix: string
  /** The segments of `directory`. */
  readonly segments: readonly string[]
}

/** A command can have thousands of path arguments, each of which is compared with every root. */
const scopeRootsByContext = new WeakMap<PolicyContext, readonly IndexedScopeRoot[]>()

/** Normalizes the absolute `path` so that it is a string prefix of exactly the normalized paths at or below it. */
function toPathPrefix(path: string): string {
  const normalizedPath = resolve(path)
  const prefix = normalizedPath.endsWith(sep) ? normalizedPath : normalizedPath + sep
  return process.platform === "win32" ? prefix.toLowerCase() : prefix
}

/** Returns the non-empty segments of `path`. */
export function splitPath(path: string): string[] {
  return path.split(sep).filter(Boolean)
}

function createScopeRoots(context: PolicyContext): ScopeRoot[] {
  const worktreePaths = context.session ? [context.session.worktree, context.session.accessPath] : []
  const dotGitPaths = [context.checkout, ...worktreePaths].map((directory) => join(directory, ".git"))
  const roots: ScopeRoot[] = [
    ...worktreePaths.map((directory): ScopeRoot => ({ directory, scope: "worktree" })),
    ...dotGitPaths.map((directory): ScopeRoot => ({ directory, scope: "git" })),
    { directory: context.gitCommonDir, scope: "git" },
    { directory: join(context.gitCommonDir, "codeforge"), scope: "state" },
    { directory: join(context.gitCommonDir, "refs", "codeforge"), scope: "state" },
    { directory: context.symlinkDirectory, scope: "other-session" },
    { directory: context.dataDirectory, scope: "other-session" },
    { directory: context.checkout, scope: "checkout" },
  ]
  if (context.session) {
    roots.push({ directory: context.session.gitDir, scope: "session-git" })
    roots.push({ directory: context.session.pushGuardDirectory, scope: "state" })
  }
  return roots.sort((a, b) => b.directory.length - a.directory.length)
}

/** Returns all scope roots, innermost first. */
export function listScopeRoots(context: PolicyContext): readonly IndexedScopeRoot[] {
  const roots =
    scopeRootsByContext.get(context) ??
    createScopeRoots(context).map((root) => ({
      ...root,
      prefix: toPathPrefix(root.directory),
      segments: splitPath(root.directory),
    }))
  scopeRootsByContext.set(context, roots)
  return roots
}

function findScopeRoot(path: string, context: PolicyContext): ScopeRoot | undefined {
  const pathPrefix = toPathPrefix(path)
  return listScopeRoots(context).find(({ prefix }) => pathPrefix.startsWith(prefix))
}

/** Classifies the absolute `path`. Does not follow symlinks. */
export function getPathScope(path: string, context: PolicyContext): PathScope {
  return findScopeRoot(path, context)?.scope ?? "external"
}

/**
 * Maps the absolute `path` from the checkout or the worktree to the same relative location under `newRoot`.
 * Returns `path` unchanged if it is in neither, or if `newRoot` is undefined.
 */
export function remapPath(path: string, context: PolicyContext, newRoot: string | undefined): string {
  const root = findScopeRoot(path, context)
  const isProjectPath = root?.scope === "checkout" || root?.scope === "worktree"
  return newRoot && isProjectPath ? join(newRoot, relative(root.directory, path)) : path
}

/**
 * Replaces the worktree's symlink path with the checkout's path in a tool's `output`. Host tools echo the path that
 * they were given, and a model would mistake the symlink's directory for a part of the project.
 */
export function hideSymlinkPath(output: string, { session, checkout }: PolicyContext): string {
  const usesSymlink = session && session.accessPath !== session.worktree
  return usesSymlink ? output.replaceAll(session.accessPath, () => checkout) : output
}

/** Makes a tool's `path` argument absolute, expanding a leading `~`. */
export function resolveToolPath(path: string, context: PolicyContext, queries: RepositoryQueries): string {
  const expandedPath = /^~($|[\\/])/.test(path) ? queries.homeDirectory + path.slice(1) : path
  return resolve(context.workingDirectory, expandedPath)
}

/** Like `path.resolve`, but keeps `..` segments, which cannot be collapsed lexically after a symlink. */
export function joinWithoutNormalizing(directory: string, path: string): string {
  return isAbsolute(path) ? path : `${directory}${sep}${path}`
}

/**
 * Returns the absolute `path` relative to the worktree (with isolation off, to the checkout), with forward slashes.
 * Returns `undefined` for a path outside it.
 */
export function getProjectRelativePath(path: string, context: PolicyContext): string | undefined {
  const root = findScopeRoot(path, context)
  const projectScope = context.session ? "worktree" : "checkout"
  if (root?.scope !== projectScope) return undefined
  return relative(root.directory, path).replaceAll(sep, "/")
}
