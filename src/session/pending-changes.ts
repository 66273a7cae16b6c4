import { applyEntriesToTree, computeChange, findCaseRenames } from "../git/index.ts"
import { type Change, CodeforgeError, computeDigest, type DiffEntry, getPendingChangeId } from "../util/index.ts"
import type { Session } from "./session.ts"

/** Returns the part of `change` whose entries match `predicate`. The two entries of a case-only rename stay together. */
export async function filterChange(
  cwd: string,
  change: Change,
  predicate: (entry: DiffEntry) => boolean,
): Promise<Change> {
  const renamePairs = findCaseRenames(cwd, change.entries).map(({ deleted, added }) => [deleted, added])
  const selectedRenameEntries = new Set(renamePairs.filter((pair) => pair.some(predicate)).flat())
  const entries = change.entries.filter((entry) => predicate(entry) || selectedRenameEntries.has(entry))
  if (entries.length === change.entries.length) return change
  const to = await applyEntriesToTree(cwd, change.from, entries)
  return { from: change.from, to, entries, digest: computeDigest(entries) }
}

/** Returns the session's edits that the checkout lacks: the pending changes with these `ids`, or all if there are none. */
export async function getPendingChange(session: Session, ids: readonly string[] = []): Promise<Change> {
  const { baseTree, workTree } = session.revisions
  const change = await computeChange(session.checkout, baseTree, workTree)
  if (ids.length === 0) return change

  const knownIds = new Set(change.entries.map(getPendingChangeId))
  const unknownIds = ids.filter((id) => !knownIds.has(id))
  if (unknownIds.length > 0) {
    throw new CodeforgeError("PENDING_CHANGE_NOT_FOUND", "These are not pending changes of this session:", {
      details: unknownIds,
      hint: "An id changes with its file. Get the current ones from pending_changes with the action list.",
    })
  }
  const requestedIds = new Set(ids)
  return filterChange(session.checkout, change, (entry) => requestedIds.has(getPendingChangeId(entry)))
}
