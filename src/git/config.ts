// Queries about the git installation and its configuration.
import type { CapturedOutput } from "../util/index.ts"
import { createGitClient } from "./client.ts"
import { queryGit, runGitAndCapture } from "./run.ts"
import { getCommitTree } from "./trees.ts"

/** Returns a version such as "2.39.5", or `undefined` if git is not installed. */
export async function getGitVersion(cwd: string): Promise<string | undefined> {
  const { installed, major, minor, patch } = await createGitClient(cwd).version()
  return installed ? `${major}.${minor}.${patch}` : undefined
}

/** Returns the committer as "Name <email>", or `undefined` if git has no identity and would refuse to commit. */
export async function getCommitterIdentity(cwd: string): Promise<string | undefined> {
  const identityWithTimestamp = await queryGit(cwd, ["var", "GIT_COMMITTER_IDENT"])
  return identityWithTimestamp?.replace(/ \d+ [+-]\d+$/, "")
}

export async function isSigningEnabled(cwd: string): Promise<boolean> {
  return (await queryGit(cwd, ["config", "--type=bool", "commit.gpgSign"])) === "true"
}

/** Signs an unreferenced commit, to test that signing works as it must in a merge: without a terminal. */
export async function signTestCommit(cwd: string, timeoutMs: number): Promise<CapturedOutput> {
  const emptyTree = await getCommitTree(cwd, undefined)
  return runGitAndCapture(cwd, ["commit-tree", "-S", "-m", "Codeforge", emptyTree], { timeoutMs, useObjectStore: true })
}
