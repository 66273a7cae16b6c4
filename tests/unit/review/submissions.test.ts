import { expect, test } from "vitest"
import { assignFindingIds } from "../../../src/review/submissions.ts"

const FINDING = { path: "a.ts", severity: "major", message: "The result is not checked." }
const DISMISSED = { ...FINDING, id: "F1", line: 3, dismissalReason: "It cannot fail." }
const OPEN = { ...FINDING, id: "F2", line: 9 }

test.each([
  ["the open finding's id", { id: "F2", line: 3 }, OPEN],
  ["the open finding's line", { line: 9 }, OPEN],
  ["neither finding's line", { line: 20 }, OPEN],
  ["the dismissed finding's id", { id: "F1", line: 20 }, DISMISSED],
  ["the dismissed finding's line", { line: 3 }, DISMISSED],
  ["the dismissed finding's id in another file", { id: "F1", path: "b.ts" }, { id: "F3" }],
  ["the dismissed finding's id and line, reworded", { id: "F1", line: 3, message: "Unchecked." }, DISMISSED],
  ["the dismissed finding's id on another defect", { id: "F1", line: 20, message: "SQL injection." }, { id: "F3" }],
])("tells two findings with the same message apart, given %s", (_, overrides, expected) => {
  const { findings } = assignFindingIds([{ ...FINDING, ...overrides }], [DISMISSED, OPEN], 2)
  expect(findings).toMatchObject([{ id: expected.id, dismissalReason: expected.dismissalReason }])
})

test.each([
  ["a dismissed finding", DISMISSED],
  ["an open finding", OPEN],
])("gives a new id to a second occurrence of %s", (_, earlierFinding) => {
  const { id, line, dismissalReason } = earlierFinding
  const submittedFindings = [
    { ...FINDING, line: 40 },
    { ...FINDING, line },
    { ...FINDING, line, id, message: "Reworded by the reviewer of another chunk." },
  ]
  expect(assignFindingIds(submittedFindings, [earlierFinding], 2).findings).toMatchObject([
    { id: "F3", dismissalReason: undefined },
    { id, dismissalReason },
    { id, dismissalReason },
  ])
})
