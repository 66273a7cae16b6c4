import { realpathSync } from "node:fs"
import { GitError, runGit, spawnGit } from "./run.ts"

export interface RepositoryLayout {
  /** The real path of the working tree's root. */
  readonly checkout: string
  /** The real path of the git directory that all worktrees of the repository share. */
  readonly gitCommonDir: string
}

/**
 * Locates the repository that contains `directory`, or returns `undefined` if there is none. Any other failure, such
 * as a `safe.directory` violation, is thrown.
 */
export async function findRepositoryLayout(directory: string): Promise<RepositoryLayout | undefined> {
  const args = ["rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir"]
  const { code, stdout, stderr } = await spawnGit(directory, args, { env: { LC_ALL: "C" } })
  if (/not a git repository \(or any/.test(stderr)) return undefined
  const [checkout, gitCommonDir] = stdout.toString().split("\n")
  if (code !== 0 || !checkout || !gitCommonDir) throw new GitError(args, stderr)
  return { checkout: realpathSync(checkout), gitCommonDir: realpathSync(gitCommonDir) }
}

export async function isShallowRepository(cwd: string): Promise<boolean> {
  return (await runGit(cwd, ["rev-parse", "--is-shallow-repository"])) === "true"
}
