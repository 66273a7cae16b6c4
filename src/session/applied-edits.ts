// Records which edits in the checkout's included files are the agent's. `sync/unapplied-edits.ts` reads the records.
import {
  applyEntriesToTree,
  createTreeFromEntries,
  diffTrees,
  listTreeEntries,
  listUncommittedEntries,
  mergeTreesPreferringOurs,
} from "../git/index.ts"
import { type DiffEntry, type FileVersion, formatFileVersion, getPaths, type ObjectId } from "../util/index.ts"
import { saveIncludedPaths } from "./save-state.ts"
import type { LockedSession, Session } from "./session.ts"
import type { IncludedUncommittedPaths } from "./state.ts"

/** Returns `entries` with each `before` version replaced by one that lacks the edits of earlier applies. */
async function combineWithEarlierEdits(
  { checkout, state }: Session,
  entries: readonly DiffEntry[],
): Promise<readonly DiffEntry[]> {
  const includedPaths = state.change.includedUncommittedPaths
  const repeatedEntries = entries.filter(({ path }) => includedPaths[path]?.appliedEdit)
  if (repeatedEntries.length === 0) return entries
  function createTree(getVersion: (entry: DiffEntry) => FileVersion | undefined): Promise<ObjectId> {
    const versionEntries = repeatedEntries.map((entry) => ({ ...entry, after: getVersion(entry) }))
    return createTreeFromEntries(checkout, versionEntries)
  }
  const unappliedTree = await mergeTreesPreferringOurs(checkout, {
    ancestor: await createTree(({ path }) => includedPaths[path]?.appliedEdit?.after),
    ours: await createTree(({ path }) => includedPaths[path]?.appliedEdit?.before),
    theirs: await createTree(({ before }) => before),
  })
  const versions = new Map((await listTreeEntries(checkout, unappliedTree)).map(({ path, after }) => [path, after]))
  return entries.map((entry) =>
    includedPaths[entry.path]?.appliedEdit ? { ...entry, before: versions.get(entry.path) } : entry,
  )
}

/** Returns the change's included paths as they are once `entries`, which start from `baseTree`, are applied. */
async function addAppliedEntries(session: Session, entries: readonly DiffEntry[]): Promise<IncludedUncommittedPaths> {
  const { checkout, revisions, state } = session
  const includedPaths = new Map(Object.entries(state.change.includedUncommittedPaths))
  const uncommittedPaths = new Set(
    getPaths(await listUncommittedEntries(checkout, revisions.baseCommit, revisions.baseTree)),
  )
  const userEntries = entries.filter(
    ({ path, before }) => uncommittedPaths.has(path) && includedPaths.get(path)?.version !== formatFileVersion(before),
  )
  const userPaths = new Set(getPaths(userEntries))
  for (const { path, before, after } of await combineWithEarlierEdits(session, entries)) {
    const version = userPaths.has(path) ? undefined : formatFileVersion(after)
    includedPaths.set(path, { source: "applied", version, appliedEdit: { before, after } })
  }
  return Object.fromEntries(includedPaths)
}

/** Includes the files of `entries`, which an apply has written to the checkout, in the change. Idempotent. */
export async function recordAppliedEntries(session: LockedSession, entries: readonly DiffEntry[]): Promise<void> {
  const { checkout, revisions } = session
  const baseTree = await applyEntriesToTree(checkout, revisions.baseTree, entries)
  const unrecordedEntries = await diffTrees(checkout, revisions.baseTree, baseTree)
  const includedUncommittedPaths = await addAppliedEntries(session, unrecordedEntries)
  await saveIncludedPaths(session, { baseTree, includedUncommittedPaths, setsUndoBarrier: true })
}

/** Returns the change's included paths as if their versions in `landedTree` had been applied, and not committed. */
export async function getLandedIncludedPaths(
  session: Session,
  landedTree: ObjectId,
): Promise<IncludedUncommittedPaths> {
  const { checkout, revisions, state } = session
  const includedPaths = state.change.includedUncommittedPaths
  if (Object.keys(includedPaths).length === 0) return {}
  const agentEntries = (await diffTrees(checkout, revisions.baseTree, landedTree)).filter(({ path }) =>
    Object.hasOwn(includedPaths, path),
  )
  const agentPaths = new Set(getPaths(agentEntries))
  // The agent's edit of a file that is the user's alone is empty.
  const emptyEdits = (await listUncommittedEntries(checkout, revisions.baseCommit, revisions.baseTree))
    .filter(({ path }) => includedPaths[path]?.source === "requested" && !agentPaths.has(path))
    .map((entry) => ({ ...entry, before: entry.after }))
  return addAppliedEntries(session, [...agentEntries, ...emptyEdits])
}
