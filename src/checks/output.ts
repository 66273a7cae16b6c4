// Shortens the output of a failing check, which may be megabytes long.
import { mkdirSync, writeFileSync } from "node:fs"
import { dirname } from "node:path"
import { joinParagraphs, truncateMiddle } from "../util/index.ts"

/** How much is captured from the start and from the end of a check's output. */
export const MAX_CAPTURED_BYTES = { head: 1 << 20, tail: 4 << 20 }
const EXCERPT_LENGTH = { head: 4000, tail: 12_000 }
const TAIL_LINE_COUNT = 12
/** The same, for a tail that follows the summary and the first failure. */
const SHORT_TAIL_LINE_COUNT = 6
const MAX_SUMMARY_LINE_COUNT = 2
const FIRST_FAILURE_LINE_COUNT = 6
const MAX_LEAD_LINE_LENGTH = 300

const PASSING_TEST_LINE = /^\s*(?:[✓✔√]|ok |PASS |--- PASS)|(?: \.\.\. ok| PASSED(?: +\[.*\])?)$/
const LIBRARY_STACK_FRAME = /^\s+at .*(?:node_modules|node:)/
/** A count of failures, as in "68 failing", "2 failed, 5 passed", "Found 3 errors", "# fail 1" and "failures=2". */
const SUMMARY_LINE =
  /(?:^|[\s(])[1-9]\d* (?:failing|(?:tests? )?failed|fail$|failures?\b|(?:previous )?errors?\b|problems?\b)|^[#ℹ] fail [1-9]|\b(?:failures|errors)[=:] ?[1-9]/i
/** The first line of a test runner's report of one failure. */
const TEST_FAILURE_LINE =
  /^\s*(?:\d+\) |● (?!Console)|not ok |--- FAIL|FAIL(?::| .* > | .*"$)|ERROR: |_{3,} \S|---- \S+ stdout|✖ .*ms\)$)/
/** A compiler's, linter's or runtime's error. */
const ERROR_LINE =
  /\berror\b(?:\[\w+\]| TS\d+)?:|^\s*\w*Error\b(?! Command failed)|^\s*\d+:\d+\s+error\b|^\S+:\d+:\d+: /i

function getRelevantLines(output: string): string[] {
  return output.split("\n").filter((line) => !PASSING_TEST_LINE.test(line) && !LIBRARY_STACK_FRAME.test(line))
}

/** Returns the last lines among `lines` that count failures, followed by the start of the first failure. */
function getLeadLines(lines: readonly string[]): string[] {
  const shortLines = lines.filter((line) => line.trim()).map((line) => line.slice(0, MAX_LEAD_LINE_LENGTH))
  const summaryLines = shortLines.filter((line) => SUMMARY_LINE.test(line) && !TEST_FAILURE_LINE.test(line))
  const summary = [...new Set(summaryLines.map((line) => line.trim()))].slice(-MAX_SUMMARY_LINE_COUNT)
  // Mocha lists the names of failing tests first, and their errors after its summary.
  const detailLines = shortLines.slice(shortLines.findIndex((line) => /^\s*\d+ failing$/.test(line)) + 1)
  const testFailureIndex = detailLines.findIndex((line) => TEST_FAILURE_LINE.test(line))
  const startIndex = testFailureIndex >= 0 ? testFailureIndex : detailLines.findIndex((line) => ERROR_LINE.test(line))
  const firstFailure = startIndex < 0 ? [] : detailLines.slice(startIndex, startIndex + FIRST_FAILURE_LINE_COUNT)
  return [...summary, ...firstFailure.filter((line) => !summary.includes(line.trim()))]
}

/**
 * Returns `output`, led by its summary and first failure unless it has only a few lines. A long output is written to
 * `logFile`, and reduced to its start and end, without passing tests and library stack frames.
 */
export function createOutputExcerpt(output: string, logFile: string): string {
  const lines = getRelevantLines(output)
  const isLong = output.length > EXCERPT_LENGTH.head + EXCERPT_LENGTH.tail
  const leadLines = isLong || output.split("\n").length > TAIL_LINE_COUNT ? getLeadLines(lines) : []
  const lead = leadLines.length > 0 && `${leadLines.join("\n")}\n\nOutput:`
  if (!isLong) return [lead, output].filter(Boolean).join("\n")
  mkdirSync(dirname(logFile), { recursive: true })
  writeFileSync(logFile, output)
  const excerpt = [lead, truncateMiddle(lines.join("\n"), EXCERPT_LENGTH)].filter(Boolean).join("\n")
  return joinParagraphs(excerpt, `The whole output: ${logFile}`)
}

/** Returns a few lines of a check's `excerpt` for the user: its summary, its first failure and its end. */
export function getOutputTail(excerpt: string): string[] {
  const [, lead = "", output = excerpt] = /^((?:.+\n)+)\nOutput:\n([\s\S]*)$/.exec(excerpt) ?? []
  const leadLines = lead.split("\n").filter(Boolean)
  const lines = getRelevantLines(output).filter((line) => line.trim())
  if (leadLines.length === 0) return lines.slice(-TAIL_LINE_COUNT)
  const shownLines = new Set(leadLines.map((line) => line.trim()))
  return [...leadLines, "…", ...lines.slice(-SHORT_TAIL_LINE_COUNT).filter((line) => !shownLines.has(line.trim()))]
}
