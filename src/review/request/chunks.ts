// Splits a review into as many requests as the model's context size requires.

import { type FileDiff, getLineChanges } from "../../git/index.ts"
import type { KnowledgeBase } from "../../knowledge/index.ts"
import type { ReviewRecord } from "../../session/index.ts"
import { CodeforgeError, type Finding, formatCount, joinParagraphs } from "../../util/index.ts"
import { findExcludedFiles } from "../excluded-files.ts"
import type { ReviewContext } from "../review-context.ts"
import { formatPreamble, formatSection } from "./context.ts"
import { formatNumberedDiff, groupByLength } from "./diff.ts"
import { computeInterdiff, type Interdiff } from "./interdiff.ts"
import { loadSurroundingCode, type SurroundingCode } from "./surrounding-code.ts"

/** Code has about three characters per token, and half of the context is reserved for file reads and the reply. */
const CHARACTERS_PER_CONTEXT_TOKEN = 1.5
const MIN_CHUNK_LENGTH = 2000
const MAX_CHUNK_COUNT = 200

/** The reviewer prompts of one review, one for each chunk of the diff. */
export interface ReviewRequests {
  readonly count: number
  /** The earlier findings in files that no prompt shows. They stay open. */
  readonly retainedFindings: readonly Finding[]
  /** Builds the next prompt. Building them on demand keeps a second copy of a large diff out of memory. */
  buildNext(): string
}

export interface ReviewRequestOptions {
  /** The source of lessons about the changed files. */
  readonly knowledgeBase: KnowledgeBase
  /** The latest review of the same target. */
  readonly previousReview: ReviewRecord | undefined
  /** The context size of the reviewer's model. */
  readonly contextTokens: number
}

interface VisibleDiffs {
  /** The diffs that the reviewer sees in full. */
  readonly fullDiffs: readonly FileDiff[]
  /** The edits since the last review, in files that it covered. */
  readonly incrementalDiffs: readonly FileDiff[]
}

function selectVisibleDiffs({ target, checks }: ReviewContext, interdiff: Interdiff | undefined): VisibleDiffs {
  const diffs = target.code?.diffs ?? []
  const excludedFiles = findExcludedFiles(diffs, checks)
  const isVisible = ({ entry }: FileDiff): boolean => !excludedFiles.has(entry.path)
  return {
    fullDiffs: diffs.filter(isVisible).filter(({ entry }) => !interdiff || interdiff.fullDiffPaths.has(entry.path)),
    incrementalDiffs: interdiff?.diffs.filter(isVisible) ?? [],
  }
}

/** Yields the diffs in blocks of about `maxLength` characters. */
function* formatDiffBlocks(
  { fullDiffs, incrementalDiffs }: VisibleDiffs,
  { linesByPath }: SurroundingCode,
  maxLength: number,
): Generator<string> {
  for (const diff of fullDiffs) {
    // The file list fully describes a rename without edits.
    const isPureRename = diff.rename && !getLineChanges(diff).hunks
    if (!isPureRename) yield* formatNumberedDiff(diff, maxLength, linesByPath.get(diff.entry.path))
  }
  for (const diff of incrementalDiffs) {
    for (const block of formatNumberedDiff(diff, maxLength)) yield block.replace("### ", "### Since the last review: ")
  }
}

function formatClosingInstruction({ target, criteria }: ReviewContext): string {
  return joinParagraphs(
    "Now submit your verdict with review_approval.",
    criteria.spec && "In `criteria`, give the ids of the spec's acceptance criteria that are really covered.",
    target.pullRequest &&
      "If it returns a report, call post_review with your summary as the body, without a heading or verdict line. Its verdict is APPROVE for either approval, and NEEDS_DISCUSSION for BLOCK.",
  )
}

function formatDiffSection(blocks: readonly string[], chunkNumber: number, chunkCount: number): string | undefined {
  if (blocks.length === 0) return undefined
  const chunkNotice =
    chunkCount > 1 &&
    `This is chunk ${chunkNumber} of ${chunkCount}. Other reviewers have the rest of the diff, and all must approve. Review this chunk, and the findings on it.`
  return formatSection("Diff", joinParagraphs(chunkNotice, "Numbers are lines of the new file.", blocks.join("\n\n")))
}

function createTooLargeError(contextTokens: number): CodeforgeError {
  const summary = `The review does not fit a model with a context of ${formatCount(contextTokens, "token")}.`
  return new CodeforgeError("LIMIT_EXCEEDED", summary, {
    hint: "Give the reviewer a model with a larger context, or split the change.",
  })
}

/** Returns one request, or several with the same preamble if the diff exceeds the model's context. */
export async function buildReviewRequests(
  context: ReviewContext,
  { knowledgeBase, previousReview, contextTokens }: ReviewRequestOptions,
): Promise<ReviewRequests> {
  const interdiff = await computeInterdiff(previousReview, context)
  const preamble = await formatPreamble(context, { knowledgeBase, previousReview, interdiff })
  const codeBudget = Math.floor(contextTokens * CHARACTERS_PER_CONTEXT_TOKEN) - preamble.length
  if (codeBudget < MIN_CHUNK_LENGTH) throw createTooLargeError(contextTokens)
  const diffs = selectVisibleDiffs(context, interdiff)
  const surroundingCode = await loadSurroundingCode(context, diffs.fullDiffs, codeBudget)
  const diffBudget = Math.max(MIN_CHUNK_LENGTH, codeBudget - surroundingCode.sections.length)

  const createChunks = (): Generator<string[]> =>
    groupByLength(formatDiffBlocks(diffs, surroundingCode, diffBudget), diffBudget)
  let count = 0
  for (const _chunk of createChunks()) {
    count++
    if (count > MAX_CHUNK_COUNT) throw createTooLargeError(contextTokens)
  }

  const chunks = createChunks()
  let chunkNumber = 0
  function buildNext(): string {
    chunkNumber++
    const diffSection = formatDiffSection(chunks.next().value ?? [], chunkNumber, count)
    const request = joinParagraphs(preamble, diffSection, surroundingCode.sections, formatClosingInstruction(context))
    // Splitting a line or clipping a commit subject can leave a lone surrogate, which providers reject.
    return request.toWellFormed()
  }
  return { count, retainedFindings: interdiff?.retainedFindings ?? [], buildNext }
}
