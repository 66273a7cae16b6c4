import { dirname, join, resolve } from "node:path"
import { lstatIfExists, type ObjectId, SUBMODULE_MODE } from "../util/index.ts"
import { getGitDir } from "./directories.ts"
import { decodeRawPath, joinNulFields, queryGit, runGit, runGitForBuffer, splitNulFields } from "./run.ts"

/** Checks out `commit`, detached, in the submodule at `directory`. With `force`, local edits are overwritten. */
export async function switchSubmodule(directory: string, commit: ObjectId, { force = false } = {}): Promise<void> {
  await runGit(directory, ["checkout", "--quiet", "--detach", force ? "--force" : "--no-force", commit])
}

/** Records in the submodule's git directory `gitDir` that its working tree is `directory`. */
export async function setSubmoduleWorktree(gitDir: string, directory: string): Promise<void> {
  await runGit(dirname(gitDir), ["config", "--file", join(gitDir, "config"), "core.worktree", directory], {
    env: { GIT_DIR: "/dev/null" },
  })
}

/** Returns the working tree that the submodule's git directory `gitDir` records, if any. */
export async function getSubmoduleWorktree(gitDir: string): Promise<string | undefined> {
  const path = await queryGit(dirname(gitDir), ["config", "--file", join(gitDir, "config"), "core.worktree"], {
    env: { GIT_DIR: "/dev/null" },
  })
  return path && resolve(gitDir, path)
}

export interface Submodule {
  readonly path: string
  readonly commit: ObjectId
}

/** Returns the gitlinks of `tree`. */
export async function listSubmodules(cwd: string, tree: ObjectId): Promise<Submodule[]> {
  // `-d` lists only directories and gitlinks, which are far fewer than files.
  const lines = splitNulFields(await runGitForBuffer(cwd, ["ls-tree", "-r", "-d", "-z", "--full-tree", tree]))
  return lines
    .filter((line) => line.startsWith(SUBMODULE_MODE))
    .map((line) => {
      const [, commit = "", path = ""] = / (\w+)\t(.*)/s.exec(line) ?? []
      return { path: decodeRawPath(path), commit }
    })
}

/**
 * Stages the version in `tree` of each path that is a submodule in only one of `tree` and the index. Git sees neither
 * an unstaged new submodule, nor the files that replace one.
 */
export async function stageSubmodulePaths(directory: string, tree: ObjectId): Promise<void> {
  const diffArgs = ["diff-index", "--cached", "--raw", "-z", "--ignore-submodules=none", tree]
  const fields = splitNulFields(await runGitForBuffer(directory, diffArgs))
  const rawPaths = fields.filter((_rawPath, index) => {
    const modes = index % 2 === 1 ? (fields[index - 1] ?? "").slice(1).split(" ", 2) : []
    return modes.filter((mode) => mode === SUBMODULE_MODE).length === 1
  })
  if (rawPaths.length === 0) return
  const flags = ["--quiet", "--no-recurse-submodules", "--pathspec-from-file=-", "--pathspec-file-nul"]
  await runGit(directory, ["--literal-pathspecs", "reset", ...flags, tree], { input: joinNulFields(rawPaths) })
}

/** Returns the name of each submodule by its path; none if the file that `source` selects is missing or malformed. */
async function readSubmoduleNames(cwd: string, source: string): Promise<Map<string, string>> {
  const output = await queryGit(cwd, ["config", "-z", source, "--get-regexp", String.raw`^submodule\..+\.path$`])
  const matches = [...(output ?? "").matchAll(/submodule\.([^\n]+)\.path\n([^\0]*)\0/g)]
  return new Map(matches.map(([, name = "", path = ""]) => [path, name]))
}

/** Returns the submodule paths that `.gitmodules` declares in `tree`. */
export async function listDeclaredSubmodulePaths(cwd: string, tree: ObjectId): Promise<string[]> {
  return [...(await readSubmoduleNames(cwd, `--blob=${tree}:.gitmodules`)).keys()]
}

/** Returns, by path, where git keeps the git directory of each submodule that `.gitmodules` in `directory` declares. */
export async function listSubmoduleGitDirs(directory: string): Promise<Map<string, string>> {
  if (!lstatIfExists(join(directory, ".gitmodules"))) return new Map()
  const modulesDirectory = join(getGitDir(directory), "modules")
  const names = await readSubmoduleNames(directory, "--file=.gitmodules")
  // Git also ignores a name that leads out of the modules directory.
  const validNames = [...names].filter(
    ([path, name]) => ![path, name].some((text) => text.split(/[\\/]/).includes("..")),
  )
  return new Map(validNames.map(([path, name]) => [path, join(modulesDirectory, name)]))
}
