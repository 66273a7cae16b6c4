// Refs that keep overwritten content recoverable for `retention_days`. Each is named after its creation time.

import { quote } from "shlex"
import {
  CODEFORGE_REF_PREFIX,
  diffTrees,
  ensureObjectStore,
  getObjectStore,
  listRefs,
  listUncommittedEntries,
  releaseObjects,
  retainObjects,
} from "../git/index.ts"
import { formatFileVersion, formatMessage, getPaths, type ObjectId } from "../util/index.ts"
import type { Session } from "./session.ts"

const BACKUP_REF_PREFIX = `${CODEFORGE_REF_PREFIX}/replaced/`

/** Keeps `refs`, whose keys are ref name components, for `retention_days`. Returns the prefix of their full names. */
export async function createBackupRefs(session: Session, refs: Readonly<Record<string, ObjectId>>): Promise<string> {
  const prefix = `${BACKUP_REF_PREFIX}${Date.now()}-${session.id}`
  await retainObjects(session.checkout, prefix, { refs, baseCommit: session.state.revisions?.baseCommit })
  return prefix
}

/** Returns the start of a git command that reads the object store. It works in any directory. */
export function formatStoreCommand(checkout: string): string {
  return `git --git-dir=${quote(getObjectStore(checkout))}`
}

/** Returns the command that prints a file of `tree` from the object store, with a placeholder for its path. */
export function formatShowCommand(checkout: string, tree: ObjectId): string {
  return `${formatStoreCommand(checkout)} show ${tree.slice(0, 12)}:<path>`
}

/**
 * Backs up `endTree`, the worktree after a check, a hook or setup, if it differs from `startTree`: it may contain edits that
 * a person saved meanwhile. Returns a notice that names the files.
 */
export async function backUpCommandWrites(
  session: Session,
  startTree: ObjectId,
  endTree: ObjectId,
): Promise<string | undefined> {
  if (endTree === startTree) return undefined
  await createBackupRefs(session, { tree: endTree })
  const notice = formatMessage(
    "These files were written in the worktree while a check or setup ran, and were reverted:",
    getPaths(await diffTrees(session.checkout, startTree, endTree)),
    `To see one as it was written: ${formatShowCommand(session.checkout, endTree)}`,
  )
  session.recordAuditEvent("discarded", notice)
  return notice
}

/**
 * Backs up the checkout's tree `from` if writing the tree `to` would overwrite uncommitted edits of the user's.
 * Returns a notice that names the files.
 */
export async function backUpOverwrittenEdits(
  session: Session,
  from: ObjectId,
  to: ObjectId,
): Promise<string | undefined> {
  const { checkout, revisions, state } = session
  const uncommittedPaths = new Set(getPaths(await listUncommittedEntries(checkout, revisions.baseCommit, from)))
  if (uncommittedPaths.size === 0) return undefined

  const overwrittenEntries = (await diffTrees(checkout, from, to)).filter(({ path, before }) => {
    if (!before || !uncommittedPaths.has(path)) return false
    const appliedVersion = state.change.includedUncommittedPaths[path]?.version
    return appliedVersion !== formatFileVersion(before)
  })
  if (overwrittenEntries.length === 0) return undefined

  await createBackupRefs(session, { tree: from })
  return formatMessage(
    "The session's edits were made on top of your uncommitted ones in:",
    getPaths(overwrittenEntries),
    `Your earlier version of each is kept too: ${formatShowCommand(checkout, from)}`,
  )
}

/** Deletes the backup refs that were created before `cutoffTime`, in ms since the epoch. */
export async function deleteExpiredBackupRefs(checkout: string, cutoffTime: number): Promise<void> {
  const refs = await listRefs(await ensureObjectStore(checkout), BACKUP_REF_PREFIX)
  const names = new Set(refs.map((ref) => ref.slice(BACKUP_REF_PREFIX.length).replace(/\/.*/, "")))
  for (const name of names) {
    if (Number.parseInt(name, 10) < cutoffTime) await releaseObjects(checkout, BACKUP_REF_PREFIX + name)
  }
}
