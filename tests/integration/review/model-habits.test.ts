import { expect, test } from "vitest"
import { createHarnessWithChange, runInSequence, submitVerdict } from "../../helpers/harness.ts"

test("accepts findings as JSON text, line 0, a quoted line number and enum values in any case", async () => {
  const { harness, chat } = await createHarnessWithChange()
  const findings = JSON.stringify([
    { path: "b.txt", line: 0, severity: "Major", message: "First.", suggestion: null },
    { path: "b.txt", line: "1", severity: "MINOR", message: "Second." },
  ])
  harness.reviewer = runInSequence(
    submitVerdict("request changes", { findings, pendingIds: "" }),
    submitVerdict("approve"),
  )
  harness.coder = (coder) => coder.write("b.txt", "fixed\n")
  expect((await chat.runCommand("/merge")).status).toBe("merged")
  expect(harness.coderPrompts[0]).toContain("- F1 [major] b.txt: First.\n- F2 [minor] b.txt:1: Second.")
})

test("reminds a reviewer that answers in prose once, and only its tool call approves", async () => {
  const { harness, chat } = await createHarnessWithChange()
  harness.reviewer = async () => "Looks good."
  expect((await chat.runCommand("/merge")).status).not.toBe("merged")
  expect(harness.reminders).toHaveLength(1)
  harness.remindedReviewer = submitVerdict("APPROVE")
  expect((await chat.runCommand("/merge")).status).toBe("merged")
})

test("offers a merge's reviewer no tool for plans, searches or pull requests", async () => {
  const { harness, chat } = await createHarnessWithChange()
  let unneededTools = []
  harness.reviewer = (reviewer) => {
    unneededTools = harness.codeforge.listUnneededTools({ hostSessionId: reviewer.id, agent: "reviewer" })
    return submitVerdict("APPROVE")(reviewer)
  }
  await chat.runCommand("/merge")
  expect(unneededTools).toEqual(["post_review", "pending_changes", "plan_read", "smart_search"])
})
