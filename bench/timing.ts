// Timing and statistics for paired comparisons.
import { execFileSync } from "node:child_process"
import { cpus } from "node:os"
import { setTimeout as sleep } from "node:timers/promises"

const IDLE_SAMPLE_MS = 100
const MAX_IDLE_SAMPLES = 15

/** One side of a comparison. Does its own setup and cleanup, and returns the duration in ms of the work alone. */
export type Trial = () => Promise<number>

export interface Comparison {
  readonly baselineMs: number
  readonly measuredMs: number
  /** The measured duration divided by the baseline's. */
  readonly ratio: number
}

/** Returns the nearest-rank percentile of `values`. `fraction` is between 0 and 1. */
export function computePercentile(values: readonly number[], fraction: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil(values.length * fraction) - 1] ?? Number.NaN
}

export function computeMedian(values: readonly number[]): number {
  const upperMiddle = values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? Number.NaN
  return (computePercentile(values, 0.5) + upperMiddle) / 2
}

/** Returns the duration of `operation` in ms. */
export async function measureDuration(operation: () => unknown): Promise<number> {
  const start = performance.now()
  await operation()
  return performance.now() - start
}

function getCpuTimeMs(): number {
  return cpus().reduce((sum, { times }) => sum + times.user + times.nice + times.sys, 0)
}

/**
 * Flushes disk writes, and waits up to 1.5 s for the CPUs to be idle, so that earlier work does not affect a timing.
 */
export async function waitUntilIdle(): Promise<void> {
  execFileSync("sync")
  for (let sample = 0; sample < MAX_IDLE_SAMPLES; sample++) {
    const cpuTimeBefore = getCpuTimeMs()
    await sleep(IDLE_SAMPLE_MS)
    if (getCpuTimeMs() - cpuTimeBefore < IDLE_SAMPLE_MS / 3) return
  }
}

/** Waits until the machine is idle, then returns the duration of `operation` in ms. */
export async function measureWhenIdle(operation: () => unknown): Promise<number> {
  await waitUntilIdle()
  return measureDuration(operation)
}

/**
 * Runs both functions `pairCount` times, in alternating order so that neither always benefits from the other's caches.
 */
export async function runInterleaved<T>(
  pairCount: number,
  runLeft: () => Promise<T>,
  runRight: () => Promise<T>,
): Promise<[left: T, right: T][]> {
  const pairs: [T, T][] = []
  for (let index = 0; index < pairCount; index++) {
    if (index % 2 === 0) {
      pairs.push([await runLeft(), await runRight()])
    } else {
      const right = await runRight()
      pairs.push([await runLeft(), right])
    }
  }
  return pairs
}

/** Returns the medians of `pairs`. The ratio is the median of the per-pair ratios, which cancels out varying load. */
export function summarizePairs(pairs: readonly (readonly [baselineMs: number, measuredMs: number])[]): Comparison {
  return {
    baselineMs: computeMedian(pairs.map(([baselineMs]) => baselineMs)),
    measuredMs: computeMedian(pairs.map(([, measuredMs]) => measuredMs)),
    ratio: computeMedian(pairs.map(([baselineMs, measuredMs]) => measuredMs / baselineMs)),
  }
}

/** Runs `pairCount` interleaved pairs of trials, and returns their medians. */
export async function compareTrials(pairCount: number, runBaseline: Trial, runMeasured: Trial): Promise<Comparison> {
  return summarizePairs(await runInterleaved(pairCount, runBaseline, runMeasured))
}
