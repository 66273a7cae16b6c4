// Picks the names in a diff that are worth a search. The patterns are heuristics that suit most languages.
import { posix } from "node:path"
import { type DiffLine, type FileDiff, isChangedLine } from "../../git/index.ts"
import { isTestFile } from "../file-kinds.ts"
import { hasFunctions, isDataFile } from "./languages.ts"

/** What the change does with a name, in descending order of importance. */
const SYMBOL_KINDS = ["removed", "redefined", "called", "edited", "added"] as const

export interface ChangedSymbol {
  readonly name: string
  /** "redefined": its signature or value changed. "edited": its body changed. "called": added code calls it. */
  readonly kind: (typeof SYMBOL_KINDS)[number]
  /** The changed file in which the name occurs. */
  readonly path: string
}

/** A changed file, and the lines of it that the reviewer is shown. */
export interface ShownFile {
  readonly diff: FileDiff
  readonly lines: readonly DiffLine[]
}

/** Longer lines are data or generated code, and are slow to match. */
export const MAX_LINE_LENGTH = 240
const MIN_NAME_LENGTH = 3

const DEFINITION_PATTERNS = [
  // `def name`, `pub fn name`, `func (r *T) name`, `class Name`
  /^\s*(?:[\w()]+ ){0,4}?(?:defp?|function\*?|func|fun|fn|sub|class|module|interface|struct|enum|trait|type|record|@mixin) +(?:\([^)]*\) *)?(?:\w+(?:\.|::?))*([\w-]+)/,
  // `name = function`, `name: async (a) =>`
  /^\s*(?:\w+ ){0,3}(?:\w+\.)*(\w+) *[:=] *(?:async *)?(?:function\b|\([^)]*\)[^=]*=>|\w+ =>)/,
  // `public static T name(`
  /^\s*(?:public|private|protected|internal|static|override) [^=(]*?(\w+)(?:<[^(]*>)?\(/,
  // `int name(int a) {`, `async name(a): T {`
  /^\s*(?!(?:if|else|for|foreach|while|switch|catch|return|match|new|await)\b)(?:[\w<>[\],*&:]+ +){0,4}[*&#]*(?:\w+::)?(\w+)\([^()"']*\)[^=;()]*\{\s*$/,
  // `export const name`, `MAX_SIZE =`
  /^export (?:const|let|var) (\w+)/,
  /^\s*(?:#define +|(?:\w+ ){0,4})([A-Z][A-Z0-9]*_[A-Z0-9_]+)(?: *=[^=]|: .*=| +[\d("])/,
]
/** A field, variable or configuration key at the start of a line. */
const KEY_PATTERN = /^\s*["'$@]?([\w-]+)["']?\??\s*[:=]/
/** `name(`, `.name` or `@include name`. The second form covers languages that call without parentheses. */
const CALL_PATTERN = /\b(\w+)[?!]?\(|(?:\.|::|->)(\w+)|@include ([\w-]+)/g
/** `Type.name`, which identifies even a function with a one-word name. */
const QUALIFIED_CALL_PATTERN = /\b[A-Z]\w+(?:\.|::)([a-z]+)\b/g
/** A blank line, the end of a parameter list or an opening brace, none of which ends a definition. */
const NON_STATEMENT_LINE = /^\s*([){]|$)/
const TYPE_DEFINITION = /\b(class|module)\s/
/** Words that the patterns take for names, and names too common to search for. */
const IGNORED_NAMES = new Set([
  "function",
  "func",
  "async",
  "constructor",
  "initialize",
  "__init__",
  "new",
  "self",
  "index",
  "main",
])
const COMMENT_PATTERN = /^\s*(\/\/|\/?\*|#(\s|$)|--\s)/

export function isComment(text: string): boolean {
  return COMMENT_PATTERN.test(text)
}

/** Returns the name of the function, type or constant that the line `text` defines. */
export function parseDefinedName(text: string): string | undefined {
  if (text.length > MAX_LINE_LENGTH) return undefined
  for (const pattern of DEFINITION_PATTERNS) {
    const name = pattern.exec(text)?.[1]
    if (name) return name
  }
  return undefined
}

/** Whether `name` has several words, as in `parse_url` or `parseUrl`, so that a match is rarely a coincidence. */
export function isCompoundName(name: string): boolean {
  return /[a-z\d][A-Z]|[A-Za-z\d][_-][A-Za-z]/.test(name)
}

/** Returns the words of `text`. A hyphenated one is returned both whole and in parts. */
export function splitWords(text: string): string[] {
  return [...(text.match(/\w+/g) ?? []), ...(text.match(/\w+(?:-\w+)+/g) ?? [])]
}

/** Returns the file name in `path` up to its first dot. */
export function getFileStem(path: string): string {
  return posix.basename(path).split(".")[0] ?? ""
}

export function getIndentation(text: string): number {
  return text.search(/\S/)
}

/** Returns the names of the definitions whose body has a changed line. */
function findEditedNames(lines: readonly DiffLine[]): string[] {
  const names = new Set<string>()
  let definition: { name: string; indentation: number } | undefined
  for (const line of lines) {
    const name = parseDefinedName(line.text)
    const indentation = getIndentation(line.text)
    if (line.kind === "header") definition = undefined
    else if (name)
      definition = isChangedLine(line) || TYPE_DEFINITION.test(line.text) ? undefined : { name, indentation }
    else if (!definition || NON_STATEMENT_LINE.test(line.text)) continue
    else if (indentation <= definition.indentation) definition = undefined
    else if (isChangedLine(line)) names.add(definition.name)
  }
  return [...names]
}

function findCalledNames(text: string): string[] {
  const names = [...text.matchAll(CALL_PATTERN)].map(([, call, member, mixin]) => call ?? member ?? mixin ?? "")
  const qualifiedNames = [...text.matchAll(QUALIFIED_CALL_PATTERN)].map(([, name = ""]) => name)
  return [...names.filter(isCompoundName), ...qualifiedNames]
}

function getCodeLines(lines: readonly DiffLine[], kind: DiffLine["kind"]): string[] {
  const texts = lines.filter((line) => line.kind === kind).map(({ text }) => text)
  return texts.filter((text) => text.length <= MAX_LINE_LENGTH && !isComment(text))
}

function findFileSymbols({ diff: { entry }, lines }: ShownFile): ChangedSymbol[] {
  const { path } = entry
  const addedLines = getCodeLines(lines, "added")
  const removedLines = getCodeLines(lines, "removed")
  const remainingWords = new Set([...addedLines, ...getCodeLines(lines, "context")].flatMap(splitWords))
  const removedKeys = removedLines
    .flatMap((text) => KEY_PATTERN.exec(text)?.[1] ?? [])
    .filter((name) => isCompoundName(name) && !remainingWords.has(name))
  if (isDataFile(path)) return removedKeys.map((name) => ({ name, kind: "removed", path }))

  const addedNames = new Set(addedLines.flatMap((text) => parseDefinedName(text) ?? []))
  const removedNames = new Set(removedLines.flatMap((text) => parseDefinedName(text) ?? []))
  const removedModules = entry.after ? [] : [getFileStem(path)]
  const namesByKind = {
    removed: [...[...removedNames].filter((name) => !addedNames.has(name)), ...removedModules, ...removedKeys],
    redefined: [...removedNames].filter((name) => addedNames.has(name)),
    called: addedLines.flatMap(findCalledNames).filter((name) => !addedNames.has(name)),
    edited: hasFunctions(path) ? findEditedNames(lines) : [],
    added: entry.before ? [...addedNames].filter((name) => !removedNames.has(name) && isCompoundName(name)) : [],
  }
  return SYMBOL_KINDS.flatMap((kind) => namesByKind[kind].map((name) => ({ name, kind, path })))
}

/** Returns the symbols of `files` other than tests, most important first. Each name has one entry for each kind. */
export function findChangedSymbols(files: readonly ShownFile[]): ChangedSymbol[] {
  const symbols = files
    .filter(({ diff }) => !isTestFile(diff.entry.path))
    .flatMap(findFileSymbols)
    .filter(({ name }) => name.length >= MIN_NAME_LENGTH && !IGNORED_NAMES.has(name) && /^\w[\w-]*$/.test(name))
  const uniqueSymbols = new Map(symbols.map((symbol) => [`${symbol.kind} ${symbol.name}`, symbol]))
  return [...uniqueSymbols.values()].sort((a, b) => SYMBOL_KINDS.indexOf(a.kind) - SYMBOL_KINDS.indexOf(b.kind))
}
