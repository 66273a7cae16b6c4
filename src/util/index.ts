export { settleBoth } from "./async.ts"
export { BoundedMap } from "./bounded-map.ts"
export {
  type Change,
  computeDigest,
  type DiffEntry,
  type FileVersion,
  formatFileVersion,
  getEntryStatus,
  getParentDirectories,
  getPaths,
  getPendingChangeId,
  listPathAndParents,
  type ObjectId,
  reverseEntries,
  SUBMODULE_MODE,
  SYMLINK_MODE,
} from "./change.ts"
export type { ErrorCode } from "./error-codes.ts"
export {
  CodeforgeError,
  type CodeforgeErrorOptions,
  formatError,
  formatMessage,
  getErrorCode,
  getErrorMessage,
  indentDetails,
  toCodeforgeError,
} from "./errors.ts"
export {
  computeFilesHash,
  isSystemMetadata,
  isWithin,
  listAllEntries,
  listDirectory,
  listTypedEntries,
  lstatIfExists,
  readTextIfExists,
  resolvePackagePath,
  statIfExists,
  writeFileIfChanged,
} from "./files.ts"
export {
  type Finding,
  formatFinding,
  isApproval,
  isBlockingFinding,
  type ReviewSubmission,
  reviewSubmissionShape,
  SEVERITIES,
  storedFindingSchema,
  VERDICTS,
  type Verdict,
} from "./finding.ts"
export { createGlobMatcher, hasGlobMatch } from "./globs.ts"
export {
  addUsage,
  type Host,
  type HostSessionInfo,
  NO_USAGE,
  type SubagentRequest,
  type SubagentResult,
  type Usage,
} from "./host.ts"
export { isLockfile } from "./lockfiles.ts"
export { getLogPath, getUserStateDirectory, logAndIgnore, logError, logInfo, redactSecrets } from "./logger.ts"
export { type Markdown, parseMarkdown, readFrontMatterSource } from "./markdown.ts"
export { movePath, removePath } from "./move-paths.ts"
export { getOpencodeConfigDirectory } from "./opencode-config.ts"
export { assertSupportedOpencode } from "./opencode-version.ts"
export { isForeignDirectory, isPermissionError, isUnreadable, isWriteProtected } from "./permissions.ts"
export {
  AGENT_ENV_VARIABLE,
  type CapturedOutput,
  IS_WINDOWS,
  type ProcessExit,
  type ProcessOptions,
  PUSH_CHECK_VARIABLE,
  runAndCapture,
  runProcess,
  runShell,
  WORKTREE_ENV_VARIABLE,
} from "./process.ts"
export { CAN_LIST_PROCESSES, filterConnectedProcesses, listProcesses, type RunningProcess } from "./process-table.ts"
export {
  computeSha256,
  decodeText,
  decodeUtf16,
  formatBlockquote,
  formatBulletList,
  formatCodeBlock,
  formatCount,
  formatList,
  joinParagraphs,
  toSingleLine,
  truncateMiddle,
} from "./text.ts"
export { type FoundFile, walkFiles } from "./walk-files.ts"
