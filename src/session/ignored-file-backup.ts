// Moves the files that no git tree holds out of a session's worktree, and back.
import { join, relative } from "node:path"
import { findCaseRenames, readEntriesFromDisk } from "../git/index.ts"
import { type DiffEntry, formatMessage, getPaths, isPermissionError, lstatIfExists, movePath } from "../util/index.ts"
import {
  cancelRetention,
  canMovePath,
  createBackupPath,
  deleteBackup,
  filterSessionWrittenPaths,
  importSubmoduleCommits,
  listClonedSubmoduleGitDirs,
  listSavedSubmoduleDirectories,
  listSubmoduleEdits,
  listSubmoduleIgnoredPaths,
  moveFiles,
  startRetention,
} from "../worktree/index.ts"
import { queueNotice } from "./notices.ts"
import type { LockedSession, Session } from "./session.ts"

/** Moves `paths` to the session's backup directory until `restoreIgnoredFiles` is called. Returns that directory. */
export async function backUpForRestore(session: LockedSession, paths: readonly string[]): Promise<string> {
  const backup = session.state.worktree.ignoredFilesBackup
  const directory = backup?.directory ?? createBackupPath(session.repository, session.id)
  if (paths.length === 0) return directory
  const allPaths = [...new Set([...(backup?.paths ?? []), ...paths])]
  session.update({ worktree: { ignoredFilesBackup: { directory, paths: allPaths } } })
  await moveFiles(paths, { from: session.worktree, to: directory })
  return directory
}

/** Moves `paths`, which tracked files are about to overwrite, to a permanent backup that the audit log names. */
export async function backUpDisplacedFiles(session: LockedSession, paths: readonly string[]): Promise<void> {
  if (paths.length === 0) return
  const directory = `${createBackupPath(session.repository, session.id)}.overwritten`
  const summary = "Tracked files replaced these ignored files:"
  session.recordAuditEvent("discarded", formatMessage(summary, paths, `They are kept in ${directory}`))
  await moveFiles(paths, { from: session.worktree, to: directory })
}

/** Moves the saved files of the submodules that are no longer checked out to a permanent backup that the audit log names. */
async function backUpRemovedSubmodules(session: LockedSession): Promise<void> {
  const modulesDirectory = join(session.gitDir, "modules")
  const paths = listSavedSubmoduleDirectories(session.gitDir).map((directory) => relative(modulesDirectory, directory))
  if (paths.length === 0) return
  const directory = `${createBackupPath(session.repository, session.id)}.submodules`
  const summary = "These removed submodules had uncommitted or ignored files:"
  session.recordAuditEvent("discarded", formatMessage(summary, paths, `They are kept in ${directory}`))
  await moveFiles(paths, { from: modulesDirectory, to: directory })
}

/**
 * Backs up those of `ignoredPaths` that the session wrote, and its uncommitted edits in submodules. With `expires`,
 * the size limit and `retention_days` apply, unless there are submodule edits. Returns the paths that stay in the
 * worktree because they are write-protected.
 */
export async function backUpIgnoredFiles(
  session: LockedSession,
  ignoredPaths: readonly string[],
  { expires }: { readonly expires: boolean },
): Promise<string[]> {
  const { repository, worktree, gitDir } = session
  const submoduleEdits = await listSubmoduleEdits(session)
  const allIgnoredPaths = [...ignoredPaths, ...(await listSubmoduleIgnoredPaths(session))]
  const writtenPaths = filterSessionWrittenPaths(worktree, session.state.worktree.copiedIgnoredFiles, allIgnoredPaths)
  const movablePaths = new Set(writtenPaths.filter((path) => canMovePath(join(worktree, path))))
  const directory = await backUpForRestore(session, [...movablePaths, ...submoduleEdits])
  const hasBackup = session.state.worktree.ignoredFilesBackup !== undefined
  if (hasBackup && expires && submoduleEdits.length === 0) await startRetention(repository, directory)
  await importSubmoduleCommits(session)
  await backUpRemovedSubmodules(session)
  // Each is the only repository of its submodule. A nested one has already moved with its parent.
  for (const cloneDirectory of await listClonedSubmoduleGitDirs(session)) {
    const destination = join(`${directory}.modules`, relative(join(gitDir, "modules"), cloneDirectory))
    if (lstatIfExists(cloneDirectory)) await movePath(cloneDirectory, destination)
  }
  return writtenPaths.filter((path) => !movablePaths.has(path))
}

/** Returns the session's own ignored files that writing `entries` would overwrite with different content. */
export async function findDisplacedFiles(session: Session, entries: readonly DiffEntry[]): Promise<string[]> {
  const { worktree, state } = session
  const renamedPaths = new Set(findCaseRenames(worktree, entries).map(({ added }) => added.path))
  const addedEntries = entries.filter(
    ({ before, path }) => !before && !renamedPaths.has(path) && lstatIfExists(join(worktree, path))?.isFile(),
  )
  const diskEntries = await readEntriesFromDisk(worktree, addedEntries)
  const differingEntries = diskEntries.filter(({ after }, index) => after?.oid !== addedEntries[index]?.after?.oid)
  return filterSessionWrittenPaths(worktree, state.worktree.copiedIgnoredFiles, getPaths(differingEntries))
}

/**
 * Moves the files in the session's backup, if it has one, back into the worktree, and deletes the backup. If a
 * write-protected directory has taken a file's path, the backup becomes permanent instead, and is reported.
 */
export async function restoreIgnoredFiles(session: LockedSession): Promise<void> {
  const backup = session.state.worktree.ignoredFilesBackup
  if (!backup) return
  const deniedPaths: string[] = []
  for (const path of backup.paths) {
    try {
      await moveFiles([path], { from: backup.directory, to: session.worktree })
    } catch (error) {
      if (!isPermissionError(error)) throw error
      deniedPaths.push(path)
    }
  }
  if (deniedPaths.length > 0) {
    const summary = "Codeforge has no permission to move these ignored files back into the worktree:"
    const notice = formatMessage(summary, deniedPaths, `They are kept in ${backup.directory}`)
    cancelRetention(session.repository, backup.directory)
    session.recordAuditEvent("discarded", notice)
    queueNotice(session, notice)
  }
  session.update({ worktree: { ignoredFilesBackup: undefined } })
  if (deniedPaths.length === 0) await deleteBackup(session.repository, backup.directory)
}
