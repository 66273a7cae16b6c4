import { expect, test } from "vitest"
import { createHarnessWithChange, createMajorFinding, submitVerdict } from "../../helpers/harness.ts"
import { createSettingsFile } from "../../helpers/repo.ts"

const FILES = {
  "a.js": "export const a = 1\n",
  "b.js": "export const b = 2\n",
  "cart.js":
    "function total(items) {\n  let sum = 0\n  for (let i = 1; i < items.length; i++) sum += items[i]\n  return sum\n}\n",
}

async function renderReport(findings, projectFiles = undefined) {
  const { harness, chat } = await createHarnessWithChange(FILES, projectFiles)
  harness.reviewer = submitVerdict("REQUEST_CHANGES", { findings, notes: "The total is wrong for every cart." })
  return chat.runTurn((model) => model.delegate("reviewer", "[Session Merge Review]"))
}

test("a report with one finding leads with it, shows its lines and fits 80 by 24", async () => {
  const message =
    "The loop starts at index 1, so the first item is never charged and a cart with one item costs nothing."
  const finding = createMajorFinding("cart.js", message, { line: 3, suggestion: "Start the loop at 0." })
  const report = await renderReport([finding], createSettingsFile({ checks: { test: "true" } }))
  expect(report).toMatch(/^REQUEST_CHANGES: F1 \[major\] The loop starts at index 1/)
  expect(report).toContain("    2 | let sum = 0\n  > 3 | for (let i = 1;")
  expect(report).toContain("- No findings in 2 other files.")
  const rowCount = report.split("\n").reduce((total, line) => total + Math.max(1, Math.ceil(line.length / 80)), 0)
  expect(rowCount).toBeLessThanOrEqual(24)
})

test("orders files by their worst finding, and quotes no line of a credential file", async () => {
  const report = await renderReport(
    [
      { path: "a.js", severity: "minor", message: "Mild." },
      { path: "server.key", line: 1, severity: "major", message: "Serious." },
      { path: "cart.js", severity: "blocker", message: "Worst." },
    ],
    { "server.key": "key_material\n" },
  )
  expect(report).toMatch(/^REQUEST_CHANGES: F1 \[blocker\] Worst.*cart.js: Worst.*F2 .*Serious.*F3 .*Mild/s)
  expect(report).toContain("## Decision\nREQUEST_CHANGES\n- Blocker F1 in cart.js: Worst.")
  expect(report).not.toContain("key_material")
})

test("a merge that reuses a delegated approval does not tell the user to merge", async () => {
  const { chat } = await createHarnessWithChange()
  const report = await chat.runTurn((model) => model.delegate("reviewer", "[Session Merge Review]"))
  expect(report).toContain("Next: the user types /merge.")
  const { text } = await chat.runCommand("/merge")
  expect(text).toMatch(/## Decision.*codeforge: merged$/s)
  expect(text).not.toContain("Next:")
})
