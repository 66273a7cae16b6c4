import { expect, test } from "vitest"
import { toPlainText } from "../../../plugins/shared/plain-text.ts"
import { formatDiffLines } from "../../../plugins/sidebar/diff-lines.ts"

test.each([
  ["## Decision\n\nUse `git add` **now**.", "Decision\n\nUse git add now."],
  ["src/**/__init__.py and **/*.ts", "src/**/__init__.py and **/*.ts"],
  ["````diff\n+## `kept`\n```\n````\n# After", "+## `kept`\n```\nAfter"],
  ["- x\n  ```\n  > 6 | `a`\n  ```", "- x\n  > 6 | `a`"],
])("converts %j to plain text", (markdown, expected) => {
  expect(toPlainText(markdown)).toBe(expected)
})

test("colors a diff's lines by their prefix, and returns no lines for text without a diff", () => {
  const lines = formatDiffLines("```diff\n--- a/x\n@@ -1 +1 @@\n--- comment\n+new\n same\n```")
  expect(lines.map(({ left }) => left[0].color)).toEqual(["plain", "busy", "removed", "added", "muted"])
  expect(formatDiffLines("This session has no change.")).toEqual([])
})
