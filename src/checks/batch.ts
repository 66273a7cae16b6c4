// Runs a change's check commands so that a pass holds for the tree that lands.
import { type Change, formatMessage, getPaths, joinParagraphs } from "../util/index.ts"
import { findEditsCausedByChange, runCheckInIsolation } from "./baseline.ts"
import { CheckCache } from "./cache.ts"
import { type Check, type CheckContext, type CommandRun, createPassResult, runCommand } from "./command.ts"
import { canHideFiles, withFilesHidden, withOutputsDiscarded } from "./file-isolation.ts"
import type { IgnoredFile } from "./ignored-files.ts"
import { type CheckResult, getFailedChecks } from "./result.ts"

/** The commands to run for one change. */
interface CheckBatch extends CheckContext {
  readonly change: Change
  readonly checks: readonly Check[]
}

/** Returns the result of `run`. A check whose edits to tracked files are due to the change has not passed. */
async function evaluateRun(batch: CheckBatch, run: CommandRun): Promise<CheckResult> {
  const { result, revertNotice } = run
  const edits = result.outcome === "timed out" ? [] : await findEditsCausedByChange(batch, batch.change, run)
  if (edits.length === 0) {
    if (revertNotice) batch.notes?.push(revertNotice)
    return result
  }
  const hint = "Run it and keep its edits. /merge does that by itself."
  const output = joinParagraphs(result.output, formatMessage("The check rewrote these files:", getPaths(edits), hint))
  return { ...result, outcome: "failed", output, edits }
}

/** Runs the checks in order, without `hiddenFiles`, up to the first timeout. Those in `cachedChecks` count as passed. */
async function runCommands(
  batch: CheckBatch,
  hiddenFiles: readonly IgnoredFile[],
  cachedChecks: readonly Check[] = [],
): Promise<CheckResult[]> {
  const { session, change, checks } = batch
  const withIsolation = change.to === session.revisions.workTree ? withFilesHidden : withOutputsDiscarded
  const runs: CommandRun[] = []
  await withIsolation(session, hiddenFiles, async () => {
    for (const check of checks) {
      const run = cachedChecks.includes(check)
        ? { check, result: createPassResult(check), edits: [] }
        : await runCommand(batch, check, change.to)
      runs.push(run)
      if (run.result.outcome === "timed out") break
    }
  })
  // Evaluation may run a check on the base tree, which needs its own isolation.
  const results: CheckResult[] = []
  for (const run of runs) results.push(await evaluateRun(batch, run))
  return results
}

/** Runs the checks without `ignoredFiles`. Only these passes are cached, since they depend on the tree alone. */
async function runCommandsWithCache(batch: CheckBatch, ignoredFiles: readonly IgnoredFile[]): Promise<CheckResult[]> {
  const { session, change, checks } = batch
  const cache = new CheckCache(session.repository)
  const cachedChecks = checks.filter(({ run }) => cache.hasPassed(change.to, run))
  // A check may need the output of an earlier one, which is among the hidden files.
  const canUseCache = ignoredFiles.length === 0 || cachedChecks.length === checks.length
  const results = await runCommands(batch, ignoredFiles, canUseCache ? cachedChecks : [])
  if (!canHideFiles(session, ignoredFiles)) return results
  for (const { run, outcome } of results) {
    if (run && outcome === "passed") cache.recordPass(change.to, run)
  }
  return results
}

/** Runs `setup`, which recreates whichever of `hiddenFiles` are its output, and then the checks. */
async function runCommandsAfterSetup(batch: CheckBatch, hiddenFiles: readonly IgnoredFile[]): Promise<CheckResult[]> {
  const { setup } = batch.settings
  if (!setup) return runCommands(batch, hiddenFiles)
  const results = await runCommands({ ...batch, checks: [{ name: "setup", run: setup }, ...batch.checks] }, hiddenFiles)
  return results[0]?.outcome === "passed" ? results.slice(1) : results
}

/** Whether `result` is a failure of a check that left the tracked files unchanged. */
function isFailureWithoutEdits({ outcome, edits }: CheckResult): boolean {
  return outcome === "failed" && !edits
}

/** Marks each failure in `results` as caused by the absence of `ignoredFiles`, and names them in its output. */
function attributeToIgnoredFiles(results: readonly CheckResult[], ignoredFiles: readonly IgnoredFile[]): CheckResult[] {
  const explanation = formatMessage(
    "The check passes only with these ignored files, which do not land:",
    getPaths(ignoredFiles),
    "Move source files to a path that is not ignored, or correct .gitignore. Have the check generate build output. Add packages to the project's manifest and lockfile, and do not edit installed ones.",
  )
  return results.map((result) => {
    if (!isFailureWithoutEdits(result)) return result
    return { ...result, output: joinParagraphs(result.output, explanation), needsIgnoredFiles: true }
  })
}

/**
 * Runs the checks of `batch` without the session's `ignoredFiles`. Those count only if the project needs a build: the
 * failing checks fail without them on the base tree too, and pass with just the ones that may be generated.
 */
export async function runBatch(batch: CheckBatch, ignoredFiles: readonly IgnoredFile[]): Promise<CheckResult[]> {
  const isolatedResults = await runCommandsWithCache(batch, ignoredFiles)
  const failedNames = isolatedResults.filter(isFailureWithoutEdits).map(({ name }) => name)
  if (ignoredFiles.length === 0 || failedNames.length === 0) return isolatedResults

  const resultsWithIgnoredFiles = await runCommands(batch, [])
  if (getFailedChecks(resultsWithIgnoredFiles).length > 0) return resultsWithIgnoredFiles

  for (const check of batch.checks.filter(({ name }) => failedNames.includes(name))) {
    const baseline = await runCheckInIsolation(batch, check, batch.change.from)
    if (baseline.outcome === "passed") return attributeToIgnoredFiles(isolatedResults, ignoredFiles)
  }

  const sourceFiles = ignoredFiles.filter(({ mayBeGenerated }) => !mayBeGenerated)
  if (sourceFiles.length === 0) return resultsWithIgnoredFiles
  return attributeToIgnoredFiles(await runCommandsAfterSetup(batch, sourceFiles), sourceFiles)
}
