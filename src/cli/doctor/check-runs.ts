import {
  type CheckComparison,
  compareEnvironments,
  type EnvironmentComparison,
  formatOmittedPath,
  getOutputTail,
  MISSING_IGNORED_FILES_HINT,
} from "../../checks/index.ts"
import type { Repository } from "../../session/index.ts"
import { readSettings } from "../../storage/index.ts"
import { AGENT_ENV_VARIABLE, type CapturedOutput, CodeforgeError, formatMessage } from "../../util/index.ts"
import { createOk, createProblem, createWarning, type Diagnosis } from "./diagnosis.ts"

function formatFailure({ timedOut, output }: CapturedOutput): string {
  return formatMessage(timedOut ? "It timed out:" : "It printed:", getOutputTail(output))
}

/** Lists the known differences between the worktree and the checkout. */
function listDifferences({ notices, missingIgnoredPaths, mappedVariables }: EnvironmentComparison): string[] {
  const differences = [...notices]
  if (missingIgnoredPaths.length > 0) {
    differences.push(
      formatMessage("The worktree lacks these ignored files:", missingIgnoredPaths.map(formatOmittedPath)),
    )
  }
  if (mappedVariables.length > 0) differences.push(`These variables differ there: ${mappedVariables.join(", ")}`)
  return differences
}

function diagnoseComparison(comparison: CheckComparison, environment: EnvironmentComparison): Diagnosis {
  const { check, inWorktree, inCheckout } = comparison
  const passesInWorktree = inWorktree.code === 0 && !inWorktree.timedOut
  const passesInCheckout = inCheckout.code === 0 && !inCheckout.timedOut
  if (passesInWorktree && passesInCheckout)
    return createOk(`${check.name} passes in a fresh worktree and in the checkout.`)
  const evidence = [`$ ${check.run}`, formatFailure(passesInWorktree ? inCheckout : inWorktree)]
  if (!passesInWorktree && !passesInCheckout) {
    const fix = "Fix the project, or set `checks` to the commands that you use."
    return createProblem(`${check.name} fails both in a fresh worktree and in the checkout.`, fix, evidence)
  }
  evidence.push(...listDifferences(environment))
  if (passesInWorktree) {
    const fix = "Look for a stale cache or build in the checkout, or a program that holds its port."
    return createWarning(`${check.name} fails in the checkout, but passes in a fresh worktree.`, fix, evidence)
  }
  const fix =
    environment.missingIgnoredPaths.length > 0
      ? MISSING_IGNORED_FILES_HINT
      : "The worktree has every ignored file but caches. Look for what depends on the checkout's name or path, or writes to it."
  return createProblem(`${check.name} passes in the checkout, but fails in a fresh worktree.`, fix, evidence)
}

/** Runs each check in a fresh worktree and in the checkout, and explains any difference. */
export async function diagnoseCheckRuns(repository: Repository): Promise<Diagnosis[]> {
  if (process.env[AGENT_ENV_VARIABLE]) {
    throw new CodeforgeError("USER_ONLY_SUBCOMMAND", "Refused: --checks runs commands in the user's checkout.", {
      hint: "Ask the user to run it in their own terminal.",
    })
  }
  const environment = await compareEnvironments(repository, readSettings(repository.checkout))
  return environment.comparisons.map((comparison) => diagnoseComparison(comparison, environment))
}
