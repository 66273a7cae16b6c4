// For text that is shown without a Markdown renderer: the sidebar, and opencode 2's synthetic messages and toasts.
import { parseMarkdownLines } from "./markdown-lines.ts"

const HEADING = /^#{1,6} (.+)$/
const CODE_SPAN = /(?<!`)`([^`]+)`(?!`)/g
/** Requires word boundaries outside the asterisks, so that a glob pattern is left unchanged. */
const STRONG_EMPHASIS = /(?<=^|[\s(])\*\*([\p{L}\p{N}][^*]*)\*\*(?=$|[\s).,:;!?])/gu

function removeMarkup(line: string): string {
  const heading = HEADING.exec(line)?.[1]
  if (heading) return heading
  return line
    .replace(STRONG_EMPHASIS, "$1")
    .replace(CODE_SPAN, "$1")
    .replace(/^(\s*)\\#/, "$1#")
}

/** Removes the markup of headings, code and strong emphasis from `markdown`. The content of code blocks is unchanged. */
export function toPlainText(markdown: string): string {
  const lines = parseMarkdownLines(markdown)
  return lines.map(({ text, codeLanguage }) => (codeLanguage === undefined ? removeMarkup(text) : text)).join("\n")
}
