// Brings the user's commits, uncommitted edits and ignored files into a session's worktree.
import { join } from "node:path"
import {
  attachHead,
  computeChange,
  copyConfig,
  findFilesWithConflictMarkers,
  findOperationInProgress,
  getCommitTree,
  getCurrentBranch,
  getOperationInProgress,
  isAncestor,
  isGitDir,
  resolveRevision,
  type Snapshot,
  snapshotCheckout,
} from "../../git/index.ts"
import { readSettingsIfValid } from "../../storage/index.ts"
import { formatMessage, logError, type ObjectId, removePath, settleBoth } from "../../util/index.ts"
import { captureWorktreeState } from "../capture.ts"
import { syncRefs } from "../git-dir.ts"
import { runPostCheckoutHook } from "../post-checkout.ts"
import { provisionWorktree, runSetup } from "../provisioning.ts"
import type { LockedSession, Session } from "../session.ts"
import type { IncludedUncommittedPaths, SessionState } from "../state.ts"
import { createChangeReplacementPatch } from "../state-patch.ts"
import { hasWorktreeFiles, isWorktreeOpen } from "../worktree-lifecycle.ts"
import { rebaseChange } from "./rebase.ts"

type Notice = string | undefined

export interface SyncSnapshots {
  readonly worktree: Snapshot
  readonly checkout: Snapshot
}

/** Creates the worktree at the user's HEAD, so that this can run while the checkout's snapshot is being taken. */
async function initializeWorktree(session: LockedSession): Promise<Snapshot> {
  const baseCommit = await resolveRevision(session.checkout, "HEAD")
  const tree = await getCommitTree(session.checkout, baseCommit)
  session.update({ revisions: { baseCommit, baseTree: tree, workTree: tree }, worktree: { status: "needs-checkout" } })
  return captureWorktreeState(session)
}

/** Restores the user's git configuration and hooks in the session, and then captures its worktree. */
async function captureWithUserConfig(session: LockedSession): Promise<Snapshot> {
  if (isGitDir(session.gitDir)) await copyConfig(session)
  try {
    return await captureWorktreeState(session)
  } catch (error) {
    // No ref protects the base commit of a session without work, so the user may have rewritten and pruned it.
    const { baseCommit } = session.revisions
    const isUnprotected = baseCommit !== undefined && !session.state.retention.hasRefs
    if (!isUnprotected || (await resolveRevision(session.checkout, `${baseCommit}^{commit}`))) throw error
    logError(`read the worktree, whose base commit ${baseCommit} no longer exists`, error)
    await removePath(join(session.gitDir, "index"))
    await attachHead(session.gitDir, session.branch, undefined)
    return initializeWorktree(session)
  }
}

/** Returns the change's included paths without those that the user has committed or reverted in the checkout. */
export function filterStillUncommitted({ change }: SessionState, checkoutSnapshot: Snapshot): IncludedUncommittedPaths {
  const dirtyPaths = new Set(checkoutSnapshot.dirty)
  return Object.fromEntries(Object.entries(change.includedUncommittedPaths).filter(([path]) => dirtyPaths.has(path)))
}

/** Returns a notice if the rebase undid the agent's branch switch or reset. The arguments are from before the rebase. */
async function describeRestoredHead(
  { worktree, branch, state }: Session,
  { branch: previousBranch, head: previousHead }: Snapshot,
  baseCommit: ObjectId | undefined,
): Promise<Notice> {
  if (!previousBranch || !previousHead) return undefined
  if (previousBranch !== branch) {
    if ((await getCurrentBranch(worktree)) !== branch) return undefined
    return `To sync the user's work, the worktree was switched from ${previousBranch} back to ${branch}. ${previousBranch} keeps its commits; to push newer ones there: git push <remote> HEAD:${previousBranch}`
  }
  const wasReset = baseCommit && previousHead !== baseCommit && (await isAncestor(worktree, previousHead, baseCommit))
  if (!wasReset) return undefined
  return `The agent's reset did not move ${state.change.target ?? "the checkout"}, and the worktree has its commits again. To undo a commit: git revert, then /merge.`
}

/** Records that the checkout is on `branch` instead of the target. Returns a notice once for each such branch. */
function recordBranchSwitch(session: LockedSession, branch = "no branch"): Notice {
  const { notifiedBranch, target = "no branch" } = session.state.change
  if (notifiedBranch === branch) return undefined
  session.update({ change: { notifiedBranch: branch } })
  return `The checkout is now on ${branch}, but this chat's change is for ${target}. The worktree is not synced until the checkout is back on ${target}, or the change is merged (/merge --into <branch>) or discarded.`
}

function describeConflicts(paths: readonly string[]): Notice {
  if (paths.length === 0) return undefined
  return formatMessage(
    "Newer work in the checkout conflicts with this session's change in:",
    [...new Set(paths)],
    "The checkout is unchanged. In the worktree, conflict markers show both sides, for the agent to resolve.",
  )
}

/** Rebases the change onto the checkout, unless that is on another branch or a git operation is in progress. */
async function rebaseOntoCheckout(
  session: LockedSession,
  checkoutSnapshot: Snapshot,
  worktreeSnapshot: Snapshot,
): Promise<Notice[]> {
  const { checkout, worktree, state, revisions, hasChange: hadChange } = session
  const checkoutOperation = await findOperationInProgress(checkout)
  // During a rebase HEAD is detached, and the target is the branch that is being rebased.
  const target = checkoutSnapshot.branch ?? checkoutOperation?.branch
  if (hadChange && target !== state.change.target) return [recordBranchSwitch(session, target)]
  if (hadChange && (checkoutOperation || getOperationInProgress(worktree))) return []

  // The capture may have added markers when it restored user edits that the agent's git commands had removed.
  const restoredChange = await computeChange(checkout, worktreeSnapshot.tree, revisions.workTree)
  const restoreConflicts = await findFilesWithConflictMarkers(checkout, restoredChange)
  const includedUncommittedPaths = filterStillUncommitted(state, checkoutSnapshot)
  const rebaseConflicts = await rebaseChange(session, {
    onto: { baseCommit: checkoutSnapshot.head, baseTree: checkoutSnapshot.tree },
    snapshot: worktreeSnapshot,
    change: { target, notifiedBranch: undefined, includedUncommittedPaths },
  })

  const hasUserCommittedChange = hadChange && !session.hasChange && !session.state.change.conflictState
  if (hasUserCommittedChange) session.update(createChangeReplacementPatch({ change: { target } }))
  if (!hadChange && state.question?.pausedMerge) session.update({ question: undefined })
  return [
    describeConflicts([...restoreConflicts, ...rebaseConflicts]),
    await describeRestoredHead(session, worktreeSnapshot, revisions.baseCommit),
  ]
}

/** Whether `snapshots` match the stored revisions, so that a sync based on them overwrites no file. */
function matchesRevisions(session: Session, { worktree, checkout }: SyncSnapshots): boolean {
  if (!isWorktreeOpen(session)) return false
  const { baseCommit, baseTree, workTree } = session.revisions
  return checkout.head === baseCommit && checkout.tree === baseTree && worktree.tree === workTree
}

async function takeSnapshots(
  session: LockedSession,
  { isNewWorktree, prefetched }: { readonly isNewWorktree: boolean; readonly prefetched?: SyncSnapshots },
): Promise<SyncSnapshots> {
  if (prefetched && matchesRevisions(session, prefetched)) {
    await copyConfig(session)
    return prefetched
  }
  const [worktree, checkout] = await settleBoth(
    isNewWorktree ? initializeWorktree(session) : captureWithUserConfig(session),
    snapshotCheckout(session.checkout),
  )
  return { worktree, checkout }
}

/**
 * Opens the session's worktree, rebases the change onto the checkout, updates the copies of ignored files, and runs
 * the post-checkout hook and `setup` if they are due. Returns notices for both the user and the agent.
 * The `prefetched` snapshots replace new ones only if they leave nothing to rebase.
 */
export async function syncFromCheckout(session: LockedSession, prefetched?: SyncSnapshots): Promise<string[]> {
  const hadFiles = hasWorktreeFiles(session)
  const isNewWorktree = !session.state.revisions || (!session.hasChange && !hadFiles)
  const hadGitDir = isGitDir(session.gitDir)
  const { worktree: worktreeSnapshot, checkout: checkoutSnapshot } = await takeSnapshots(session, {
    isNewWorktree,
    prefetched,
  })
  if (hadGitDir) await syncRefs(session, worktreeSnapshot)
  const notices = await rebaseOntoCheckout(session, checkoutSnapshot, worktreeSnapshot)

  const operation = session.hasChange ? undefined : await findOperationInProgress(session.checkout)
  if (operation) {
    notices.push(
      `The checkout is in the middle of a ${operation.name}, which cannot be finished from a worktree. To have the agent work on that, the user types /isolate off before it edits anything.`,
    )
  }
  if (isNewWorktree && checkoutSnapshot.oversized.length > 0) {
    const summary = "These untracked files are too large to copy into the worktree:"
    notices.push(formatMessage(summary, checkoutSnapshot.oversized, "They are left out."))
  }

  await provisionWorktree(session, checkoutSnapshot.ignored)
  const settings = readSettingsIfValid(session.checkout)
  if (settings && !getOperationInProgress(session.worktree)) {
    const hookResult = hadFiles ? {} : await runPostCheckoutHook(session, settings.check_timeout_ms)
    const setupResult = await runSetup(session, settings)
    notices.push(...[hookResult, setupResult].flatMap(({ failure, revertNotice }) => [failure, revertNotice]))
  }
  return notices.filter((notice) => notice !== undefined)
}
