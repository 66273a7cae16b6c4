// Finds the packages that the session installed without recording them in the project, as `npm install --no-save` and
// `pip install` do. An install from the files that land would not have them.
import { existsSync } from "node:fs"
import { join } from "node:path"
import { lstatIfExists } from "../../util/index.ts"
import { COPY_MARKER_FILE, getDependencyKind, type WorktreeLocation } from "../../worktree/index.ts"
import { type DependencyPatch, getModificationTime, listSitePackages } from "../dependency-patches.ts"
import { findNodePackages } from "./node.ts"
import { findPythonPackages } from "./python.ts"

/** Finds the files and directories of the undeclared packages in the worktree's dependency `directory`. */
export async function findUndeclaredPackages(
  location: WorktreeLocation,
  directory: string,
): Promise<DependencyPatch[]> {
  const root = join(location.worktree, directory)
  if (!lstatIfExists(root)?.isDirectory()) return []
  const kind = getDependencyKind(root)
  const copiedAt = getModificationTime(join(root, COPY_MARKER_FILE))
  const paths = kind === "node" ? await findNodePackages(location, directory, copiedAt) : []
  for (const sitePackages of kind === "python" ? listSitePackages(location.worktree, directory) : []) {
    paths.push(...(await findPythonPackages(location, sitePackages, copiedAt)))
  }
  return paths.map((path) => ({ path, hasOriginal: existsSync(join(location.checkout, path)) }))
}
