import { expect, test } from "vitest"
import { renderOutput } from "../../../src/cli/output.ts"

test("escapes control characters everywhere but in raw output to a pipe", () => {
  const text = "+\u001b]0;x\u0007\u009b\r\u202e"
  const output = { text, json: { text }, rawOutput: `${text}\n`, colorRules: [[/^\+/, "green"]] }
  const escaped = "\\u001b]0;x\\u0007\\u009b\\u000d\\u202e\n"
  expect(renderOutput(output, { isTerminal: true, hasColor: true })).toBe(`\u001b[32m+\u001b[39m${escaped}`)
  expect(renderOutput({ ...output, rawOutput: undefined }, {})).toBe(`+${escaped}`)
  expect(renderOutput(output, {})).toBe(`${text}\n`)
  expect(renderOutput(output, { isJson: true })).not.toContain("\u009b")
  expect(JSON.parse(renderOutput(output, { isJson: true }))).toEqual({ text })
})

test("aligns table columns by display width, and truncates rows only to a terminal's width", () => {
  const output = {
    table: [
      ["日本", "a long subject"],
      ["abc", "\u0007"],
    ],
    text: "Done.",
  }
  expect(renderOutput(output, {})).toBe("日本  a long subject\nabc   \\u0007\n\nDone.\n")
  expect(renderOutput(output, { isTerminal: true, columnCount: 12 })).toBe("日本  a lon…\nabc   \\u0007\n\nDone.\n")
})
