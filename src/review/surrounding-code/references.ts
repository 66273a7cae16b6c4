// Ranks the lines that a search found for the symbols of a change.
import type { SourceLine } from "../../git/index.ts"
import { getParentDirectories } from "../../util/index.ts"
import { isTestFile } from "../file-kinds.ts"
import { isSameLanguage } from "./languages.ts"
import { type ChangedSymbol, getFileStem, isComment, isCompoundName, parseDefinedName } from "./symbols.ts"

/** A line that uses `symbol` or, for a called one, defines it. */
export interface Reference extends SourceLine {
  readonly symbol: ChangedSymbol
  /** A lower rank is shown first. */
  readonly rank: number
}

/** With more matches than this, a one-word name such as `update` is assumed to have several meanings. */
const MAX_UNAMBIGUOUS_MATCH_COUNT = 8
const MAX_UNAMBIGUOUS_DEFINITION_COUNT = 4
const MAX_DEFINITION_COUNT = 2
const MAX_TEST_COUNT = 2
/** The rank of a symbol's first reference, and the number of its references outside tests that may be shown. */
const PRIORITIES: Readonly<Record<ChangedSymbol["kind"], { rank: number; limit: number }>> = {
  removed: { rank: 0, limit: 6 },
  redefined: { rank: 0, limit: 8 },
  called: { rank: 1.5, limit: MAX_DEFINITION_COUNT },
  edited: { rank: 1, limit: 3 },
  added: { rank: 2, limit: 2 },
}
const IMPORT_LINE = /^\s*(import|from|use|using)\s/

function normalizeName(text: string): string {
  return text.toLowerCase().replace(/[_-]/g, "")
}

/** Whether `match` is in the file of `symbol`, or names that file in its path or text. */
function isLinkedToFile({ path }: ChangedSymbol, match: SourceLine): boolean {
  return normalizeName(`${getFileStem(match.path)} ${match.text}`).includes(normalizeName(getFileStem(path)))
}

/** Sorts `matches` by closeness to `symbol`: those linked to its file first, then by shared directories. */
function sortByCloseness(symbol: ChangedSymbol, matches: readonly SourceLine[]): SourceLine[] {
  const directories = getParentDirectories(symbol.path)
  const scoredMatches = matches.map((match) => ({
    match,
    isLinked: Number(isLinkedToFile(symbol, match)),
    depth: directories.filter((directory) => match.path.startsWith(`${directory}/`)).length,
  }))
  return scoredMatches.sort((a, b) => b.isLinked - a.isLinked || b.depth - a.depth).map(({ match }) => match)
}

/** Returns the `matches` that probably use `symbol`, and not something else of the same name. */
export function findUses(symbol: ChangedSymbol, matches: readonly SourceLine[]): SourceLine[] {
  const isCompound = isCompoundName(symbol.name)
  const definitionCount = matches.filter(({ text }) => parseDefinedName(text) === symbol.name).length
  const isAmbiguous =
    definitionCount > MAX_UNAMBIGUOUS_DEFINITION_COUNT || (!isCompound && matches.length > MAX_UNAMBIGUOUS_MATCH_COUNT)
  const uses = matches.filter((match) => {
    if (isComment(match.text) || (symbol.kind !== "removed" && IMPORT_LINE.test(match.text))) return false
    if (!isCompound && !isSameLanguage(symbol.path, match.path)) return false
    return !isAmbiguous || isLinkedToFile(symbol, match)
  })
  return sortByCloseness(symbol, uses)
}

/** Returns the `matches` that define `symbol`. Of many, keeps those whose file one of `callLines` has as the receiver. */
export function findDefinitions(
  { name, path }: ChangedSymbol,
  matches: readonly SourceLine[],
  callLines: readonly SourceLine[],
): SourceLine[] {
  const definitions = matches.filter(
    (match) => isSameLanguage(path, match.path) && !isTestFile(match.path) && parseDefinedName(match.text) === name,
  )
  if (isCompoundName(name) && definitions.length <= MAX_DEFINITION_COUNT) return definitions
  const callText = normalizeName(callLines.map(({ text }) => text).join("\n")).replaceAll("::", ".")
  return definitions.filter((match) => {
    const qualifiedName = normalizeName(`${getFileStem(match.path)}.${name}`)
    return match.path === path || callText.includes(qualifiedName)
  })
}

/** Returns the first of `matches`, and the first in each of a few test files, with their ranks. */
export function rankReferences(symbol: ChangedSymbol, matches: readonly SourceLine[]): Reference[] {
  const { rank, limit } = PRIORITIES[symbol.kind]
  const sourceMatches = matches.filter(({ path }) => !isTestFile(path)).slice(0, limit)
  const testMatches = matches
    .filter(({ path }, index) => isTestFile(path) && matches[index - 1]?.path !== path)
    .slice(0, MAX_TEST_COUNT)
  return [
    ...sourceMatches.map((match, index) => ({ ...match, symbol, rank: rank + index })),
    ...testMatches.map((match, index) => ({ ...match, symbol, rank: rank + 2 * (index + 1) })),
  ]
}
