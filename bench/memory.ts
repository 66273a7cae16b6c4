// The memory that the plugin adds while it reviews and lands a large change.
import { execFileSync } from "node:child_process"
import { fileURLToPath } from "node:url"
import { createRepo, createTempDirectory, openDirectory } from "../tests/helpers/repo.ts"
import { generateFiles, generatePaths, generateSource } from "./projects.ts"
import { type Benchmark, formatNumber, type Result } from "./report.ts"
import { computeMedian } from "./timing.ts"

const BYTES_PER_MB = 1_000_000
const MAX_ADDED_MB = 100
const CHILD_SCRIPT = fileURLToPath(new URL("memory-child.ts", import.meta.url))

function runInChildProcess(changeDirectory: string): { idleBytes: number; peakBytes: number } {
  const command = [
    process.execPath,
    "--import",
    import.meta.resolve("tsx"),
    CHILD_SCRIPT,
    createRepo().path,
    changeDirectory,
  ]
  // On Linux a child inherits its parent's peak resident size, so the child is started from a small shell process.
  return JSON.parse(execFileSync("sh", ["-c", '"$@"; exit $?', "sh", ...command], { encoding: "utf8" }))
}

/** Compares the peak resident size with that of the same process when idle. git's processes are not counted. */
function measureChange(megabytes: number, fileCount: number, runCount: number): Result {
  const change = openDirectory(createTempDirectory("change-"))
  const bytesPerLine = generateSource(1000).length / 1000
  change.write(
    generateFiles(generatePaths("src", fileCount), Math.ceil((megabytes * BYTES_PER_MB) / fileCount / bytesPerLine)),
  )
  const samples = Array.from({ length: runCount }, () => runInChildProcess(change.path))
  const addedMegabytes = computeMedian(samples.map(({ idleBytes, peakBytes }) => peakBytes - idleBytes)) / BYTES_PER_MB
  return {
    variant: `${megabytes} MB in ${fileCount === 1 ? "one file" : `${fileCount} files`}`,
    baseline: `${formatNumber(computeMedian(samples.map(({ idleBytes }) => idleBytes)) / BYTES_PER_MB)} MB idle`,
    measured: `${formatNumber(addedMegabytes)} MB more`,
    target: `under ${MAX_ADDED_MB} MB more`,
    meetsTarget: addedMegabytes < MAX_ADDED_MB,
  }
}

export const memoryBenchmark: Benchmark = {
  title: "Peak memory to review and land a diff",
  async run(pairCount) {
    const runCount = Math.min(pairCount, 3)
    return [measureChange(1, 20, runCount), measureChange(10, 200, runCount), measureChange(10, 1, runCount)]
  },
}
