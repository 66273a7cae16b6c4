// The review row: scores a real model as Codeforge's reviewer, and in opencode's own /review.
import { rmSync } from "node:fs"
import { getErrorMessage } from "../../src/util/index.ts"
import { formatNumber, formatTableHeader, formatTableRow } from "../report.ts"
import { checkOutCase, type ReviewCase, readCases } from "./cases.ts"
import { Opencode } from "./opencode.ts"
import { removeWorktrees, runCodeforgeReview, runStockReview } from "./reviewers.ts"
import { buildJudgePrompt, computeScore, type JudgedReview, parseJudgement } from "./score.ts"

export interface ReviewBenchmarkOptions {
  /** A checkout of the benchmark. */
  readonly benchmarkDirectory: string
  /** The names of its golden files. By default, all. */
  readonly projects: readonly string[] | undefined
  /** Holds the fetched repositories between runs. */
  readonly cacheDirectory: string
  /** The opencode 1 executable. */
  readonly binary: string
  /** "provider/model" */
  readonly model: string
  readonly judgeModel: string
}

interface Comparison {
  readonly codeforge: JudgedReview
  readonly stock: JudgedReview
}

async function compareReviews(
  { url, pr_title: title, comments: goldenComments }: ReviewCase,
  { binary, model, judgeModel, cacheDirectory }: ReviewBenchmarkOptions,
): Promise<Comparison> {
  async function runAndJudge(runReview: typeof runStockReview): Promise<JudgedReview> {
    const checkout = await checkOutCase(url, cacheDirectory)
    const { path } = checkout.repo
    let opencode: Opencode | undefined
    try {
      opencode = await Opencode.start({ binary, model, hasPlugin: runReview === runCodeforgeReview })
      const output = await runReview(opencode, checkout, title)
      if (!output.text) return { goldenComments, output, judgement: { issues: [] } }
      const reply = await opencode.askModel(path, judgeModel, buildJudgePrompt(goldenComments, output.text))
      return { goldenComments, output, judgement: parseJudgement(reply) }
    } finally {
      await opencode?.server.kill()
      await removeWorktrees(path)
      rmSync(path, { recursive: true, force: true, maxRetries: 10 })
    }
  }
  return { codeforge: await runAndJudge(runCodeforgeReview), stock: await runAndJudge(runStockReview) }
}

function formatScoreRow(name: string, reviews: readonly JudgedReview[], hasGate: boolean): string {
  const score = computeScore(reviews)
  return formatTableRow([
    name,
    ...[score.recall, score.precision, score.f1].map((percentage) => percentage.toFixed(0)),
    hasGate ? `${score.blockedSevereCount} of ${score.severeCount}` : "",
    formatNumber(score.requestCount),
    formatNumber(score.inputTokenCount),
  ])
}

/** Prints both scores. A pull request on which either review fails is left out of both, and sets the exit code. */
export async function runReviewBenchmark(options: ReviewBenchmarkOptions): Promise<void> {
  const cases = readCases(options.benchmarkDirectory, options.projects)
  const comparisons: Comparison[] = []
  for (const [index, reviewCase] of cases.entries()) {
    console.error(`${index + 1} of ${cases.length}: ${reviewCase.url}`)
    try {
      comparisons.push(await compareReviews(reviewCase, options))
    } catch (error) {
      console.error(`Left out: ${getErrorMessage(error)}`)
      process.exitCode = 1
    }
  }
  console.log(`${options.model} on ${comparisons.length} of ${cases.length} pull requests.`)
  if (comparisons.length === 0) return
  console.log(`Matches are model-labelled, by ${options.judgeModel}. Usage is that of the reviewing subagent.`)
  const columns = ["Review", "Recall", "Precision", "F1", "High and Critical stopped", "Requests", "Input tokens"]
  console.log(formatTableHeader(columns))
  console.log(
    formatScoreRow(
      "Codeforge",
      comparisons.map(({ codeforge }) => codeforge),
      true,
    ),
  )
  console.log(
    formatScoreRow(
      "opencode's /review",
      comparisons.map(({ stock }) => stock),
      false,
    ),
  )
}
