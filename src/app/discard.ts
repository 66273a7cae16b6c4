// Discards, purges and restores a session's change. The operations return their message for the user.

import { formatDiffStat, includeRenamePairs, listChangedPaths, selectPaths } from "../merge/index.ts"
import {
  type DiscardedChange,
  describeEndedRefs,
  discardChange,
  discardPaths,
  type LockedSession,
  listDiscardedChanges,
  purgeDiscardedChange,
  type Repository,
  restoreDiscardedChange,
  Session,
} from "../session/index.ts"
import { formatRetentionPeriod } from "../storage/index.ts"
import { CodeforgeError, formatMessage, getPaths, joinParagraphs } from "../util/index.ts"
import { formatBackupNotice } from "../worktree/index.ts"
import { captureHasChange, withRecoveredSession } from "./session-lock.ts"
import { createUnknownIdError, findDiscardedChange, findSession } from "./session-lookup.ts"

function createNothingToDiscardError(): CodeforgeError {
  return new CodeforgeError("NOTHING_TO_DISCARD", "Nothing to discard: this session has no change.", {
    hint: "/sessions lists the work of other chats.",
  })
}

export interface DiscardOptions {
  /** The files and directories to discard. By default, the whole change. */
  readonly only?: readonly string[]
  /** Deletes the work permanently. Unless `isConfirmed`, it is only listed, with `confirmCommand` as the next step. */
  readonly purge?: { readonly isConfirmed: boolean; readonly confirmCommand: string }
}

function formatDiscardSummary(session: Session, { name, state }: DiscardedChange, subject: string): string {
  const { change, worktree } = state
  const retentionPeriod = formatRetentionPeriod(session.checkout)
  const period = retentionPeriod ? ` for ${retentionPeriod}` : ""
  const sentences = [`Discarded ${subject} (${formatDiffStat(change.files)}).`]
  if (Object.keys(change.includedUncommittedPaths).length > 0) sentences.push("What is in your checkout stays there.")
  sentences.push(`/restore-session ${name} brings it back${period}, in any chat that has no change.`)
  const backup = worktree.ignoredFilesBackup
  const backupNotice =
    backup && formatBackupNotice(session.repository, backup, "It also brings back these ignored files:")
  return joinParagraphs(sentences.join(" "), backupNotice)
}

/** Returns a line for each ignored file that is stored with `changes`. */
function describeIgnoredFiles(changes: readonly DiscardedChange[]): string[] {
  return changes
    .flatMap(({ state }) => state.worktree.ignoredFilesBackup?.paths ?? [])
    .map((path) => `${path} (ignored)`)
}

function formatPurgeConfirmation(confirmCommand: string, summaries: readonly string[]): string {
  return formatMessage("This would permanently delete:", summaries, `To confirm, type ${confirmCommand}`)
}

/** Permanently deletes `changes`, which `summaries` describe, and names their ignored files. */
async function purgeChanges(
  session: Session,
  changes: readonly DiscardedChange[],
  summaries: readonly string[],
): Promise<string> {
  const details = [...summaries, ...describeIgnoredFiles(changes)]
  for (const change of changes) await purgeDiscardedChange(session.repository, change)
  session.recordAuditEvent("purged", details.join("; "))
  return formatMessage("Permanently deleted:", details)
}

/** Permanently deletes `changes`, which `session` discarded earlier, if the user has confirmed that. */
async function purgeDiscardedChanges(
  session: Session,
  changes: readonly DiscardedChange[],
  purge: NonNullable<DiscardOptions["purge"]>,
): Promise<string> {
  const summaries = changes.map(({ name, state }) => `${name}: ${formatDiffStat(state.change.files)}`)
  if (purge.isConfirmed) return purgeChanges(session, changes, summaries)
  return formatPurgeConfirmation(purge.confirmCommand, [...summaries, ...describeIgnoredFiles(changes)])
}

/**
 * Discards the session's change, which can then be restored for `retention_days`. With `purge`, a session that has no
 * change deletes those that it discarded earlier.
 */
export async function discardSession(session: LockedSession, { only, purge }: DiscardOptions = {}): Promise<string> {
  if (!(await captureHasChange(session))) {
    const earlierChanges = listDiscardedChanges(session.repository).filter(
      ({ state }) => state.identity.id === session.id,
    )
    if (!purge || only || earlierChanges.length === 0) throw createNothingToDiscardError()
    return purgeDiscardedChanges(session, earlierChanges, purge)
  }
  const changedPaths = listChangedPaths(session.state)
  const paths = selectPaths(changedPaths, includeRenamePairs(session.state, only ?? []), "changed by this session")
  const isPartial = paths.length < changedPaths.length
  async function discardSelection(): Promise<DiscardedChange> {
    const discarded = await (isPartial ? discardPaths(session, paths) : discardChange(session, { expires: true }))
    if (!discarded) throw createNothingToDiscardError()
    return discarded
  }

  if (purge) {
    const summaries = isPartial ? paths : [formatDiffStat(session.state.change.files)]
    if (!purge.isConfirmed) {
      const ignoredFiles = isPartial ? [] : ["any ignored files that the agent wrote"]
      return formatPurgeConfirmation(purge.confirmCommand, [...summaries, ...ignoredFiles])
    }
    const summary = await purgeChanges(session, [await discardSelection()], summaries)
    return joinParagraphs(summary, !isPartial && describeEndedRefs(session))
  }
  const discarded = await discardSelection()
  session.recordAuditEvent("discarded", `${formatDiffStat(discarded.state.change.files)}, kept as ${discarded.name}`)
  if (!isPartial) {
    const summary = formatDiscardSummary(session, discarded, `the change of session ${session.id}`)
    return joinParagraphs(summary, describeEndedRefs(session))
  }
  return joinParagraphs(
    formatMessage(formatDiscardSummary(session, discarded, "part of the change"), paths),
    `The session keeps the rest (${formatDiffStat(session.state.change.files)}).`,
  )
}

/** As `discardSession`, for the session `id`. With `purge`, `id` may also name a discarded change. */
export function discardById(repository: Repository, id: string, options: DiscardOptions): Promise<string> {
  const session = findSession(repository, id)
  if (session) return withRecoveredSession(session, (locked) => discardSession(locked, options))
  const discarded = findDiscardedChange(repository, id)
  if (!discarded) throw createUnknownIdError(id)
  if (options.purge && !options.only) {
    return purgeDiscardedChanges(
      new Session(repository, discarded.state.identity.hostSessionId),
      [discarded],
      options.purge,
    )
  }
  throw new CodeforgeError("NOTHING_TO_DISCARD", `Nothing to discard: ${id} is already discarded.`, {
    hint: "To delete all of it permanently, add --purge.",
  })
}

/** If `id` names another session that has a change, discards that change, so that `session` can restore it. */
async function discardOtherSession(session: Session, id: string): Promise<DiscardedChange | undefined> {
  const otherSession = findSession(session.repository, id)
  if (!otherSession || otherSession.id === session.id) return undefined
  return withRecoveredSession(otherSession, (locked) => discardChange(locked, { expires: false }))
}

/**
 * Moves the change that `id` names, discarded or of another session, into `session`. Without `id`, it is the change
 * that `session` discarded last. Throws if `session` has a change.
 */
export async function restoreSession(session: LockedSession, id: string | undefined): Promise<string> {
  if (await captureHasChange(session)) {
    throw new CodeforgeError("SESSION_HAS_CHANGE", "Not restored: the session already has a change.", {
      hint: "Merge or discard that first, or restore into a new chat.",
    })
  }
  const movedChange = id ? await discardOtherSession(session, id) : undefined
  const change = movedChange ?? findDiscardedChange(session.repository, id ?? session.id)
  if (!change) {
    const reason = id ? `no work has the id ${id}` : "this chat has discarded nothing"
    throw new CodeforgeError("SESSION_NOT_FOUND", `Nothing to restore: ${reason}.`, {
      hint: "/sessions lists the ids.",
    })
  }
  await restoreDiscardedChange(session, change)
  session.setTitle(session.state.identity.title || change.state.identity.title)
  session.recordAuditEvent("restored", change.name)
  const { files, target = "no branch" } = session.state.change
  const action = movedChange
    ? `Moved the change of session ${movedChange.state.identity.id} to this chat`
    : `Restored ${change.name}`
  return formatMessage(`${action} (${formatDiffStat(files)}), for ${target}:`, getPaths(files))
}
