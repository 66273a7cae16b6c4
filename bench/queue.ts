// Sixteen sessions in two real opencode processes, one of each generation, merge at once. Usage: npm run queue
import assert from "node:assert/strict"
import { rmSync } from "node:fs"
import { setTimeout as sleep } from "node:timers/promises"
import { HostHarness } from "../tests/helpers/hosts/harness.ts"
import { createVerdictCall } from "../tests/helpers/hosts/model-script.ts"
import type { TestSession } from "../tests/helpers/hosts/test-session.ts"
import { createRepo, createSettingsFile, createTempDirectory } from "../tests/helpers/repo.ts"

const SESSION_COUNT = 16
const REVIEW_DURATION_MS = 5000

const tempDirectory = createTempDirectory("codeforge-queue-")
process.env.CODEFORGE_TEST_ROOT = tempDirectory
const env = { XDG_DATA_HOME: `${tempDirectory}/data` }
const harnesses = [await HostHarness.start({ generation: 1, env }), await HostHarness.start({ generation: 2, env })]
process.env.HOME = harnesses[0].home

/** Has each session run the command `getEditCommand(index)`, merges them all at once, and prints a table row. */
async function runConcurrentMerges(name, getEditCommand) {
  const recordTree = `git write-tree >> ${tempDirectory}/checked`
  const repo = createRepo({
    "list.txt": "start\n",
    ...createSettingsFile({ checks: { test: `git add -A && ${recordTree}` } }),
  })
  const sessions: TestSession[] = []
  for (let index = 0; index < SESSION_COUNT; index++) {
    const harness = harnesses[index % 2]
    sessions.push(await harness.openSession(repo.path))
    await sessions[index].runTurn(harness.tools.shell(getEditCommand(index)))
  }
  for (const { script, tools } of harnesses) {
    script.reset()
    // Only the first review of each session is slow.
    const getReviewDelayMs = () => (script.reviewerRuns.length <= SESSION_COUNT / 2 ? REVIEW_DURATION_MS : 0)
    script.reviewer = () => [() => sleep(getReviewDelayMs(), createVerdictCall("APPROVE"))]
    script.coder = () => [tools.shell("grep -v '^[<=>]' list.txt > kept; mv kept list.txt")]
  }
  const start = performance.now()
  await Promise.all(sessions.map((session) => session.runCommand("/merge")))
  const seconds = ((performance.now() - start) / 1000).toFixed(1)

  const landedTrees = repo.git("log", "--format=%T", "--min-parents=1").split("\n")
  const checkedTrees = new Set(repo.runShell(`cat ${tempDirectory}/checked`).split("\n"))
  assert.equal(landedTrees.length, SESSION_COUNT, "Not every session landed.")
  assert.deepEqual(
    landedTrees.filter((tree) => !checkedTrees.has(tree)),
    [],
    "A tree landed without being checked.",
  )
  assert.equal(repo.getStatus(), "", "The checkout has uncommitted changes.")
  assert.doesNotMatch(repo.git("log", "-p"), /<{7}/)
  const countRuns = (key) => harnesses.flatMap(({ script }) => script[key]).length
  console.log(
    `| ${name} | ${landedTrees.length} of ${SESSION_COUNT} | ${countRuns("reviewerRuns")} | ${countRuns("coderRuns")} | ${seconds} s |`,
  )
}

try {
  console.log("| Sessions change | Landed | Reviews | Fixes | Time |")
  await runConcurrentMerges("a file each", (index) => `echo x > file-${index}.txt`)
  await runConcurrentMerges("the same line", (index) => `echo item ${index} >> list.txt`)
} finally {
  await Promise.all(harnesses.map((harness) => harness.stop()))
  rmSync(tempDirectory, { recursive: true, force: true, maxRetries: 10 })
}
