import { createHash } from "node:crypto"

/** Returns the SHA-256 of `content` in hexadecimal. */
export function computeSha256(content: string | Uint8Array): string {
  return createHash("sha256").update(content).digest("hex")
}

/** Decodes `bytes` as UTF-8, removes a byte order mark and converts CRLF to LF. */
export function decodeText(bytes: Uint8Array): string {
  return new TextDecoder().decode(bytes).replaceAll("\r\n", "\n")
}

/** Returns `count` with the singular or regular plural of `noun`: "1 file", "1,200 files". */
export function formatCount(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`
}

/** Replaces each run of whitespace and control characters in `text` with one space. */
export function toSingleLine(text: string): string {
  return text.replace(/[\s\p{Cc}]+/gu, " ").trim()
}

/** Prefixes each line with "> ", so that untrusted `text` cannot imitate a heading of the enclosing document. */
export function formatBlockquote(text: string): string {
  return text.trim().replace(/^/gm, "> ")
}

/** Wraps `text` in a Markdown code block whose fence is longer than any run of backticks in it. */
export function formatCodeBlock(text: string, language = ""): string {
  const backtickRuns = text.match(/`{3,}/g) ?? []
  const longestRunLength = backtickRuns.reduce((maximum, run) => Math.max(maximum, run.length), 2)
  const fence = "`".repeat(longestRunLength + 1)
  return `${fence}${language}\n${text.replace(/\n$/, "")}\n${fence}`
}

/** Joins `paragraphs` with blank lines, skipping those that are empty, false or undefined. */
export function joinParagraphs(...paragraphs: (string | false | undefined)[]): string {
  return paragraphs.filter(Boolean).join("\n\n")
}

/** Returns `items` as a Markdown list. An item may have several lines. */
export function formatBulletList(items: readonly string[]): string {
  return items.map((item) => `- ${item.replaceAll("\n", "\n  ")}`).join("\n")
}

/** Keeps the first `head` and the last `tail` characters of `text`, with `marker` on a line between them. */
export function truncateMiddle(text: string, { head, tail }: { head: number; tail: number }, marker = "[…]"): string {
  if (text.length <= head + tail) return text
  return `${text.slice(0, head)}\n${marker}\n${text.slice(-tail)}`.toWellFormed()
}

/** Joins the first `maxCount` of `items` with commas, and counts the rest: "a, b and 3 more". */
export function formatList(items: readonly string[], maxCount: number): string {
  const suffix = items.length > maxCount ? ` and ${items.length - maxCount} more` : ""
  return items.slice(0, maxCount).join(", ") + suffix
}

/** Returns the byte order of `bytes` if they begin with a UTF-16 byte order mark, or with ASCII text in UTF-16. */
function detectUtf16Encoding(bytes: Buffer): "utf-16le" | "utf-16be" | undefined {
  const start = bytes.toString("hex", 0, 16)
  if (/^(fffe|([0-7].00){8})/.test(start)) return "utf-16le"
  return /^(feff|(00[0-7].){8})/.test(start) ? "utf-16be" : undefined
}

/** Returns the text of `bytes` if they are UTF-16 text, and `undefined` otherwise. */
export function decodeUtf16(bytes: Buffer): string | undefined {
  const encoding = detectUtf16Encoding(bytes)
  const text = encoding && new TextDecoder(encoding).decode(bytes)
  return text?.includes("\0") ? undefined : text
}
