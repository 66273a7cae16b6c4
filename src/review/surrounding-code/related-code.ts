// Finds the unchanged code that a change affects or relies on: callers, tests, remaining uses and called functions.
import { type SourceLine, searchWords } from "../../git/index.ts"
import { isCredential } from "../../policy/index.ts"
import type { ObjectId } from "../../util/index.ts"
import { getSearchPathspecs } from "./languages.ts"
import { findDefinitions, findUses, type Reference, rankReferences } from "./references.ts"
import {
  type ChangedSymbol,
  findChangedSymbols,
  getIndentation,
  MAX_LINE_LENGTH,
  parseDefinedName,
  type ShownFile,
  splitWords,
} from "./symbols.ts"

const MAX_SYMBOL_COUNT = 120
const MAX_REFERENCE_COUNT = 100
const MAX_DEFINITION_LINE_COUNT = 40
/** A caller up to this length is shown whole. Of a longer one, `USE_RADIUS` lines on each side are. */
const MAX_CALLER_LINE_COUNT = 14
const USE_RADIUS = 3
/** The characters that a line's number and margin take. */
const LINE_OVERHEAD = 9

export interface Excerpt {
  readonly symbol: ChangedSymbol
  readonly path: string
  readonly lines: readonly SourceLine[]
}

export interface RelatedCode {
  readonly excerpts: readonly Excerpt[]
  /** The names that have references which are not shown, or that were not searched for. */
  readonly incompleteNames: readonly string[]
  /** There were too many matches to search every file. */
  readonly isTruncated: boolean
}

export interface RelatedCodeQuery {
  /** The tree after the change. */
  readonly tree: ObjectId
  readonly files: readonly ShownFile[]
  /** Files that must not be quoted. */
  readonly excludedPaths: ReadonlySet<string>
  readonly characterBudget: number
}

function getLineKey({ path, line }: Omit<SourceLine, "text">): string {
  return `${line}:${path}`
}

function listShownLineKeys({ diff, lines }: ShownFile): string[] {
  const newLines = lines.filter(({ kind }) => kind === "added" || kind === "context")
  return newLines.map(({ line }) => getLineKey({ path: diff.entry.path, line }))
}

function groupByName(lines: readonly SourceLine[], names: readonly string[]): Map<string, SourceLine[]> {
  const linesByName = new Map(names.map((name): [string, SourceLine[]] => [name, []]))
  for (const line of lines) {
    for (const word of new Set(splitWords(line.text))) linesByName.get(word)?.push(line)
  }
  return linesByName
}

/** Returns the lines of `functionLines` that follow `start` without a gap, in the direction `step`. */
function collectAdjacentLines(
  functionLines: ReadonlyMap<string, SourceLine>,
  start: SourceLine,
  step: 1 | -1,
): SourceLine[] {
  const lines: SourceLine[] = []
  for (let line = start.line + step; ; line += step) {
    const adjacentLine = functionLines.get(getLineKey({ path: start.path, line }))
    if (!adjacentLine) return lines
    lines.push(adjacentLine)
  }
}

/** Returns the innermost definition around `start`. `linesBefore` are ordered from the nearest to the farthest. */
function findEnclosingDefinition(start: SourceLine, linesBefore: readonly SourceLine[]): SourceLine | undefined {
  let indentation = getIndentation(start.text)
  for (const line of linesBefore) {
    if (line.text.trim() === "" || getIndentation(line.text) >= indentation) continue
    if (parseDefinedName(line.text)) return line
    indentation = getIndentation(line.text)
  }
  return undefined
}

/** Returns the lines to show for `reference`: a definition, a short caller, or a window with the caller's first line. */
function selectLines(reference: Reference, functionLines: ReadonlyMap<string, SourceLine>): SourceLine[] {
  const linesAfter = collectAdjacentLines(functionLines, reference, 1)
  if (reference.symbol.kind === "called") return [reference, ...linesAfter].slice(0, MAX_DEFINITION_LINE_COUNT)
  const linesBefore = collectAdjacentLines(functionLines, reference, -1)
  const allLines = [...linesBefore.toReversed(), reference, ...linesAfter]
  if (allLines.length <= MAX_CALLER_LINE_COUNT) return allLines
  const signature = findEnclosingDefinition(reference, linesBefore)
  return allLines.filter((line) => line === signature || Math.abs(line.line - reference.line) <= USE_RADIUS)
}

/** Returns the lines of the functions that contain `references`, by line key. */
async function readFunctionLines(
  cwd: string,
  tree: ObjectId,
  references: readonly Reference[],
): Promise<Map<string, SourceLine>> {
  const words = [...new Set(references.map(({ symbol }) => symbol.name))]
  const pathspecs = [...new Set(references.map(({ path }) => `:(literal)${path}`))]
  const { lines } = await searchWords(cwd, { tree, words, pathspecs, includesFunctions: true })
  return new Map(lines.map((line) => [getLineKey(line), line]))
}

/** Returns excerpts for the symbols of `files`, best first, within `characterBudget`. No line is shown twice. */
export async function findRelatedCode(
  cwd: string,
  { tree, files, excludedPaths, characterBudget }: RelatedCodeQuery,
): Promise<RelatedCode> {
  const allSymbols = findChangedSymbols(files)
  const symbols = allSymbols.slice(0, MAX_SYMBOL_COUNT)
  const words = [...new Set(symbols.map(({ name }) => name))]
  const pathspecs = getSearchPathspecs(files.map(({ diff }) => diff.entry.path))
  const { lines, isTruncated } = await searchWords(cwd, { tree, words, pathspecs })
  const paths = [...new Set(lines.map(({ path }) => path))]
  const readablePaths = new Set(paths.filter((path) => !excludedPaths.has(path) && !isCredential(path)))
  const readableLines = lines.filter(({ path, text }) => readablePaths.has(path) && text.length <= MAX_LINE_LENGTH)
  const matchesByName = groupByName(readableLines, words)

  const shownKeys = new Set(files.flatMap(listShownLineKeys))
  const isShown = (line: SourceLine): boolean => shownKeys.has(getLineKey(line))
  const candidates = symbols.map((symbol) => {
    const allMatches = matchesByName.get(symbol.name) ?? []
    const matches =
      symbol.kind === "called"
        ? findDefinitions(symbol, allMatches, allMatches.filter(isShown))
        : findUses(symbol, allMatches)
    return { symbol, matches: matches.filter((match) => !isShown(match)) }
  })
  const references = candidates
    .flatMap(({ symbol, matches }) => rankReferences(symbol, matches))
    .sort((a, b) => a.rank - b.rank)
    .slice(0, MAX_REFERENCE_COUNT)
  const functionLines = await readFunctionLines(cwd, tree, references)

  const excerpts: Excerpt[] = []
  let remainingBudget = characterBudget
  for (const reference of references) {
    if (isShown(reference)) continue
    const { symbol, path } = reference
    const newLines = selectLines(reference, functionLines).filter((line) => !isShown(line))
    const cost = newLines.reduce((total, { text }) => total + text.length + LINE_OVERHEAD, path.length)
    if (cost > remainingBudget) continue
    remainingBudget -= cost
    for (const line of newLines) shownKeys.add(getLineKey(line))
    excerpts.push({ symbol, path, lines: newLines })
  }
  const incompleteSymbols = [
    ...candidates.filter(({ matches }) => !matches.every(isShown)).map(({ symbol }) => symbol),
    ...allSymbols.slice(MAX_SYMBOL_COUNT),
  ]
  return { excerpts, incompleteNames: [...new Set(incompleteSymbols.map(({ name }) => name))], isTruncated }
}
