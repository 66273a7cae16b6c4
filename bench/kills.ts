// Injects a fault at every step of every operation. Usage: npm run kills -- [--seed N] [--only OPERATION] [--most N]
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { parseArgs } from "node:util"
import pLimit from "p-limit"
import { listMigrationTrials, runMigrationTrial } from "../tests/faults/migration-trial.ts"
import { OPERATIONS } from "../tests/faults/operations.ts"
import { FAULTS, listTrials, runTrial } from "../tests/faults/trial.ts"
import { formatTableRow } from "./report.ts"

const MAX_CONCURRENT_TRIALS = 2

/** Runs one trial, prints its failure if it has one, and returns whether it passed. */
async function runAndReportTrial(parameters): Promise<boolean> {
  try {
    if (parameters.operation === "migration") await runMigrationTrial(parameters)
    else await runTrial(parameters)
    return true
  } catch (error) {
    console.error(JSON.stringify(parameters), error.message)
    return false
  }
}

const root = realpathSync(mkdtempSync(join(tmpdir(), "codeforge-kills-")))
mkdirSync(join(root, "home"))
writeFileSync(join(root, "home/.gitconfig"), "[user]\n\tname = Test User\n\temail = test@example.com\n")
Object.assign(process.env, { HOME: join(root, "home"), CODEFORGE_TEST_ROOT: root })

const { values: options } = parseArgs({
  options: { seed: { type: "string", default: "1" }, only: { type: "string" }, most: { type: "string" } },
})
let totalFailureCount = 0
console.log(formatTableRow(["Operation", "Steps", ...FAULTS, "Failed"]))
for (const operation of options.only ? [options.only] : [...Object.keys(OPERATIONS), "migration"]) {
  const seed = Number(options.seed)
  const allTrials = await (operation === "migration" ? listMigrationTrials(seed) : listTrials(operation, seed))
  const trials = allTrials.slice(0, Number(options.most ?? allTrials.length))
  const outcomes = await pLimit(MAX_CONCURRENT_TRIALS).map(trials, runAndReportTrial)
  const stepCount = new Set(allTrials.map(({ step }) => step)).size
  const trialCounts = FAULTS.map((faultKind) => trials.filter(({ fault }) => fault === faultKind).length)
  const failureCount = outcomes.filter((hasPassed) => !hasPassed).length
  totalFailureCount += failureCount
  console.log(formatTableRow([operation, stepCount, ...trialCounts, failureCount].map(String)))
}
rmSync(root, { recursive: true, force: true })
process.exit(totalFailureCount > 0 ? 1 : 0)
