import { type DiffLine, type FileDiff, getLineChanges, parseDiffLines } from "../../git/index.ts"
import { formatCodeBlock, getEntryStatus } from "../../util/index.ts"
import { classifyFile } from "../file-kinds.ts"

const LINE_PREFIXES = { added: "+", removed: "-", context: " " }
const LINE_NUMBER_WIDTH = 5
const EXECUTABLE_MODE = "100755"
/** Control and bidirectional characters, which can make code display differently from how it is parsed. */
const INVISIBLE_CHARACTER = /[^\P{Cc}\t\r]|\r(?!$)|[\u2028-\u202e\u2066-\u2069]/gu

/** Quotes a `path` that contains control characters, so that it cannot inject a line into a prompt. */
export function formatPath(path: string): string {
  return /\p{Cc}/u.test(path) ? JSON.stringify(path) : path
}

/** Returns the path with its status, line counts and mode, such as "a.ts (modified, +2 -1)". */
export function formatFileSummary(diff: FileDiff): string {
  const { entry, binary, replacesBinary, rename } = diff
  if (rename && !entry.after) return `${formatPath(entry.path)} (renamed to ${formatPath(rename.to.path)})`
  const { added, removed } = getLineChanges(diff)
  const oldMode = (rename?.from ?? entry).before?.mode
  const newMode = entry.after?.mode
  const kind = classifyFile(diff)

  const details = [rename ? `renamed from ${formatPath(rename.from.path)}` : getEntryStatus(entry)]
  if (replacesBinary) details.push("was binary")
  if (diff.isUtf16) details.push("UTF-16")
  if (!binary) details.push(`+${added} -${removed}`)
  if (oldMode && newMode && oldMode !== newMode) details.push(`mode ${oldMode} to ${newMode}`)
  if (!oldMode && newMode === EXECUTABLE_MODE) details.push("executable")
  if (kind === "symlink" || kind === "submodule") details.push(kind)
  return `${formatPath(entry.path)} (${details.join(", ")})`
}

export function escapeInvisibleCharacters(text: string): string {
  return text.replace(
    INVISIBLE_CHARACTER,
    (character) => `<U+${character.charCodeAt(0).toString(16).padStart(4, "0")}>`,
  )
}

export function formatDiffLine({ kind, line, text }: DiffLine): string {
  const escaped = escapeInvisibleCharacters(text)
  if (kind === "header") return escaped
  const lineNumber = kind === "removed" ? "" : String(line)
  return `${lineNumber.padStart(LINE_NUMBER_WIDTH)} ${LINE_PREFIXES[kind]} ${escaped}`
}

/** Yields `lines`, formatted. One longer than `maxLength` is split. */
function* formatDiffLines(lines: Iterable<DiffLine>, maxLength: number): Generator<string> {
  for (const line of lines) {
    const text = formatDiffLine(line)
    for (let start = 0; start < text.length; start += maxLength) yield text.slice(start, start + maxLength)
  }
}

/** Yields `texts` in order, in groups that fit in `maxLength` characters if joined by newlines. Yields at least one. */
export function* groupByLength(texts: Iterable<string>, maxLength: number): Generator<string[]> {
  let group: string[] = []
  let groupLength = 0
  for (const text of texts) {
    if (group.length > 0 && groupLength + text.length > maxLength) {
      yield group
      group = []
      groupLength = 0
    }
    group.push(text)
    groupLength += text.length + 1
  }
  yield group
}

/**
 * Yields the whole `diff` with the new file's line numbers, as Markdown blocks of about `maxLength` characters.
 * `diffLines` may give the same changes with other context lines.
 */
export function* formatNumberedDiff(
  diff: FileDiff,
  maxLength = Number.POSITIVE_INFINITY,
  diffLines: Iterable<DiffLine> = parseDiffLines(getLineChanges(diff).hunks),
): Generator<string> {
  const heading = `### ${formatFileSummary(diff)}`
  let suffix = ""
  for (const lines of groupByLength(formatDiffLines(diffLines, maxLength), maxLength)) {
    yield lines.length > 0 ? `${heading}${suffix}\n${formatCodeBlock(lines.join("\n"))}` : heading
    suffix = ", continued"
  }
}
