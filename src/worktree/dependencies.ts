// Recognizes directories of installed packages, and caches. An ignored directory can be unreadable, as a database's
// volume is, so marker files are tested with `existsSync`, which never throws.

import { existsSync } from "node:fs"
import { basename, dirname, join } from "node:path"
import picomatch from "picomatch"
import { listPathAndParents } from "../util/index.ts"

export type DependencyKind = "node" | "python" | "composer"

/** The file that Composer rewrites in `vendor` on every install. */
export const COMPOSER_INSTALL_MARKER = "composer/installed.json"

const hasCacheName = picomatch(
  "**/{__pycache__,*.pyc,.*_cache,.cache,.gradle,.turbo,.eslintcache,.coverage,.DS_Store}{,/**}",
  { dot: true },
)

/** Returns the kind of packages that are installed in `directory`, or `undefined` if it is no dependency directory. */
export function getDependencyKind(directory: string): DependencyKind | undefined {
  const name = basename(directory)
  if (name === "node_modules") return "node"
  if (name === ".venv" || name === "venv" || existsSync(join(directory, "pyvenv.cfg"))) return "python"
  return name === "vendor" && existsSync(join(directory, COMPOSER_INSTALL_MARKER)) ? "composer" : undefined
}

/** Returns the outermost dependency directory that is or contains `path`. Both are relative to `root`. */
export function findDependencyDirectory(root: string, path: string): string | undefined {
  return listPathAndParents(path).find((directory) => getDependencyKind(join(root, directory)))
}

/** Whether `path` is a dependency directory or a direct child of one, which git lists if it has its own .gitignore. */
export function isDependencyPath(root: string, path: string): boolean {
  return [path, dirname(path)].some((directory) => directory !== "." && getDependencyKind(join(root, directory)))
}

/** Whether `name` is a build tool's cache inside `node_modules`. These change often and contain absolute paths. */
export function isToolCacheName(name: string): boolean {
  return /^\.(cache|vite|vite-temp|vitest|tmp)$/.test(name)
}

/** Whether the ignored `path`, relative to `root`, is a cache, which a tool recreates when it is missing. */
export function isCacheEntry(root: string, path: string): boolean {
  // Outside `node_modules`, `.tmp` is a scratch directory with any content.
  const isToolCache = isToolCacheName(basename(path)) && !/(?<!node_modules\/)\.tmp$/.test(path)
  return hasCacheName(path) || isToolCache || existsSync(join(root, path, "CACHEDIR.TAG"))
}

/** Whether an entry with this `name` is omitted from the copy of a directory: a cache, or a process's or git's state. */
export function isTransientName(name: string): boolean {
  return /^(__pycache__|\.cache|\..+_cache|\.git|.+\.(pid|tsbuildinfo))$/.test(name)
}

/** Whether `path`, a file in `site-packages`, belongs to an editable install, and so holds the project's path. */
export function isEditableInstallFile(path: string): boolean {
  return /\.(pth|egg-link)$|editable.*\.py$/.test(basename(path))
}
