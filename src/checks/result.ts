import { type DiffEntry, formatCodeBlock, formatMessage, joinParagraphs } from "../util/index.ts"
import type { OmittedPath } from "../worktree/index.ts"

export interface CheckResult {
  readonly name: string
  /** The shell command; a built-in check has none. */
  readonly run?: string
  /**
   * "waived": skipped with `--skip-check`. "not needed": its `paths` match no changed file. "running": only in the
   * request of a review that starts beside the checks.
   */
  readonly outcome: "passed" | "failed" | "timed out" | "waived" | "not needed" | "running"
  readonly output: string
  /** Its edits to tracked files, which belong in the change. The outcome is then "failed". */
  readonly edits?: readonly DiffEntry[]
  /** Ignored files that the session had written or edited when the check ran. */
  readonly ignoredPaths?: readonly string[]
  /** Whether it failed only because those files were hidden. */
  readonly needsIgnoredFiles?: boolean
  /** For a failed command: the checkout's ignored files that the worktree lacks. */
  readonly missingIgnoredPaths?: readonly OmittedPath[]
}

/** Returns the `results` that block a merge: failures and timeouts. */
export function getFailedChecks(results: readonly CheckResult[]): CheckResult[] {
  return results.filter(({ outcome }) => outcome === "failed" || outcome === "timed out")
}

const OUTCOME_LABELS = {
  passed: "passed",
  failed: "failed",
  "timed out": "not verified (timed out)",
  waived: "not verified (waived by the user)",
  "not needed": "not run (its paths match no changed file)",
  running: "still running (an approval counts only if it passes)",
}

/** Formats `result` as one line, such as "test: passed". */
export function formatCheckOutcome({ name, outcome }: CheckResult): string {
  return `${name}: ${OUTCOME_LABELS[outcome]}`
}

export const MISSING_IGNORED_FILES_HINT =
  "If the check needs one, name it in .worktreeinclude, or have the `setup` command create it."

export function formatOmittedPath({ path, reason }: OmittedPath): string {
  return `${path} (${reason})`
}

/** Names the ignored files that the worktree lacked when `result` failed, if there are any. */
export function formatMissingIgnoredFiles({ missingIgnoredPaths = [] }: CheckResult): string | undefined {
  if (missingIgnoredPaths.length === 0) return undefined
  const summary = "The worktree lacks these ignored files of the checkout's:"
  return formatMessage(summary, missingIgnoredPaths.map(formatOmittedPath), MISSING_IGNORED_FILES_HINT)
}

/** Formats `result` for a model: its outcome, then its command and output in a code block. */
export function formatCheckDetails(result: CheckResult): string {
  const transcript = [result.run && `$ ${result.run}`, result.output].filter(Boolean).join("\n")
  if (!transcript) return formatCheckOutcome(result)
  return joinParagraphs(
    `${formatCheckOutcome(result)}\n${formatCodeBlock(transcript)}`,
    formatMissingIgnoredFiles(result),
  )
}

/** Formats `results` as one line, such as "test passed, lint waived". */
export function summarizeChecks(results: readonly CheckResult[]): string {
  return results.map(({ name, outcome }) => `${name} ${outcome}`).join(", ") || "none"
}
