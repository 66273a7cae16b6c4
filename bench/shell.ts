// The duration of one shell call in a real opencode, with the sandbox and without it.
import assert from "node:assert/strict"
import type { HostHarness } from "../tests/helpers/hosts/harness.ts"
import { createSettingsFile } from "../tests/helpers/repo.ts"
import { runOnEachHost, withHost } from "./hosts.ts"
import type { Project } from "./projects.ts"
import { formatMilliseconds, formatNumber, type ProjectBenchmark, type Result } from "./report.ts"
import { compareTrials, computeMedian } from "./timing.ts"

const CALLS_PER_TURN = 8
/** Without the sandbox, the checkout is read before and after a command whose effects its text does not show. */
const COMMANDS = { "a plain command": "echo done", "a script": "./script.sh" }

/** Returns a function that runs a turn of one repeated command, and returns the median ms between model requests. */
async function createShellTimer(harness: HostHarness, project: Project, sandbox: "required" | "off") {
  const repo = await project.clone()
  repo.commit({ ...createSettingsFile({ sandbox }), "script.sh": "#!/bin/sh\necho done\n" })
  const session = await harness.openSession(repo.path)
  return async (command: string): Promise<number> => {
    const requestTimes: number[] = []
    function replyWithCall() {
      requestTimes.push(performance.now())
      // opencode asks the user before it repeats an identical call.
      return harness.tools.shell(`${command} ${requestTimes.length}`)
    }
    const outputs = await session.runTurn(...Array.from({ length: CALLS_PER_TURN }, () => replyWithCall))
    for (const output of outputs) assert.match(output, /^done/)
    return computeMedian(requestTimes.slice(1).map((time, index) => time - Number(requestTimes[index])))
  }
}

async function compareShellCalls(harness: HostHarness, project: Project, pairCount: number): Promise<Result[]> {
  const timeWithoutSandbox = await createShellTimer(harness, project, "off")
  const timeWithSandbox = await createShellTimer(harness, project, "required")
  const results: Result[] = []
  for (const [variant, command] of Object.entries(COMMANDS)) {
    const { baselineMs, measuredMs } = await compareTrials(
      pairCount,
      () => timeWithoutSandbox(command),
      () => timeWithSandbox(command),
    )
    results.push({
      variant,
      baseline: formatMilliseconds(baselineMs),
      measured: formatMilliseconds(measuredMs),
      ratio: `${formatNumber(Math.abs(measuredMs - baselineMs))} ms ${measuredMs < baselineMs ? "less" : "more"}`,
    })
  }
  return results
}

export const shellBenchmark: ProjectBenchmark = {
  title: "A shell call in the sandbox, against none",
  run: (project, pairCount) =>
    runOnEachHost((generation) =>
      withHost(generation, "plugin", (harness) => compareShellCalls(harness, project, pairCount)),
    ),
}
