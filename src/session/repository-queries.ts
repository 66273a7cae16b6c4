// Answers the tool policy's questions about the file system and git.
import { existsSync } from "node:fs"
import { homedir } from "node:os"
import { dirname, join } from "node:path"
import { filterIgnoredFiles, getGitDir } from "../git/index.ts"
import type { GitLocation, PolicyContext, RepositoryQueries } from "../policy/index.ts"
import { isWithin } from "../util/index.ts"
import { resolveRealPath, splitAtMissingSegment } from "./real-path.ts"

/** Finds the working tree that contains `path` as git does, without the cost of spawning git. */
function findRepository(path: string): GitLocation | undefined {
  for (let directory = splitAtMissingSegment(path).existingPath; ; directory = dirname(directory)) {
    if (existsSync(join(directory, ".git")))
      return { topLevel: directory, gitDir: resolveRealPath(getGitDir(directory)) }
    if (dirname(directory) === directory) return undefined
  }
}

/** Returns those of `paths` below `root` that their own repository ignores, or whose nested repository is ignored. */
async function findIgnoredPaths(root: string, paths: readonly string[]): Promise<Set<string>> {
  const pathsByRepository = new Map<string, string[]>()
  for (const path of paths) {
    if (path === root || !isWithin(root, path)) continue
    const topLevel = findRepository(dirname(path))?.topLevel ?? root
    const repositoryPaths = pathsByRepository.get(topLevel) ?? []
    repositoryPaths.push(path)
    pathsByRepository.set(topLevel, repositoryPaths)
  }
  const ignoredPaths: string[] = []
  for (const [topLevel, repositoryPaths] of pathsByRepository) {
    const isRepositoryIgnored = (await findIgnoredPaths(root, [topLevel])).size > 0
    ignoredPaths.push(...(isRepositoryIgnored ? repositoryPaths : await filterIgnoredFiles(topLevel, repositoryPaths)))
  }
  return new Set(ignoredPaths)
}

/** Returns the implementation of the policy's `RepositoryQueries` on the real file system and git. */
export function createRepositoryQueries({ checkout, session }: PolicyContext): RepositoryQueries {
  return {
    homeDirectory: homedir(),
    resolveRealPath,
    pathExists: existsSync,
    findRepository,
    findIgnoredPaths: (paths) => findIgnoredPaths(session?.worktree ?? checkout, paths),
  }
}
