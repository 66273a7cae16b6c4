import { dirname, join } from "node:path"
import { captureHasChange, formatSessionTable, listSessionStatuses, withRecoveredSession } from "../app/index.ts"
import { CODEFORGE_REF_PREFIX, listRefs, updateRefs } from "../git/index.ts"
import { deleteSession, listDiscardedChanges, openRepository, type Repository, Session } from "../session/index.ts"
import {
  CodeforgeError,
  formatMessage,
  joinParagraphs,
  listDirectory,
  removePath,
  toSingleLine,
  walkFiles,
} from "../util/index.ts"
import { getBackupDirectory } from "../worktree/index.ts"
import { findOrphans, formatOrphanHint } from "./orphans.ts"
import type { CommandOutput } from "./output.ts"
import { type SavedBranch, saveChangeAsBranch, saveEndedRefsAsBranches } from "./saved-branches.ts"

async function assertSafeToUninstall(repository: Repository, sessions: readonly Session[]): Promise<void> {
  const mergingIds = sessions.filter(({ isMerging }) => isMerging).map(({ id }) => id)
  if (mergingIds.length > 0) {
    throw new CodeforgeError("MERGE_RUNNING", "Nothing was removed: these sessions are merging.", {
      hint: "Wait for the merges to finish, and quit opencode.",
      details: mergingIds,
    })
  }
  const orphans = await findOrphans(repository)
  if (orphans.length > 0) {
    const summary = "Nothing was removed: these may hold work, and have no readable session state."
    throw new CodeforgeError("ORPHANED_WORK", summary, {
      hint: formatOrphanHint(repository),
      details: orphans,
    })
  }
}

/** Saves every change, session-made ref and stash entry as a branch, and deletes each of `sessions` once its change is saved. */
async function saveAndDeleteSessions(repository: Repository, sessions: readonly Session[]): Promise<SavedBranch[]> {
  const { checkout } = repository
  const saved: (SavedBranch | undefined)[] = []
  for (const session of sessions) {
    await withRecoveredSession(session, async (locked) => {
      if (await captureHasChange(locked)) saved.push(await saveChangeAsBranch(checkout, session.id, session.state))
      await deleteSession(locked)
    })
  }
  for (const { name, state } of listDiscardedChanges(repository)) {
    saved.push(await saveChangeAsBranch(checkout, name, state))
  }
  saved.push(...(await saveEndedRefsAsBranches(checkout)))
  return saved.filter((branch) => branch !== undefined)
}

/** Deletes Codeforge's refs and directories, except for backups. `checkouts` are the user's worktrees that had sessions. */
async function deleteRepositoryData(repository: Repository, checkouts: ReadonlySet<string>): Promise<void> {
  const { checkout, stateDirectory, worktreesDirectory, dataDirectory } = repository
  const refs = await listRefs(checkout, CODEFORGE_REF_PREFIX)
  for (const directory of checkouts) {
    const checkoutRepository = (await openRepository(directory)) ?? repository
    await removePath(checkoutRepository.symlinkDirectory)
  }
  await updateRefs(checkout, Object.fromEntries(refs.map((ref) => [ref, undefined])))
  await removePath(dirname(stateDirectory))
  const backupRoot = getBackupDirectory(repository)
  if (listDirectory(backupRoot).length === 0) await removePath(worktreesDirectory)
  for (const name of listDirectory(worktreesDirectory)) {
    const path = join(worktreesDirectory, name)
    if (path !== backupRoot) await removePath(path)
  }
  if (listDirectory(dataDirectory).join() === ".gitignore") await removePath(dataDirectory)
}

function formatSummary(saved: readonly SavedBranch[], backupNames: readonly string[], backupRoot: string): string {
  const branches = saved.map(({ branch, title }) => `${branch}  ${toSingleLine(title)}`.trimEnd())
  const mixedPaths = saved.flatMap(({ branch, mixed }) => mixed.map((path) => `${branch}: ${path}`))
  return joinParagraphs(
    branches.length > 0 && formatMessage("Saved as branches, unreviewed:", branches),
    mixedPaths.length > 0 &&
      formatMessage("These build on your uncommitted edits, so the saved file includes them:", mixedPaths),
    backupNames.length > 0 &&
      formatMessage("Ignored files that sessions wrote are kept:", backupNames, `They are in ${backupRoot}`),
    "Codeforge's worktrees, refs and stored state were removed from this repository.\n`codeforge uninstall` removes the plugin from opencode's config.",
  )
}

/** Saves all unmerged work as branches, then deletes Codeforge's data. An interrupted run can be repeated. */
export async function uninstallFromRepository(repository: Repository, isConfirmed: boolean): Promise<CommandOutput> {
  const sessions = Session.listAll(repository)
  await assertSafeToUninstall(repository, sessions)
  if (!isConfirmed) {
    for (const session of sessions) await withRecoveredSession(session, captureHasChange)
    const summary =
      "This would save each change as a branch, then delete Codeforge's worktrees, plans, lessons and audit log."
    throw new CodeforgeError("UNINSTALL_NOT_CONFIRMED", summary, {
      hint: "Quit opencode, then confirm with: codeforge clean --uninstall --yes",
      details: [formatSessionTable(listSessionStatuses(repository))],
    })
  }
  const checkouts = new Set([repository.checkout, ...sessions.map((session) => session.checkout)])
  const saved = await saveAndDeleteSessions(repository, sessions)
  await deleteRepositoryData(repository, checkouts)
  const backupRoot = getBackupDirectory(repository)
  const backups = [...walkFiles(backupRoot)]
  const backupNames = backups.map(({ name }) => name)
  return { text: formatSummary(saved, backupNames, backupRoot), json: { saved, kept: backups.map(({ file }) => file) } }
}
