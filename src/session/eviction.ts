// Removes one session's worktree or state. garbage-collection.ts decides when.
import { joinParagraphs, removePath } from "../util/index.ts"
import { formatBackupNotice, removeWorktreeDirectory } from "../worktree/index.ts"
import { captureWorktreeStateIfPresent } from "./capture.ts"
import { saveState } from "./save-state.ts"
import type { LockedSession } from "./session.ts"
import { endSessionRefs } from "./session-refs.ts"
import { closeWorktree } from "./worktree-lifecycle.ts"

/**
 * Removes the session's worktree but keeps its change, from which `openWorktree` recreates it. Returns and audits a
 * notice of the ignored files that were backed up or left behind, if any.
 */
export async function evictWorktree(session: LockedSession): Promise<string | undefined> {
  const protectedPathsNotice = await closeWorktree(session, { status: await captureWorktreeStateIfPresent(session) })
  const backup = session.state.worktree.ignoredFilesBackup
  if (!backup) return protectedPathsNotice
  const notice = formatBackupNotice(session.repository, backup, `Session ${session.id} wrote these ignored files:`)
  if (notice) session.recordAuditEvent("discarded", notice)
  return joinParagraphs(notice, protectedPathsNotice)
}

/** Deletes the session's worktree, refs and state. The caller must first discard or save any change that it has. */
export async function deleteSession(session: LockedSession): Promise<void> {
  session.setHostCwd(false)
  if (session.state.revisions) await evictWorktree(session)
  await endSessionRefs(session)
  await removePath(session.gitDir)
  await saveState(session, { revisions: undefined, undo: { checkpoints: [] }, retention: { trees: [] } })
  await removeWorktreeDirectory(session.worktree)
  session.deleteState()
}
