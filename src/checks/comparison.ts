// Runs the checks in a fresh worktree and in the checkout, to find what a session's environment lacks.
import { randomUUID } from "node:crypto"
import { join } from "node:path"
import { deleteSession, type LockedSession, type Repository, Session, syncFromCheckout } from "../session/index.ts"
import type { Settings } from "../storage/index.ts"
import { type CapturedOutput, runShell } from "../util/index.ts"
import { mapInheritedVariables, type OmittedPath } from "../worktree/index.ts"
import { type Check, executeCommand, getVirtualEnvironmentPath } from "./command.ts"
import { listMissingIgnoredPaths } from "./ignored-files.ts"
import { createOutputExcerpt, MAX_CAPTURED_BYTES } from "./output.ts"
import { resolveChecks } from "./run.ts"

export interface CheckComparison {
  readonly check: Check
  readonly inWorktree: CapturedOutput
  readonly inCheckout: CapturedOutput
}

export interface EnvironmentComparison {
  readonly comparisons: readonly CheckComparison[]
  /** What a new chat would be told, such as that `setup` failed. */
  readonly notices: readonly string[]
  readonly missingIgnoredPaths: readonly OmittedPath[]
  /** The names of the inherited variables that have another value in the worktree. */
  readonly mappedVariables: readonly string[]
}

interface WorktreeReport extends Omit<EnvironmentComparison, "comparisons"> {
  readonly runs: readonly Omit<CheckComparison, "inCheckout">[]
}

/** Creates the worktree of the new `session`, and runs `checks` in it. */
async function runInWorktree(
  session: LockedSession,
  settings: Settings,
  checks: readonly Check[],
): Promise<WorktreeReport> {
  const notices = await syncFromCheckout(session)
  const missingIgnoredPaths = await listMissingIgnoredPaths(session)
  const runs: Omit<CheckComparison, "inCheckout">[] = []
  for (const check of checks) {
    runs.push({ check, inWorktree: await executeCommand({ session, settings }, check, session.revisions.workTree) })
  }
  return { runs, notices, missingIgnoredPaths, mappedVariables: Object.keys(mapInheritedVariables(session)) }
}

/** Runs every check in a temporary session's worktree, and then in the checkout, where it may write files. */
export async function compareEnvironments(repository: Repository, settings: Settings): Promise<EnvironmentComparison> {
  const { checkout, stateDirectory } = repository
  const checks = await resolveChecks(checkout, settings)
  const { runs, ...differences } = await new Session(repository, `doctor-${randomUUID()}`).withLock((session) =>
    runInWorktree(session, settings, checks).finally(() => deleteSession(session)),
  )
  const env = { CI: "1", PATH: getVirtualEnvironmentPath(checkout, process.env.PATH) }
  const options = { cwd: checkout, env, timeoutMs: settings.check_timeout_ms }
  const comparisons: CheckComparison[] = []
  for (const [index, { check, inWorktree }] of runs.entries()) {
    const truncateFailure = (run: CapturedOutput, location: string): CapturedOutput => {
      const logFile = join(stateDirectory, "doctor", `${index + 1}-${location}.log`)
      return { ...run, output: run.code === 0 ? "" : createOutputExcerpt(run.output, logFile) }
    }
    const inCheckout = await runShell(check.run, options, MAX_CAPTURED_BYTES)
    comparisons.push({
      check,
      inWorktree: truncateFailure(inWorktree, "worktree"),
      inCheckout: truncateFailure(inCheckout, "checkout"),
    })
  }
  return { comparisons, ...differences }
}
