import { existsSync } from "node:fs"
import { basename, dirname, join } from "node:path"
import {
  isSystemMetadata,
  isUnreadable,
  listDirectory,
  listPathAndParents,
  lstatIfExists,
  readTextIfExists,
} from "../util/index.ts"

/** The required first line of a cache directory tag: https://bford.info/cachedir/ */
const CACHE_TAG_SIGNATURE = "Signature: 8a477f597d28d172789f06886806bc55"
/** Files that npm, pnpm and Yarn write into a `node_modules` directory that they install. */
export const NODE_INSTALL_MARKERS = [".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml"]
/** Bun writes no marker into `node_modules`. */
const BUN_LOCKFILES = ["bun.lock", "bun.lockb"]
const CACHE_FILE_NAME = /^\.eslintcache$|^\.coverage$|\.tsbuildinfo$|\.pyc$/

/** Whether one of `names` is a regular file in `directory`. False if `directory` is unreadable. */
function hasAnyFile(directory: string, names: readonly string[]): boolean {
  return names.map((name) => join(directory, name)).some((path) => existsSync(path) && lstatIfExists(path)?.isFile())
}

function hasCacheTag(directory: string): boolean {
  if (!hasAnyFile(directory, ["CACHEDIR.TAG"])) return false
  return readTextIfExists(join(directory, "CACHEDIR.TAG"))?.startsWith(CACHE_TAG_SIGNATURE) === true
}

/** Whether the contents of `directory` prove that a package manager or a cache created it. A name proves nothing. */
function isToolManagedDirectory(directory: string): boolean {
  if (hasCacheTag(directory) || hasAnyFile(directory, ["pyvenv.cfg", "conda-meta/history"])) return true
  const name = basename(directory)
  if (name === "node_modules") {
    return hasAnyFile(directory, NODE_INSTALL_MARKERS) || hasAnyFile(dirname(directory), BUN_LOCKFILES)
  }
  if (name === "__pycache__")
    return !isUnreadable(directory) && listDirectory(directory).every((file) => file.endsWith(".pyc"))
  return name.endsWith(".egg-info") && hasAnyFile(directory, ["PKG-INFO"])
}

/** Whether the ignored `path`, relative to `root`, is a cache file, or is in a proven dependency or cache directory. */
export function isDisposable(root: string, path: string): boolean {
  const name = basename(path)
  const isCacheFile = isSystemMetadata(name) || CACHE_FILE_NAME.test(name)
  if (isCacheFile && hasAnyFile(root, [path])) return true
  return listPathAndParents(path).some((directory) => isToolManagedDirectory(join(root, directory)))
}
