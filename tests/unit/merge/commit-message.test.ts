import { describe, expect, test } from "vitest"
import { formatGeneratedMessage, formatTrailers } from "../../../src/merge/land/commit-message.ts"

const provenance = { review: "approved", digest: "ab".repeat(32), checks: [] }

describe("formatTrailers", () => {
  test("writes the first 40 digits of the digest, and none for an empty list of checks", () => {
    expect(formatTrailers(provenance)).toEqual([
      "Codeforge-Review: approved",
      `Codeforge-Change: ${"ab".repeat(20)}`,
      "Codeforge-Checks: none",
    ])
  })

  test("repeats the key when the checks do not fit on one line", () => {
    const checks = ["test", "lint", "typecheck", "format", "build"].map((name) => ({ name, outcome: "passed" }))
    expect(formatTrailers({ ...provenance, checks }).slice(2)).toEqual([
      "Codeforge-Checks: test passed, lint passed, typecheck passed",
      "Codeforge-Checks: format passed, build passed",
    ])
  })

  test.each(["x", "é", "😀"])("truncates a long check name or plan id of %s, and keeps the outcome", (character) => {
    const longText = character.repeat(100)
    const trailers = formatTrailers({
      ...provenance,
      checks: [{ name: longText, outcome: "waived" }],
      planId: longText,
    })
    for (const line of trailers) expect(Buffer.byteLength(line), line).toBeLessThanOrEqual(72)
    expect(trailers[2]).toMatch(new RegExp(`^Codeforge-Checks: (${character})+\\.{3} waived$`))
  })
})

describe("formatGeneratedMessage", () => {
  const words = (count) => "word ".repeat(count).trim()
  const url = `https://example.com/${"x".repeat(80)}`
  const coAuthor = `Co-authored-by: ${words(12)} <a@example.com>`

  test.each([
    ["keeps a well-formed message", "Add b\n\nBecause.\n\n    code", "Add b\n\nBecause.\n\n    code"],
    ["removes trailing punctuation from the subject", "Why is b missing?", "Why is b missing"],
    ["separates the subject from the body", "Add b\r\nBecause.", "Add b\n\nBecause."],
    ["removes tabs and trailing spaces", "Add\tb \n\n\tcode  \nend", "Add b\n\n    code\nend"],
    ["repeats a truncated subject in the body", words(20), `${words(14)}\n\n${words(14)}\n${words(6)}`],
    ["indents a wrapped list item", `Add b\n\n- ${words(20)}`, `Add b\n\n- ${words(14)}\n  ${words(6)}`],
    ["wraps a line with a label", `Add b\n\nNote: ${words(20)}`, `Add b\n\nNote: ${words(13)}\n${words(7)}`],
    ["does not split a URL", `Add b\n\nSee ${url} too`, `Add b\n\nSee\n${url}\ntoo`],
    ["does not wrap an attribution trailer", `Add b\n\n${coAuthor}`, `Add b\n\n${coAuthor}`],
  ])("%s", (_name, text, expected) => {
    expect(formatGeneratedMessage(text)).toBe(expected)
  })
})
