import { queryGit } from "./run.ts"

/** Returns true if `git branch` would accept `name` as it is. */
export async function isValidBranchName(cwd: string, name: string): Promise<boolean> {
  // The output differs from `name` if git has expanded it, as it does with "@{-1}".
  return (await queryGit(cwd, ["check-ref-format", "--branch", name])) === name
}
