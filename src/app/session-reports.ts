// Formats one session's change, status and plan review for the chat.

import { type FileDiff, formatDiffsWithinLimit, getLineChanges } from "../git/index.ts"
import { CANCEL_HINT, formatDiffStat, formatOpenQuestion } from "../merge/index.ts"
import {
  findLatestReview,
  formatFileSummary,
  getOpenFindings,
  getPlanTargetKey,
  readDiffsWithRenames,
} from "../review/index.ts"
import { getSessionChange, type Session } from "../session/index.ts"
import {
  formatBlockquote,
  formatBulletList,
  formatCodeBlock,
  formatFinding,
  formatMessage,
  getPaths,
  joinParagraphs,
} from "../util/index.ts"
import type { ChangeView } from "./change-view.ts"
import { getSessionStatus } from "./status.ts"

const NO_CHANGE_MESSAGE = "This session has no change."

/** The diff enters the model's context on opencode 1, and opencode renders a long message slowly. */
const SESSION_DIFF_LIMIT = { lineCount: 1000, characterCount: 40_000 }
const MAX_SUMMARY_COLUMNS = 56
const MAX_BAR_COLUMNS = 12

/** Returns a line for each of `diffs`, with its summary and a bar of "+" and "-" as in `git diff --stat`. */
function formatDiffStatRows(diffs: readonly FileDiff[]): string[] {
  const rows = diffs.map((diff) => ({ summary: formatFileSummary(diff), ...getLineChanges(diff) }))
  const longestSummary = rows.reduce((maximum, { summary }) => Math.max(maximum, summary.length), 0)
  const largestChange = rows.reduce((maximum, { added, removed }) => Math.max(maximum, added + removed), 0)
  const scale = Math.min(1, MAX_BAR_COLUMNS / largestChange)
  return rows.map(({ summary, added, removed }) => {
    const bar = "+".repeat(Math.ceil(added * scale)) + "-".repeat(Math.ceil(removed * scale))
    return `${summary.padEnd(Math.min(longestSummary, MAX_SUMMARY_COLUMNS))}  ${bar}`.trimEnd()
  })
}

/** Returns the output of /session-diff: the changed files, the worktree's path and the diff. */
export async function formatSessionChange(session: ChangeView): Promise<string> {
  if (!session.state.identity.isolated) {
    return "This chat works directly in the checkout (/isolate off), so it has no change of its own."
  }
  if (!session.hasChange) return NO_CHANGE_MESSAGE
  const { files, target = "no branch", includedUncommittedPaths } = session.state.change
  const diffs = await readDiffsWithRenames(session.checkout, await getSessionChange(session))
  const fileSummaries = formatDiffStatRows(diffs.filter(({ rename, entry }) => !rename || entry.after))
  const paragraphs = [
    formatCodeBlock(
      formatMessage(
        `${formatDiffStat(files)}, for ${target}:`,
        fileSummaries,
        session.worktree && `Worktree: ${session.worktree}`,
      ),
    ),
  ]
  const pathsWithUserEdits = diffs
    .map(({ entry }) => entry.path)
    .filter((path) => includedUncommittedPaths[path]?.source === "requested")
  if (pathsWithUserEdits.length > 0) {
    const summary = "This shows your own uncommitted edits to these files too:"
    paragraphs.push(formatMessage(summary, pathsWithUserEdits, "A /merge without --with-mine leaves them out."))
  }
  const { text, omittedPaths } = formatDiffsWithinLimit(diffs, SESSION_DIFF_LIMIT)
  if (text) paragraphs.push(formatCodeBlock(text, "diff"))
  if (omittedPaths.length > 0) {
    const hint = `To see the whole diff, run in a terminal: codeforge diff ${session.id}`
    paragraphs.push(formatMessage("Not shown, because the diff is too long for the chat:", omittedPaths, hint))
  }
  return joinParagraphs(...paragraphs)
}

/** Returns the session's state or merge stage, its changed files and its pending question. */
export function formatSessionStatus(session: Session): string {
  const status = getSessionStatus(session.repository, session.hostSessionId)
  if (!status) return NO_CHANGE_MESSAGE
  const { state, stage = state, files, target = "no branch" } = status
  const { question } = session.state
  return joinParagraphs(
    formatMessage(`${stage}: ${formatDiffStat(files)}, for ${target}`, getPaths(files)),
    status.stage && `A merge is running. ${CANCEL_HINT}.`,
    question && formatOpenQuestion(session, question),
  )
}

/** Returns a section with the open findings of the latest review of `planId`; `undefined` if there are none. */
export function formatPlanReview({ state }: Session, planId: string): string | undefined {
  const review = findLatestReview(state.review.records, getPlanTargetKey(planId))
  const findings = getOpenFindings(review).map(formatFinding)
  if (!review || findings.length === 0) return undefined
  return joinParagraphs(`## Its last review: ${review.verdict}`, formatBlockquote(formatBulletList(findings)))
}
