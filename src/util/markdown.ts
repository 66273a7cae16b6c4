import matter from "gray-matter"
import { parse } from "yaml"

export interface Markdown {
  /** The parsed front matter; empty if there is none. */
  readonly data: Record<string, unknown>
  readonly body: string
}

/** Replaces gray-matter's JavaScript engine, which would execute a `---js` block. */
function rejectJavaScript(): never {
  throw new Error("front matter must be YAML")
}

const MATTER_OPTIONS = { engines: { yaml: (text: string) => parse(text) ?? {}, javascript: rejectJavaScript } }

/** Splits `text` into YAML front matter and body. Throws the YAML parser's error if the front matter is malformed. */
export function parseMarkdown(text: string): Markdown {
  const { data, content } = matter(text.trimStart(), MATTER_OPTIONS)
  return { data, body: content.trim() }
}

/** Returns the unparsed front matter of `text`, which need not be valid YAML, or "" if there is none. */
export function readFrontMatterSource(text: string): string {
  // gray-matter reads any text after the opening delimiter as the name of a parser.
  const withPlainDelimiter = text.trimStart().replace(/^---.*/, "---")
  return matter(withPlainDelimiter, { engines: { yaml: () => ({}) } }).matter ?? ""
}
