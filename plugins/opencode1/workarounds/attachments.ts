// Tested on opencode 1.19.5. It reads an @file attachment from the checkout before any hook runs, and stores it as two
// synthetic parts: a description of the read call, then the content.
import { statSync } from "node:fs"
import { join, relative } from "node:path"
import { isWithin, joinParagraphs, listDirectory, readTextIfExists } from "../../../src/util/index.ts"
import type { MessagePart } from "../types.ts"

interface ReadArguments {
  readonly filePath: string
  /** The 1-based number of the first line. */
  readonly offset?: number
  readonly limit?: number
}

const READ_CALL_PREFIX = "Called the Read tool with the following input: "
// The limits of opencode's read tool.
const MAX_LINES = 2000
const MAX_CHARACTERS = 50_000

function parseReadCall(part: MessagePart | undefined): ReadArguments | undefined {
  if (part?.type !== "text" || !part.synthetic || !part.text.startsWith(READ_CALL_PREFIX)) return undefined
  return JSON.parse(part.text.slice(READ_CALL_PREFIX.length))
}

function readFileOrDirectory(path: string): string | undefined {
  return statSync(path, { throwIfNoEntry: false })?.isDirectory()
    ? listDirectory(path).join("\n")
    : readTextIfExists(path)
}

function formatReadResult(content: string, { filePath, offset = 1, limit = MAX_LINES }: ReadArguments): string {
  const lines = content.replace(/\n$/, "").split("\n")
  const numberedLines = lines.slice(offset - 1, offset - 1 + limit).map((line, index) => `${offset + index}: ${line}`)
  const excerpt = numberedLines.join("\n").slice(0, MAX_CHARACTERS)
  return `<path>${filePath}</path>\n<content>\n${excerpt}\n\n(${lines.length} lines in total)\n</content>`
}

/** Replaces each attachment in `parts` that was read from `checkout` with the copy in `worktree`, if that differs. */
export function rereadAttachments(parts: readonly MessagePart[], checkout: string, worktree: string): void {
  for (const [index, part] of parts.entries()) {
    if (part.type !== "text" || !part.synthetic) continue
    const readCall = parseReadCall(parts[index - 1])
    if (!readCall?.filePath || !isWithin(checkout, readCall.filePath)) continue
    const content = readFileOrDirectory(join(worktree, relative(checkout, readCall.filePath)))
    const isBinary = content?.includes("\0")
    if (isBinary || content === readFileOrDirectory(readCall.filePath)) continue
    part.text =
      content === undefined
        ? joinParagraphs(part.text, "This is the user's copy. Your worktree has no such file.")
        : formatReadResult(content, readCall)
  }
}
