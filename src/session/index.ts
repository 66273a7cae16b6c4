export { getLandedIncludedPaths, recordAppliedEntries } from "./applied-edits.ts"
export { backUpCommandWrites, backUpOverwrittenEdits, formatStoreCommand } from "./backup-refs.ts"
export { captureWorktreeState, captureWorktreeStateIfPresent } from "./capture.ts"
export { type CommitSetup, prepareCommit } from "./commit-branch.ts"
export {
  type DiscardedChange,
  discardChange,
  forkChange,
  listDiscardedChanges,
  parseSessionId,
  purgeDiscardedChange,
  resetSession,
  restoreDiscardedChange,
} from "./discard.ts"
export { discardPaths } from "./discard-paths.ts"
export { deleteSession, evictWorktree } from "./eviction.ts"
export { excludePaths, removeLandedPaths, restoreExcludedPaths } from "./excluded-paths.ts"
export { watchCheckout } from "./external-writes.ts"
export { collectGarbage } from "./garbage-collection.ts"
export { backUpForRestore, restoreIgnoredFiles } from "./ignored-file-backup.ts"
export { reopenLandedChange } from "./landed-change.ts"
export { takeNotices } from "./notices.ts"
export { filterChange, getPendingChange } from "./pending-changes.ts"
export { runSetup } from "./provisioning.ts"
export { findPathsWithUserEdits } from "./push/user-edits.ts"
export { pushSessionCommit } from "./push-commit.ts"
export { describeEndedRefs, trackRefChanges } from "./ref-notices.ts"
export {
  getMergeQueueDirectory,
  getPendingWritesDirectory,
  isSessionId,
  openRepository,
  type Repository,
} from "./repository.ts"
export { createRepositoryQueries } from "./repository-queries.ts"
export {
  checkOutRevisions,
  getForcedIgnoredPaths,
  type RevertedWrites,
  setRevisions,
  snapshotSessionWorktree,
  withTreeCheckedOut,
} from "./revisions.ts"
export { explainSandboxFailure, getSandboxLauncher, getSandboxStatus, runSessionCommand } from "./sandbox.ts"
export { retainTree, saveIncludedPaths } from "./save-state.ts"
export { deriveSessionId, type LockedSession, Session } from "./session.ts"
export { clearConflictState, getSessionChange, recordChecksBeforeApply } from "./session-change.ts"
export { listEndedRefs, saveSessionRefs } from "./session-refs.ts"
export {
  type IncludedUncommittedPaths,
  isQuestionOutdated,
  type Landing,
  type PendingQuestion,
  type ReviewRecord,
  type SessionState,
} from "./state.ts"
export { createActivityPatch, type StatePatch } from "./state-patch.ts"
export { findUnresolvedConflicts } from "./sync/conflicts.ts"
export { trackDestructiveCommand } from "./sync/destructive-commands.ts"
export { dropForeignCommits } from "./sync/foreign-commits.ts"
export { rebaseChange } from "./sync/rebase.ts"
export { listAgentCommits, type PlannedCommit, replayCommits } from "./sync/replay-commits.ts"
export { filterStillUncommitted, type SyncSnapshots, syncFromCheckout } from "./sync/sync-from-checkout.ts"
export { type BranchTipCache, predictTargetConflicts } from "./sync/target-conflicts.ts"
export { beginCheckpoint, clearRedoHistory, endCheckpoint, undoToMessage } from "./undo.ts"
export { getActivePrompts, isTextOnlyTurn, recordModelReply, recordUserPrompt } from "./user-prompts.ts"
export { deactivateWorktree, hasWorktreeFiles, isWorktreeOpen, openWorktree } from "./worktree-lifecycle.ts"
