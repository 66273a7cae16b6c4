import { expect, test } from "vitest"
import { createOutputExcerpt, getOutputTail } from "../../../src/checks/output.ts"

const NOISE = Array.from({ length: 20 }, (_, index) => `noise ${index}`).join("\n")

test.each([
  [
    "Mocha",
    "    1) adds\n\n  5 passing\n  68 failing\n\n  1) math adds:\n     AssertionError",
    "68 failing",
    "1) math adds:",
  ],
  [
    "pytest",
    "____ test_a ____\nE  assert 1 == 2\n____ test_b ____\n=== 2 failed, 5 passed ===",
    "=== 2 failed, 5 passed ===",
    "____ test_a ____",
  ],
  [
    "Cargo",
    "---- a stdout ----\npanicked\ntest result: FAILED. 0 passed; 1 failed;",
    "test result: FAILED. 0 passed; 1 failed;",
    "---- a stdout ----",
  ],
  ["node:test", "not ok 1 - a\n# pass 0\n# fail 1", "# fail 1", "not ok 1 - a"],
  ["uvu", ' FAIL  suite  "a"\n1 failed\nerror Command failed with exit code 1.', "1 failed", 'FAIL  suite  "a"'],
  ["tsc", "a.ts(1,1): error TS2304: x\nFound 1 error.", "Found 1 error.", "a.ts(1,1): error TS2304: x"],
])("leads the output of %s with its summary and its first failure", (_tool, report, summary, firstFailure) => {
  const excerpt = createOutputExcerpt(`${NOISE}\n${report}\n${NOISE}`, "unused.log")
  const getFirstLines = (lines) => lines.slice(0, 2).map((line) => line.trim())
  expect(getFirstLines(excerpt.split("\n")), "for the coder").toEqual([summary, firstFailure])
  expect(getFirstLines(getOutputTail(excerpt)), "for the user").toEqual([summary, firstFailure])
  expect(getOutputTail(excerpt).at(-1)).toBe("noise 19")
})
