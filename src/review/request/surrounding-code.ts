// The parts of a review request that show unchanged code.
import { type DiffLine, type FileDiff, getLineChanges, parseDiffLines } from "../../git/index.ts"
import { formatBulletList, formatCodeBlock, formatList, joinParagraphs } from "../../util/index.ts"
import { findExcludedFiles } from "../excluded-files.ts"
import type { ReviewContext } from "../review-context.ts"
import { loadEnclosingFunctions } from "../surrounding-code/enclosing-functions.ts"
import { type Excerpt, findRelatedCode, type RelatedCode } from "../surrounding-code/related-code.ts"
import type { ChangedSymbol } from "../surrounding-code/symbols.ts"
import { formatSection } from "./context.ts"
import { formatDiffLine, formatPath } from "./diff.ts"

const MAX_FUNCTION_CHARACTERS = 24_000
const MAX_RELATED_CHARACTERS = 20_000
/** The greatest share of a request that the enclosing functions, and the related code, may each take. */
const MAX_REQUEST_SHARE = 0.15
/** Names are taken from this many characters of diff, so that time and memory stay bounded for a huge change. */
const MAX_ANALYZED_CHARACTERS = 500_000
const MAX_LISTED_OMISSIONS = 20

const SYMBOL_LABELS: Readonly<Record<ChangedSymbol["kind"], string>> = {
  removed: "mentions the removed",
  redefined: "uses the redefined",
  called: "defines",
  edited: "uses the edited",
  added: "mentions the new",
}

export interface SurroundingCode {
  /** The lines to show instead of a file's plain diff, by path. */
  readonly linesByPath: ReadonlyMap<string, readonly DiffLine[]>
  /** The sections that follow the diff. */
  readonly sections: string
}

/** Formats the `excerpts` of one file as one block, in line order. */
function formatFileExcerpts(path: string, excerpts: readonly Excerpt[]): string {
  const reasons = new Set(excerpts.map(({ symbol }) => `${SYMBOL_LABELS[symbol.kind]} ${symbol.name}`))
  const lines = excerpts.flatMap((excerpt) => excerpt.lines).sort((a, b) => a.line - b.line)
  const rows = lines.map(({ line, text }) => formatDiffLine({ kind: "context", line, text }))
  return `### ${formatPath(path)} (${[...reasons].join("; ")})\n${formatCodeBlock(rows.join("\n"))}`
}

function formatExcerpts(excerpts: readonly Excerpt[]): string {
  const paths = [...new Set(excerpts.map(({ path }) => path))]
  const blocks = paths.map((path) => {
    const fileExcerpts = excerpts.filter((excerpt) => excerpt.path === path)
    return formatFileExcerpts(path, fileExcerpts)
  })
  return joinParagraphs(...blocks)
}

function formatOmissions(incompletePaths: readonly string[], { incompleteNames, isTruncated }: RelatedCode): string {
  const omissions: string[] = []
  if (incompletePaths.length > 0) {
    omissions.push(`Part of a changed function in ${formatList(incompletePaths.map(formatPath), MAX_LISTED_OMISSIONS)}`)
  }
  if (incompleteNames.length > 0)
    omissions.push(`More references to ${formatList(incompleteNames, MAX_LISTED_OMISSIONS)}`)
  if (isTruncated) omissions.push("References to any name: the change or the search was too large to cover whole")
  return formatBulletList(omissions)
}

function takeAnalyzedDiffs(diffs: readonly FileDiff[]): FileDiff[] {
  let remainingCharacters = MAX_ANALYZED_CHARACTERS
  return diffs.filter((diff) => {
    const { length } = getLineChanges(diff).hunks
    if (length > remainingCharacters) return false
    remainingCharacters -= length
    return true
  })
}

/**
 * Loads the code around `diffs`, which are the diffs that the request shows in full. `requestBudget` is the number of
 * characters that one request has for code. There is none if `reviewer_read` is strict.
 */
export async function loadSurroundingCode(
  { session, settings, target: { code }, checks }: ReviewContext,
  diffs: readonly FileDiff[],
  requestBudget: number,
): Promise<SurroundingCode> {
  if (!code || settings.reviewer_read === "strict") return { linesByPath: new Map(), sections: "" }
  const { change } = code
  const maxCharacters = requestBudget * MAX_REQUEST_SHARE
  const analyzedDiffs = takeAnalyzedDiffs(diffs)
  const { linesByPath, incompletePaths } = await loadEnclosingFunctions(
    session.checkout,
    { change, diffs: analyzedDiffs },
    Math.min(MAX_FUNCTION_CHARACTERS, maxCharacters),
  )
  const relatedCode = await findRelatedCode(session.checkout, {
    tree: change.to,
    files: analyzedDiffs.map((diff) => ({
      diff,
      lines: linesByPath.get(diff.entry.path) ?? [...parseDiffLines(getLineChanges(diff).hunks)],
    })),
    excludedPaths: new Set(findExcludedFiles(code.diffs, checks).keys()),
    characterBudget: Math.min(MAX_RELATED_CHARACTERS, maxCharacters),
  })
  const isTruncated = relatedCode.isTruncated || analyzedDiffs.length < diffs.length
  const sections = joinParagraphs(
    formatSection("Related code (unchanged, matched by name)", formatExcerpts(relatedCode.excerpts)),
    formatSection("Left out", formatOmissions(incompletePaths, { ...relatedCode, isTruncated })),
  )
  return { linesByPath, sections }
}
