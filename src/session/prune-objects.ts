// Decides when the object store is pruned, and what the stored records still need from it.

import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { getObjectStore, isGitDir, listSessionGitDirs, pruneObjectStore } from "../git/index.ts"
import { listDirectory, lstatIfExists } from "../util/index.ts"
import { listDiscardedChanges } from "./discard.ts"
import { getPendingWritesDirectory, type Repository } from "./repository.ts"
import { Session } from "./session.ts"

/** The minimum age of an object that is deleted, and the interval between two automatic runs. */
const GRACE_PERIOD_MS = 60 * 60_000

/** Deletes the objects that no session, discarded change or backup needs. Unless `eager`, runs once an hour at most. */
export async function pruneUnusedObjects(
  repository: Repository,
  { eager }: { readonly eager?: boolean },
): Promise<void> {
  const { checkout, gitCommonDir } = repository
  const store = getObjectStore(checkout)
  const markerPath = join(store, "last-pruned")
  const lastRun = lstatIfExists(markerPath) ?? lstatIfExists(join(store, "HEAD"))
  const cutoffTime = Date.now() - GRACE_PERIOD_MS
  if (!lastRun || (!eager && lastRun.mtimeMs > cutoffTime)) return
  // No ref protects the trees of an interrupted landing or apply.
  if (listDirectory(getPendingWritesDirectory(repository)).length > 0) return
  writeFileSync(markerPath, "")

  const states = [...Session.listAll(repository), ...listDiscardedChanges(repository)].map(({ state }) => state)
  // Object ids occur in many fields, such as review records. Text that only resembles one is ignored.
  const roots = states.map((state) => ({
    tips: JSON.stringify(state).match(/\b([0-9a-f]{40}|[0-9a-f]{64})\b/g) ?? [],
    baseCommit: state.revisions?.baseCommit,
  }))
  await pruneObjectStore(store, { roots, gitDirs: listSessionGitDirs(gitCommonDir).filter(isGitDir), cutoffTime })
}
