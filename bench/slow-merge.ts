// The duration of a merge whose check and review are both slow, and therefore overlap.
import assert from "node:assert/strict"
import { setTimeout as sleep } from "node:timers/promises"
import { GENERATIONS } from "../tests/helpers/hosts/binary.ts"
import type { HostHarness } from "../tests/helpers/hosts/harness.ts"
import { createVerdictCall } from "../tests/helpers/hosts/model-script.ts"
import { createRepo, createSettingsFile } from "../tests/helpers/repo.ts"
import { withHost } from "./hosts.ts"
import type { Benchmark, Result } from "./report.ts"
import { measureDuration } from "./timing.ts"

const STEP_SECONDS = 30
const MAX_SECONDS = 42

async function measureSlowMerge(harness: HostHarness): Promise<Result> {
  const repo = createRepo(createSettingsFile({ checks: { test: `sleep ${STEP_SECONDS}` } }))
  const session = await harness.openSession(repo.path)
  await session.runTurn(harness.tools.write("feature.ts", "export {}\n"))
  harness.script.reviewer = () => [() => sleep(STEP_SECONDS * 1000, createVerdictCall("APPROVE"))]
  const seconds = (await measureDuration(() => session.runCommand("/merge"))) / 1000
  assert(repo.countCommits() === 2, await session.readTranscript())
  return {
    variant: `opencode ${harness.generation}`,
    baseline: `${2 * STEP_SECONDS} s, their sum`,
    measured: `${seconds.toFixed(1)} s`,
    target: `${MAX_SECONDS} s at most`,
    meetsTarget: seconds <= MAX_SECONDS,
  }
}

export const slowMergeBenchmark: Benchmark = {
  title: `\`/merge\` with a ${STEP_SECONDS} s check and a ${STEP_SECONDS} s review`,
  // Both hosts mostly wait, so they run at the same time.
  run: () => Promise.all(GENERATIONS.map((generation) => withHost(generation, "plugin", measureSlowMerge))),
}
