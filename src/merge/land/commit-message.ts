import type { CheckResult } from "../../checks/index.ts"
import { toSingleLine } from "../../util/index.ts"

export const TRAILERS = {
  review: "Codeforge-Review",
  change: "Codeforge-Change",
  checks: "Codeforge-Checks",
  plan: "Codeforge-Plan",
  commits: "Codeforge-Commits",
} as const

/** The number of hexadecimal digits of the change's digest in the `Codeforge-Change` trailer. */
export const TRAILER_DIGEST_LENGTH = 40

/** The strictest default limit of gitlint and commitlint. */
const MAX_LINE_LENGTH = 72
const ELLIPSIS = "..."

export interface Provenance {
  readonly review: "approved" | "overridden" | "forced"
  readonly digest: string
  readonly checks: readonly CheckResult[]
  readonly planId?: string
  /** How many commits, up to this one, make up the change. Default: 1. */
  readonly commitCount?: number
}

/** Truncates `text` to `maxBytes` of UTF-8, which satisfies linters that count bytes, code units or characters. */
function truncateToBytes(text: string, maxBytes: number): string {
  if (Buffer.byteLength(text) <= maxBytes) return text
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(maxBytes - ELLIPSIS.length))
  return text.slice(0, read) + ELLIPSIS
}

/** Lists each check with its outcome, repeating the trailer's key on as many lines as the list needs. */
function formatCheckTrailers(checks: readonly CheckResult[]): string[] {
  const prefix = `${TRAILERS.checks}: `
  const lines: string[] = []
  for (const { name, outcome } of checks) {
    const item = `${truncateToBytes(toSingleLine(name), MAX_LINE_LENGTH - `${prefix} ${outcome}`.length)} ${outcome}`
    const extendedLine = `${lines.at(-1)}, ${item}`
    if (lines.length > 0 && Buffer.byteLength(extendedLine) <= MAX_LINE_LENGTH) lines[lines.length - 1] = extendedLine
    else lines.push(prefix + item)
  }
  return lines.length > 0 ? lines : [`${prefix}none`]
}

/** Returns Codeforge's trailer lines for a commit. None is longer than 72 characters. */
export function formatTrailers({ review, digest, checks, planId, commitCount = 1 }: Provenance): string[] {
  const trailers = [
    `${TRAILERS.review}: ${review}`,
    `${TRAILERS.change}: ${digest.slice(0, TRAILER_DIGEST_LENGTH)}`,
    ...formatCheckTrailers(checks),
  ]
  if (commitCount > 1) trailers.push(`${TRAILERS.commits}: ${commitCount}`)
  if (planId) trailers.push(truncateToBytes(`${TRAILERS.plan}: ${planId}`, MAX_LINE_LENGTH))
  return trailers
}

/** Returns how many commits the `trailers` of a commit cover: that one, and its nearest ancestors. */
export function getCommitCount({ trailers }: { readonly trailers: readonly string[] }): number {
  const pattern = new RegExp(`^${TRAILERS.commits}: ([1-9]\\d{0,5})$`)
  return Number(trailers.map((line) => pattern.exec(line)?.[1]).findLast(Boolean) ?? 1)
}

/** Returns `message` without the lines that are Codeforge's trailers. */
export function removeTrailers(message: string): string {
  const isTrailer = (line: string): boolean => Object.values(TRAILERS).some((key) => line.startsWith(`${key}: `))
  const lines = message.split("\n").filter((line) => !isTrailer(line))
  return lines.join("\n").trim()
}

/** Wraps `line` at spaces, keeping its indentation. A word that exceeds the limit, such as a URL, is not split. */
function wrapLine(line: string): string[] {
  const isAttributionTrailer = /^[\w-]+-by: /i.test(line)
  if (line.length <= MAX_LINE_LENGTH || isAttributionTrailer) return [line]
  const prefix = /^ *(?:[-*] |\d+\. )?/.exec(line)?.[0] ?? ""
  const [firstWord = "", ...words] = line.slice(prefix.length).trim().split(/ +/)
  const lines = [prefix + firstWord]
  for (const word of words) {
    const extendedLine = `${lines.at(-1)} ${word}`
    if (extendedLine.length <= MAX_LINE_LENGTH) lines[lines.length - 1] = extendedLine
    else lines.push(" ".repeat(prefix.length) + word)
  }
  return lines
}

/** Returns `title` within the line limit, cut at a space where possible, and without trailing punctuation. */
function formatSubject(title: string): string {
  const [firstLine = ""] = wrapLine(title)
  const truncated = firstLine.slice(0, MAX_LINE_LENGTH).replace(/[\ud800-\udbff]$/, "")
  return truncated.replace(/[\s?:!.,;]+$/, "") || truncated
}

/**
 * Formats a message that the user did not write (a reviewer's, or a title) for commit linters: a subject of at most
 * 72 characters, a blank line, and a wrapped body without tabs or trailing spaces. A title that had to be truncated
 * is repeated in full in the body.
 */
export function formatGeneratedMessage(text: string): string {
  const [firstLine = "", ...bodyLines] = text.trim().split(/\r?\n/)
  const title = toSingleLine(firstLine)
  const subject = formatSubject(title)
  const isTruncated = /[^\s?:!.,;]/.test(title.slice(subject.length))
  const body = bodyLines.flatMap((line) => wrapLine(line.replaceAll("\t", "    ").trimEnd())).join("\n")
  const fullTitle = isTruncated ? wrapLine(title).join("\n") : ""
  return [subject, fullTitle, body.replace(/^\n+/, "")].filter(Boolean).join("\n\n")
}

/** Appends `trailers` to `text`. Lines of `text` that would forge a Codeforge trailer or act as scissors are quoted. */
export function buildCommitMessage(text: string, trailers: readonly string[]): string {
  const body = text
    .replace(/[^\P{Cc}\t\n]/gu, "")
    .replace(/^(?=\s*codeforge-[\w-]+\s*:|.* >8 -)/gim, "> ")
    .trim()
  // Git parses only the last paragraph as trailers, so Co-authored-by and the like must share it with Codeforge's.
  const endsInTrailers = /\n\n(?:[\w-]+: .*\n)*[\w-]+: .*$/.test(body)
  return `${body}${endsInTrailers ? "\n" : "\n\n"}${trailers.join("\n")}\n`
}
