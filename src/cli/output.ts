import { styleText } from "node:util"
import cliTruncate from "cli-truncate"
import { alignColumns } from "../app/index.ts"
import { joinParagraphs } from "../util/index.ts"

/** A style's name, or the escape sequence that starts it. */
type Style = "bold" | "red" | "green" | "yellow" | "cyan" | { readonly ansi: string }
type ColorRule = readonly [pattern: RegExp, style: Style]
type TableRow = readonly string[]

/** The user's preferences for output to a terminal. */
export interface TerminalSettings {
  /** A shell command that receives the output on standard input. */
  readonly pager?: string
  readonly colorRules?: readonly ColorRule[]
}

/** The result of a subcommand, in every form in which it may be printed. */
export interface CommandOutput {
  /** Printed before `text`, with aligned columns. */
  readonly table?: readonly TableRow[]
  readonly text: string
  /** Printed in place of `table` and `text` with `--json`. */
  readonly json: unknown
  /** Written unchanged, in place of `text`, to a pipe or a file. */
  readonly rawOutput?: Buffer
  /** In each line, the match of the first matching rule is styled. */
  readonly colorRules?: readonly ColorRule[]
  /** Called only if the output goes to a terminal. */
  readonly getTerminalSettings?: () => Promise<TerminalSettings>
  /** Whether the subcommand is a check that found a problem. */
  readonly hasFindings?: boolean
  /** Whether the subcommand failed. `text` then goes to standard error. */
  readonly isError?: boolean
}

export interface RenderOptions {
  readonly isJson?: boolean
  readonly isTerminal?: boolean
  readonly hasColor?: boolean
  /** The terminal's width, to which table rows are truncated. */
  readonly columnCount?: number
}

/** Control characters other than tabs and line endings, and bidirectional overrides. */
const UNSAFE_CHARACTER = /(?!\r\n)[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu

/** Escapes what a terminal would interpret in titles, paths and reports. The notation is also valid in JSON. */
function escapeControlCharacters(text: string): string {
  return text.replace(UNSAFE_CHARACTER, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`)
}

function formatTable(table: readonly TableRow[], columnCount: number | undefined): string {
  const lines = alignColumns(table.map((row) => row.map(escapeControlCharacters)))
  return lines.map((line) => (columnCount ? cliTruncate(line, columnCount) : line)).join("\n")
}

function applyStyle(text: string, style: Style): string {
  return typeof style === "string" ? styleText(style, text, { validateStream: false }) : `${style.ansi}${text}\u001b[m`
}

function applyColors(text: string, rules: readonly ColorRule[]): string {
  return text.replace(/[^\n]+/g, (line) => {
    const rule = rules.find(([pattern]) => pattern.test(line))
    if (!rule) return line
    const [pattern, style] = rule
    return line.replace(pattern, (match) => applyStyle(match, style))
  })
}

/** Returns what to write to the output stream for `output`. */
export function renderOutput(output: CommandOutput, options: RenderOptions): string | Buffer {
  if (options.isJson) return `${escapeControlCharacters(JSON.stringify(output.json, null, 2))}\n`
  if (output.rawOutput && !options.isTerminal) return output.rawOutput
  const text = joinParagraphs(
    formatTable(output.table ?? [], options.columnCount),
    escapeControlCharacters(output.text),
  )
  if (!text) return ""
  return `${options.hasColor ? applyColors(text, output.colorRules ?? []) : text}\n`
}
