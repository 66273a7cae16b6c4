// Runs the user's pre-commit hook as a check, so that its errors reach the coder before a review is spent.
import { findHook, runHook } from "../git/index.ts"
import { type LockedSession, prepareCommit } from "../session/index.ts"
import type { CapturedOutput, ObjectId, ProcessOptions } from "../util/index.ts"

/** `run` is for display: `runPreCommitHook` runs the hook. */
export const PRE_COMMIT_CHECK = { name: "pre-commit-hook", run: "git hook run pre-commit" }

/** Whether `checkout` has a pre-commit hook that git would run. */
export async function hasPreCommitHook(checkout: string): Promise<boolean> {
  return (await findHook(checkout, "pre-commit")) !== undefined
}

/**
 * Runs the checkout's pre-commit hook as the landing will: on the target branch, with `tree` staged. The caller must
 * have checked `tree` out, and restores the worktree afterwards.
 */
export async function runPreCommitHook(
  session: LockedSession,
  tree: ObjectId,
  options: ProcessOptions,
): Promise<CapturedOutput> {
  const branch = session.state.change.target ?? session.branch
  const hooksDirectory = await prepareCommit(session, { branch, parent: session.revisions.baseCommit, tree })
  return runHook(session.worktree, ["pre-commit"], { ...options, hooksDirectory })
}
