// Edits of JSONC text that leave every other character as it is. jsonc-parser's `modify` reformats the adjacent lines,
// and moves or deletes the comments beside an array element.

import { createScanner, type Node } from "jsonc-parser"

const DEFAULT_INDENT = "  "

function getEndOffset({ offset, length }: Node): number {
  return offset + length
}

/** Returns the offset of the comma that follows `node`, past whitespace and comments; `undefined` if there is none. */
function findFollowingComma(text: string, node: Node): number | undefined {
  const scanner = createScanner(text, true)
  scanner.setPosition(getEndOffset(node))
  scanner.scan()
  return text[scanner.getTokenOffset()] === "," ? scanner.getTokenOffset() : undefined
}

function getLineStart(text: string, offset: number): number {
  return text.lastIndexOf("\n", offset) + 1
}

function getLineIndent(text: string, offset: number): string {
  return /^[ \t]*/.exec(text.slice(getLineStart(text, offset)))?.[0] ?? ""
}

/** Returns the whitespace to put before a new last child of `container`. */
function getChildSeparator(text: string, container: Node): string {
  const lastChild = container.children?.at(-1)
  const isMultiline = text.slice(container.offset, getEndOffset(container)).includes("\n")
  if (!isMultiline) return lastChild ? " " : ""
  const indent = lastChild
    ? getLineIndent(text, lastChild.offset)
    : getLineIndent(text, container.offset) + DEFAULT_INDENT
  return (text.includes("\r\n") ? "\r\n" : "\n") + indent
}

/** Returns `text` with `childText` as the last element or property of the array or object `container`. */
export function appendChild(text: string, container: Node, childText: string): string {
  const insertOffset = text.slice(0, getEndOffset(container) - 1).trimEnd().length
  const lastChild = container.children?.at(-1)
  const hasTrailingComma = lastChild && findFollowingComma(text, lastChild) !== undefined
  const head =
    lastChild && !hasTrailingComma
      ? `${text.slice(0, getEndOffset(lastChild))},${text.slice(getEndOffset(lastChild), insertOffset)}`
      : text.slice(0, insertOffset)
  return (
    head + getChildSeparator(text, container) + childText + (hasTrailingComma ? "," : "") + text.slice(insertOffset)
  )
}

/** Returns `text` with `replacement` in place of `node`. */
export function replaceNode(text: string, node: Node, replacement: string): string {
  return text.slice(0, node.offset) + replacement + text.slice(getEndOffset(node))
}

/** Returns `text` without the array element `element`, one adjacent comma, and its line if that becomes blank. */
export function removeElement(text: string, element: Node): string {
  const siblings = element.parent?.children ?? []
  const previous = siblings[siblings.indexOf(element) - 1]
  const commaOffset = findFollowingComma(text, element) ?? (previous && findFollowingComma(text, previous))
  const getTextWithoutComma = (start: number, end: number): string =>
    commaOffset !== undefined && commaOffset >= start && commaOffset < end
      ? text.slice(start, commaOffset) + text.slice(commaOffset + 1, end)
      : text.slice(start, end)
  const head = getTextWithoutComma(0, element.offset)
  const tail = getTextWithoutComma(getEndOffset(element), text.length)
  const isAloneOnLine = /\n[ \t]*$/.test(head) && /^[ \t]*\r?\n/.test(tail)
  if (isAloneOnLine) return head.replace(/[ \t]*$/, "") + tail.slice(tail.indexOf("\n") + 1)
  return previous ? head.replace(/(?<=\S) $/, "") + tail : head + tail.replace(/^ /, "")
}
