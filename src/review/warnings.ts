import type { CheckResult } from "../checks/index.ts"
import { findCompletedTasks } from "../knowledge/index.ts"
import { formatMessage } from "../util/index.ts"
import { detectCheckTampering } from "./check-tampering.ts"
import { formatPath } from "./request/diff.ts"
import type { ReviewContext } from "./review-context.ts"

function formatIgnoredFileWarnings(checks: readonly CheckResult[]): string[] {
  const paths = [...new Set(checks.flatMap(({ ignoredPaths = [] }) => ignoredPaths))]
  const summary = "The session wrote or edited these ignored files. They do not land, so the change must not need them:"
  return paths.length > 0 ? [formatMessage(summary, paths.map(formatPath))] : []
}

/** Returns the lines, each starting with "⚠", that appear in both the review request and the report. */
export function collectWarnings({ target, criteria, checks }: ReviewContext): string[] {
  const diffs = target.code?.diffs ?? []
  const checkCommands = checks.flatMap(({ run }) => run ?? [])
  const tamperingWarnings = detectCheckTampering(diffs, checkCommands)
  const taskWarnings = findCompletedTasks(diffs).map(
    (task) => `This change marks a task as done, so it must implement it: ${task}`,
  )
  const changeWarnings = [...tamperingWarnings, ...taskWarnings, ...formatIgnoredFileWarnings(checks)]
  return [...criteria.warnings, ...changeWarnings.map((warning) => `⚠ ${warning}`)]
}
