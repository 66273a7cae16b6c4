import { type Snapshot, snapshotCheckout } from "../git/index.ts"
import type { Session, SyncSnapshots } from "../session/index.ts"
import { logAndIgnore } from "../util/index.ts"

type Capture = Promise<Snapshot | undefined>

async function takeSnapshots(session: Session, capture: Capture): Promise<SyncSnapshots | undefined> {
  const [worktree, checkout] = await Promise.all([capture, snapshotCheckout(session.checkout)])
  return worktree && { worktree, checkout }
}

/**
 * Speeds up a prompt that arrives while the previous turn is still being stored, as a queued one does. The checkout is
 * read during that wait, and the worktree is not read a second time.
 */
export class SnapshotPrefetch {
  private runningCapture?: Capture
  private snapshots?: Promise<SyncSnapshots | undefined>

  /** Awaits the `capture` of the worktree at the end of a turn. Until it settles, `start` uses its result. */
  async trackCapture(capture: Capture): Promise<void> {
    this.runningCapture = capture
    try {
      await capture
    } finally {
      this.runningCapture = undefined
    }
  }

  /** Call for every prompt, so that none receives the snapshots of an earlier one. */
  start(session: Session): void {
    const capture = this.runningCapture
    this.snapshots = capture && takeSnapshots(session, capture).catch(logAndIgnore("prefetch the snapshots of a turn"))
  }

  /** Returns the snapshots for the latest prompt, if there are any, and only once. */
  async take(): Promise<SyncSnapshots | undefined> {
    const { snapshots } = this
    this.snapshots = undefined
    return snapshots
  }
}
