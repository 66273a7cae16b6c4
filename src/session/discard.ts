// Ends a session's change, stores discarded changes, and copies a stored change into a session.

import { join } from "node:path"
import { z } from "zod"
import { CODEFORGE_REF_PREFIX, releaseObjects, type WorkingTreeStatus } from "../git/index.ts"
import { setPlanStatus } from "../knowledge/index.ts"
import { JsonStore } from "../storage/index.ts"
import { deleteBackup } from "../worktree/index.ts"
import { captureWorktreeStateIfPresent } from "./capture.ts"
import type { Repository } from "./repository.ts"
import { saveAndCheckOut } from "./revisions.ts"
import { retainState, saveState } from "./save-state.ts"
import type { LockedSession } from "./session.ts"
import { endSessionRefs } from "./session-refs.ts"
import { type RebaseBase, type SessionState, sessionStateSchema } from "./state.ts"
import { applyPatches, createChangeReplacementPatch, createUndoBarrierPatch } from "./state-patch.ts"
import { closeWorktree, openWorktree } from "./worktree-lifecycle.ts"

const discardedChangeSchema = z.object({
  /** The session's id and a sequence number, such as "3f9a1c2e-1". */
  name: z.string(),
  discardedAt: z.number(),
  /** Whether `retention_days` applies. It does not to the change of a deleted host session. */
  expires: z.boolean(),
  state: sessionStateSchema,
})
export type DiscardedChange = z.infer<typeof discardedChangeSchema>

const discardCounterSchema = z.object({ sequenceNumber: z.number() })

function openDiscardedStore({ stateDirectory }: Repository): JsonStore<DiscardedChange> {
  return new JsonStore(join(stateDirectory, "discarded"), discardedChangeSchema, { mirrored: true })
}

function getDiscardedRefPrefix(name: string): string {
  return `${CODEFORGE_REF_PREFIX}/discarded/${name}`
}

/** Returns the session id in `name`, which is either a discarded change's name or already a session id. */
export function parseSessionId(name: string): string {
  return name.replace(/-\d+$/, "")
}

/** Returns a name that no discarded change has had. Its counter outlives the changes and the session's state. */
function allocateDiscardedName(repository: Repository, sessionId: string): string {
  const counters = new JsonStore(join(repository.stateDirectory, "discard-counters"), discardCounterSchema)
  const sessionNames = openDiscardedStore(repository)
    .listKeys()
    .filter((name) => name.startsWith(`${sessionId}-`))
  const sequenceNumbers = sessionNames.map((name) => Number(name.split("-")[1]))
  const sequenceNumber = Math.max(counters.readIfValid(sessionId)?.sequenceNumber ?? 0, ...sequenceNumbers) + 1
  counters.write(sessionId, { sequenceNumber })
  return `${sessionId}-${sequenceNumber}`
}

/** Returns the repository's discarded changes, newest first. */
export function listDiscardedChanges(repository: Repository): DiscardedChange[] {
  const changes = openDiscardedStore(repository).readAll()
  return changes.sort((a, b) => b.discardedAt - a.discardedAt)
}

interface ResetOptions extends RebaseBase {
  /** The worktree's current status, if the caller has it. */
  readonly status?: WorkingTreeStatus
  /** Whether the backup of ignored files is limited in size and time. Default: true. */
  readonly backupExpires?: boolean
  /** Called with the session's state after its ignored files are backed up, and before the state is cleared. */
  beforeClear(state: SessionState): Promise<void> | void
}

/** Clears the session's change, sets its base to `baseCommit` and `baseTree`, and closes its worktree. */
export async function resetSession(session: LockedSession, options: ResetOptions): Promise<void> {
  const { baseCommit, baseTree, status, backupExpires = true, beforeClear } = options
  const { isHostCwd } = session.state.worktree
  // A worktree that is reset in place can be edited before the next sync sets a target.
  const target = isHostCwd ? session.state.change.target : undefined
  const clearedChange = createChangeReplacementPatch({ change: { target } })
  const undoBarrier = createUndoBarrierPatch(session.state)

  async function clearState(): Promise<void> {
    await beforeClear(session.state)
    await endSessionRefs(session)
    await saveState(session, clearedChange, undoBarrier, {
      revisions: { baseCommit, baseTree, workTree: baseTree },
      worktree: { status: "needs-checkout", ignoredFilesBackup: undefined },
      retention: { trees: [] },
      // The commits that held these edits have ended with the session's refs.
      sync: { revertedUserEdits: [] },
    })
  }
  await closeWorktree(session, { status, inPlace: isHostCwd, backupExpires, afterBackup: clearState })
}

/** Stores the change in `source`, a state of `session`, as a discarded change. The session is unchanged. */
export async function storeDiscardedChange(
  { repository, checkout, id }: LockedSession,
  source: SessionState,
  { expires }: Pick<DiscardedChange, "expires">,
): Promise<DiscardedChange> {
  const name = allocateDiscardedName(repository, id)
  const state = applyPatches(source, { undo: { checkpoints: [] }, question: undefined })
  await retainState(checkout, getDiscardedRefPrefix(name), state)
  const discarded = { name, discardedAt: Date.now(), expires, state }
  openDiscardedStore(repository).write(name, discarded)
  return discarded
}

/** Stores the session's change as a discarded change, and resets the session. Returns `undefined` if it has none. */
export async function discardChange(
  session: LockedSession,
  { expires }: Pick<DiscardedChange, "expires">,
): Promise<DiscardedChange | undefined> {
  const status = await captureWorktreeStateIfPresent(session)
  if (!session.hasChange) return undefined
  const { repository } = session
  const { baseCommit, baseTree } = session.revisions
  let discarded: DiscardedChange | undefined

  async function storeChange(state: SessionState): Promise<void> {
    discarded = await storeDiscardedChange(session, state, { expires })
    if (state.change.planId) setPlanStatus(repository.stateDirectory, state.change.planId, "discarded")
  }
  await resetSession(session, { baseCommit, baseTree, status, backupExpires: expires, beforeClear: storeChange })
  return discarded
}

/** Makes the change in `source` the session's, and opens its worktree. The session must have no change of its own. */
async function importChange(session: LockedSession, source: SessionState): Promise<void> {
  if (!source.revisions) return
  const patch = {
    ...createChangeReplacementPatch(source),
    revisions: source.revisions,
    identity: { isolated: true },
    sync: { revertedUserEdits: [...session.state.sync.revertedUserEdits, ...source.sync.revertedUserEdits] },
    worktree: { ignoredFilesBackup: source.worktree.ignoredFilesBackup },
    undo: { checkpoints: [], undoneCount: 0 },
  }
  // `patch` replaces the reference to the session's own backup, so its files must return to the worktree first.
  if (session.state.worktree.ignoredFilesBackup) await openWorktree(session)
  const snapshot = await captureWorktreeStateIfPresent(session)
  if (snapshot) await saveAndCheckOut(session, patch, snapshot)
  else await saveState(session, patch, { worktree: { status: "needs-checkout" } })
  await openWorktree(session)
}

/** Copies the change in `source` to a forked session, without its question, pull request or backup of ignored files. */
export function forkChange(session: LockedSession, source: SessionState): Promise<void> {
  const omittedFields = {
    question: undefined,
    merge: { pullRequest: undefined },
    worktree: { ignoredFilesBackup: undefined },
  }
  return importChange(session, applyPatches(source, omittedFields))
}

/** Moves `discarded` into the session, which must have no change of its own, and reopens its plan. */
export async function restoreDiscardedChange(session: LockedSession, discarded: DiscardedChange): Promise<void> {
  const { repository } = session
  const { planId } = discarded.state.change
  await importChange(session, discarded.state)
  if (planId) setPlanStatus(repository.stateDirectory, planId, "open")
  await purgeDiscardedChange(repository, discarded)
}

/** Permanently deletes a discarded change: its record, its refs and its backup of ignored files. */
export async function purgeDiscardedChange(repository: Repository, { name, state }: DiscardedChange): Promise<void> {
  const { checkout } = repository
  const backup = state.worktree.ignoredFilesBackup
  openDiscardedStore(repository).remove(name)
  await releaseObjects(checkout, getDiscardedRefPrefix(name))
  if (backup) await deleteBackup(repository, backup.directory)
}
