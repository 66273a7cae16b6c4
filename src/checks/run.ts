import type { FileDiff } from "../git/index.ts"
import { type Repository, runSetup, type Session } from "../session/index.ts"
import { BUILT_IN_CHECKS, SETTINGS_FILE, type Settings } from "../storage/index.ts"
import { type Change, CodeforgeError, type DiffEntry, getPaths, hasGlobMatch } from "../util/index.ts"
import { runBatch } from "./batch.ts"
import { runBuiltInChecks } from "./built-in/run.ts"
import { CheckCache } from "./cache.ts"
import type { Check, CheckContext } from "./command.ts"
import { hasPreCommitHook, PRE_COMMIT_CHECK } from "./commit-hook.ts"
import { detectChecks } from "./detect.ts"
import { findSessionIgnoredFiles, listMissingIgnoredPaths } from "./ignored-files.ts"
import { type CheckResult, getFailedChecks } from "./result.ts"

interface ResolveOptions {
  /** The change's entries. If given, only the projects that they affect have their checks detected. */
  readonly entries?: readonly DiffEntry[]
  /** The commands that were detected before the change was applied to the checkout. They take precedence. */
  readonly checksBeforeApply?: Record<string, string>
}

async function detectCommands(
  checkout: string,
  { entries, checksBeforeApply }: ResolveOptions,
): Promise<Record<string, string>> {
  const commands = await detectChecks(checkout, entries)
  if (!checksBeforeApply) return commands
  const allCommands = await detectChecks(checkout)
  const isUnaffected = (name: string): boolean => name in allCommands && !(name in commands)
  return {
    ...commands,
    ...Object.fromEntries(Object.entries(checksBeforeApply).filter(([name]) => !isUnaffected(name))),
  }
}

/**
 * Returns the checks in `settings`, or else those detected in `checkout`. They never come from a session's worktree, so
 * a change cannot choose its own checks.
 */
export async function resolveChecks(
  checkout: string,
  settings: Settings,
  options: ResolveOptions = {},
): Promise<Check[]> {
  const definitions = settings.checks ?? (await detectCommands(checkout, options))
  return Object.entries(definitions).map(([name, definition]) =>
    typeof definition === "string" ? { name, run: definition } : { name, ...definition },
  )
}

function resolveSessionChecks({ checkout, state }: Session, settings: Settings, change?: Change): Promise<Check[]> {
  return resolveChecks(checkout, settings, {
    entries: change?.entries,
    checksBeforeApply: state.change.checksBeforeApply,
  })
}

/** Throws unless each of `names` is a check of the project, a built-in check, or its `setup` or pre-commit hook. */
export async function assertKnownCheckNames(
  session: Session,
  settings: Settings,
  names: readonly string[],
): Promise<void> {
  if (names.length === 0) return
  const knownNames = (await resolveSessionChecks(session, settings)).map(({ name }) => name)
  if (settings.setup) knownNames.push("setup")
  if (await hasPreCommitHook(session.checkout)) knownNames.push(PRE_COMMIT_CHECK.name)
  knownNames.push(...BUILT_IN_CHECKS)
  const unknownNames = names.filter((name) => !knownNames.includes(name))
  if (unknownNames.length === 0) return
  throw new CodeforgeError("UNKNOWN_CHECK", `No check is named ${unknownNames.join(" or ")}.`, {
    hint: `Choose from: ${knownNames.join(", ")}.`,
  })
}

/** Deletes the cached passes of `repository` that have expired. */
export function pruneCheckCache(repository: Repository): void {
  new CheckCache(repository).deleteExpiredEntries()
}

/** Runs `setup` if it is due. Returns a result only if it failed. */
async function runSetupCheck({ session, settings, signal, notes }: CheckContext): Promise<CheckResult | undefined> {
  const { failure, revertNotice } = await runSetup(session, settings, signal)
  if (revertNotice) notes?.push(revertNotice)
  return failure ? { name: "setup", run: settings.setup, outcome: "failed", output: failure } : undefined
}

function formatNoChecksNote({ checks }: Settings): string {
  const summary = "No project check ran, so this change is untested"
  if (checks) return `${summary}: \`checks\` in ${SETTINGS_FILE} has none for these files.`
  return `${summary}: none was detected for these files. To add one, set \`checks\` in ${SETTINGS_FILE}.`
}

/** Returns `results`, in which each failure names the checkout's ignored files that the worktree lacks. */
async function addMissingIgnoredPaths(session: Session, results: CheckResult[]): Promise<CheckResult[]> {
  const failures = getFailedChecks(results)
  if (failures.length === 0) return results
  const missingIgnoredPaths = await listMissingIgnoredPaths(session)
  return results.map((result) => (failures.includes(result) ? { ...result, missingIgnoredPaths } : result))
}

/**
 * Runs the built-in checks, `setup` and every command that applies to `change`, one at a time. It continues after a
 * failure, so that one fix round can address all of them. `diffs` are the file diffs of `change`.
 */
export async function runChecks(
  context: CheckContext,
  change: Change,
  diffs: readonly FileDiff[],
): Promise<CheckResult[]> {
  const { session, settings, skippedNames = [] } = context
  const results = await runBuiltInChecks(session.checkout, { change, diffs }, skippedNames)
  if (skippedNames.includes("setup")) {
    results.push({ name: "setup", outcome: "waived", output: "" })
  } else {
    const setupFailure = await runSetupCheck(context)
    if (setupFailure) return [...results, setupFailure]
  }

  const changedPaths = getPaths(change.entries)
  const hasHook = context.includesCommitHook && (await hasPreCommitHook(session.checkout))
  const allChecks: Check[] = [
    ...(hasHook ? [PRE_COMMIT_CHECK] : []),
    ...(await resolveSessionChecks(session, settings, change)),
  ]
  const applicableChecks = allChecks.filter(({ paths }) => !paths || hasGlobMatch(changedPaths, paths))
  const checks = applicableChecks.filter(({ name }) => !skippedNames.includes(name))
  if (applicableChecks.every((check) => check === PRE_COMMIT_CHECK)) context.notes?.push(formatNoChecksNote(settings))
  const ignoredFiles = await findSessionIgnoredFiles(session)
  const ignoredPaths = getPaths(ignoredFiles)
  context.onCommandsStart?.([
    ...results,
    ...checks.map(({ name, run }) => ({ name, run, outcome: "running" as const, output: "", ignoredPaths })),
  ])
  const commandResults = await addMissingIgnoredPaths(
    session,
    await runBatch({ ...context, change, checks }, ignoredFiles),
  )
  for (const check of allChecks) {
    if (checks.includes(check)) continue
    const outcome = applicableChecks.includes(check) ? "waived" : "not needed"
    commandResults.push({ name: check.name, outcome, output: "" })
  }
  const configuredOrder = allChecks.map(({ name }) => name)
  commandResults.sort((a, b) => configuredOrder.indexOf(a.name) - configuredOrder.indexOf(b.name))
  return [...results, ...commandResults].map((result) => ({ ...result, ignoredPaths }))
}
