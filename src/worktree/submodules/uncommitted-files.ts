import { join } from "node:path"
import { getGitDir, isGitDir, listWorkingTreeFiles, readStatus } from "../../git/index.ts"
import { listDirectory } from "../../util/index.ts"
import type { WorktreeLocation } from "../paths.ts"
import { isCheckedOut, listSubmoduleLocations, type SubmoduleLocation, walkSubmodules } from "./git-dirs.ts"

/** Returns the paths of the uncommitted files in the submodules of `location.worktree`. */
export async function listSubmoduleEdits(location: WorktreeLocation): Promise<string[]> {
  const editedPaths: string[] = []
  for await (const { worktree, path } of walkSubmodules(location)) {
    const { head, dirty } = await readStatus(worktree, "session")
    const ownFiles = head ? dirty.filter((file) => !isCheckedOut(join(worktree, file))) : []
    for (const file of ownFiles) editedPaths.push(`${path}/${file}`)
  }
  return editedPaths
}

/** Returns the ignored paths in `submodule`. If it is not initialized, git ignores all of its entries. */
async function listIgnoredPathsIn(submodule: SubmoduleLocation, superproject: string): Promise<string[]> {
  const { worktree, path } = submodule
  if (isCheckedOut(worktree)) {
    if (!isGitDir(getGitDir(worktree))) return []
    return [...(await readStatus(worktree, "user")).ignored, ...(await listSubmoduleIgnoredPaths(submodule))]
  }
  const names = listDirectory(worktree)
  // `.gitmodules` may still declare a path that has become an ordinary directory.
  return names.length > 0 && (await listWorkingTreeFiles(superproject)).includes(path) ? names : []
}

/** Returns the ignored paths in the submodules of `location.worktree`, which its own status omits. */
export async function listSubmoduleIgnoredPaths(location: WorktreeLocation): Promise<string[]> {
  const ignoredPaths: string[] = []
  for (const submodule of await listSubmoduleLocations(location)) {
    for (const path of await listIgnoredPathsIn(submodule, location.worktree))
      ignoredPaths.push(`${submodule.path}/${path}`)
  }
  return ignoredPaths
}
