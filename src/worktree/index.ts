export {
  cancelRetention,
  createBackupPath,
  deleteBackup,
  formatBackupNotice,
  getBackupDirectory,
  listExpiredBackups,
  moveFiles,
  startRetention,
} from "./backup-store.ts"
export { COPY_MARKER_FILE, copyIgnoredPath } from "./copy.ts"
export {
  COMPOSER_INSTALL_MARKER,
  findDependencyDirectory,
  getDependencyKind,
  isCacheEntry,
  isDependencyPath,
  isEditableInstallFile,
} from "./dependencies.ts"
export { copyDirenvTrust } from "./direnv.ts"
export { NODE_INSTALL_MARKERS } from "./disposable.ts"
export { getWorktreeEnvironment, mapInheritedVariables } from "./environment.ts"
export { getStatFingerprint } from "./fingerprint.ts"
export {
  type CopiedIgnoredFiles,
  copiedIgnoredFilesSchema,
  filterSessionWrittenPaths,
  getParentsOfCopies,
  invalidateModifiedDependencies,
  isUnmodifiedDependency,
  relocateCopies,
  removeUncopiedPaths,
  separateCopies,
  syncIgnoredFiles,
} from "./ignored-files.ts"
export { createIgnoredDirectory, linkWorktree, removeWorktreeDirectory, unlinkWorktree } from "./lifecycle.ts"
export { getCheckoutPointerPath, getProxyDirectory, type WorktreeLocation } from "./paths.ts"
export { acquirePooledWorktree, hasReadyWorktree, refillWorktreePool, releaseWorktree } from "./pool.ts"
export { allocatePorts } from "./ports.ts"
export { assertNoAgentClient, describeLeftoverProcesses, mayBeInUse } from "./processes.ts"
export { canMovePath, partitionByProtection } from "./protected-paths.ts"
export { relocateCopiedPaths } from "./relocate.ts"
export { buildSandboxLauncher, probeSandbox, type SandboxSupport } from "./sandbox.ts"
export { ensureShellWrapper, hasLauncher, toLauncherEnvironment, type WrappedShells } from "./sandbox-shell.ts"
export { isConfigurationPath, isCoveredBySet, type OmittedPath, selectIgnoredPaths } from "./selection.ts"
export { linkSiblings } from "./siblings.ts"
export {
  importSubmoduleCommits,
  linkSubmodule,
  listClonedSubmoduleGitDirs,
  relinkSubmodules,
  walkSubmodules,
} from "./submodules/git-dirs.ts"
export { listSavedSubmoduleDirectories, syncSubmodules } from "./submodules/sync.ts"
export { listSubmoduleEdits, listSubmoduleIgnoredPaths } from "./submodules/uncommitted-files.ts"
