// The life cycle of a session's private git directory.
import { join } from "node:path"
import {
  attachHead,
  copyRefs,
  ensureObjectStore,
  getBranchTip,
  getCurrentBranch,
  isGitDir,
  preparePrivateGitDir,
  type Snapshot,
  startBranch,
  updateRefs,
} from "../git/index.ts"
import { removePath, settleBoth } from "../util/index.ts"
import { savePushedBranches } from "./push/own-branches.ts"
import type { LockedSession } from "./session.ts"
import { endSessionRefs, saveSessionRefs } from "./session-refs.ts"

/** Subdirectories of the git directory that hold build output and logs, and go with the worktree's files. */
const DISPOSABLE_DIRECTORIES = ["build", "checks"]

/**
 * Creates the session's git directory, with HEAD on its branch at the stored revisions. An existing one is reused, and
 * its HEAD is moved there only with `resetsHead`.
 */
export async function openGitDir(
  session: LockedSession,
  { resetsHead }: { readonly resetsHead: boolean },
): Promise<void> {
  const { checkout, gitDir, branch } = session
  const { baseCommit, headCommit = baseCommit } = session.revisions
  const isNew = !isGitDir(gitDir)
  // These were in a git directory that has been deleted by hand.
  if (isNew && session.state.retention.sessionRefs.length > 0) await endSessionRefs(session)
  if (isNew) session.update({ worktree: { commitBranch: undefined } })
  const [startPoint] = await settleBoth(
    session.state.change.target ?? getCurrentBranch(checkout),
    preparePrivateGitDir(session, { store: await ensureObjectStore(checkout), branch }),
  )
  // A crash can leave a new git directory without its branch.
  const isUnborn = isNew || !(await getBranchTip(gitDir, branch))
  if (isUnborn && baseCommit) await startBranch(gitDir, branch, { commit: baseCommit, startPoint })
  const movesHead = isNew ? headCommit !== baseCommit : isUnborn || resetsHead
  if (movesHead) await attachHead(gitDir, branch, headCommit)
}

/** Deletes the git directory of a closed worktree, unless the session has a change or refs of its own there. */
export async function closeGitDir(session: LockedSession): Promise<void> {
  const { gitDir } = session
  savePushedBranches(session)
  const isNeeded = (await saveSessionRefs(session)).length > 0 || session.hasChange
  const paths = isNeeded ? DISPOSABLE_DIRECTORIES.map((name) => join(gitDir, name)) : [gitDir]
  await Promise.all(paths.map(removePath))
}

/**
 * Sets the refs and stash of the session's git directory to the user's, and keeps the refs and
 * stash entries that the session made. `snapshot` is the result of `captureWorktreeState`.
 */
export async function syncRefs(session: LockedSession, { branch, head }: Snapshot): Promise<void> {
  const { worktree } = session
  const { baseCommit, headCommit = baseCommit } = session.revisions
  // Resetting the checked-out branch would turn the difference between its two commits into an edit by the agent.
  async function leaveResetBranch(resetRefs: readonly string[]): Promise<void> {
    if (!head || !resetRefs.includes(`refs/heads/${branch}`)) return
    if (head === headCommit) await attachHead(worktree, session.branch, head)
    else await updateRefs(worktree, { HEAD: head })
  }
  await copyRefs(session, { beforeReset: leaveResetBranch })
}
