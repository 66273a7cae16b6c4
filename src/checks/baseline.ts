// Runs of a check on a tree other than the change's, to find out what the change is responsible for.
import { diffTrees } from "../git/index.ts"
import { type Change, type DiffEntry, formatFileVersion, getPaths, type ObjectId } from "../util/index.ts"
import { CheckCache } from "./cache.ts"
import {
  type Check,
  type CheckContext,
  type CommandRun,
  createPassResult,
  executeCommand,
  runCommand,
} from "./command.ts"
import { canHideFiles, withOutputsDiscarded } from "./file-isolation.ts"
import { findSessionIgnoredFiles, type IgnoredFile } from "./ignored-files.ts"
import type { CheckResult } from "./result.ts"

interface IsolatedRun {
  readonly check: Check
  readonly tree: ObjectId
  readonly hiddenFiles: readonly IgnoredFile[]
}

/** Runs `check` on `tree` without `hiddenFiles`, and caches a pass. */
async function runWithoutFiles(context: CheckContext, { check, tree, hiddenFiles }: IsolatedRun): Promise<CheckResult> {
  const { session } = context
  const { result, edits } = await withOutputsDiscarded(session, hiddenFiles, () => runCommand(context, check, tree))
  const isCacheable = result.outcome === "passed" && edits.length === 0 && canHideFiles(session, hiddenFiles)
  if (isCacheable) new CheckCache(session.repository).recordPass(tree, check.run)
  return result
}

/** Runs `check` on `tree`, with none of the ignored files that the session wrote or regenerated. */
export async function runCheckInIsolation(context: CheckContext, check: Check, tree: ObjectId): Promise<CheckResult> {
  const hiddenFiles = await findSessionIgnoredFiles(context.session)
  // A cached pass may have used the checkout's version of a regenerated file.
  const canUseCache = !hiddenFiles.some(({ isRegenerated }) => isRegenerated)
  if (canUseCache && new CheckCache(context.session.repository).hasPassed(tree, check.run))
    return createPassResult(check)
  return runWithoutFiles(context, { check, tree, hiddenFiles })
}

/**
 * Runs `check` on `tree` with the checkout's ignored files. If it fails, runs it again with the session's, which may be
 * a needed build.
 */
export async function runCheckOnTree(context: CheckContext, check: Check, tree: ObjectId): Promise<CheckResult> {
  const { session } = context
  if (new CheckCache(session.repository).hasPassed(tree, check.run)) return createPassResult(check)
  const sessionFiles = await findSessionIgnoredFiles(session)
  const hiddenFiles = sessionFiles.map((file) => (file.isRegenerated ? { ...file, hasOriginal: true } : file))
  const isolated = await runWithoutFiles(context, { check, tree, hiddenFiles })
  if (isolated.outcome !== "failed" || sessionFiles.length === 0) return isolated
  const { result } = await withOutputsDiscarded(session, [], () => runCommand(context, check, tree))
  return result
}

/**
 * Returns the edits of a run that are due to `change`. It omits a file outside the change that the check also rewrites
 * without it, either to the same content or to different content on every run (a timestamp, for example).
 */
export async function findEditsCausedByChange(
  context: CheckContext,
  change: Change,
  { check, edits }: CommandRun,
): Promise<readonly DiffEntry[]> {
  const changedPaths = new Set(getPaths(change.entries))
  if (edits.every(({ path }) => changedPaths.has(path))) return edits

  async function getBaselineVersions(): Promise<Map<string, string>> {
    const baseline = await withOutputsDiscarded(context.session, [], () => runCommand(context, check, change.from))
    const unrelatedEdits = baseline.edits.filter(({ path }) => !changedPaths.has(path))
    return new Map(unrelatedEdits.map(({ path, after }) => [path, formatFileVersion(after)]))
  }

  const firstRun = await getBaselineVersions()
  const differing = edits.filter(({ path, after }) => firstRun.get(path) !== formatFileVersion(after))
  if (!differing.some(({ path }) => firstRun.has(path))) return differing
  const secondRun = await getBaselineVersions()
  return differing.filter(({ path }) => firstRun.get(path) === secondRun.get(path))
}

/** Whether `check`, run on `tree`, creates files that git does not ignore. */
export async function createsNewFiles(context: CheckContext, check: Check, tree: ObjectId): Promise<boolean> {
  const { session } = context
  const { endTree } = await withOutputsDiscarded(session, [], () => executeCommand(context, check, tree))
  return (await diffTrees(session.checkout, tree, endTree)).some(({ before }) => !before)
}
