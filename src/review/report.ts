import cliTruncate from "cli-truncate"
import { formatCheckOutcome } from "../checks/index.ts"
import {
  type Finding,
  formatBulletList,
  formatCodeBlock,
  formatCount,
  formatFinding,
  formatList,
  getPaths,
  isApproval,
  joinParagraphs,
  type ReviewSubmission,
  toSingleLine,
  type Verdict,
} from "../util/index.ts"
import { findExcludedFiles } from "./excluded-files.ts"
import { escapeInvisibleCharacters, formatPath } from "./request/diff.ts"
import { hasProfile, type ReviewContext } from "./review-context.ts"
import type { SourceLines } from "./snippets.ts"
import { collectWarnings } from "./warnings.ts"

/** The width to which the headline and code lines are clipped. It leaves a margin in an 80-column terminal. */
const MAX_LINE_WIDTH = 74
const MAX_LISTED_PATHS = 5

export interface ReportSources {
  /** What the reviewers read besides the review request. */
  readonly filesRead: readonly string[]
  readonly sourceLines: SourceLines
}

/** Escapes Markdown headings, so that a reviewer's `text` cannot imitate a section of the report. */
function escapeHeadings(text: string): string {
  return text.trim().replace(/^(\s*)(#+\s)/gm, "$1\\$2")
}

function formatHeadline(verdict: Verdict, [worstFinding]: readonly Finding[]): string {
  if (!worstFinding) return `${verdict}: no open findings`
  const { id, severity, message } = worstFinding
  return cliTruncate(toSingleLine(`${verdict}: ${id ?? ""} [${severity}] ${message}`), MAX_LINE_WIDTH)
}

function getFindingsTitle({ target, criteria }: ReviewContext): string {
  if (target.mode === "plan") return "Chapter-by-Chapter"
  if (target.mode === "decision") return "Decision Analysis"
  return hasProfile(criteria, "adr") ? "Section-by-Section" : "File-by-File"
}

function formatSummary(
  context: ReviewContext,
  coveredCriteria: readonly string[],
  filesRead: readonly string[],
): string {
  const { target, criteria, checks } = context
  const profileNames = criteria.profiles.map(({ name }) => name).join(", ")
  const planSuffix = criteria.plan && target.code ? `, for ${criteria.plan.id}` : ""
  const checkOutcomes =
    target.mode === "pull" ? ["not verified (a pull request's code is never run)"] : checks.map(formatCheckOutcome)
  const coverage = (criteria.spec?.acceptance ?? []).map(
    ({ id, text }) =>
      `Criterion ${id}: ${coveredCriteria.includes(id) ? "covered" : "not covered"} (${toSingleLine(text)})`,
  )
  const readFiles = formatList(filesRead.map(formatPath), MAX_LISTED_PATHS) || "none"
  const details = formatBulletList([
    `Files read: ${readFiles}. Subject: ${target.label}${planSuffix}`,
    ...(checkOutcomes.length > 0 ? [`Checks: ${checkOutcomes.join("; ")}`] : []),
    ...coverage,
  ])
  return joinParagraphs(`Profiles: ${profileNames}\n${details}`, collectWarnings(context).join("\n"))
}

/** Returns a code block with the line of `finding`, which is marked, and the lines next to it. */
function formatSnippet({ path, line }: Finding, sourceLines: SourceLines): string | undefined {
  const fileLines = sourceLines.get(path)
  if (!line || !fileLines?.has(line)) return undefined
  const lines = [line - 1, line, line + 1]
    .map((number) => ({ number, text: fileLines.get(number)?.replaceAll("\t", "  ").trimEnd() ?? "" }))
    .filter(({ number, text }) => text !== "" || number === line)
  const indentation = Math.min(...lines.map(({ text }) => text.length - text.trimStart().length))
  const rows = lines.map(({ number, text }) => {
    const gutter = `${number === line ? ">" : " "} ${String(number).padStart(String(line + 1).length)}`
    return cliTruncate(`${gutter} | ${escapeInvisibleCharacters(text.slice(indentation))}`, MAX_LINE_WIDTH)
  })
  return formatCodeBlock(rows.join("\n"))
}

/** Returns one line for the changed files without findings, and one for each that the reviewer did not see. */
function formatOtherFiles({ target, checks }: ReviewContext, findings: readonly Finding[]): string[] {
  const diffs = target.code?.diffs ?? []
  const excludedFiles = findExcludedFiles(diffs, checks)
  const pathsWithFindings = new Set(getPaths(findings))
  const diffsWithoutFindings = diffs.filter(({ entry: { path, after }, rename }) => {
    const isOldPathOfRename = rename && !after
    return !isOldPathOfRename && !pathsWithFindings.has(path) && !excludedFiles.has(path)
  })
  const renameCount = diffsWithoutFindings.filter(({ rename }) => rename).length
  const renameSuffix = renameCount > 0 ? ` (${renameCount} renamed, of which only the edits were shown)` : ""
  const fileCount = formatCount(diffsWithoutFindings.length, findings.length > 0 ? "other file" : "file")
  return [
    ...(diffsWithoutFindings.length > 0 ? [`No findings in ${fileCount}${renameSuffix}.`] : []),
    ...[...excludedFiles].map(([path, reason]) => `${formatPath(path)}: not shown to the reviewer (${reason})`),
  ]
}

/** Lists `findings`, which are ordered worst first, grouped by file. */
function formatFindings(context: ReviewContext, findings: readonly Finding[], sourceLines: SourceLines): string {
  const paths = [...new Set(getPaths(findings))]
  const items = findings
    .toSorted((a, b) => paths.indexOf(a.path) - paths.indexOf(b.path))
    .map((finding) => joinLines(escapeHeadings(formatFinding(finding)), formatSnippet(finding, sourceLines)))
  return formatBulletList([...items, ...formatOtherFiles(context, findings)]) || "No findings."
}

function joinLines(...lines: (string | undefined)[]): string {
  return lines.filter(Boolean).join("\n")
}

function formatNextStep({ target, criteria }: ReviewContext, verdict: Verdict): string {
  const planArgument = criteria.plan ? ` plan_id=${criteria.plan.id}` : ""
  const isApproved = isApproval(verdict)
  if (target.pullRequest) return `post this review on #${target.pullRequest.number} with post_review.`
  if (target.mode === "decision") return isApproved ? "proceed." : "reconsider the choice with these reasons."
  if (verdict === "BLOCK")
    return `pass this reason to the planner${planArgument}, or to the user; a local fix is not enough.`
  if (target.mode === "plan") {
    return isApproved
      ? `have the coder implement${planArgument}.`
      : `have the planner revise${planArgument} with these findings.`
  }
  if (!isApproved) return "give these findings to the coder, then request another review."
  if (target.mode === "pending") return "the user types /merge, or pending_changes applies exactly these changes."
  return "the user types /merge."
}

function formatDecision(context: ReviewContext, submission: ReviewSubmission): string {
  const { verdict, notes, decisionLine } = submission
  const findings: readonly Finding[] = submission.findings ?? []
  const blockers = findings
    .filter(({ severity, dismissalReason }) => severity === "blocker" && !dismissalReason)
    .map(({ id, path, message }) => toSingleLine(`Blocker ${id} in ${formatPath(path)}: ${message}`))
  const reasons = [toSingleLine(decisionLine ?? ""), notes].map(escapeHeadings).filter(Boolean)
  // The merge loop takes and reports the next step itself.
  const nextSteps = context.round ? [] : [`Next: ${formatNextStep(context, verdict)}`]
  const clippedBlockers = blockers.map((blocker) => cliTruncate(blocker, MAX_LINE_WIDTH))
  return joinLines(verdict, formatBulletList([...clippedBlockers, ...reasons, ...nextSteps]))
}

/** Removes the last line of a `report` from outside a merge, which a merge that reuses the verdict has made obsolete. */
export function omitNextStep(report: string): string {
  return report.replace(/\n- Next: .*$/, "")
}

/** Returns the Markdown report of a review. The findings of `submission` must be ordered worst first. */
export function renderReport(
  context: ReviewContext,
  submission: ReviewSubmission,
  { filesRead, sourceLines }: ReportSources,
): string {
  const { verdict, findings = [], criteria: coveredCriteria = [] } = submission
  const openFindings = findings.filter((finding: Finding) => !finding.dismissalReason)
  return joinParagraphs(
    formatHeadline(verdict, openFindings),
    `## Review Summary\n${formatSummary(context, coveredCriteria, filesRead)}`,
    `## ${getFindingsTitle(context)}\n${formatFindings(context, findings, sourceLines)}`,
    `## Decision\n${formatDecision(context, submission)}`,
  )
}
