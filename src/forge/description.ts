// Codeforge's section of a pull request's description. The rest of the description belongs to people.
import { computeSha256, joinParagraphs, truncateMiddle } from "../util/index.ts"
import { normalizeComment } from "./comment-format.ts"
import { sanitizeComment } from "./sanitize-comment.ts"

export interface DescriptionSection {
  /** Markdown, which need not be sanitized. */
  readonly text: string
  /** The commit's trailers. They are not rendered, but reach a squash commit whose message is the description. */
  readonly trailers: readonly string[]
}

/** `edited`: a person has changed the section's text, which is kept. `missing`: the description has no section. */
export type SectionStatus = "current" | "edited" | "missing"

const START_MARKER = "<!-- codeforge: start -->"
/** Matches the end marker, which holds the checksum of the text that Codeforge wrote, and then the trailers. */
const END_MARKER_PATTERN = /<!-- codeforge: end (\w{8})[^>]*-->/
const CHECKSUM_LENGTH = 8
/** Leaves half of GitHub's limit of 65,536 characters to the template and to people. */
const MAX_TEXT_LENGTH = { head: 28_000, tail: 4_000 }

function computeChecksum(text: string): string {
  return computeSha256(normalizeComment(text)).slice(0, CHECKSUM_LENGTH)
}

function formatEndMarker(checksum: string, trailers: readonly string[]): string {
  // A check's name could end the HTML comment.
  const lines = trailers.map((line) => line.replaceAll(">", "&gt;"))
  return [`<!-- codeforge: end ${checksum}`, ...lines, "-->"].join("\n")
}

/** Returns the section with its markers. */
export function formatSection({ text, trailers }: DescriptionSection): string {
  const sanitizedText = sanitizeComment(truncateMiddle(text, MAX_TEXT_LENGTH))
  return joinParagraphs(START_MARKER, sanitizedText, formatEndMarker(computeChecksum(sanitizedText), trailers))
}

/** Returns `description` with `section` in place of its own. Of an edited section, only the trailers are replaced. */
export function replaceSection(
  description: string,
  section: DescriptionSection,
): { description: string; status: SectionStatus } {
  const endMatch = END_MARKER_PATTERN.exec(description)
  if (!endMatch) return { description, status: "missing" }
  const [endMarker, checksum = ""] = endMatch
  const prefix = description.slice(0, endMatch.index)
  const suffix = description.slice(endMatch.index + endMarker.length)
  const startIndex = prefix.lastIndexOf(START_MARKER)
  if (startIndex < 0 || computeChecksum(prefix.slice(startIndex + START_MARKER.length)) !== checksum) {
    return { description: prefix + formatEndMarker(checksum, section.trailers) + suffix, status: "edited" }
  }
  return { description: prefix.slice(0, startIndex) + formatSection(section) + suffix, status: "current" }
}
