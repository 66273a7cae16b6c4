import { join } from "node:path"
import {
  getGitDir,
  getSubmoduleStore,
  importObjects,
  isGitDir,
  linkGitDir,
  listSubmoduleGitDirs,
  preparePrivateGitDir,
  setSubmoduleWorktree,
} from "../../git/index.ts"
import { listTypedEntries, lstatIfExists } from "../../util/index.ts"
import type { WorktreeLocation } from "../paths.ts"

/** A submodule's directory in the user's checkout and in the worktree. */
export interface SubmoduleLocation extends WorktreeLocation {
  /** The path of its git directory in the session. */
  readonly gitDir: string
  /** Relative to its superproject. */
  readonly path: string
}

export function isCheckedOut(directory: string): boolean {
  return lstatIfExists(join(directory, ".git")) !== undefined
}

/** Returns the submodules that `.gitmodules` in `worktree` declares. Does not recurse. */
export async function listSubmoduleLocations({ checkout, worktree }: WorktreeLocation): Promise<SubmoduleLocation[]> {
  return [...(await listSubmoduleGitDirs(worktree))].map(([path, gitDir]) => {
    return { checkout: join(checkout, path), worktree: join(worktree, path), gitDir, path }
  })
}

/** Creates or updates the submodule's git directory from the user's clone, if they have one, and links it. */
export async function linkSubmodule(submodule: SubmoduleLocation, store: string): Promise<void> {
  if (isCheckedOut(submodule.checkout)) await preparePrivateGitDir(submodule, { store, branch: "codeforge/unborn" })
  await setSubmoduleWorktree(submodule.gitDir, submodule.worktree)
  linkGitDir(submodule.worktree, submodule.gitDir)
}

/** Returns the submodules' git directories below `directory`, without nested ones. A name may have several segments. */
export function listModuleGitDirs(directory: string): string[] {
  return listTypedEntries(directory)
    .filter((entry) => entry.isDirectory())
    .map(({ name }) => join(directory, name))
    .flatMap((child) => (isGitDir(child) ? [child] : listModuleGitDirs(child)))
}

/** Yields the checked-out submodules below `location`, each before those nested in it. `path` is from `location`. */
export async function* walkSubmodules(location: WorktreeLocation): AsyncGenerator<SubmoduleLocation> {
  for (const submodule of await listSubmoduleLocations(location)) {
    if (!isCheckedOut(submodule.worktree)) continue
    yield submodule
    for await (const nested of walkSubmodules(submodule)) yield { ...nested, path: `${submodule.path}/${nested.path}` }
  }
}

/** Repairs the links of the submodules whose git directory has moved with the repository, or has been deleted. */
export async function relinkSubmodules(location: WorktreeLocation): Promise<void> {
  for await (const submodule of walkSubmodules(location)) {
    const { checkout, worktree, gitDir } = submodule
    const isBroken = !isGitDir(getGitDir(worktree))
    if (isBroken && (isGitDir(gitDir) || isCheckedOut(checkout))) {
      await linkSubmodule(submodule, getSubmoduleStore(location.checkout))
    }
  }
}

/** Imports what was committed in the submodules that borrow from the user's clones, so that it outlives the worktree. */
export async function importSubmoduleCommits(location: WorktreeLocation): Promise<void> {
  for await (const { checkout, worktree } of walkSubmodules(location)) {
    if (isCheckedOut(checkout)) importObjects({ from: getGitDir(worktree), to: getSubmoduleStore(location.checkout) })
  }
}

/** Returns the git directories of the submodules that were cloned in the session, and of which the user has no clone. */
export async function listClonedSubmoduleGitDirs(location: WorktreeLocation): Promise<string[]> {
  const gitDirs: string[] = []
  for await (const { checkout, gitDir } of walkSubmodules(location)) {
    if (!isCheckedOut(checkout) && isGitDir(gitDir)) gitDirs.push(gitDir)
  }
  return gitDirs
}
