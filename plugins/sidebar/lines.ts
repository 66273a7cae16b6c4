// Formats a session's status as styled lines, independently of how a host renders them.

import cliTruncate from "cli-truncate"
import type { SessionStatus } from "../../src/app/index.ts"
import { CANCEL_HINT } from "../../src/merge/index.ts"
import { type Finding, formatCount, isBlockingFinding, toSingleLine } from "../../src/util/index.ts"
import { toPlainText } from "../shared/plain-text.ts"

/** `undefined` stands for an isolated session with no change. */
export type DisplayStatus = SessionStatus | "not isolated" | undefined

export type TextColor = "plain" | "muted" | "added" | "removed" | "busy" | "warning"

export interface Span {
  readonly text: string
  readonly color: TextColor
  readonly bold?: true
}

/** A row with left-aligned and right-aligned text. */
export interface Line {
  readonly left: readonly Span[]
  readonly right?: readonly Span[]
}

type FileStat = SessionStatus["files"][number]
export type Question = NonNullable<SessionStatus["decision"]>

/** The sidebar's width on both hosts, without its margins. */
const SIDEBAR_COLUMNS = 36
const MAX_FILES = 12
const MAX_FINDINGS = 5
/** Leaves room for the cancel hint in a terminal of 80 columns. */
const MAX_STAGE_COLUMNS = 33
const MAX_OPTION_COLUMNS = 2 * SIDEBAR_COLUMNS
const MAX_MESSAGE_COLUMNS = 5 * SIDEBAR_COLUMNS
const MAX_QUESTION_LINES = 3

const HEADING: Span = { text: "Codeforge", color: "plain", bold: true }

/** Paths, branch names and questions are untrusted, and may contain terminal escape sequences. */
function replaceControlCharacters(text: string): string {
  return text.replace(/\p{Cc}+/gu, " ")
}

export function createSpan(text: string, color: TextColor): Span {
  return { text: replaceControlCharacters(text), color }
}

export function createLine(text: string, color: TextColor): Line {
  return { left: [createSpan(text, color)] }
}

function truncateToLine(text: string, maxColumns: number): string {
  return cliTruncate(toSingleLine(toPlainText(text)), maxColumns)
}

function formatWarning(text: string): Line {
  return createLine(truncateToLine(text, MAX_MESSAGE_COLUMNS), "warning")
}

function createDiffStatSpans(files: readonly FileStat[]): Span[] {
  const addedCount = files.reduce((sum, file) => sum + file.added, 0)
  const removedCount = files.reduce((sum, file) => sum + file.removed, 0)
  const spans: Span[] = []
  if (addedCount > 0) spans.push(createSpan(` +${addedCount}`, "added"))
  if (removedCount > 0) spans.push(createSpan(` -${removedCount}`, "removed"))
  return spans
}

function formatFile(file: FileStat): Line {
  const diffstat = createDiffStatSpans([file])
  const pathColumns = SIDEBAR_COLUMNS - diffstat.reduce((sum, { text }) => sum + text.length, 0)
  const path = cliTruncate(replaceControlCharacters(file.path), pathColumns, { position: "start" })
  return { ...createLine(path, "muted"), right: diffstat }
}

function formatFiles(files: readonly FileStat[]): Line[] {
  if (files.length === 0) return []
  const total = {
    ...createLine(`${formatCount(files.length, "file")} changed`, "plain"),
    right: createDiffStatSpans(files),
  }
  const lines: Line[] = [total, ...files.slice(0, MAX_FILES).map(formatFile)]
  const omittedCount = files.length - MAX_FILES
  if (omittedCount > 0) lines.push(createLine(`… and ${omittedCount} more: /session-diff`, "muted"))
  return lines
}

function formatFindings(findings: readonly Finding[] = []): Line[] {
  if (findings.length === 0) return []
  const lines = findings.slice(0, MAX_FINDINGS).flatMap((finding) => {
    const { id, severity, path, line, message } = finding
    const label = `${id} ${severity} `
    const location = cliTruncate(line ? `${path}:${line}` : path, SIDEBAR_COLUMNS - label.length, { position: "start" })
    return [
      { left: [createSpan(label, isBlockingFinding(finding) ? "removed" : "warning"), createSpan(location, "plain")] },
      createLine(truncateToLine(message, MAX_OPTION_COLUMNS), "muted"),
    ]
  })
  const omittedCount = findings.length - MAX_FINDINGS
  if (omittedCount > 0) lines.push(createLine(`… and ${omittedCount} more`, "muted"))
  return [createLine(formatCount(findings.length, "open finding"), "plain"), ...lines]
}

function formatQuestion({ isOutdated, answer, question, options, descriptions }: Question): Line[] {
  if (isOutdated) return [createLine("Edited since the pause: /merge starts again", "warning")]
  if (answer) {
    return [
      createLine(truncateToLine(`Answered: ${answer}`, MAX_OPTION_COLUMNS), "plain"),
      createLine("Send a message to continue", "muted"),
    ]
  }
  // The details of a pause, such as a check's output, are unreadable on one line. The chat has the full text.
  const isLong = descriptions !== undefined || question.split("\n").length > MAX_QUESTION_LINES
  const optionLines = options.map((option, index) =>
    createLine(`/decide ${index + 1}  ${truncateToLine(option, MAX_OPTION_COLUMNS)}`, "plain"),
  )
  return [formatWarning(isLong ? question.replace(/\n.*/s, "") : question), ...optionLines]
}

function formatPullRequest({ pullRequest }: SessionStatus): Line[] {
  if (!pullRequest) return []
  const { number, url } = pullRequest
  return [createLine(`Pull request #${number}`, "plain"), ...(url ? [createLine(url, "muted")] : [])]
}

function formatState(status: SessionStatus): Line[] {
  if (status.stage) return [createLine(`● ${status.stage}`, "busy"), createLine(CANCEL_HINT, "muted")]
  if (status.decision) return formatQuestion(status.decision)
  if (status.conflicts) {
    return [
      formatWarning(`Conflicts in ${status.conflicts.join(", ")}`),
      createLine("/merge has the coder resolve them", "muted"),
    ]
  }
  if (status.stopped) return [formatWarning(status.stopped)]
  if (status.pullRequest) return [createLine("/merge --pr updates the pull request", "muted")]
  if (status.state === "approved") return [createLine("Approved: /merge lands it", "added")]
  return [createLine("/merge reviews and lands it", "muted")]
}

export function formatSidebar(status: DisplayStatus): Line[] {
  if (status === "not isolated") {
    return [{ left: [HEADING] }, createLine("Isolation is off: the agent edits your checkout, with no gate", "warning")]
  }
  if (!status) return [{ left: [HEADING] }, createLine("Nothing to merge", "muted")]
  const heading = status.target ? [HEADING, createSpan(` → ${status.target}`, "muted")] : [HEADING]
  return [
    { left: heading },
    ...formatState(status),
    ...formatPullRequest(status),
    ...formatFindings(status.findings),
    ...formatFiles(status.files),
  ]
}

/**
 * Returns at most one short line for the prompt's footer, which is visible in a terminal too narrow for the sidebar.
 */
export function formatSummary(status: DisplayStatus): Line[] {
  if (status === "not isolated") return [createLine("Isolation off", "warning")]
  if (!status) return []
  const { stage, decision, conflicts, stopped, state, files } = status
  // `formatMergeProgress` shows it, in a row that has room for the cancel hint.
  if (stage) return []
  if (decision?.answer) return [createLine("Answered", "muted")]
  if (decision) return [createLine(decision.isOutdated ? "Waiting: /merge" : "Waiting: /decide", "warning")]
  if (conflicts) return [createLine(formatCount(conflicts.length, "conflict"), "warning")]
  if (stopped) return [createLine("Not merged", "warning")]
  if (status.pullRequest) return [createLine(`Pull request #${status.pullRequest.number}`, "muted")]
  if (state === "approved") return [createLine("Approved: /merge", "added")]
  return [
    { left: [createSpan(`${formatCount(files.length, "file")} to /merge`, "muted"), ...createDiffStatSpans(files)] },
  ]
}

/** Returns one row with the stage of the running merge and how to cancel it, or none if no merge is running. */
export function formatMergeProgress(status: DisplayStatus): Line[] {
  if (typeof status !== "object" || !status.stage) return []
  const stage = createSpan(`● ${truncateToLine(status.stage, MAX_STAGE_COLUMNS)}`, "busy")
  return [{ left: [stage, createSpan(` · ${CANCEL_HINT}`, "muted")] }]
}

/** Returns at most one short line for the start screen, with the numbers of unmerged changes and open decisions. */
export function formatRepositorySummary(statuses: readonly SessionStatus[]): Line[] {
  const changeCount = statuses.filter(({ state, files }) => state !== "discarded" && files.length > 0).length
  const decisionCount = statuses.filter(({ state }) => state === "awaiting").length
  const phrases = [
    changeCount > 0 && formatCount(changeCount, "unmerged change"),
    decisionCount > 0 && formatCount(decisionCount, "open decision"),
  ].filter(Boolean)
  return phrases.length > 0 ? [createLine(phrases.join(", "), "warning")] : []
}
