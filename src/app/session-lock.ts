import { type PendingWrite, recoverPendingWrites } from "../merge/index.ts"
import {
  captureWorktreeState,
  captureWorktreeStateIfPresent,
  isWorktreeOpen,
  type LockedSession,
  type Session,
} from "../session/index.ts"

/**
 * Calls `run` under the session's lock, after recording activity and completing any write to the checkout that a crash
 * interrupted. `recoveredWrite` is that write, if it was this session's.
 */
export function withRecoveredSession<T>(
  session: Session,
  run: (session: LockedSession, recoveredWrite: PendingWrite | undefined) => Promise<T>,
): Promise<T> {
  return session.withLock(async (locked) => {
    session.recordActivity()
    return run(locked, await recoverPendingWrites(locked))
  })
}

/** Whether a merge or a check holds the session's lock. Both may take minutes, and have captured the worktree. */
export function isMergingOrChecking(session: Session): boolean {
  // A check sets this status while its command runs. See `withTreeCheckedOut`.
  return session.isMerging || (session.isLocked && session.state.worktree.status === "needs-checkout")
}

/** Captures the edits made in the worktree since the last turn. It waits for the lock, except during a merge or a check. */
export async function refreshSessionState(session: Session): Promise<void> {
  if (isMergingOrChecking(session)) return
  await withRecoveredSession(session, async (locked) => {
    if (isWorktreeOpen(session)) await captureWorktreeState(locked)
  })
}

/** Updates the stored state from the worktree, if there is one, and returns whether the session has a change. */
export async function captureHasChange(session: LockedSession): Promise<boolean> {
  await captureWorktreeStateIfPresent(session)
  return session.hasChange
}
