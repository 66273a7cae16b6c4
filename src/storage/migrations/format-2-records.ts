// Pure conversions of format-1 records to format 2. Their results are validated by the usual schemas when they are read.
import { basename, dirname, join, sep } from "node:path"

// biome-ignore lint/suspicious/noExplicitAny: format-1 records have no schema here, and a malformed one only throws.
export type JsonObject = Record<string, any>

/** Returns a copy of `object` with its keys renamed according to `newKeys`. Other keys are kept. */
function renameKeys(object: JsonObject, newKeys: Record<string, string>): JsonObject {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [newKeys[key] ?? key, value]))
}

function mapValues(object: JsonObject | undefined, convert: (value: JsonObject) => JsonObject): JsonObject {
  return Object.fromEntries(Object.entries(object ?? {}).map(([key, value]) => [key, convert(value)]))
}

/** Converts the session's revisions, or a pair of trees. */
function upgradeRevisions(revisions: JsonObject | undefined): JsonObject | undefined {
  const newKeys = { head: "baseCommit", base: "baseTree", work: "workTree", commit: "headCommit" }
  return revisions && renameKeys(revisions, newKeys)
}

function upgradeCopiedFiles(carried: JsonObject | undefined): JsonObject {
  return mapValues(carried, ({ source, copy }) => ({ sourceFingerprint: source, copyFingerprint: copy }))
}

function upgradeBackup({ folder, paths }: JsonObject): JsonObject {
  return { directory: join(dirname(dirname(folder)), "backups", basename(folder)), paths }
}

function getWorktreeStatus({ unwritten, resting }: JsonObject): string {
  if (unwritten) return "needs-checkout"
  return resting ? "inactive" : "active"
}

function upgradeCheckpoint({ turn, before, after }: JsonObject): JsonObject {
  return { messageId: turn, before: upgradeRevisions(before), after: upgradeRevisions(after) }
}

function upgradeChange(old: JsonObject): JsonObject {
  return {
    target: old.target,
    planId: old.planId,
    digest: old.digest,
    files: old.files?.map((file: JsonObject) => renameKeys(file, { movedFrom: "renamedFrom" })),
    conflictedPaths: old.conflicts,
    // Format 1 did not record where conflict markers came from, so those in any changed file still block a merge.
    unmergedPaths: old.files?.map((file: JsonObject) => file.path),
    conflictState: old.clashes && { ...old.clashes, before: upgradeRevisions(old.clashes.before) },
    includedUncommittedPaths: mapValues(old.mine, ({ how, version }) => ({
      source: how === "taken" ? "requested" : how,
      version,
    })),
    checksBeforeApply: old.checksBeforeApply,
    notifiedBranch: old.partedAt,
  }
}

function upgradeUserPrompt(request: JsonObject | string): JsonObject {
  return typeof request === "string" ? { text: request } : renameKeys(request, { turn: "messageId" })
}

function upgradeReviewRecord(verdict: JsonObject): JsonObject {
  return renameKeys(verdict, {
    thread: "targetKey",
    ids: "fileIds",
    faulted: "rejectedFileIds",
    shown: "reviewedRange",
    setAside: "dismissed",
  })
}

function upgradeQuestion({ question, merge, ...rest }: JsonObject): JsonObject {
  const pausedMerge = merge && { ...merge, request: renameKeys(merge.request, { granted: "userAuthorized" }) }
  return { ...rest, text: question, pausedMerge }
}

export function upgradeSessionState(old: JsonObject): JsonObject {
  return {
    identity: {
      id: old.id,
      hostSessionId: old.chatId,
      checkout: old.checkout,
      title: old.title,
      isolated: old.isolated,
      lastActiveAt: old.activeAt,
    },
    revisions: upgradeRevisions(old.position),
    worktree: {
      status: getWorktreeStatus(old),
      isHostCwd: old.occupied,
      copiedIgnoredFiles: upgradeCopiedFiles(old.carried),
      forcedIgnoredPaths: old.shielded,
      ignoredFilesBackup: old.kept && upgradeBackup(old.kept),
      setupDigest: old.setupDigest,
    },
    sync: {
      destructiveCommandRunning: old.isRewriting,
      overwrittenUserPaths: old.rewritten,
      revertedUserEdits: old.withdrawn,
      pushedBranches: [],
    },
    retention: { hasRefs: old.pinned, trees: old.held, sessionRefs: [], endedRefs: [] },
    undo: {
      checkpoints: old.checkpoints?.map(upgradeCheckpoint),
      undoneCount: old.undone,
      barrierMessageId: old.settledAt,
    },
    change: upgradeChange(old),
    conversation: { userPrompts: old.requests?.map(upgradeUserPrompt), undoneFromMessageId: old.undoneFrom },
    review: { records: old.verdicts?.map(upgradeReviewRecord), findingCount: old.findingCount },
    merge: {
      stage: old.stage,
      roundsUsed: old.roundsUsed,
      coderChangedPaths: old.coderChanged,
      lastFailure: old.stopped,
      pullRequest: old.pullRequest,
    },
    question: old.decision && upgradeQuestion(old.decision),
  }
}

/** A format-1 process stores an empty state for each new chat before it refuses the store, so reads convert it too. */
export function upgradeSessionStateIfFormat1(json: JsonObject | null): unknown {
  return json?.format === 1 ? upgradeSessionState(json) : json
}

export function upgradeDiscardedChange({ at, record, ...rest }: JsonObject): JsonObject {
  return { ...rest, discardedAt: at, state: upgradeSessionState(record) }
}

export function upgradePendingWrite(delivery: JsonObject): JsonObject {
  return renameKeys(delivery, { chatId: "hostSessionId", at: "startedAt", folder: "directory", arrived: "completed" })
}

export function upgradePooledWorktree({ carried, ...rest }: JsonObject): JsonObject {
  return { ...rest, copiedIgnoredFiles: upgradeCopiedFiles(carried) }
}

/** A summary may tell the user where a backup is, below `worktreesDirectory`, so that path is updated too. */
export function upgradeAuditEvent(old: JsonObject, worktreesDirectory: string): JsonObject {
  const event = renameKeys(old, { at: "timestamp", session: "sessionId" })
  if (old.event === "stray") event.event = "external-write"
  const [message, backupName] = old.summary.split(join(worktreesDirectory, "kept", sep))
  if (backupName) {
    event.summary = message + join(worktreesDirectory, "backups", backupName.replace(/\.displaced$/, ".overwritten"))
  }
  return event
}
