// The duration of smart_search in a project with many lessons and plans.

import assert from "node:assert/strict"
import { recordLesson } from "../src/knowledge/lessons.ts"
import { writePlan } from "../src/knowledge/plans.ts"
import { createHarness } from "../tests/helpers/harness.ts"
import { createRepo } from "../tests/helpers/repo.ts"
import type { TestHarness } from "./projects.ts"
import { type Benchmark, formatMilliseconds } from "./report.ts"
import { computeMedian, computePercentile, measureDuration, waitUntilIdle } from "./timing.ts"

const ENTRY_COUNT = 10_000
const VOCABULARY_SIZE = 3000
const WARM_QUERY_COUNT = 20

let seed = 1

/** A seeded Lehmer generator. Returns a number between 0 and 1. */
function generateRandom(): number {
  seed = (seed * 48_271) % 2_147_483_647
  return seed / 2_147_483_647
}

const generateLetter = (): string => String.fromCharCode(97 + Math.floor(generateRandom() * 26))
const WORDS = Array.from({ length: VOCABULARY_SIZE }, () =>
  Array.from({ length: 4 + generateRandom() * 5 }, generateLetter).join(""),
)

/** Returns `wordCount` random words. As in natural text, a few words are frequent and most are rare. */
export function generateText(wordCount: number): string {
  return Array.from({ length: wordCount }, () => WORDS[Math.floor(VOCABULARY_SIZE ** generateRandom()) - 1]).join(" ")
}

/** Stores `entryCount` entries: one plan for every nine short lessons. */
export function populateKnowledge({ codeforge }: TestHarness, entryCount: number): void {
  const { stateDirectory } = codeforge.repository
  for (let index = 0; index < entryCount; index++) {
    if (index % 10 === 0) writePlan(stateDirectory, { title: generateText(4), content: generateText(150) })
    else recordLesson(stateDirectory, { kind: "fixed", text: generateText(20), paths: [`src/file${index % 2000}.ts`] })
  }
}

export const searchBenchmark: Benchmark = {
  title: "`smart_search` in 10,000 entries",
  async run(pairCount) {
    const harness = await createHarness(createRepo())
    populateKnowledge(harness, ENTRY_COUNT)
    const coldDurations: number[] = []
    const warmDurations: number[] = []
    for (let round = 0; round < pairCount; round++) {
      // A restart drops the index, so the next search reads everything again.
      harness.restart()
      await harness.createChat(undefined, "codeforge").runTurn(async (agent) => {
        const runQuery = async (): Promise<void> => {
          const output = await agent.callTool("smart_search", { query: generateText(3) })
          assert(output.includes("\n>"), output)
        }
        await waitUntilIdle()
        coldDurations.push(await measureDuration(runQuery))
        for (let query = 0; query < WARM_QUERY_COUNT; query++) warmDurations.push(await measureDuration(runQuery))
      })
    }
    return [
      { variant: "first", measured: formatMilliseconds(computeMedian(coldDurations)) },
      { variant: "warm", measured: formatMilliseconds(computeMedian(warmDurations)) },
      { variant: "warm, 95th percentile", measured: formatMilliseconds(computePercentile(warmDurations, 0.95)) },
    ]
  },
}
