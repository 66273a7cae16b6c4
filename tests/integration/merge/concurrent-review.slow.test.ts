// The review that starts beside slow checks. Each check waits for a file that the test or the reviewer writes.
import { expect, onTestFinished, test, vi } from "vitest"
import { REVIEW_START_DELAY_MS } from "../../../src/merge/concurrent-review.ts"
import { createHarnessWithChange, runInSequence, submitVerdict } from "../../helpers/harness.ts"
import { createSettingsFile, createTempDirectory, openDirectory } from "../../helpers/repo.ts"

/** Returns a change whose check runs `script` once a reviewer has started. The review's start delay is skipped. */
async function createSlowCheck(script) {
  const flags = openDirectory(createTempDirectory())
  const test = `test ! -e b.txt || { until test -e ${flags.path}/reviewing; do sleep 0.02; done; ${script(flags.path)}; }`
  const fixture = await createHarnessWithChange(
    { "b.txt": "new\n" },
    { "a.txt": "one\n", ...createSettingsFile({ checks: { test }, max_review_loops: 1 }) },
  )
  const { setTimeout } = globalThis
  vi.stubGlobal("setTimeout", (callback, delayMs, ...args) => {
    const isStartDelay = new Error().stack.includes("scheduleReview") && delayMs <= REVIEW_START_DELAY_MS
    return setTimeout(callback, isStartDelay ? 0 : delayMs, ...args)
  })
  onTestFinished(() => vi.unstubAllGlobals())
  return { ...fixture, flags }
}

test.each([
  ["true", "merged", 2],
  ["false", "awaiting", 1],
])("an approval beside a check that then runs %s ends as %s", async (command, expectedStatus, commitCount) => {
  const { harness, chat, repo, flags } = await createSlowCheck(() => command)
  harness.reviewer = (reviewer) => submitVerdict("APPROVE")(reviewer).then(() => flags.write({ reviewing: "" }))
  const { status, text } = await chat.runCommand("/merge")
  expect(status).toBe(expectedStatus)
  expect(repo.countCommits()).toBe(commitCount)
  expect(harness.reviewerPrompts).toEqual([expect.stringContaining("test: still running")])
  expect(text, "report").not.toContain("still running")
  expect(chat.session.state.review.records, "stored reviews").toEqual([])
})

test("a check that needs another branch's commits stops the merge also after a rejection beside it", async () => {
  const { harness, chat, repo, flags } = await createSlowCheck(() => "test -e t.txt")
  repo.runShell("git switch -qc theirs; echo t > t.txt; git add t.txt; git commit -qm Theirs; git switch -q main")
  await chat.runShell("git switch -q --detach theirs")
  harness.reviewer = (reviewer) => submitVerdict("BLOCK")(reviewer).then(() => flags.write({ reviewing: "" }))
  expect((await chat.runCommand("/merge")).errorCode).toBe("CHECK_NEEDS_FOREIGN_COMMITS")
})

test("the review is repeated if a check edits and restores a tracked file while the reviewer runs", async () => {
  const script = (directory) => `echo mutant > a.txt; echo one > a.txt; touch ${directory}/restored`
  const { harness, chat, flags } = await createSlowCheck(script)
  async function approveAfterEdit(reviewer) {
    flags.write({ reviewing: "" })
    await vi.waitUntil(() => flags.read("restored") !== undefined, { timeout: 30_000 })
    await submitVerdict("APPROVE")(reviewer)
  }
  harness.reviewer = runInSequence(approveAfterEdit, submitVerdict("BLOCK"))
  expect((await chat.runCommand("/merge")).status).toBe("awaiting")
  expect(harness.reviewerPrompts[1]).toContain("test: passed")
})
