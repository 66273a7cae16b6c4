// The types of a benchmark and its results, and their formatting as Markdown.

import { execFileSync } from "node:child_process"
import { cpus, totalmem, type } from "node:os"
import { probeSandbox } from "../src/worktree/sandbox.ts"
import { HOST_VERSIONS } from "../tests/helpers/hosts/binary.ts"
import type { Project } from "./projects.ts"
import type { Comparison } from "./timing.ts"

/** One row of the result table. All values are formatted for display. */
export interface Result {
  /** Distinguishes the results of one benchmark. */
  readonly variant?: string
  readonly baseline?: string
  readonly measured: string
  readonly ratio?: string
  readonly target?: string
  readonly meetsTarget?: boolean
}

/** A benchmark that creates its own repository. */
export interface Benchmark {
  readonly title: string
  run(pairCount: number): Promise<Result[]>
}

/** A benchmark that runs once on each project. */
export interface ProjectBenchmark {
  readonly title: string
  run(project: Project, pairCount: number): Promise<Result[]>
}

/** Rounds to two significant digits below 100, and to an integer from 100. */
export function formatNumber(value: number): string {
  return value.toLocaleString("en", value < 100 ? { maximumSignificantDigits: 2 } : { maximumFractionDigits: 0 })
}

export function formatMilliseconds(value: number): string {
  return `${formatNumber(value)} ms`
}

/** Formats `comparison` as a speed-up. The result has a target only if `minSpeedup` is given. */
export function formatSpeedup({ baselineMs, measuredMs, ratio }: Comparison, minSpeedup?: number): Result {
  const speedup = 1 / ratio
  const result = {
    baseline: formatMilliseconds(baselineMs),
    measured: formatMilliseconds(measuredMs),
    ratio: speedup >= 1 ? `${speedup.toFixed(2)}x faster` : `${ratio.toFixed(2)}x slower`,
  }
  if (minSpeedup === undefined) return result
  const target = minSpeedup === 1 ? "no slower" : `${minSpeedup}x faster`
  return { ...result, target, meetsTarget: speedup >= minSpeedup }
}

export function formatTableRow(cells: readonly string[]): string {
  return `| ${cells.join(" | ")} |`
}

export function formatTableHeader(columnNames: readonly string[]): string {
  return `\n${formatTableRow(columnNames)}\n${formatTableRow(columnNames.map(() => "---"))}`
}

/** Returns one line with the hardware, the versions of Node, git and opencode, and whether the sandbox works. */
export async function describeMachine(): Promise<string> {
  const sandbox = "bwrapPath" in (await probeSandbox()) ? "on" : "unavailable"
  const git = execFileSync("git", ["--version"], { encoding: "utf8" }).trim().replace("version ", "")
  const hardware = `${cpus().length} cores of ${cpus()[0]?.model}, ${formatNumber(totalmem() / 2 ** 30)} GB`
  const opencode = `opencode ${HOST_VERSIONS[1]} and ${HOST_VERSIONS[2]}`
  return `${hardware}; ${type()}, Node ${process.versions.node}, ${git}, ${opencode}; sandbox ${sandbox}.`
}
