// opencode silently skips a plugin that fails to load, so the only reliable test is to start opencode and query it.

import type { Repository } from "../../session/index.ts"
import { getPackageDirectory } from "../install/plugin-entries.ts"
import {
  detectOpencode,
  extractLogProblems,
  OPENCODE_TIMEOUT_MS,
  type OpencodeGeneration,
  runOpencode,
} from "../opencode.ts"
import { createOk, createProblem, createWarning, type Diagnosis } from "./diagnosis.ts"

interface LoadProbe {
  /** The arguments to run opencode with. */
  readonly command: string
  /** Matches the command's output only if Codeforge has registered its tools and agents. */
  readonly loadedPattern: RegExp
}

const LOAD_PROBES: Readonly<Record<OpencodeGeneration, LoadProbe>> = {
  1: { command: "debug agent reviewer", loadedPattern: /"review_approval":/ },
  // The list of agents waits for plugins to load; the list of plugins does not.
  2: { command: "api --standalone GET /api/agent", loadedPattern: /"id":\s*"codeforge"/ },
}

/** opencode 2.2.5 answers with this status if its plugins take more than five seconds to load. */
const STILL_LOADING_PATTERN = /^HTTP 503\b/m

/** Starts the opencode on PATH in the checkout, and checks that it loads Codeforge. */
export async function diagnoseOpencode({ checkout }: Repository): Promise<Diagnosis> {
  const { version, generation } = await detectOpencode(checkout)
  const probe = LOAD_PROBES[generation]
  const probeOutput = await runOpencode(checkout, `${probe.command} --print-logs`)
  if (probe.loadedPattern.test(probeOutput.stdout)) return createOk(`Codeforge loads in opencode ${version}.`)
  if (STILL_LOADING_PATTERN.test(probeOutput.stderr)) {
    return createWarning(
      `opencode ${version} was still loading its plugins, so it is not known whether Codeforge loads.`,
      "Run `codeforge doctor` again when the machine is less busy, or start opencode and look for /merge.",
    )
  }
  const logProblems = extractLogProblems(probeOutput.stderr)
  if (probeOutput.timedOut)
    return createProblem(
      `opencode ${version} did not respond within ${OPENCODE_TIMEOUT_MS / 1000} seconds.`,
      "Start it here, and see what it waits for.",
      logProblems,
    )
  return createProblem(
    `Codeforge does not load in opencode ${version}, so agents here may run with no gate.`,
    `Run \`codeforge install\`. If you have, run \`npm install\` in ${getPackageDirectory()}, or correct what opencode reports.`,
    logProblems,
  )
}
