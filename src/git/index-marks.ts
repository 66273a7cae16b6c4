// Reads the flags and the conflict records in an index.
import { join } from "node:path"
import { BoundedMap, computeFilesHash } from "../util/index.ts"
import { getGitDir } from "./directories.ts"
import { decodeRawPath, type GitOptions, runGitForBuffer } from "./run.ts"

interface IndexMarks {
  readonly flaggedRawPaths: readonly string[]
  readonly unmergedPaths: readonly string[]
}

const MAX_CACHED_INDEXES = 16
/** By the hash of an index file. Most turns leave the index unchanged. */
const marksCache = new BoundedMap<string, IndexMarks>(MAX_CACHED_INDEXES)

function parseIndexMarks(output: Buffer): IndexMarks {
  const text = `\0${output.toString("latin1")}`
  const listMatches = (pattern: RegExp): string[] => [...text.matchAll(pattern)].map((match) => match[1] ?? "")
  // The tag is in lower case for assume-unchanged, S for skip-worktree, M for unmerged, and U for resolved.
  const unmergedRawPaths = listMatches(/\0(?:[Mm] |U [^\t]+\t)([^\0]+)/g)
  return {
    flaggedRawPaths: listMatches(/\0[a-zS] ([^\0]+)/g),
    unmergedPaths: [...new Set(unmergedRawPaths.map(decodeRawPath))],
  }
}

function readIndexMarks(directory: string, options?: GitOptions): Promise<IndexMarks> {
  const indexPath = options?.env?.GIT_INDEX_FILE ?? join(getGitDir(directory), "index")
  const args = ["ls-files", "-v", "-z", "--cached", "--resolve-undo"]
  return marksCache.getOrCompute(
    () => computeFilesHash([indexPath]),
    async () => parseIndexMarks(await runGitForBuffer(directory, args, options)),
  )
}

/** Returns the raw paths of the index entries that are marked assume-unchanged or skip-worktree. */
export async function listFlaggedPaths(directory: string, options?: GitOptions): Promise<readonly string[]> {
  return (await readIndexMarks(directory, options)).flaggedRawPaths
}

/** Returns the paths that the index of `worktree` lists as unmerged, or as resolved by `git add` after a conflict. */
export async function listUnmergedPaths(worktree: string): Promise<readonly string[]> {
  return (await readIndexMarks(worktree)).unmergedPaths
}
