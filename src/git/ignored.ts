import { relative, resolve } from "node:path"
import { decodeRawPath, GitError, runGitForBuffer, spawnGit, splitNulFields } from "./run.ts"

/** Returns those of the absolute `paths` that git ignores. All must be within the working tree at `root`. */
export async function filterIgnoredFiles(root: string, paths: readonly string[]): Promise<string[]> {
  const args = ["check-ignore", "-z", "--stdin"]
  // The "./" keeps a name that starts with a colon from being parsed as pathspec magic.
  const input = paths.map((path) => `./${relative(root, path)}\0`).join("")
  const { code, stdout, stderr } = await spawnGit(root, args, { input })
  // Exit code 1 means that no path is ignored.
  if (code !== 0 && code !== 1) throw new GitError(args, stderr)
  return splitNulFields(stdout).map((rawPath) => resolve(root, decodeRawPath(rawPath)))
}

/**
 * Returns the untracked files and directories of `directory` that match the gitignore patterns in `patternFile`.
 * `node_modules` directories are listed whole, and not searched.
 */
export async function listUntrackedMatches(directory: string, patternFile: string): Promise<string[]> {
  const patterns = [`--exclude-from=${patternFile}`, "--exclude=node_modules/"]
  const output = await runGitForBuffer(directory, [
    "ls-files",
    "-z",
    "--others",
    "--ignored",
    "--directory",
    ...patterns,
  ])
  return splitNulFields(output).map((rawPath) => decodeRawPath(rawPath).replace(/\/$/, ""))
}

/** Returns the paths of the tracked and untracked files in the working tree `directory`, without ignored ones. */
export async function listWorkingTreeFiles(directory: string): Promise<string[]> {
  const output = await runGitForBuffer(directory, ["ls-files", "-z", "--cached", "--others", "--exclude-standard"])
  return splitNulFields(output).map(decodeRawPath)
}
