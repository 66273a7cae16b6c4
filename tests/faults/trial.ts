// A trial injects one fault into an operation in a child process, asserts that no work is lost, and retries the operation.
import assert from "node:assert/strict"
import { spawn } from "node:child_process"
import { text } from "node:stream/consumers"
import { setTimeout as sleep } from "node:timers/promises"
import { fileURLToPath } from "node:url"
import fc from "fast-check"
import { createHarness } from "../helpers/harness.ts"
import { createRepo, createSettingsFile } from "../helpers/repo.ts"
import {
  CHANGED_PATHS,
  HOST_SESSION_ID,
  listLandedPaths,
  OPERATIONS,
  PROJECT_FILES,
  USER_EDITS_SCRIPT,
} from "./operations.ts"

const FAULT_PROCESS_PATH = fileURLToPath(new URL("fault-process.ts", import.meta.url))
const UNREACHABLE_STEP = 1e9

export const FAULTS = ["kill", "power cut", "full disk"]

/** Waits for the last processes that a fault process spawned. `output` is its standard output. */
export async function waitUntilGitExits(repo, output) {
  const pids = [...output.matchAll(/^pid (\d+)/gm)].map(([, pid]) => pid).slice(-8)
  while (pids.length > 0 && /^[^Z]/m.test(repo.runShell(`ps -o stat= -p ${pids.join(",")} || true`))) await sleep(10)
}

/** Returns the operation's step count, or `undefined` if the process was killed. */
async function countTrialSteps({ operation, fault, step, delayMs }) {
  const repo = createRepo({ ...PROJECT_FILES, ...createSettingsFile({ checks: { test: "echo output > output.txt" } }) })
  repo.runShell(USER_EDITS_SCRIPT)
  const readUserEdits = () =>
    repo.runShell("cat mine.txt staged.txt untracked.txt node_modules/x/i.js; git show :staged.txt :mine.txt")
  const [expectedUserEdits, tip] = [readUserEdits(), repo.git("rev-parse", "main")]
  const harness = await createHarness(repo)
  const { prepare, run, verify, landedPaths = CHANGED_PATHS } = OPERATIONS[operation]
  await prepare(harness.createChat(HOST_SESSION_ID), harness)

  const args = ["--import", "tsx", FAULT_PROCESS_PATH, repo.path, operation, fault, String(step), String(delayMs)]
  const output = await text(spawn(process.execPath, args, { stdio: ["ignore", "pipe", "inherit"] }).stdout)
  await waitUntilGitExits(repo, output)

  assert.equal(readUserEdits(), expectedUserEdits)
  assert.equal(repo.git("rev-list", "--max-parents=0", "main"), tip)
  assert.ok(
    repo.countCommits() === 1 || listLandedPaths(repo).join() === landedPaths.join(),
    "the target is at neither commit",
  )
  // Simulates the duration of a restart, after which the locks of the killed process have expired.
  repo.runShell(
    `find .git ${harness.repository.dataDirectory} -name '*.lock' -exec touch -t 202001010000 {} + 2>/dev/null || true`,
  )
  const chat = harness.restart().createChat(HOST_SESSION_ID)
  const result = await run(chat)
  await Promise.resolve()
    .then(() => verify(chat, repo))
    .catch((error) => assert.fail(`${error.message}\nCommand output: ${result?.text}\n${harness.warnings.join("\n")}`))
  assert.equal(readUserEdits(), expectedUserEdits)
  return Number(/^steps (\d+)/m.exec(output)?.[1]) || undefined
}

export const runTrial = async (trial) => ((await countTrialSteps(trial)) ? "survived" : "killed")

/** Returns the numbers from 1 to `stepCount`, in an order that `seed` decides. */
export function shuffleSteps(stepCount, seed) {
  const steps = Array.from({ length: stepCount }, (_, index) => index + 1)
  return fc.sample(fc.shuffledSubarray(steps, { minLength: stepCount }), { seed, numRuns: 1 })[0]
}

/** Returns, in seeded order, a kill or a power cut for every step of `operation`, and a full disk for every third. */
export async function listTrials(operation, seed) {
  const steps = await countTrialSteps({ operation, fault: "kill", step: UNREACHABLE_STEP, delayMs: 0 })
  const delayTenths = fc.sample(fc.integer({ min: 0, max: 60 }), { seed, numRuns: steps, unbiased: true })
  return shuffleSteps(steps, seed).flatMap((step, index) => {
    const faults = [FAULTS[index % 2], ...(index % 3 === 1 ? [FAULTS[2]] : [])]
    return faults.map((fault) => ({ operation, step, fault, delayMs: delayTenths[index] / 10 }))
  })
}
