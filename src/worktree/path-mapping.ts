// Rewrites text and variables that refer to the checkout, or to something that a session must not share with it.
import { existsSync, realpathSync } from "node:fs"
import { homedir } from "node:os"
import { basename, dirname, join, relative, resolve, sep } from "node:path"
import { isWithin } from "../util/index.ts"
import type { SessionPaths, WorktreeLocation } from "./paths.ts"

export const COMPOSE_PROJECT_VARIABLE = "COMPOSE_PROJECT_NAME"
/** The names of variables that choose where a tool writes a project's build output or environment. */
const BUILD_DIRECTORY_VARIABLE = /(^|_)(TARGET|BUILD)_(DIR|PATH|ROOT)$|^UV_PROJECT_ENVIRONMENT$/
const ABSOLUTE_PATH = /(?<![\w.~}/-])\/[^\s"'`:;,/][^\s"'`:;,]*/g
/** A path starts after a compiler flag such as `-I`, or where it does not continue another path or word. */
const PATH_START = String.raw`(?:(?<=(?:^|[\s"'=])-[A-Za-z])|(?<![\w.~}-]))`
/** The git directory is excluded: it has no counterpart in the worktree. */
const PATH_END = String.raw`(?![\w-]|\.\w|[\\/]+\.git(?![\w.-]))`

function escapeRegExp(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")
}

/** Returns `path` as it is, and on Windows also with forward slashes and with escaped backslashes. */
function listSpellings(path: string): string[] {
  return sep === "/" ? [path] : [path, path.replaceAll("\\", "/"), path.replaceAll("\\", "\\\\")]
}

/** Returns a function that replaces the checkout's path, and each of its `aliases`, with the worktree's in a text. */
export function createPathRewriter(
  { checkout, worktree }: WorktreeLocation,
  aliases: readonly string[] = [],
): (text: string) => string {
  const worktreeSpellings = listSpellings(worktree)
  const replacements = new Map([
    // The worktree may be inside the checkout.
    ...worktreeSpellings.map((spelling) => [spelling, spelling] as const),
    ...listSpellings(checkout).map((spelling, index) => [spelling, worktreeSpellings[index] ?? worktree] as const),
    ...aliases.map((alias) => [alias, worktree] as const),
  ])
  const pattern = new RegExp(`${PATH_START}(?:${[...replacements.keys()].map(escapeRegExp).join("|")})${PATH_END}`, "g")
  return (text) => text.replace(pattern, (match) => replacements.get(match) ?? match)
}

/** Returns `path`, or the directory above it, whose real path is `checkout`. */
function findSymlinkedAncestor(checkout: string, path: string): string | undefined {
  if (path === dirname(path)) return undefined
  if (existsSync(path) && realpathSync.native(path) === checkout) return path
  return findSymlinkedAncestor(checkout, dirname(path))
}

/** Returns the other ways in which a person may have written `checkout` in `text`: from the home, or via a symlink. */
export function findCheckoutAliases(checkout: string, text: string): string[] {
  const paths = new Set(text.match(ABSOLUTE_PATH))
  const aliases = [...paths].flatMap((path) => findSymlinkedAncestor(checkout, path) ?? [])
  const pathFromHome = relative(homedir(), checkout)
  if (!pathFromHome || !isWithin(homedir(), checkout)) return aliases
  return [...aliases, ...["~", "$HOME", `\${HOME}`].map((home) => `${home}/${pathFromHome}`)]
}

/** Returns the session's own directory for the build directory variable `name`. */
export function getBuildDirectory({ gitDir }: SessionPaths, name: string): string {
  return join(gitDir, "build", name.toLowerCase())
}

/** Returns a Compose project name that only this session uses. */
export function getComposeProjectName({ checkout, worktree }: WorktreeLocation): string {
  const prefix = basename(checkout)
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "-")
  return `${prefix}-${basename(worktree)}`.replace(/^-+/, "")
}

/** Whether the directory `path`, as a command in `worktree` would read it, lies outside the worktree. */
export function isOutsideWorktree(worktree: string, path: string): boolean {
  return /^(~|\$\{?HOME\b)/.test(path) || !isWithin(worktree, resolve(worktree, path))
}

/** Returns the session's value for the variable `name`, if `value` would share a build or a Compose project. */
export function getUnsharedValue(paths: SessionPaths, name: string, value: string): string | undefined {
  if (name === COMPOSE_PROJECT_VARIABLE) return getComposeProjectName(paths)
  const isShared = BUILD_DIRECTORY_VARIABLE.test(name) && isOutsideWorktree(paths.worktree, value)
  return isShared ? getBuildDirectory(paths, name) : undefined
}

/** Returns the `text` of an env file with the session's paths, build directories and Compose project. */
export function rewriteEnvFile(paths: SessionPaths, text: string): string {
  const relocatedText = createPathRewriter(paths, findCheckoutAliases(paths.checkout, text))(text)
  const assignment = /^(\uFEFF?[ \t]*(?:export[ \t]+)?(\w+)[ \t]*=[ \t]*)(?:"([^"\n]*)"|'([^'\n]*)'|(\S*))/gm
  return relocatedText.replace(assignment, (line, prefix: string, name: string, ...values: (string | undefined)[]) => {
    const unsharedValue = getUnsharedValue(paths, name, values[0] ?? values[1] ?? values[2] ?? "")
    if (unsharedValue === undefined) return line
    return /^[\w./-]+$/.test(unsharedValue) ? prefix + unsharedValue : `${prefix}'${unsharedValue}'`
  })
}
