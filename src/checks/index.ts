export { createsNewFiles, runCheckOnTree } from "./baseline.ts"
export { containsSecret, findSecrets, listPathsWithSecrets } from "./built-in/secrets.ts"
export type { CheckContext } from "./command.ts"
export { PRE_COMMIT_CHECK } from "./commit-hook.ts"
export { type CheckComparison, compareEnvironments, type EnvironmentComparison } from "./comparison.ts"
export { detectChecks } from "./detect.ts"
export { getOutputTail } from "./output.ts"
export {
  type CheckResult,
  formatCheckDetails,
  formatCheckOutcome,
  formatMissingIgnoredFiles,
  formatOmittedPath,
  getFailedChecks,
  MISSING_IGNORED_FILES_HINT,
  summarizeChecks,
} from "./result.ts"
export { assertKnownCheckNames, pruneCheckCache, resolveChecks, runChecks } from "./run.ts"
