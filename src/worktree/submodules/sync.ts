// Checks out, removes and restores a worktree's submodules to match a tree.
import { mkdir } from "node:fs/promises"
import { join, relative, sep } from "node:path"
import {
  GitError,
  getCommitTree,
  getGitDir,
  getSubmoduleStore,
  getSubmoduleWorktree,
  importObjects,
  isGitDir,
  listSubmodules,
  listTreeEntries,
  readStatus,
  resolveRevision,
  stageSubmodulePaths,
  switchSubmodule,
} from "../../git/index.ts"
import {
  getPaths,
  isWithin,
  listAllEntries,
  logError,
  lstatIfExists,
  type ObjectId,
  removePath,
  SUBMODULE_MODE,
} from "../../util/index.ts"
import { moveFiles } from "../backup-store.ts"
import type { WorktreeLocation } from "../paths.ts"
import {
  isCheckedOut,
  linkSubmodule,
  listModuleGitDirs,
  listSubmoduleLocations,
  type SubmoduleLocation,
} from "./git-dirs.ts"
import { listSubmoduleIgnoredPaths } from "./uncommitted-files.ts"

/** In a submodule's git directory: its files while it is not checked out, if any of them is uncommitted or ignored. */
const SAVED_FILES_DIRECTORY = "codeforge-files"

/** Removes the submodule's directory. Unless git can recreate it, it is saved until the submodule is checked out again. */
async function removeSubmoduleFiles(submodule: SubmoduleLocation, store: string): Promise<void> {
  const { checkout, worktree, gitDir } = submodule
  if (isCheckedOut(checkout)) importObjects({ from: gitDir, to: store })
  const { dirty, ignored } = await readStatus(worktree, "session")
  const hasOwnFiles = dirty.length + ignored.length > 0 || (await listSubmoduleIgnoredPaths(submodule)).length > 0
  if (!hasOwnFiles) return removePath(worktree)
  const savedDirectory = join(gitDir, SAVED_FILES_DIRECTORY)
  await moveFiles(listAllEntries(worktree), { from: worktree, to: savedDirectory })
  await removePath(worktree)
}

/** Moves the files that `removeSubmoduleFiles` saved, if any, back into the submodule's directory. */
async function restoreSubmoduleFiles(submodule: SubmoduleLocation, store: string): Promise<void> {
  const savedDirectory = join(submodule.gitDir, SAVED_FILES_DIRECTORY)
  if (!lstatIfExists(savedDirectory)) return
  await moveFiles(listAllEntries(savedDirectory), { from: savedDirectory, to: submodule.worktree })
  await removePath(savedDirectory)
  await linkSubmodule(submodule, store)
}

async function syncSubmodule(submodule: SubmoduleLocation, commit: ObjectId, store: string): Promise<void> {
  const { checkout, worktree, gitDir } = submodule
  if (!isCheckedOut(worktree)) await restoreSubmoduleFiles(submodule, store)
  const head = isCheckedOut(worktree) ? await resolveRevision(worktree, "HEAD") : undefined
  if (!head && !isCheckedOut(checkout) && !isGitDir(gitDir)) return
  if (!head) await linkSubmodule(submodule, store)
  if (head !== commit && !(await resolveRevision(worktree, `${commit}^{commit}`))) {
    // At another commit, it would count as the agent's edit. An empty directory is an uninitialized submodule.
    if (head) await removeSubmoduleFiles(submodule, store)
    else await removePath(join(worktree, ".git"))
    await mkdir(worktree, { recursive: true })
    return
  }
  if (head !== commit) await switchSubmodule(worktree, commit, { force: !head })
  await syncNestedSubmodules(submodule, commit, store)
}

/**
 * Turns `submodule` into an ordinary directory, into which git has already written the files of `directoryTree`, a tree
 * of `superproject`. Deletes the submodule's unmodified files that this tree lacks.
 */
async function unlinkSubmodule(
  submodule: SubmoduleLocation,
  superproject: string,
  directoryTree: ObjectId,
): Promise<void> {
  const { worktree } = submodule
  const { head, dirty } = await readStatus(worktree, "session")
  const retainedPaths = new Set([...dirty, ...getPaths(await listTreeEntries(superproject, directoryTree))])
  const committedEntries = head ? await listTreeEntries(worktree, await getCommitTree(worktree, head)) : []
  for (const { path, after } of committedEntries) {
    if (after?.mode !== SUBMODULE_MODE && !retainedPaths.has(path)) await removePath(join(worktree, path))
  }
  await removePath(join(worktree, ".git"))
}

/** Removes the checked-out submodules that `tree` lacks, which git leaves in place. */
async function removeObsoleteSubmodules(location: WorktreeLocation, tree: ObjectId, store: string): Promise<void> {
  const gitDirs = listModuleGitDirs(join(getGitDir(location.worktree), "modules"))
  if (gitDirs.length === 0) return
  const submodulePaths = new Set(getPaths(await listSubmodules(location.worktree, tree)))
  async function removeIfObsolete(gitDir: string): Promise<void> {
    const worktree = await getSubmoduleWorktree(gitDir)
    if (!worktree || !isWithin(location.worktree, worktree) || getGitDir(worktree) !== gitDir) return
    const path = relative(location.worktree, worktree).replaceAll(sep, "/")
    if (submodulePaths.has(path)) return
    const submodule = { checkout: join(location.checkout, path), worktree, gitDir, path }
    const directoryTree = await resolveRevision(location.worktree, `${tree}:${path}`)
    if (!directoryTree) return removeSubmoduleFiles(submodule, store)
    for (const nestedGitDir of listModuleGitDirs(join(gitDir, "modules"))) await removeIfObsolete(nestedGitDir)
    if (isCheckedOut(submodule.checkout)) importObjects({ from: gitDir, to: store })
    await unlinkSubmodule(submodule, location.worktree, directoryTree)
  }
  for (const gitDir of gitDirs) await removeIfObsolete(gitDir)
}

async function syncNestedSubmodules(location: WorktreeLocation, tree: ObjectId, store: string): Promise<void> {
  await removeObsoleteSubmodules(location, tree, store)
  const submodules = await listSubmoduleLocations(location)
  if (submodules.length === 0) return
  for (const { path, commit } of await listSubmodules(location.worktree, tree)) {
    const submodule = submodules.find((candidate) => candidate.path === path)
    try {
      if (submodule) await syncSubmodule(submodule, commit, store)
    } catch (error) {
      if (!(error instanceof GitError)) throw error
      // Git refuses to overwrite edits. The submodule stays unchanged, which `git status` shows.
      logError(`check out ${commit} in the submodule ${submodule?.worktree}`, error)
    }
  }
}

/** Checks out in `worktree`, recursively, each submodule that `checkout` has, at the commit that `tree` records. */
export async function syncSubmodules(checkout: string, worktree: string, tree: ObjectId): Promise<void> {
  const markerPaths = [
    join(checkout, ".gitmodules"),
    join(worktree, ".gitmodules"),
    join(getGitDir(worktree), "modules"),
  ]
  if (!markerPaths.some(lstatIfExists)) return
  await stageSubmodulePaths(worktree, tree)
  await syncNestedSubmodules({ checkout, worktree }, tree, getSubmoduleStore(checkout))
}

/** Returns the directories below the git directory `gitDir` that hold the saved files of removed submodules. */
export function listSavedSubmoduleDirectories(gitDir: string): string[] {
  return listModuleGitDirs(join(gitDir, "modules")).flatMap((moduleGitDir) => [
    ...[join(moduleGitDir, SAVED_FILES_DIRECTORY)].filter((directory) => lstatIfExists(directory)),
    ...listSavedSubmoduleDirectories(moduleGitDir),
  ])
}
