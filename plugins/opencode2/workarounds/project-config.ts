// Tested on opencode 2.2.5. It loads a session's plugins, agents and commands from the session's directory and its
// ancestors, and reloads them on change. An agent in a worktree could thereby disable Codeforge or redefine the
// reviewer.
import { statSync } from "node:fs"
import { dirname, join } from "node:path"
import { listDirectory, readTextIfExists } from "../../../src/util/index.ts"

export const SETTINGS_FILES = ["opencode.json", "opencode.jsonc"]
export const CONFIG_DIRECTORY = ".opencode"
const DEFINITION_DIRECTORIES = ["agent", "mode", "command", "plugin"].flatMap((name) => [name, `${name}s`])
/** The paths, relative to any directory, from which opencode loads configuration. */
const CONFIG_PATHS = [
  ...SETTINGS_FILES,
  ...[...SETTINGS_FILES, ...DEFINITION_DIRECTORIES].map((name) => join(CONFIG_DIRECTORY, name)),
]

/** Compares two files or directory trees, except for `node_modules`. Two missing paths are equal. */
function hasSameContent(leftPath: string, rightPath: string): boolean {
  const left = statSync(leftPath, { throwIfNoEntry: false })
  const right = statSync(rightPath, { throwIfNoEntry: false })
  if (!left && !right) return true
  if (!left?.isDirectory() && !right?.isDirectory()) return readTextIfExists(leftPath) === readTextIfExists(rightPath)
  const names = new Set([...listDirectory(leftPath), ...listDirectory(rightPath)])
  names.delete("node_modules")
  return [...names].every((name) => hasSameContent(join(leftPath, name), join(rightPath, name)))
}

/** Whether `worktree` and `checkout` have the same configuration, from their roots down to `subdirectory`. */
export function hasSameProjectConfig(worktree: string, checkout: string, subdirectory: string): boolean {
  const directory = subdirectory || "."
  const isSameHere = CONFIG_PATHS.every((path) =>
    hasSameContent(join(worktree, directory, path), join(checkout, directory, path)),
  )
  return isSameHere && (directory === "." || hasSameProjectConfig(worktree, checkout, dirname(directory)))
}
