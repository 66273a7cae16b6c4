import type { HereDoc, ParsedScript, SyntaxNode, Word, WordPart } from "unbash"
import { concatenateFragments, type Fragment, isKnown, type MappedText, type Quoting, UNKNOWN } from "./mapped-text.ts"

/** What word expansion needs from the enclosing script. */
export interface ExpansionContext {
  /** The script text that the offsets of syntax nodes refer to. */
  readonly source: MappedText
  /** The worktree's path, if it contains whitespace. Rewriting inserted it, so it must not undergo word splitting. */
  readonly unsplittablePath: string | undefined
  readVariable(name: string): string
  /** Analyzes a command substitution and returns its predicted output. */
  substituteCommand(script: ParsedScript | undefined): string
  /** Analyzes the scripts that are nested anywhere in `node`. */
  visitChildren(node: SyntaxNode): void
}

/** A brace expansion that would produce more words than this is left unexpanded. */
const MAX_BRACE_EXPANSION_WORDS = 64
const FIELD_SEPARATOR = "separator"
const BACKSLASH_ESCAPES: Partial<Record<Quoting, RegExp>> = { "": /\\./gs, '"': /\\["$`\\\n]/g, "<<": /\\[$`\\\n]/g }

type FieldToken = Fragment | typeof FIELD_SEPARATOR

/** Resolves the backslash escapes in `text`, which starts at source offset `pos`. */
function expandLiteral(text: string, pos: number, quoting: Quoting): Fragment[] {
  const fragments: Fragment[] = []
  let offset = 0

  function appendVerbatimText(end: number): void {
    if (end <= offset) return
    fragments.push({ value: text.slice(offset, end), pos: pos + offset, end: pos + end, quoting, kind: "verbatim" })
  }

  const escapePattern = BACKSLASH_ESCAPES[quoting]
  for (const match of escapePattern ? text.matchAll(escapePattern) : []) {
    appendVerbatimText(match.index)
    offset = match.index + 2
    const value = match[0].slice(1).replace("\n", "")
    fragments.push({ value, pos: pos + match.index, end: pos + offset, quoting, kind: "atomic" })
  }
  appendVerbatimText(text.length)
  return fragments
}

/** Returns the value of a variable, parameter or command substitution, or `UNKNOWN`. */
function evaluateSubstitution(part: WordPart, context: ExpansionContext): string {
  if (part.type === "SimpleExpansion") return context.readVariable(part.text.slice(1))
  if (part.type === "CommandExpansion") return context.substituteCommand(part.script)
  if (part.type === "ParameterExpansion" && !part.prefix && !part.index) {
    const value = context.readVariable(part.parameter)
    if (!part.operation) return value
    const hasDefaultValue = part.operation.type === "Default" && !part.operation.operator.endsWith("+")
    if (hasDefaultValue) {
      context.visitChildren(part)
      return value || UNKNOWN
    }
  }
  context.visitChildren(part)
  return UNKNOWN
}

function expandPart(part: WordPart, quoting: Quoting, context: ExpansionContext): Fragment[] {
  const { pos, end, text } = part
  switch (part.type) {
    case "Literal":
      return expandLiteral(text, pos, quoting)
    case "Glob":
    case "ExtendedGlob":
    case "BraceExpansion":
      context.visitChildren(part)
      return expandLiteral(text, pos, quoting)
    case "SingleQuoted":
      return [{ value: part.value, pos: pos + 1, end: end - 1, quoting: "'", kind: "verbatim" }]
    case "AnsiCQuoted":
      return [{ value: part.value, pos, end, quoting, kind: "atomic" }]
    case "DoubleQuoted":
    case "LocaleString": {
      const fragments = part.parts.flatMap((child) => expandPart(child, '"', context))
      return fragments.length > 0 ? fragments : [{ value: "", pos, end, quoting, kind: "atomic" }]
    }
    default: {
      // Only $HOME is editable here. A path in any other variable is rewritten where it is assigned.
      const kind = /^\$(HOME|\{HOME\})$/.test(text) ? "atomic" : "computed"
      return [{ value: evaluateSubstitution(part, context), pos, end, quoting, kind }]
    }
  }
}

function getWordParts(word: Word): readonly WordPart[] {
  return word.parts ?? [{ type: "Literal", pos: word.pos, end: word.end, text: word.text, value: word.value }]
}

/** Expands a top-level `part` of `word`, including a leading tilde. */
function expandTopLevelPart(part: WordPart, word: Word, context: ExpansionContext): Fragment[] {
  const { pos } = part
  const startsWithTilde = pos === word.pos && part.type === "Literal" && /^~(\/|$)/.test(word.text)
  if (!startsWithTilde) return expandPart(part, "", context)
  const home: Fragment = { value: context.readVariable("HOME"), pos, end: pos + 1, quoting: "", kind: "atomic" }
  return [home, ...expandLiteral(part.text.slice(1), pos + 1, "")]
}

/** Adds quotes around an unquoted substitution whose only whitespace is that of `unsplittablePath`. */
function quoteUnsplittablePath({ value, pos, end }: Fragment, { source, unsplittablePath }: ExpansionContext): void {
  if (!unsplittablePath || !value.includes(unsplittablePath)) return
  const sourceText = source.value.slice(pos, end)
  const isSinglePath = !/\s/.test(value.replace(unsplittablePath, ""))
  if (isSinglePath && isKnown(sourceText)) source.replace(pos, end, `"${sourceText}"`)
}

/** Applies word splitting, which affects unquoted substitutions and `$@`. */
function splitFragment(fragment: Fragment, context: ExpansionContext): FieldToken[] {
  if (fragment.kind !== "computed") return [fragment]
  const isAllParameters = /^\$\{?@/.test(context.source.value.slice(fragment.pos, fragment.pos + 3))
  if (!isAllParameters) {
    if (fragment.quoting !== "") return [fragment]
    quoteUnsplittablePath(fragment, context)
  }
  const values = fragment.value.split(/(\s+)/).filter((value) => value !== "")
  return values.map((value) => (/\s/.test(value) ? FIELD_SEPARATOR : { ...fragment, value }))
}

/** Returns the alternatives of a flat, literal brace expansion such as `{a,b}`; `undefined` for any other `part`. */
function parseBraceAlternatives({ type, text, pos }: WordPart): Fragment[][] | undefined {
  if (type !== "BraceExpansion" || !/^\{[^{}$`'"\\]*\}$/.test(text) || !text.includes(",")) return undefined
  return [...text.matchAll(/[{,]([^,}]*)/g)].map((match) => expandLiteral(match[1] ?? "", pos + match.index + 1, ""))
}

/** Groups the fragments between separators, and drops empty groups. */
function groupIntoFields(tokens: readonly FieldToken[]): Fragment[][] {
  const fields: Fragment[][] = [[]]
  for (const token of tokens) {
    if (token === FIELD_SEPARATOR) fields.push([])
    else fields.at(-1)?.push(token)
  }
  return fields.filter((fragments) => fragments.length > 0)
}

/** Returns the arguments that `word` becomes after brace expansion, substitution and word splitting. */
export function expandWord(word: Word, context: ExpansionContext): MappedText[] {
  const { source } = context
  let variants: FieldToken[][] = [[]]
  for (const part of getWordParts(word)) {
    const alternatives = parseBraceAlternatives(part)
    if (alternatives && variants.length * alternatives.length <= MAX_BRACE_EXPANSION_WORDS) {
      variants = variants.flatMap((prefix) => alternatives.map((fragments) => [...prefix, ...fragments]))
      continue
    }
    const tokens = expandTopLevelPart(part, word, context).flatMap((fragment) => splitFragment(fragment, context))
    for (const variant of variants) {
      for (const token of tokens) variant.push(token)
    }
  }
  return variants.flatMap(groupIntoFields).map((fragments) => concatenateFragments(fragments, source))
}

/** Expands `word` in a position without word splitting, such as the value of an assignment. */
export function expandWithoutSplitting(word: Word, context: ExpansionContext): MappedText {
  const fragments = getWordParts(word).flatMap((part) => expandTopLevelPart(part, word, context))
  return concatenateFragments(fragments, context.source)
}

/** Returns the text that a here-document supplies as standard input. */
export function expandHereDoc({ body, delimiter }: HereDoc, context: ExpansionContext): MappedText {
  const fragments = body.parts
    ? body.parts.flatMap((part) => expandPart(part, "<<", context))
    : expandLiteral(body.text, body.pos, delimiter?.quoted ? "<<'" : "<<")
  return concatenateFragments(fragments, context.source)
}
