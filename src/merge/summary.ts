// Formats what a merge reports to the user.

import { type CheckResult, getOutputTail, summarizeChecks } from "../checks/index.ts"
import type { CommitInfo, FileStat } from "../git/index.ts"
import { getDismissedFindings, getOpenFindings } from "../review/index.ts"
import type { ReviewRecord, SessionState } from "../session/index.ts"
import {
  type DiffEntry,
  formatBulletList,
  formatCodeBlock,
  formatCount,
  formatFinding,
  formatMessage,
  getPaths,
  isLockfile,
  joinParagraphs,
  SUBMODULE_MODE,
  truncateMiddle,
} from "../util/index.ts"
import type { MergeCandidate } from "./candidate.ts"
import { formatCoderChanges } from "./coder-changes.ts"
import type { MergeBlocker } from "./gate.ts"

/** Hosts truncate a tool's output at about 50 KB, and the outcome follows the report. */
const MAX_REPORT_LENGTH = { head: 8000, tail: 8000 }

/** Returns a summary such as "2 files, +10 -3". */
export function formatDiffStat(files: readonly FileStat[]): string {
  const countLines = (key: "added" | "removed"): number => files.reduce((sum, file) => sum + file[key], 0)
  return `${formatCount(files.length, "file")}, +${countLines("added")} -${countLines("removed")}`
}

/** Limits the length of a review's `report`, and removes its "Next:" paragraph, which the merge has made obsolete. */
export function truncateReport(report: string): string {
  const omissionNotice = "[… `codeforge log` has the whole report …]"
  return truncateMiddle(report.replace(/\n\nNext: .*$/, ""), MAX_REPORT_LENGTH, omissionNotice)
}

/** Describes `blocker` in a few lines, for the details of a message. */
export function getBlockerDetails(blocker: MergeBlocker): string[] {
  switch (blocker.status) {
    case "conflicted":
      return blocker.paths.map((path) => `conflict in ${path}`)
    case "failing":
      return blocker.failures.flatMap(({ name, output }) => [`${name} failed:`, ...getOutputTail(output)])
    case "rejected":
      return [`${blocker.rejection.verdict}: ${blocker.rejection.notes}`]
  }
}

/** Returns a phrase that names `blocker` as the cause of a used round. */
export function getRoundCause(blocker: MergeBlocker): string {
  switch (blocker.status) {
    case "conflicted":
      return `a conflict in ${formatCount(blocker.paths.length, "file")}`
    case "failing":
      return blocker.failures.map(({ name }) => `the check "${name}" failed`).join(", ")
    case "rejected":
      return `the reviewer ${blocker.rejection.verdict === "BLOCK" ? "blocked the change" : "requested changes"}`
  }
}

/** Describes a `blocker` that the fix rounds did not remove, followed by the coder's latest reply. */
export function getUnfixedDetails(blocker: MergeBlocker, coderReply: string | undefined): string[] {
  const details = getBlockerDetails(blocker)
  if (blocker.status === "conflicted") details.push("Not even force lands a conflict.")
  if (coderReply) details.push(`Coder: ${coderReply}`)
  return details
}

/** Returns the chat message for a round that `blocker` ended, with its findings or the end of each check's output. */
export function formatRoundResult(
  blocker: MergeBlocker,
  { round, maxRounds }: { round: number; maxRounds: number },
): string {
  const summary = `Round ${round} of ${maxRounds}: ${getRoundCause(blocker)}.`
  const findings = blocker.status === "rejected" ? getOpenFindings(blocker.rejection) : []
  const details =
    findings.length > 0
      ? formatBulletList(findings.map(formatFinding))
      : formatCodeBlock(getBlockerDetails(blocker).join("\n"))
  return joinParagraphs(summary, truncateMiddle(details, MAX_REPORT_LENGTH))
}

/** Returns `summary` with `items` below it, or `undefined` if there are none. */
function formatListIfAny(summary: string, items: readonly string[], hint?: string): string | undefined {
  return items.length > 0 ? formatMessage(summary, items, hint) : undefined
}

/** Returns notes on the commits that the rebase dropped from the change, and the user's edits that it included. */
export function formatCandidateNotes({ foreignCommits }: MergeCandidate, { change }: SessionState): string[] {
  const requestedPaths = Object.entries(change.includedUncommittedPaths)
    .filter(([, { source }]) => source === "requested")
    .map(([path]) => path)
  const notes = [
    formatListIfAny(
      "The agent worked on top of commits that are not its own. They are left out of the change:",
      foreignCommits.map((commit) => `up to ${commit.slice(0, 12)}`),
    ),
    formatListIfAny("The change includes your uncommitted edits to:", requestedPaths),
  ]
  return notes.filter((note) => note !== undefined)
}

/** Returns the outcome's text for a change that is approved, but that the user has not asked to land. */
export function formatApprovedSummary(state: SessionState): string {
  return joinParagraphs(
    formatCoderChanges(state),
    "Approved, but not merged yet. To land it, the user types /merge; that needs no second review.",
  )
}

export interface LandingSummary {
  readonly target: string
  readonly commit: CommitInfo
  /** How many commits landed, of which `commit` is the last. */
  readonly commitCount: number
  readonly entries: readonly DiffEntry[]
  /** The session's state before the landing reset it. */
  readonly state: SessionState
  /** Missing if the merge was forced. */
  readonly approval?: ReviewRecord
  readonly checks: readonly CheckResult[]
  /** The changed paths that `--only` left in the session. */
  readonly excludedPaths: readonly string[]
  /** Names the branches, tags and stash entries that the agent made. */
  readonly endedRefsNotice: string | undefined
  /** Names the backup of the user's uncommitted edits that the landing overwrote. */
  readonly overwrittenEditsNotice: string | undefined
  /** Names the ignored files that the session wrote, and their backup. */
  readonly ignoredFilesNotice: string | undefined
}

function isDependencyManifest(path: string): boolean {
  return isLockfile(path) || /(^|\/)(package\.json|pyproject\.toml|requirements[\w.-]*\.txt)$/.test(path)
}

function formatReviewStatus({ verdict }: ReviewRecord, { review }: SessionState): string {
  const dismissedIds = getDismissedFindings(review.records).map(({ id }) => id)
  if (dismissedIds.length === 0) return `Review: ${verdict}`
  return `Review: ${verdict}, overridden. You dismissed ${dismissedIds.join(", ")}; that is on record.`
}

/** Returns the outcome's text for a change that has landed, with any follow-up steps for the user. */
export function formatLandingSummary(landing: LandingSummary): string {
  const { target, commit, commitCount, entries, state, approval, checks } = landing
  const gateDetails = approval
    ? [formatReviewStatus(approval, state), `Checks: ${summarizeChecks(checks)}`]
    : ["Forced: no checks and no review. That is on record."]
  const manifestPaths = getPaths(entries).filter(isDependencyManifest)
  const submodulePaths = getPaths(entries.filter(({ after }) => after?.mode === SUBMODULE_MODE))
  return joinParagraphs(
    formatMessage(`Merged into ${target} as ${commit.oid.slice(0, 7)}: ${commit.subject}`, [
      formatDiffStat(state.change.files) + (commitCount > 1 ? `, in ${commitCount} commits` : ""),
      ...gateDetails,
    ]),
    formatCoderChanges(state),
    formatListIfAny("The rest of the change stays in this session:", landing.excludedPaths),
    landing.overwrittenEditsNotice,
    landing.endedRefsNotice,
    formatListIfAny("Your own dependencies may need installing, since these changed:", manifestPaths),
    formatListIfAny(
      "These submodules moved; run `git submodule update`, and push any new commits in them:",
      submodulePaths,
    ),
    landing.ignoredFilesNotice,
  )
}
