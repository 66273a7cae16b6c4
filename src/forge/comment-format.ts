import { CodeforgeError, formatCount } from "../util/index.ts"
import { sanitizeComment } from "./sanitize-comment.ts"

/** The first line of each kind of comment. Codeforge recognizes its own comments by these prefixes. */
export const COMMENT_PREFIXES = {
  code: "## Code Review Summary",
  docs: "## Docs Review Summary",
  notice: "<!-- codeforge: notice -->",
  part: "<!-- codeforge: part -->",
} as const

export type CommentKind = Exclude<keyof typeof COMMENT_PREFIXES, "part">

/** One text, split into as many comments as the forge's size limit requires. */
export interface CommentSeries {
  readonly kind: CommentKind
  /** Posted first. Empty if the text fits in one comment. */
  readonly leadingParts: readonly string[]
  /** The only comment that has the prefix of `kind` and the verdict. */
  readonly finalComment: string
}

/** GitHub's limit of 65,536 characters, the lowest of the three forges, minus space for the prefix and verdict. */
export const MAX_CHUNK_LENGTH = 65_400
const MAX_TEXT_LENGTH = 1_000_000

/** Returns the end of the first chunk: a paragraph, line or word boundary in its second half, if there is one. */
function findSplitIndex(text: string): number {
  const longestChunk = text.slice(0, MAX_CHUNK_LENGTH)
  const boundaries = ["\n\n", "\n", " "].map((separator) => longestChunk.lastIndexOf(separator) + separator.length)
  const codePointBoundary = longestChunk.replace(/[\ud800-\udbff]$/, "").length
  return boundaries.find((index) => index > MAX_CHUNK_LENGTH / 2) ?? codePointBoundary
}

function splitIntoSanitizedChunks(text: string): string[] {
  const chunks: string[] = []
  let remainder = sanitizeComment(text)
  while (remainder.length > MAX_CHUNK_LENGTH) {
    const splitIndex = findSplitIndex(remainder)
    chunks.push(remainder.slice(0, splitIndex))
    remainder = remainder.slice(splitIndex)
  }
  // Splitting can move a "/" or an "@" to the start of a line, so each chunk is sanitized again.
  return [...chunks, remainder].map(sanitizeComment)
}

/** Sanitizes `text` and formats it as comments of `kind`, ending with `verdict` if one is given. */
export function formatComments(kind: CommentKind, text: string, verdict?: string): CommentSeries {
  if (text.length > MAX_TEXT_LENGTH) {
    throw new CodeforgeError("LIMIT_EXCEEDED", `Not posted: the text has ${formatCount(text.length, "character")}.`, {
      hint: `Shorten it to ${formatCount(MAX_TEXT_LENGTH, "character")} or fewer.`,
    })
  }
  const chunks = splitIntoSanitizedChunks(text)
  const leadingParts = chunks
    .slice(0, -1)
    .map((chunk, index) => `${COMMENT_PREFIXES.part}\n\n_Part ${index + 1} of ${chunks.length}_\n\n${chunk}`)
  const footer = verdict ? `\n\n### Verdict: ${verdict}` : ""
  return { kind, leadingParts, finalComment: `${COMMENT_PREFIXES[kind]}\n\n${chunks.at(-1)}${footer}` }
}

/** Forges trim comments and descriptions, and their editors change line endings. */
export function normalizeComment(text: string): string {
  return text.replaceAll("\r\n", "\n").trim()
}

export function isCodeforgeComment(text: string): boolean {
  return Object.values(COMMENT_PREFIXES).some((prefix) => text.startsWith(prefix))
}
