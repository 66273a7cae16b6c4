export interface MarkdownLine {
  readonly text: string
  /** Set inside a fenced code block: its language, or "" if it names none. */
  readonly codeLanguage?: string
}

/** Splits `markdown` into lines, without the fences of its code blocks, which may be indented in a list. */
export function parseMarkdownLines(markdown: string): MarkdownLine[] {
  const lines: MarkdownLine[] = []
  let openBlock: { fence: string; language: string } | undefined
  for (const text of markdown.split("\n")) {
    const [, fence, language = ""] = /^( *`{3,})(\w*)$/.exec(text) ?? []
    if (fence && !openBlock) openBlock = { fence, language }
    else if (text === openBlock?.fence) openBlock = undefined
    else lines.push({ text, codeLanguage: openBlock?.language })
  }
  return lines
}
