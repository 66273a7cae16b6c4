// One trial interrupts the migration of the format-1 fixture in another process, and then lets this process finish it.

import assert from "node:assert/strict"
import { spawn } from "node:child_process"
import { existsSync } from "node:fs"
import { basename, dirname, join } from "node:path"
import { text } from "node:stream/consumers"
import { fileURLToPath } from "node:url"
import { openRepository } from "../../src/session/repository.ts"
import { extractFixture, readEntries } from "../fixtures/format-1/archive.ts"
import { createTempDirectory, openDirectory } from "../helpers/repo.ts"
import { shuffleSteps, waitUntilGitExits } from "./trial.ts"

const FAULT_PROCESS_PATH = fileURLToPath(new URL("fault-process.ts", import.meta.url))
const UNREACHED_STEP = 1e9

/** Unfinished atomic writes, and git's files that contain timestamps or depend on the order of operations. */
const VARYING_PATH = /\.tmp(-\w+)?$|codeforge\/(objects\.git|git)\//
const PRINT_GIT_DATA_SCRIPT = `shopt -s nullglob
for directory in .git/codeforge/objects.git* .git/codeforge/git/*; do
  echo $directory; git --git-dir=$directory for-each-ref; git --git-dir=$directory ls-files --stage
  git --git-dir=$directory rev-parse --symbolic-full-name HEAD 2>&1 || true
done`

/** Returns the fixture's files, with the paths that vary replaced. */
function readComparableFiles({ checkout, worktreesDirectory }) {
  const root = dirname(checkout)
  const entries = Object.entries({ ...readEntries(root, "repo"), ...readEntries(root, "data") })
  const json = JSON.stringify(Object.fromEntries(entries.filter(([path]) => !VARYING_PATH.test(path))))
  return JSON.parse(json.replaceAll(root, "$ROOT").replaceAll(basename(worktreesDirectory), "$NAME"))
}

/** Returns what git reads in Codeforge's git directories. Fails while one of them is incomplete. */
function readGitData({ checkout }) {
  return openDirectory(checkout).runShell(PRINT_GIT_DATA_SCRIPT)
}

/** Migrates `checkout` in a process that meets `fault` at `step`. Returns its standard output. */
function runFaultProcess(checkout, { fault, step }) {
  const args = ["--import", "tsx", FAULT_PROCESS_PATH, checkout, "migration", fault, String(step), "0"]
  return text(spawn(process.execPath, args, { stdio: ["ignore", "pipe", "ignore"] }).stdout)
}

/** Asserts that the interrupted and then finished migration leaves the same files as an uninterrupted one. */
export async function runMigrationTrial(trial) {
  const fixture = extractFixture(createTempDirectory())
  const originalFiles = readComparableFiles(fixture)
  await waitUntilGitExits(openDirectory(fixture.checkout), await runFaultProcess(fixture.checkout, trial))

  const blocksFormat1 = existsSync(join(fixture.stateDirectory, "deliveries/.format.json"))
  if (!blocksFormat1) assert.deepEqual(readComparableFiles(fixture), originalFiles)

  // Makes the dead process's locks stale, as they would be after a restart.
  openDirectory(fixture.stateDirectory).runShell("find . -name '*.lock' -exec touch -t 202001010000 {} +")
  await openRepository(fixture.checkout)
  const reference = extractFixture(createTempDirectory())
  await openRepository(reference.checkout)
  assert.deepEqual(readComparableFiles(fixture), readComparableFiles(reference))
  assert.equal(readGitData(fixture), readGitData(reference))
}

/** Returns a kill at every step of the migration, and a full disk at every third, in an order that `seed` decides. */
export async function listMigrationTrials(seed) {
  const { checkout } = extractFixture(createTempDirectory())
  const output = await runFaultProcess(checkout, { fault: "kill", step: UNREACHED_STEP })
  const stepCount = Number(/^steps (\d+)/m.exec(output)[1])
  return shuffleSteps(stepCount, seed).flatMap((step) => {
    const faults = step % 3 === 0 ? ["kill", "full disk"] : ["kill"]
    return faults.map((fault) => ({ operation: "migration", fault, step }))
  })
}
