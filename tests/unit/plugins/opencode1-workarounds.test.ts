import { expect, test } from "vitest"
import { escapeInlineMarkup } from "../../../plugins/opencode1/workarounds/markdown.ts"
import { readSessionMetadata } from "../../../plugins/opencode1/workarounds/session-metadata.ts"
import { restoreOriginalArguments } from "../../../plugins/opencode1/workarounds/tool-call-history.ts"

test.each([
  ["  pkg/__init__.py and app/[id].tsx", "  `pkg/__init__.py` and `app/[id].tsx`"],
  ["## Decision\n- REQUEST_CHANGES, max_review_loops", "## Decision\n- REQUEST_CHANGES, max_review_loops"],
  ["`a[0] * b`\n```diff\n+x[0]\n```\n*.ts", "`a[0] * b`\n```diff\n+x[0]\n```\n`*.ts`"],
  ["- x\n  ```\n  > 6 | a[0] * b\n  ```", "- x\n  ```\n  > 6 | a[0] * b\n  ```"],
])("escapes only the words of %j that Markdown would alter", (text, expected) => {
  expect(escapeInlineMarkup(text)).toBe(expected)
})

test.each([
  ["the current version", { hostSessionId: "ses_1", revertMessageId: "msg_1" }],
  ["version 0.1.0", { chat: "ses_1", undone: "msg_1" }],
])("reads session metadata stored by %s", (_version, codeforge) => {
  expect(readSessionMetadata({ metadata: { codeforge } })).toEqual({ hostSessionId: "ses_1", revertMessageId: "msg_1" })
})

test.each(["codeforgeOriginalArguments", "codeforgeGiven"])("restores the arguments stored under %s", (key) => {
  const input = { command: "ls /worktree", workdir: "/worktree", timeout: 5 }
  const metadata = { [key]: { command: "ls /checkout", workdir: null } }
  const part = { type: "tool", state: { status: "completed", input, metadata } }
  restoreOriginalArguments({ messages: [{ parts: [part] }] })
  expect(part.state.input).toEqual({ command: "ls /checkout", timeout: 5 })
})
