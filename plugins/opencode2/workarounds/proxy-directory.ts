// Tested on opencode 2.2.5. A session cannot run in a worktree whose opencode config differs from the user's, because
// opencode would load it. Nor can it run in the checkout, where opencode's own /undo overwrites the user's files. So it
// runs in a proxy directory beside the worktree, which links to the user's config, and its tools act on the worktree.
import { mkdirSync, rmSync, symlinkSync } from "node:fs"
import { dirname, isAbsolute, join, relative, sep } from "node:path"
import {
  isWithin,
  listDirectory,
  logError,
  lstatIfExists,
  readTextIfExists,
  writeFileIfChanged,
} from "../../../src/util/index.ts"
import { getProxyDirectory, type WorktreeLocation } from "../../../src/worktree/index.ts"
import type { PermissionEvent, PluginContext } from "../types.ts"
import { CONFIG_DIRECTORY, SETTINGS_FILES } from "./project-config.ts"

/** Matches the suffix that distinguishes a proxy directory's path from its worktree's. */
const PROXY_SUFFIX_PATTERN = /(?<=-[0-9a-f]{8}[\\/][0-9a-f]{8})\.proxy\b/g
/** Names the checkout. The worktree's own pointer is missing if it could not be created. */
const CHECKOUT_POINTER = ".codeforge-checkout"
const CONFIG_NAMES = [...SETTINGS_FILES, CONFIG_DIRECTORY]

/** Replaces each path of a proxy directory in `text` with that of its worktree. */
export function replaceProxyPaths(text: string): string {
  return text.replace(PROXY_SUFFIX_PATTERN, "")
}

export function isInProxyDirectory(directory: string): boolean {
  return replaceProxyPaths(directory) !== directory
}

/** Returns the checkout of the proxy directory that contains `directory`, or `undefined` if there is none. */
export function findProxyCheckout(directory: string): string | undefined {
  if (!isInProxyDirectory(directory)) return undefined
  return readTextIfExists(join(directory, CHECKOUT_POINTER)) ?? findProxyCheckout(dirname(directory))
}

/** Fills `directory` with links to the config in `checkout` and to the other entries of `worktree`, or of `checkout`. */
function linkEntries(directory: string, { checkout, worktree }: WorktreeLocation, nestedName?: string): void {
  if (lstatIfExists(directory)?.isSymbolicLink()) rmSync(directory)
  mkdirSync(directory, { recursive: true })
  const worktreeNames = listDirectory(worktree).filter((name) => !CONFIG_NAMES.includes(name))
  const checkoutNames = listDirectory(checkout).filter((name) => name !== ".git")
  for (const name of listDirectory(directory)) {
    if (lstatIfExists(join(directory, name))?.isSymbolicLink()) rmSync(join(directory, name))
  }
  for (const name of new Set([...worktreeNames, ...checkoutNames])) {
    if (name === nestedName || lstatIfExists(join(directory, name))) continue
    symlinkSync(join(worktreeNames.includes(name) ? worktree : checkout, name), join(directory, name))
  }
}

/** Creates or updates the proxy directory of `worktree`, and returns the path of `subdirectory` in it. */
export function writeProxyDirectory({ checkout, worktree }: WorktreeLocation, subdirectory: string): string {
  const root = getProxyDirectory(worktree)
  writeFileIfChanged(join(root, CHECKOUT_POINTER), checkout, 0o644)
  const segments = subdirectory.split(sep).filter(Boolean)
  for (let depth = 0; depth <= segments.length; depth++) {
    const path = join(...segments.slice(0, depth))
    linkEntries(join(root, path), { checkout: join(checkout, path), worktree: join(worktree, path) }, segments[depth])
  }
  return join(root, subdirectory)
}

/**
 * Decides a permission request for files of `worktree` as if the session ran there. From the proxy directory of
 * `context` they are external, and their absolute paths would not match the user's rules.
 */
export async function evaluateInWorktree(
  event: PermissionEvent,
  { permission, location }: PluginContext,
  worktree: string,
): Promise<void> {
  const { sessionID, agent, action, resources, metadata = {} } = event
  if (!resources.every((path) => isAbsolute(path) && isWithin(worktree, path))) return
  try {
    if (action === "read" || action === "edit") {
      const workingDirectory = replaceProxyPaths(location.directory)
      const relativePaths = resources.map((path) => relative(workingDirectory, path).replaceAll(sep, "/") || ".")
      await permission.assert({ sessionID, agent, action, resources: relativePaths, metadata })
    } else if (action !== "external_directory") {
      return
    }
    event.effect = "allow"
  } catch (error) {
    logError(`get the permission to ${action} ${resources.join(", ")}`, error)
    event.effect = "deny"
  }
}
