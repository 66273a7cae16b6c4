import { formatCodeBlock, joinParagraphs, parseMarkdown, readTextIfExists, resolvePackagePath } from "../util/index.ts"
import { alignColumns } from "./align-columns.ts"

/** An argument as the user types it, and what it does. A row must fit in 72 columns. */
export type ArgumentHelp = readonly [syntax: string, description: string]

export interface CommandHelp {
  readonly usage: string
  readonly arguments?: readonly ArgumentHelp[]
}

/** Whether the argument `text` of a slash command asks for help. Any longer text, such as an answer, does not. */
export function isHelpRequest(text: string): boolean {
  return ["--help", "-h"].includes(text.trim())
}

/** Returns the output of `/<name> --help`. Its first line is the description in `commands/<name>.md`. */
export function formatCommandHelp(name: string, { usage, arguments: rows = [] }: CommandHelp): string {
  const { description } = parseMarkdown(readTextIfExists(resolvePackagePath("commands", `${name}.md`)) ?? "").data
  const table = alignColumns(rows).join("\n")
  return joinParagraphs(`${description}.`, formatCodeBlock(joinParagraphs(`Usage: ${usage}`, table)))
}
