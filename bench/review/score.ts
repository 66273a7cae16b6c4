// Scores reviews as the benchmark's "core" profile does, from a judge model's matches.
import { z } from "zod"
import { formatBlockquote, joinParagraphs } from "../../src/util/index.ts"
import type { GoldenComment } from "./cases.ts"
import type { ReviewOutput } from "./reviewers.ts"

/** A match with a golden comment of these categories is neither rewarded nor penalized. */
const UNSCORED_CATEGORIES = ["style", "speculative"]
const SEVERE_LEVELS = ["High", "Critical"]

const judgementSchema = z.object({
  issues: z.array(z.object({ ids: z.array(z.string()).default([]), matches: z.array(z.number().int()) })),
})
export type Judgement = z.infer<typeof judgementSchema>

export interface JudgedReview {
  readonly goldenComments: readonly GoldenComment[]
  readonly output: ReviewOutput
  readonly judgement: Judgement
}

export interface Score {
  /** Percentages. */
  readonly recall: number
  readonly precision: number
  readonly f1: number
  /** The golden comments rated High or Critical, and those of them that a blocking finding matches. */
  readonly severeCount: number
  readonly blockedSevereCount: number
  readonly requestCount: number
  readonly inputTokenCount: number
}

export function buildJudgePrompt(goldenComments: readonly GoldenComment[], reviewText: string): string {
  return joinParagraphs(
    "Compare a code review with the known defects of a pull request.",
    `Known defects:\n${goldenComments.map(({ comment }, index) => `${index + 1}. ${comment}`).join("\n")}`,
    `The review:\n${formatBlockquote(reviewText)}`,
    "List each distinct problem that the review reports, once. Skip praise and summaries. For each, give its ids in the review, if it has any, and the numbers of the known defects that are the same underlying problem, however worded.",
    'Answer with JSON only: {"issues": [{"summary": "...", "ids": ["F1"], "matches": [2]}]}',
  )
}

/** Parses the JSON object in a judge's `reply`, which may be inside prose or a code block. */
export function parseJudgement(reply: string): Judgement {
  try {
    return judgementSchema.parse(JSON.parse(reply.slice(reply.indexOf("{"), reply.lastIndexOf("}") + 1)))
  } catch (cause) {
    throw new Error(`The judge's answer is not the requested JSON:\n${reply}`, { cause })
  }
}

function matchGoldenComments({ goldenComments, output, judgement }: JudgedReview) {
  return goldenComments.map((comment, index) => {
    const issues = judgement.issues.filter(({ matches }) => matches.includes(index + 1))
    const isBlocked = issues.some(({ ids }) => ids.some((id) => output.blockingIds.includes(id)))
    return { ...comment, isFound: issues.length > 0, isBlocked }
  })
}

function countFalsePositives({ goldenComments, judgement }: JudgedReview): number {
  return judgement.issues.filter(({ matches }) => !matches.some((number) => goldenComments[number - 1])).length
}

function toPercentage(part: number, whole: number): number {
  return whole > 0 ? (100 * part) / whole : 0
}

export function computeScore(reviews: readonly JudgedReview[]): Score {
  const sum = (getValue: (review: JudgedReview) => number): number =>
    reviews.reduce((total, review) => total + getValue(review), 0)
  const comments = reviews
    .flatMap(matchGoldenComments)
    .filter(({ category }) => !UNSCORED_CATEGORIES.includes(category))
  const severeComments = comments.filter(({ severity }) => SEVERE_LEVELS.includes(severity))
  const foundCount = comments.filter(({ isFound }) => isFound).length
  const reportedCount = foundCount + sum(countFalsePositives)
  return {
    recall: toPercentage(foundCount, comments.length),
    precision: toPercentage(foundCount, reportedCount),
    f1: toPercentage(2 * foundCount, comments.length + reportedCount),
    severeCount: severeComments.length,
    blockedSevereCount: severeComments.filter(({ isBlocked }) => isBlocked).length,
    requestCount: sum(({ output }) => output.requestCount),
    inputTokenCount: sum(({ output }) => output.inputTokenCount),
  }
}
