// Starts real hosts for the benchmarks. Their scripted model replies immediately.
import { cpSync, symlinkSync } from "node:fs"
import { join } from "node:path"
import { pathToFileURL } from "node:url"
import manifest from "../package.json" with { type: "json" }
import { resolvePackagePath } from "../src/util/files.ts"
import { GENERATIONS, type Generation } from "../tests/helpers/hosts/binary.ts"
import { HostHarness } from "../tests/helpers/hosts/harness.ts"
import { createTempDirectory } from "../tests/helpers/repo.ts"
import type { Result } from "./report.ts"

/** Copies the package into a node_modules directory, where opencode 2 does not watch its sources. Returns its spec. */
function installPluginCopy(): string {
  const directory = join(createTempDirectory(), "node_modules", manifest.name)
  const includedEntries = manifest.files.filter((entry) => !entry.startsWith("!"))
  for (const entry of [...includedEntries, "package.json"]) {
    cpSync(resolvePackagePath(entry), join(directory, entry), { recursive: true })
  }
  symlinkSync(resolvePackagePath("node_modules"), join(directory, "node_modules"), "junction")
  return pathToFileURL(directory).href
}

/** A "stock" host has no plugin, and default settings, which include snapshots. A "minimal" one has no snapshots either. */
export type HostKind = "stock" | "minimal" | "plugin"

const NO_SNAPSHOTS_CONFIG = { 1: { snapshot: false }, 2: { snapshots: false } }

/** Calls `run` with a new host. */
export async function withHost<T>(
  generation: Generation,
  kind: HostKind,
  run: (harness: HostHarness) => Promise<T>,
): Promise<T> {
  const harness = await HostHarness.start({
    generation,
    plugin: kind === "plugin" && installPluginCopy(),
    config: kind === "minimal" ? NO_SNAPSHOTS_CONFIG[generation] : {},
  })
  try {
    return await run(harness)
  } finally {
    await harness.stop()
  }
}

/** Calls `run` with both a stock host and one with the plugin. */
export function withHosts<T>(
  generation: Generation,
  run: (stockHarness: HostHarness, pluginHarness: HostHarness) => Promise<T>,
): Promise<T> {
  return withHost(generation, "stock", (stockHarness) =>
    withHost(generation, "plugin", (pluginHarness) => run(stockHarness, pluginHarness)),
  )
}

/** Runs a benchmark on each generation of opencode in turn, and labels its results with the generation. */
export async function runOnEachHost(
  runBenchmark: (generation: Generation) => Promise<Result | Result[]>,
): Promise<Result[]> {
  const results: Result[] = []
  for (const generation of GENERATIONS) {
    for (const result of [await runBenchmark(generation)].flat()) {
      results.push({ ...result, variant: [`opencode ${generation}`, result.variant].filter(Boolean).join(", ") })
    }
  }
  return results
}
