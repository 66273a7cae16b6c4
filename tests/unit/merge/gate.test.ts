import { describe, expect, test } from "vitest"
import { evaluateMergeGate } from "../../../src/merge/gate.ts"
import { CHANGE_TARGET_KEY } from "../../../src/review/records.ts"
import { computeDigest, getPendingChangeId } from "../../../src/util/change.ts"

const createEntry = (path, content = "1") => ({ path, rawPath: path, after: { mode: "100644", oid: content } })
const createChange = (...entries) => {
  const digest = computeDigest(entries)
  return { from: "base", to: `tree-${digest}`, entries, digest }
}
const createCheckRun = (change, ...outcomes) => ({
  tree: change.to,
  results: outcomes.map((outcome) => ({ name: "test", outcome, output: "" })),
})

const FILE_A = createEntry("a.txt")
const FILE_B = createEntry("b.txt")
const CHANGE = createChange(FILE_A, FILE_B)
const EDITED_CHANGE = createChange(FILE_A, createEntry("b.txt", "2"))
const CRITERIA = { profiles: [{ name: "code" }], warnings: [] }

function createReview(verdict, overrides = {}) {
  return {
    targetKey: CHANGE_TARGET_KEY,
    digest: CHANGE.digest,
    verdict,
    fileIds: CHANGE.entries.map(getPendingChangeId),
    rejectedFileIds: [],
    findings: [],
    profiles: ["code"],
    ...overrides,
  }
}

/** Evaluates the gate for an approved change with passing checks, apart from `overrides`. */
function evaluateGate({ change = CHANGE, ...overrides } = {}) {
  return evaluateMergeGate({
    change,
    sessionChange: change,
    conflictedPaths: [],
    checkRun: createCheckRun(change, "passed"),
    reviews: [createReview("APPROVE")],
    criteria: CRITERIA,
    isForced: false,
    ...overrides,
  })
}

describe("conflicts and force", () => {
  test.each([false, true])("returns conflicted for an unresolved conflict when isForced is %s", (isForced) => {
    expect(evaluateGate({ conflictedPaths: ["a.txt"], isForced })).toEqual({ status: "conflicted", paths: ["a.txt"] })
  })

  test("returns forced despite a failing check and a rejection", () => {
    const input = { isForced: true, checkRun: createCheckRun(CHANGE, "failed"), reviews: [createReview("BLOCK")] }
    expect(evaluateGate(input)).toEqual({ status: "forced" })
  })
})

describe("checks", () => {
  test.each([
    ["have not run", undefined],
    ["are still running", createCheckRun(CHANGE, "passed", "running")],
    ["ran on another tree", createCheckRun(EDITED_CHANGE, "passed")],
  ])("returns unchecked if the checks %s", (_name, checkRun) => {
    expect(evaluateGate({ checkRun })).toEqual({ status: "unchecked" })
  })

  test.each(["failed", "timed out"])("returns failing, with only that check, if a check %s", (outcome) => {
    const checkRun = createCheckRun(CHANGE, "passed", outcome)
    expect(evaluateGate({ checkRun })).toEqual({ status: "failing", failures: [checkRun.results[1]] })
  })

  test.each(["passed", "waived", "not needed"])("opens if a check's outcome is %s", (outcome) => {
    expect(evaluateGate({ checkRun: createCheckRun(CHANGE, outcome) }).status).toBe("approved")
  })
})

describe("approvals", () => {
  test.each(["APPROVE", "APPROVE_WITH_NOTES"])("returns the newest %s that meets the criteria", (verdict) => {
    const approval = createReview(verdict, { notes: "Second." })
    const reviews = [createReview(verdict), approval, createReview(verdict, { profiles: ["docs"] })]
    expect(evaluateGate({ reviews })).toEqual({ status: "approved", approval })
  })

  test.each([
    ["there is no review", { reviews: [] }],
    ["the content was edited", { change: EDITED_CHANGE }],
    ["the change is a subset of the approved one", { change: createChange(FILE_A), sessionChange: CHANGE }],
    ["the approval was dismissed", { reviews: [createReview("APPROVE", { dismissed: true })] }],
    ["the approval is of a pull request", { reviews: [createReview("APPROVE", { targetKey: "pr:1" })] }],
  ])("returns unreviewed if %s", (_name, overrides) => {
    expect(evaluateGate(overrides)).toEqual({ status: "unreviewed" })
  })

  test.each([
    ["plan", { planDigest: "new" }],
    ["Spec drift: tax", { spec: { slug: "tax", digest: "new" } }],
    ["profile", { profiles: [{ name: "code" }, { name: "code-python" }] }],
  ])("returns a stale reason with %j if that criterion has changed", (expectedText, criteria) => {
    expect(evaluateGate({ criteria: { ...CRITERIA, ...criteria } })).toEqual({
      status: "unreviewed",
      staleReason: expect.stringContaining(expectedText),
    })
  })
})

describe("rejections", () => {
  test.each(["REQUEST_CHANGES", "BLOCK"])("returns rejected for %s, despite a later approval", (verdict) => {
    const rejection = createReview(verdict)
    expect(evaluateGate({ reviews: [rejection, createReview("APPROVE")] })).toEqual({ status: "rejected", rejection })
  })

  test("ignores a dismissed rejection", () => {
    const reviews = [createReview("BLOCK", { dismissed: true }), createReview("APPROVE")]
    expect(evaluateGate({ reviews }).status).toBe("approved")
  })

  test("ignores a rejection once the content is edited", () => {
    expect(evaluateGate({ change: EDITED_CHANGE, reviews: [createReview("BLOCK")] }).status).toBe("unreviewed")
  })

  test("keeps a rejection whose digest differs after a rebase, if its file ids match", () => {
    expect(evaluateGate({ reviews: [createReview("BLOCK", { digest: "before-rebase" })] }).status).toBe("rejected")
  })

  test.each([
    ["rejected", FILE_A],
    ["unreviewed", FILE_B],
  ])("returns %s for a subset, depending on whether it has the rejected file", (status, entry) => {
    const reviews = [createReview("BLOCK", { rejectedFileIds: [getPendingChangeId(FILE_A)] })]
    expect(evaluateGate({ change: createChange(entry), sessionChange: CHANGE, reviews }).status).toBe(status)
  })
})

describe("dismissed findings", () => {
  const dismissed = { id: "F1", severity: "major", dismissalReason: "House style" }
  const reviewedRange = { from: CHANGE.from, to: CHANGE.to }

  test.each([
    ["approved", "no blocking finding is left", { findings: [dismissed, { severity: "minor" }] }],
    ["rejected", "a major finding is left", { findings: [dismissed, { severity: "major" }] }],
    ["rejected", "the verdict is BLOCK", { findings: [dismissed], verdict: "BLOCK" }],
    ["rejected", "nothing was dismissed", { findings: [{ severity: "minor" }] }],
    ["unreviewed", "a chunk got no verdict", { findings: [dismissed], reviewedRange: undefined }],
    ["unreviewed", "the content differs", { findings: [dismissed], digest: EDITED_CHANGE.digest }],
  ])("returns %s if %s", (status, _condition, overrides) => {
    const reviews = [createReview("REQUEST_CHANGES", { reviewedRange, ...overrides })]
    expect(evaluateGate({ reviews }).status).toBe(status)
  })
})
