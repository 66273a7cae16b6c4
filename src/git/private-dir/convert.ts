// Converts a linked worktree, which format 1 used for sessions and their submodules, to a private git directory.
import { cpSync } from "node:fs"
import { join } from "node:path"
import { listDirectory, lstatIfExists, writeFileIfChanged } from "../../util/index.ts"
import { updateRefs } from "../refs.ts"
import { queryGit } from "../run.ts"

/** The entries of a linked worktree's git directory that tie it to its repository or to its ref format. */
const LINK_ENTRIES = ["HEAD", "commondir", "gitdir", "locked", "config.worktree", "refs", "reftable", "info"]
/** Refs of an unfinished operation. Under reftable they are not files, and so are not copied with the others. */
const OPERATION_REFS = ["CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD", "ORIG_HEAD"]

/** Copies HEAD, its reflog, the index and any unfinished operation from `linkedGitDir` to the private `gitDir`. */
export async function copyWorktreeState(linkedGitDir: string, gitDir: string): Promise<void> {
  for (const name of listDirectory(linkedGitDir)) {
    if (LINK_ENTRIES.includes(name) || name.endsWith(".lock")) continue
    const options = { recursive: true, preserveTimestamps: true, verbatimSymlinks: true }
    cpSync(join(linkedGitDir, name), join(gitDir, name), options)
  }
  const queryLinked = (...args: string[]): Promise<string | undefined> =>
    queryGit(linkedGitDir, args, { env: { GIT_DIR: linkedGitDir } })
  const branchRef = await queryLinked("symbolic-ref", "--quiet", "HEAD")
  const head = branchRef ? `ref: ${branchRef}` : await queryLinked("rev-parse", "--verify", "HEAD")
  if (head) writeFileIfChanged(join(gitDir, "HEAD"), `${head}\n`)
  for (const ref of lstatIfExists(join(linkedGitDir, "reftable")) ? OPERATION_REFS : []) {
    await updateRefs(gitDir, { [ref]: await queryLinked("rev-parse", "--verify", "--quiet", ref) })
  }
}
