// Implements /undo and /redo with one checkpoint for each turn, so that only the agent's edits are reverted.
import { diffTrees, mergeTrees, restorePathsInTree, snapshotCheckout, writeEntries } from "../git/index.ts"
import { formatMessage, joinParagraphs, type ObjectId } from "../util/index.ts"
import { captureWorktreeState } from "./capture.ts"
import { saveAndCheckOut } from "./revisions.ts"
import { saveState } from "./save-state.ts"
import type { LockedSession, Session } from "./session.ts"
import type { SessionState, TreePair } from "./state.ts"
import { getActivePrompts } from "./user-prompts.ts"

const MAX_CHECKPOINTS = 100

/** One turn, in the direction in which it is replayed. */
interface ReplayStep {
  readonly from: TreePair
  readonly to: TreePair
}

/** Returns the stored trees or, with isolation off, the checkout's tree, based on `turnBaseTree` or else on itself. */
async function readCheckpointTrees(session: Session, turnBaseTree?: ObjectId): Promise<TreePair> {
  if (session.state.identity.isolated) {
    const { baseTree, workTree } = session.revisions
    return { baseTree, workTree }
  }
  const { tree } = await snapshotCheckout(session.checkout)
  return { baseTree: turnBaseTree ?? tree, workTree: tree }
}

/** Deletes the undone checkpoints and prompts, so that they can no longer be redone. */
export function clearRedoHistory(session: LockedSession): void {
  const { checkpoints, undoneCount } = session.state.undo
  session.update({ conversation: { userPrompts: getActivePrompts(session.state), undoneFromMessageId: undefined } })
  if (undoneCount > 0) session.update({ undo: { checkpoints: checkpoints.slice(0, -undoneCount), undoneCount: 0 } })
}

/** Opens the checkpoint for the turn that `messageId` starts, and clears the redo history. Call after a sync. */
export async function beginCheckpoint(session: LockedSession, messageId: string): Promise<void> {
  await endCheckpoint(session)
  clearRedoHistory(session)
  const checkpoint = { messageId, before: await readCheckpointTrees(session) }
  session.update({ undo: { checkpoints: [...session.state.undo.checkpoints, checkpoint].slice(-MAX_CHECKPOINTS) } })
}

/** Completes the open checkpoint, if any, or deletes it if its turn changed no files. Call after a capture. */
export async function endCheckpoint(session: LockedSession): Promise<void> {
  const { undo, identity } = session.state
  const checkpoint = undo.checkpoints.at(-1)
  if (!checkpoint || checkpoint.after) return
  const after = await readCheckpointTrees(session, checkpoint.before.baseTree)
  const checkpoints = undo.checkpoints.slice(0, -1)
  if (after.workTree !== checkpoint.before.workTree) checkpoints.push({ ...checkpoint, after })
  // The capture has already protected an isolated session's trees from `git gc`.
  if (identity.isolated) session.update({ undo: { checkpoints } })
  else await saveState(session, { undo: { checkpoints } })
}

/** Returns the steps that lead from `undoneCount` undone checkpoints to `requestedCount`. */
function listReplaySteps({ checkpoints, undoneCount }: SessionState["undo"], requestedCount: number): ReplayStep[] {
  const currentIndex = checkpoints.length - undoneCount
  const requestedIndex = checkpoints.length - requestedCount
  const steps = checkpoints.map(({ before, after = before }) => ({ from: before, to: after }))
  if (requestedIndex >= currentIndex) return steps.slice(currentIndex, requestedIndex)
  const undoneSteps = steps.slice(requestedIndex, currentIndex).reverse()
  return undoneSteps.map(({ from, to }) => ({ from: to, to: from }))
}

/** Applies `steps` to `startTree`. A step leaves a file unchanged if they conflict; `skippedPaths` lists those files. */
async function replaySteps(
  cwd: string,
  startTree: ObjectId,
  steps: readonly ReplayStep[],
): Promise<{ tree: ObjectId; skippedPaths: string[] }> {
  let tree = startTree
  const skippedPaths = new Set<string>()
  for (const { from, to } of steps) {
    // Rebase `to` onto the base of `from`, so that the user's edits during the turn are not part of the step.
    const rebased = await mergeTrees(cwd, { ancestor: to.baseTree, ours: to.workTree, theirs: from.baseTree })
    const merged = await mergeTrees(cwd, { ancestor: from.workTree, ours: tree, theirs: rebased.tree })
    const conflictedPaths = [...rebased.conflicts, ...merged.conflicts]
    for (const path of conflictedPaths) skippedPaths.add(path)
    tree = await restorePathsInTree(cwd, merged.tree, { source: tree, paths: conflictedPaths })
  }
  return { tree, skippedPaths: [...skippedPaths] }
}

/**
 * Reverts the turns from `messageId` onwards, and redoes any earlier ones that are undone. Without `messageId`, redoes
 * all. Returns a warning about what could not be reverted.
 */
export async function undoToMessage(
  session: LockedSession,
  messageId: string | undefined,
): Promise<string | undefined> {
  const { checkout } = session
  const { isolated } = session.state.identity
  session.update({ conversation: { undoneFromMessageId: messageId } })
  if (isolated && !session.state.revisions) return undefined
  const snapshot = isolated ? await captureWorktreeState(session) : await snapshotCheckout(checkout)
  await endCheckpoint(session)

  const { undo } = session.state
  // Message ids sort by time. `messageId` itself need not have a checkpoint.
  const undoneCount = messageId ? undo.checkpoints.filter((checkpoint) => checkpoint.messageId >= messageId).length : 0
  const currentTree = isolated ? session.revisions.workTree : snapshot.tree
  const { tree, skippedPaths } = await replaySteps(checkout, currentTree, listReplaySteps(undo, undoneCount))
  if (isolated) {
    const revisions = { ...session.revisions, workTree: tree }
    await saveAndCheckOut(session, { revisions, undo: { undoneCount } }, snapshot)
  } else {
    await writeEntries(checkout, await diffTrees(checkout, currentTree, tree))
    session.update({ undo: { undoneCount } })
  }

  const isBeforeBarrier = messageId !== undefined && messageId <= (undo.barrierMessageId ?? "")
  return joinParagraphs(
    isBeforeBarrier &&
      "Merges, applies and discards since that message are not undone. /undo-merge takes back the latest merge.",
    skippedPaths.length > 0 &&
      formatMessage("These files were edited again after that turn, and were not changed:", skippedPaths),
  )
}
