import type { Repository } from "../../session/index.ts"
import {
  CodeforgeError,
  formatCount,
  getErrorMessage,
  getLogPath,
  indentDetails,
  joinParagraphs,
  logError,
} from "../../util/index.ts"
import { diagnoseCheckRuns } from "../doctor/check-runs.ts"
import { createOk, createProblem, type Diagnosis } from "../doctor/diagnosis.ts"
import { diagnoseForge } from "../doctor/forge.ts"
import { diagnoseCommits, diagnoseGit, diagnoseHooks } from "../doctor/git.ts"
import { diagnoseOpencode } from "../doctor/opencode.ts"
import { diagnoseChecks, diagnoseSettings } from "../doctor/project.ts"
import { diagnoseSandbox } from "../doctor/sandbox.ts"
import { diagnoseWorktrees } from "../doctor/worktrees.ts"
import type { CommandOutput } from "../output.ts"
import { getRepository } from "../repository.ts"

interface DoctorOptions {
  /** Also runs the checks, in a fresh worktree and in the checkout. */
  readonly checks?: boolean
}

type NamedDiagnosis = Diagnosis & { readonly name: string }

const REPOSITORY_DIAGNOSTICS: Readonly<Record<string, (repository: Repository) => Diagnosis | Promise<Diagnosis>>> = {
  opencode: diagnoseOpencode,
  settings: diagnoseSettings,
  sandbox: diagnoseSandbox,
  checks: diagnoseChecks,
  hooks: diagnoseHooks,
  commits: diagnoseCommits,
  forge: diagnoseForge,
  worktrees: diagnoseWorktrees,
}

function diagnoseError(name: string, error: unknown): NamedDiagnosis {
  if (error instanceof CodeforgeError) return { name, ...createProblem(error.summary, error.hint, error.details) }
  logError(`diagnose ${name}`, error)
  const fix = "Fix the cause above, then run `codeforge doctor` again."
  return { name, ...createProblem("The diagnostic failed.", fix, [getErrorMessage(error)]) }
}

async function diagnoseRepository(directory: string, { checks }: DoctorOptions): Promise<NamedDiagnosis[]> {
  let repository: Repository
  try {
    repository = await getRepository(directory)
  } catch (error) {
    return [diagnoseError("repository", error)]
  }
  const diagnoses = Object.entries(REPOSITORY_DIAGNOSTICS).map(async ([name, diagnose]) => {
    try {
      return { name, ...(await diagnose(repository)) }
    } catch (error) {
      return diagnoseError(name, error)
    }
  })
  const results = await Promise.all(diagnoses)
  if (!checks) return results
  try {
    const checkRuns = await diagnoseCheckRuns(repository)
    return [...results, ...checkRuns.map((diagnosis) => ({ name: "check run", ...diagnosis }))]
  } catch (error) {
    return [...results, diagnoseError("check run", error)]
  }
}

function formatDiagnosis({ name, level, summary, evidence = [], fix }: NamedDiagnosis): string {
  const prefix = `${level.padEnd(9)}${name.padEnd(12)}`
  const lines = [summary, ...indentDetails(evidence)]
  if (fix) lines.push(`Fix: ${fix}`)
  return prefix + lines.join(`\n${" ".repeat(prefix.length)}`)
}

/** Diagnoses git, opencode and the repository that contains `directory`, and names the diagnostic log. */
export async function runDoctor(directory: string, options: DoctorOptions = {}): Promise<CommandOutput> {
  const results: NamedDiagnosis[] = [
    { name: "git", ...(await diagnoseGit(directory)) },
    ...(await diagnoseRepository(directory, options)),
    { name: "log", ...createOk(`Errors that Codeforge recovered from are logged to ${getLogPath()}`) },
  ]
  const problemCount = results.filter(({ level }) => level === "problem").length
  const warningCount = results.filter(({ level }) => level === "warning").length
  return {
    text: joinParagraphs(
      results.map(formatDiagnosis).join("\n"),
      `${formatCount(problemCount, "problem")}, ${formatCount(warningCount, "warning")}.`,
    ),
    json: { ok: problemCount === 0, results },
    hasFindings: problemCount > 0,
    colorRules: [
      [/^ok/, "green"],
      [/^warning/, "yellow"],
      [/^problem/, "red"],
    ],
  }
}
