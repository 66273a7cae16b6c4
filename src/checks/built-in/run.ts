import { createTreeReader, type FileDiff } from "../../git/index.ts"
import { ADR_DIRECTORY, findNewAdrProblems, formatAdrProblem } from "../../knowledge/index.ts"
import { BUILT_IN_CHECKS, parseSettings, SETTINGS_FILE } from "../../storage/index.ts"
import { type Change, getErrorMessage, logError, toCodeforgeError } from "../../util/index.ts"
import type { CheckResult } from "../result.ts"
import { findSecrets } from "./secrets.ts"

/** The change to check. */
export interface CheckTarget {
  readonly change: Change
  readonly diffs: readonly FileDiff[]
}

/** Returns one message for each problem, or `undefined` if the check does not apply to the change. */
type ProblemFinder = (cwd: string, target: CheckTarget) => Promise<string[] | undefined>

const findSecretProblems: ProblemFinder = async (_cwd, { diffs }) => {
  const secrets = await findSecrets(diffs)
  return secrets.map(
    ({ path, line, kind }) => `${path}:${line} adds a secret (${kind}). Remove it, and read it from the environment.`,
  )
}

const findAdrProblems: ProblemFinder = async (cwd, { change }) => {
  if (!change.entries.some(({ path }) => path.startsWith(`${ADR_DIRECTORY}/`))) return undefined
  const problems = await findNewAdrProblems(createTreeReader(cwd, change.from), createTreeReader(cwd, change.to))
  return problems?.map(formatAdrProblem)
}

/** Invalid settings, once landed, would stop every merge, including the one that corrects them. */
const findSettingsProblems: ProblemFinder = async (cwd, { change }) => {
  if (!change.entries.some(({ path, after }) => path === SETTINGS_FILE && after)) return undefined
  const contents = await createTreeReader(cwd, change.to).read([SETTINGS_FILE])
  try {
    parseSettings(contents.get(SETTINGS_FILE) ?? "")
    return []
  } catch (error) {
    return toCodeforgeError(error).details.map((problem) => `${SETTINGS_FILE}: ${problem}`)
  }
}

const PROBLEM_FINDERS: Record<(typeof BUILT_IN_CHECKS)[number], ProblemFinder> = {
  secrets: findSecretProblems,
  adr: findAdrProblems,
  "merge-loop": findSettingsProblems,
}

/** Runs the built-in checks that apply to the change, other than `skippedNames`. One that throws has failed. */
export async function runBuiltInChecks(
  cwd: string,
  target: CheckTarget,
  skippedNames: readonly string[],
): Promise<CheckResult[]> {
  const results: CheckResult[] = []
  for (const name of BUILT_IN_CHECKS) {
    if (skippedNames.includes(name)) {
      results.push({ name, outcome: "waived", output: "" })
      continue
    }
    const problems = await PROBLEM_FINDERS[name](cwd, target).catch((error) => {
      logError(`run the ${name} check`, error)
      return [`The check could not run: ${getErrorMessage(error)}`]
    })
    if (!problems) continue
    results.push({ name, outcome: problems.length > 0 ? "failed" : "passed", output: problems.join("\n") })
  }
  return results
}
