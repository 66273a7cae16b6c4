// Puts a session's worktree on its copy of the target branch for a commit that is the user's own, and takes it off again.
import { join } from "node:path"
import { attachHead, copyConfig, getBranchTip, resetIndex, updateRefs, writeForwardingHooks } from "../git/index.ts"
import { waitForGitLock } from "../storage/index.ts"
import { type ObjectId, settleBoth } from "../util/index.ts"
import { importSubmoduleCommits } from "../worktree/index.ts"
import type { LockedSession } from "./session.ts"

/** Waits for git's locks on the worktree's index, HEAD and branch, and removes those that a killed command left. */
export async function waitForSessionGitLocks({ gitDir, branch, state }: LockedSession): Promise<void> {
  const branches = [branch, state.worktree.commitBranch?.name ?? branch]
  const paths = ["index", "HEAD", ...branches.map((name) => `refs/heads/${name}`)]
  for (const path of paths) await waitForGitLock(join(gitDir, `${path}.lock`))
}

export interface CommitSetup {
  /** The branch that the commit is for. Hooks and `includeIf onbranch` see this name. */
  readonly branch: string
  readonly parent: ObjectId | undefined
  readonly tree: ObjectId
}

/**
 * Prepares the worktree for a commit that is the user's own: restores their configuration, checks out the session's
 * copy of `branch` at `parent`, and stages `tree`. Returns the directory of their hooks, for `commitStaged`. The files
 * are unchanged, and `checkOutRevisions` restores the rest.
 */
export async function prepareCommit(session: LockedSession, { branch, parent, tree }: CommitSetup): Promise<string> {
  const { worktree, gitDir } = session
  if (session.state.worktree.commitBranch?.name !== branch) await leaveCommitBranch(session)
  const [userHooksDirectory, tip] = await settleBoth(copyConfig(session), getBranchTip(worktree, branch))
  const commitBranch = session.state.worktree.commitBranch ?? { name: branch, previousTip: tip }
  // With this status, the next capture does not treat the commit as the agent's.
  session.update({ worktree: { status: "needs-checkout", commitBranch } })
  await waitForSessionGitLocks(session)
  await settleBoth(attachHead(worktree, branch, parent), resetIndex(worktree, tree))
  await importSubmoduleCommits(session)
  const hooksDirectory = join(gitDir, "commit-hooks")
  writeForwardingHooks(userHooksDirectory, hooksDirectory)
  return hooksDirectory
}

/** Reverts what `prepareCommit` did to HEAD and to the session's copy of the target. Returns whether it had to. */
export async function leaveCommitBranch(session: LockedSession): Promise<boolean> {
  const { gitDir, branch } = session
  const { commitBranch } = session.state.worktree
  if (!commitBranch) return false
  const { baseCommit, headCommit = baseCommit } = session.revisions
  await attachHead(gitDir, branch, headCommit)
  await updateRefs(gitDir, { [`refs/heads/${commitBranch.name}`]: commitBranch.previousTip })
  session.update({ worktree: { commitBranch: undefined } })
  return true
}
