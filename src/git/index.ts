export { isValidBranchName } from "./branch-name.ts"
export { type CommitInfo, commitStaged, fastForward, listCommitSubjects, listCommits } from "./commit.ts"
export { getCommitterIdentity, getGitVersion, isSigningEnabled, signTestCommit } from "./config.ts"
export { type ConfigEntry, listConfigEntries } from "./config-file.ts"
export { findConflictedFiles, findFilesWithConflictMarkers } from "./conflict-markers.ts"
export {
  computeChange,
  type DiffLine,
  diffTrees,
  type FileDiff,
  getLineChanges,
  isChangedLine,
  listCommitEntries,
  parseDiffLines,
} from "./diff.ts"
export { type FileStat, getDiffStat, listFileStatPaths } from "./diff-stat.ts"
export { getCommonDir, getGitDir, getObjectStore, getSessionGitDir, listSessionGitDirs } from "./directories.ts"
export { readDiffColors, readDiffPager } from "./display-config.ts"
export { formatDiffsWithinLimit } from "./display-diff.ts"
export {
  createDirectoryReader,
  createTreeReader,
  type FileReader,
  findSymlinkInPath,
  resolveTreeSymlinks,
} from "./file-reader.ts"
export { formatPatches } from "./format-patch.ts"
export { readFunctionHunks, type SourceLine, searchWords } from "./function-context.ts"
export { type LinearCommit, listLinearCommits } from "./history.ts"
export { findHook, getHooksDirectory, runHook, writeForwardingHooks } from "./hooks.ts"
export { filterIgnoredFiles, listUntrackedMatches, listWorkingTreeFiles } from "./ignored.ts"
export { listUnmergedPaths } from "./index-marks.ts"
export { findRepositoryLayout, isShallowRepository } from "./layout.ts"
export { readFileDiffs } from "./patches.ts"
export { findCaseRenames, includeCaseAliases, isCaseInsensitive } from "./path-case.ts"
export { copyConfig } from "./private-dir/config.ts"
export { copyWorktreeState } from "./private-dir/convert.ts"
export { isGitDir, linkGitDir, preparePrivateGitDir } from "./private-dir/create.ts"
export { getPushGuardDirectory, getPushGuardEnvironment } from "./private-dir/push-guard.ts"
export { copyRefs, listChangedRefs, resetChangedRefs, type SessionRef } from "./private-dir/refs.ts"
export {
  advanceBranch,
  attachHead,
  CODEFORGE_REF_PREFIX,
  findBranchWorktree,
  findMergeBase,
  getBranchTip,
  getCurrentBranch,
  isAncestor,
  listBranchTips,
  listRefs,
  type RefValues,
  readHeadReflog,
  readRefs,
  resolveRevision,
  startBranch,
  updateRefs,
} from "./refs.ts"
export { fetchBranch, fetchRef, isOnRemote, listRemotes, type PushOptions, pushCommit, type Remote } from "./remote.ts"
export { detectRenames } from "./renames.ts"
export { GitError } from "./run.ts"
export {
  type Snapshot,
  snapshotCheckout,
  snapshotEmptyWorktree,
  snapshotFromStatus,
  snapshotWorktree,
} from "./snapshot.ts"
export { readStashEntries, STASH_REF } from "./stash.ts"
export {
  findOperationInProgress,
  getOperationInProgress,
  readStatus,
  resolveRawPath,
  type WorkingTreeStatus,
} from "./status.ts"
export { getLfsStorage } from "./store/lfs.ts"
export { ensureObjectStore, getSubmoduleStore, importObjects } from "./store/object-store.ts"
export { pruneObjectStore } from "./store/prune.ts"
export { publishCommits } from "./store/publish.ts"
export { BASE_REF_NAME, copyBorrowedObjects, listObjects, releaseObjects, retainObjects } from "./store/retention.ts"
export {
  getSubmoduleWorktree,
  listDeclaredSubmodulePaths,
  listSubmoduleGitDirs,
  listSubmodules,
  setSubmoduleWorktree,
  stageSubmodulePaths,
  switchSubmodule,
} from "./submodules.ts"
export {
  applyCommitRange,
  applyEntriesToTree,
  type CommitAuthor,
  createInternalCommit,
  createRetentionTree,
  createTreeFromEntries,
  diffCommits,
  getCommitTree,
  listTreeEntries,
  listUncommittedEntries,
  mergeTrees,
  mergeTreesPreferringOurs,
  readBlob,
  restorePathsInTree,
  stageEntries,
  type TreeMergeResult,
} from "./trees.ts"
export { containsEdit, listUnpublishedCommits, toUncommittedEdit, type UncommittedEdit } from "./unpublished.ts"
export {
  checkOutTree,
  quitOperation,
  readEntriesFromDisk,
  readVersionsOnDisk,
  resetIndex,
  stageCaseRenames,
  unstageChanges,
  writeEntries,
} from "./working-tree.ts"
export {
  getUnregisteredIndexPath,
  isRegistered,
  readUnregisteredStatus,
  refreshUnregisteredIndex,
  registerWorktree,
  resetUnregisteredWorktree,
  unregisterWorktree,
} from "./worktrees.ts"
