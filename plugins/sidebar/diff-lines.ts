// Colors the output of /session-diff. opencode 2 shows it as plain text, and opencode 1 must first download a parser.
import { type MarkdownLine, parseMarkdownLines } from "../shared/markdown-lines.ts"
import { createLine, createSpan, type Line, type TextColor } from "./lines.ts"

const TAB_REPLACEMENT = "    "
const FILE_HEADER = /^(--- |\+\+\+ )([ab]\/|\/dev\/null)/
const DIFF_STAT_ROW = /^(?<summary>.*\) +)(?<added>\+*)(?<removed>-*)$/
const COLORS_BY_PREFIX: Readonly<Record<string, TextColor>> = { "+": "added", "-": "removed", "@": "busy" }

function formatDiffLine({ text, codeLanguage }: MarkdownLine): Line {
  if (codeLanguage !== "diff") {
    const { summary = text, added = "", removed = "" } = DIFF_STAT_ROW.exec(text)?.groups ?? {}
    return { left: [createSpan(summary || " ", "plain"), createSpan(added, "added"), createSpan(removed, "removed")] }
  }
  if (FILE_HEADER.test(text)) return { left: [{ ...createSpan(text, "plain"), bold: true }] }
  return createLine(text.replaceAll("\t", TAB_REPLACEMENT), COLORS_BY_PREFIX[text.charAt(0)] ?? "muted")
}

/** Returns the colored lines of `markdown`, or none if it contains no diff. */
export function formatDiffLines(markdown: string): Line[] {
  const lines = parseMarkdownLines(markdown)
  return lines.some(({ codeLanguage }) => codeLanguage === "diff") ? lines.map(formatDiffLine) : []
}
