import { applyEntriesToTree } from "../git/index.ts"
import { setPlanStatus } from "../knowledge/index.ts"
import type { DiffEntry } from "../util/index.ts"
import { captureWorktreeState } from "./capture.ts"
import { saveAndCheckOut } from "./revisions.ts"
import type { LockedSession } from "./session.ts"
import { createUndoBarrierPatch } from "./state-patch.ts"
import { getActivePrompts } from "./user-prompts.ts"

/**
 * Makes the latest landing part of the change again, once its target has moved back. The session must be based on the
 * landed commit. `revertedEntries` are the edits that took the landing out of the user's files. Idempotent.
 */
export async function reopenLandedChange(session: LockedSession, revertedEntries: readonly DiffEntry[]): Promise<void> {
  const { landing } = session.state
  if (!landing) return
  const snapshot = await captureWorktreeState(session)
  const { checkout, repository, revisions, state } = session
  const appliedPaths = Object.fromEntries(
    landing.includedPaths.map((path) => [path, { ...landing.appliedPaths?.[path], source: "applied" as const }]),
  )
  // After `--only` the session has kept the prompts of the landing.
  const laterPrompts = getActivePrompts(state).filter(
    (prompt) =>
      !landing.userPrompts.some(({ messageId, text }) => messageId === prompt.messageId && text === prompt.text),
  )
  if (landing.planId) setPlanStatus(repository.stateDirectory, landing.planId, "open")
  const patch = {
    ...createUndoBarrierPatch(state),
    revisions: {
      baseCommit: landing.previousTip,
      baseTree: await applyEntriesToTree(checkout, revisions.baseTree, revertedEntries),
      workTree: revisions.workTree,
      headCommit: revisions.headCommit ?? (landing.hasAgentCommits ? landing.commit : undefined),
    },
    change: {
      planId: state.change.planId ?? landing.planId,
      includedUncommittedPaths: { ...appliedPaths, ...state.change.includedUncommittedPaths },
    },
    conversation: { userPrompts: [...landing.userPrompts, ...laterPrompts] },
    landing: undefined,
  }
  await saveAndCheckOut(session, patch, snapshot)
}
