import { constants, existsSync, mkdirSync, readFileSync, rmSync, statSync } from "node:fs"
import { join } from "node:path"
import { type CapturedOutput, listDirectory, writeFileIfChanged } from "../util/index.ts"
import { type GitOptions, runGit, runGitAndCapture, toConfigArgs } from "./run.ts"

const MAX_QUOTED_HOOK_BYTES = 64 * 1024

/**
 * Git exports the absolute paths of a git directory that is not `<root>/.git`. With those, a `git init` or `git add`
 * that the hook's tests run in a temporary directory would change this repository. In a checkout they are not set.
 */
const UNSET_GIT_VARIABLES = [
  '[ "$GIT_INDEX_FILE" != "$GIT_DIR/index" ] || unset GIT_INDEX_FILE',
  "unset GIT_DIR GIT_CONFIG_PARAMETERS",
]

/** Returns the absolute path of the hooks directory of `checkout`, taking `core.hooksPath` into account. */
export function getHooksDirectory(checkout: string): Promise<string> {
  return runGit(checkout, ["rev-parse", "--path-format=absolute", "--git-path", "hooks"])
}

function isHook(path: string): boolean {
  const stats = statSync(path, { throwIfNoEntry: false })
  if (!stats?.isFile() || path.endsWith(".sample")) return false
  return process.platform === "win32" || (stats.mode & constants.S_IXUSR) !== 0
}

/** Returns the path of the hook `name` of `checkout`, if git would run it. */
export async function findHook(checkout: string, name: string): Promise<string | undefined> {
  const path = join(await getHooksDirectory(checkout), name)
  return existsSync(path) && isHook(path) ? path : undefined
}

/** Runs the hook `name` from `hooksDirectory` in the working tree `directory`. A failure is returned, not thrown. */
export function runHook(
  directory: string,
  [name, ...args]: readonly [string, ...string[]],
  { hooksDirectory, ...options }: GitOptions & { readonly hooksDirectory: string },
): Promise<CapturedOutput> {
  const config = toConfigArgs({ "core.hooksPath": hooksDirectory })
  return runGitAndCapture(directory, [...config, "hook", "run", name, "--", ...args], options)
}

/** The hook runs from its own path, because many locate other files relative to it. */
function formatForwardingScript(hook: string): string {
  const text = statSync(hook).size <= MAX_QUOTED_HOOK_BYTES ? readFileSync(hook, "utf8") : ""
  // Installers such as pre-commit recognize their own hook by its text. The shell never reads past `exec`.
  const originalText = text.includes("\0") ? "" : text
  const quotedPath = `'${hook.replaceAll("'", String.raw`'\''`)}'`
  return ["#!/bin/sh", ...UNSET_GIT_VARIABLES, `exec ${quotedPath} "$@"`, "", originalText].join("\n")
}

/** Makes `destination` hold exactly one script for each hook in the directory `source`, which runs that hook. */
export function writeForwardingHooks(source: string, destination: string): void {
  const names = listDirectory(source).filter((name) => isHook(join(source, name)))
  mkdirSync(destination, { recursive: true })
  for (const name of listDirectory(destination)) {
    if (!names.includes(name)) rmSync(join(destination, name), { recursive: true, force: true })
  }
  for (const name of names)
    writeFileIfChanged(join(destination, name), formatForwardingScript(join(source, name)), 0o755)
}
