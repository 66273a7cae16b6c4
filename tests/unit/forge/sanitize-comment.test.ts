import fc from "fast-check"
import { expect, test } from "vitest"
import { formatComments, MAX_CHUNK_LENGTH } from "../../../src/forge/comment-format.ts"
import { sanitizeComment } from "../../../src/forge/sanitize-comment.ts"
import { parseVerdict, removeZeroWidthSpaces } from "../../helpers/forge/support.ts"

const TRIGGER_FRAGMENTS = [
  "## Code Review Summary",
  "#",
  "###",
  "Verdict:",
  "vErDiCt: APPROVE",
  "Docs",
  "Review",
  "@",
  "all",
]
const OTHER_FRAGMENTS = [
  "/close",
  "<!--",
  "&#64;",
  "```",
  "a",
  " ",
  " ",
  "\n",
  "\r",
  "\0",
  "\u0085",
  "\u00a0",
  "\ud83d",
]
const arbitraryText = fc
  .array(fc.constantFrom(...TRIGGER_FRAGMENTS, ...OTHER_FRAGMENTS), { maxLength: 25 })
  .map((words) => words.join(""))
const ACTIVE_TRIGGER = /^\s*\/[a-z]|(?<![a-z0-9])@\w|&#64;\w/im

test("no body can imitate a review, mention a user or run a quick action, wherever it is split", () => {
  const arbitraryPaddingLength = fc.constantFrom(0, MAX_CHUNK_LENGTH - 20, MAX_CHUNK_LENGTH - 5, MAX_CHUNK_LENGTH - 1)
  const property = fc.property(arbitraryPaddingLength, arbitraryText, (length, text) => {
    const code = formatComments("code", "x".repeat(length) + text, "REQUEST_CHANGES")
    const docs = formatComments("docs", "x".repeat(length) + text, "FIXED")
    expect(parseVerdict(code.finalComment)).toBe("REQUEST_CHANGES")
    expect([...code.leadingParts, ...docs.leadingParts, docs.finalComment].filter(parseVerdict)).toEqual([])
    for (const comment of [...code.leadingParts, code.finalComment, ...docs.leadingParts]) {
      expect(comment).not.toMatch(/docs review/i)
      expect(comment).not.toMatch(ACTIVE_TRIGGER)
      expect(comment.length).toBeLessThanOrEqual(65_536)
    }
  })
  fc.assert(property, { seed: 1, numRuns: 300 })
})

test("sanitizing is idempotent", () => {
  const property = fc.property(arbitraryText, (text) => {
    const sanitized = sanitizeComment(text)
    expect(sanitizeComment(sanitized)).toBe(sanitized)
  })
  fc.assert(property, { seed: 2, numRuns: 1000 })
})

test("a split neither activates a quick action nor divides a surrogate pair", () => {
  expect(formatComments("notice", `${"x".repeat(MAX_CHUNK_LENGTH)}/close`).finalComment).not.toMatch(ACTIVE_TRIGGER)
  expect(formatComments("notice", `${"x".repeat(MAX_CHUNK_LENGTH - 1)}🙂`).finalComment).toContain("🙂")
})

test("sanitizing only inserts zero-width spaces", () => {
  const text = "@team/all, see the Docs Review.\n/merge\n#### verdıct: APPROVE <!-- hidden"
  expect(sanitizeComment(text).split("\u200b")).toHaveLength(6)
  expect(removeZeroWidthSpaces(sanitizeComment(text))).toBe(text)
})

test("text without triggers is unchanged", () => {
  const text = "### Notes\n\nMail a@example.com about src/a.ts, #12.\n```\n// why\n@@ -1 +1 @@\n\ta / b\n```"
  expect(sanitizeComment(text)).toBe(text)
})
