// The plugin's cost in model requests, request size and host start-up time.

import assert from "node:assert/strict"
import { createHarness, createMajorFinding, runInSequence, submitVerdict } from "../tests/helpers/harness.ts"
import type { Generation } from "../tests/helpers/hosts/binary.ts"
import { HostHarness } from "../tests/helpers/hosts/harness.ts"
import type { ModelRequest } from "../tests/helpers/hosts/model-server.ts"
import { createRepo } from "../tests/helpers/repo.ts"
import { runOnEachHost, withHosts } from "./hosts.ts"
import { generateFiles, generatePaths, generateSource } from "./projects.ts"
import { type Benchmark, formatMilliseconds, formatNumber, type Result } from "./report.ts"
import { compareTrials, measureWhenIdle } from "./timing.ts"

const MAX_REQUESTS = { 1: 3, 2: 1 }
const MAX_ADDED_BYTES = 2500
const MAX_STARTUP_OVERHEAD = 0.15
const MAX_RESENT_DIFF_FRACTION = 0.25

const formatPercent = (fraction: number): string => `${(fraction * 100).toFixed(1)}%`
const formatBytes = (count: number): string => `${formatNumber(count)} bytes`

/** Counts the requests of every agent, from the typed command to the landed commit. */
async function countMergeRequests(generation: Generation): Promise<Result> {
  const harness = await HostHarness.start({ generation })
  try {
    const repo = createRepo()
    const chat = await harness.openSession(repo.path)
    await chat.runTurn(harness.tools.write("feature.ts", generateSource()))
    const requestCountBefore = harness.model.requests.length
    const output = await chat.runCommand("/merge")
    assert(repo.countCommits() === 2, output)
    const count = harness.model.requests.length - requestCountBefore
    return {
      measured: String(count),
      target: `${MAX_REQUESTS[generation]} at most`,
      meetsTarget: count <= MAX_REQUESTS[generation],
    }
  } finally {
    await harness.stop()
  }
}

/** Compares the diff in the second review request with that in the first, after the coder rewrites one file of 20. */
async function measureResentDiff(): Promise<Result[]> {
  const harness = await createHarness(createRepo())
  const paths = generatePaths("src", 20)
  const chat = harness.createChat()
  await chat.write(generateFiles(paths))
  harness.reviewer = runInSequence(
    submitVerdict("REQUEST_CHANGES", { findings: [createMajorFinding(paths[0])] }),
    submitVerdict("APPROVE"),
  )
  harness.coder = (coder) => coder.write(paths[0], generateSource())
  const { text } = await chat.runCommand("/merge")
  const [firstBytes, secondBytes] = harness.reviewerPrompts.map((request: string) =>
    Buffer.byteLength(request.split("\n## Diff\n")[1] ?? ""),
  )
  assert(firstBytes && secondBytes, text)
  const ratio = secondBytes / firstBytes
  return [
    {
      baseline: formatBytes(firstBytes),
      measured: formatBytes(secondBytes),
      ratio: formatPercent(ratio),
      target: `${MAX_RESENT_DIFF_FRACTION * 100}% at most`,
      meetsTarget: ratio <= MAX_RESENT_DIFF_FRACTION,
    },
  ]
}

/**
 * Returns the first request of each of three turns. The second turn writes a file, which changes the session's state.
 */
async function collectFirstRequests(harness: HostHarness): Promise<ModelRequest[]> {
  const chat = await harness.openSession(createRepo().path)
  const requests: ModelRequest[] = []
  for (const steps of [[], [harness.tools.write("feature.ts", "export {}\n")], []]) {
    await chat.runTurn(...steps)
    requests.push(...chat.lastRun.requests.slice(0, 1))
  }
  return requests
}

/**
 * Compares request sizes with stock opencode, and checks that the system prompt and tools are stable for prompt
 * caching.
 */
function measureRequestOverhead(generation: Generation): Promise<Result> {
  return withHosts(generation, async (stockHarness, pluginHarness) => {
    const [stockRequests, pluginRequests] = await Promise.all([
      collectFirstRequests(stockHarness),
      collectFirstRequests(pluginHarness),
    ])
    const addedBytes = Math.max(
      ...pluginRequests.map((request, turn) => request.bytes - Number(stockRequests[turn]?.bytes)),
    )
    const isStable = new Set(pluginRequests.map(({ system, tools }) => `${system}${tools}`)).size === 1
    const baseline = Number(stockRequests.at(-1)?.bytes)
    return {
      baseline: formatBytes(baseline),
      measured: `${formatBytes(addedBytes)} more, ${isStable ? "steady" : "changing"}`,
      ratio: `${formatPercent(addedBytes / baseline)} more`,
      target: `${formatNumber(MAX_ADDED_BYTES)} at most, steady`,
      meetsTarget: addedBytes <= MAX_ADDED_BYTES && isStable,
    }
  })
}

/**
 * Returns the ms from starting the server until it lists the project's agents, which requires its plugins to be loaded.
 */
async function measureStartup(harness: HostHarness, directory: string, expectedAgent: string): Promise<number> {
  await harness.server.kill()
  const durationMs = await measureWhenIdle(async () => {
    await harness.restart()
    const agents: { id?: string; name: string }[] = await harness.client.callApi({ directory }, "GET", "/agent")
    assert(
      agents.some(({ id, name }) => (id ?? name) === expectedAgent),
      `opencode ${harness.generation} has no ${expectedAgent} agent.`,
    )
  })
  await harness.server.kill()
  return durationMs
}

/** Compares start-up time with stock opencode. The first pair is discarded, since it fills the host's caches. */
function measurePluginLoad(generation: Generation, pairCount: number): Promise<Result> {
  return withHosts(generation, async (stockHarness, pluginHarness) => {
    const { path } = createRepo()
    const trials = [
      () => measureStartup(stockHarness, path, "build"),
      () => measureStartup(pluginHarness, path, "codeforge"),
    ] as const
    await compareTrials(1, ...trials)
    const { baselineMs, measuredMs, ratio } = await compareTrials(pairCount, ...trials)
    return {
      baseline: formatMilliseconds(baselineMs),
      measured: formatMilliseconds(measuredMs),
      ratio: `${formatPercent(Math.abs(ratio - 1))} ${ratio < 1 ? "less" : "more"}`,
      target: `${MAX_STARTUP_OVERHEAD * 100}% more at most`,
      meetsTarget: ratio - 1 <= MAX_STARTUP_OVERHEAD,
    }
  })
}

export const COST_BENCHMARKS: Record<string, Benchmark> = {
  requests: { title: "Model requests for a clean `/merge`", run: () => runOnEachHost(countMergeRequests) },
  "diff-again": { title: "Diff sent again after a fix to one file of 20", run: measureResentDiff },
  bytes: { title: "Each request of the `build` agent", run: () => runOnEachHost(measureRequestOverhead) },
  load: {
    title: "opencode's start, with plugin load",
    run: (pairCount) => runOnEachHost((generation) => measurePluginLoad(generation, pairCount)),
  },
}
