import { type DiffLine, type FileDiff, isChangedLine, parseDiffLines, readFunctionHunks } from "../../git/index.ts"
import type { Change } from "../../util/index.ts"
import { classifyFile, isTestFile } from "../file-kinds.ts"
import type { ScannedDiff } from "../scanned-files.ts"
import { hasFunctions } from "./languages.ts"

const MAX_FILE_COUNT = 200
const MAX_WHOLE_FILE_LINE_COUNT = 250
/** The greatest distance, in lines, from a changed line to an unchanged line that is shown. */
const CONTEXT_RADIUS = { source: 100, test: 10, other: 5 }
const GAP_LINE: DiffLine = { kind: "header", line: 0, text: "@@" }

export interface EnclosingFunctions {
  /** The lines to show instead of a file's plain diff, by path. They include every changed line. */
  readonly linesByPath: ReadonlyMap<string, readonly DiffLine[]>
  /** The source files in which a changed function is not shown whole. */
  readonly incompletePaths: readonly string[]
}

/** Whether the hunks of `diff` are git's own for two versions of one regular file, so that git can extend them. */
function isExtendable(diff: ScannedDiff): boolean {
  const { entry, hunks, replacesBinary, isUtf16, passedSecretScan } = diff
  const isModified = entry.before?.mode.startsWith("100") && entry.after && hunks !== ""
  return Boolean(isModified) && !replacesBinary && !isUtf16 && !passedSecretScan && classifyFile(diff) === "source"
}

function isSourceCode(path: string): boolean {
  return hasFunctions(path) && !isTestFile(path)
}

function getContextRadius(path: string): number {
  if (isSourceCode(path)) return CONTEXT_RADIUS.source
  return hasFunctions(path) ? CONTEXT_RADIUS.test : CONTEXT_RADIUS.other
}

/** Returns those of one hunk's `lines` that are within `radius` of a changed line, with a marker before each run. */
function trimHunk(lines: readonly DiffLine[], radius: number): DiffLine[] {
  const isVisible = new Uint8Array(lines.length)
  for (const [index, line] of lines.entries()) {
    if (isChangedLine(line)) isVisible.fill(1, Math.max(0, index - radius), index + radius + 1)
  }
  return lines.flatMap((line, index) => {
    if (!isVisible[index]) return []
    return isVisible[index - 1] ? [line] : [GAP_LINE, line]
  })
}

/** Returns the lines of each hunk, without its header. */
function splitHunks(hunks: string): DiffLine[][] {
  return hunks.split(/\n(?=@@ )/).map((hunk) => [...parseDiffLines(hunk)].slice(1))
}

function countCharacters(lines: readonly DiffLine[]): number {
  return lines.reduce((total, { text }) => total + text.length + 2, 0)
}

/** A longer form of a file's diff. */
interface Extension {
  readonly path: string
  readonly lines: readonly DiffLine[]
  /** No line of a changed function is missing. */
  readonly hasWholeFunctions: boolean
}

function extendToFunctions(path: string, functionHunks: string): Extension {
  const hunks = splitHunks(functionHunks)
  const lines = hunks.flatMap((hunk) => trimHunk(hunk, getContextRadius(path)))
  return { path, lines, hasWholeFunctions: lines.filter((line) => line !== GAP_LINE).length === hunks.flat().length }
}

/** `wideHunks` have `MAX_WHOLE_FILE_LINE_COUNT` lines of context, so they hold all of a file that is no longer. */
function extendToFile(path: string, wideHunks: string): Extension[] {
  const lines = splitHunks(wideHunks).flat()
  const isSmall = lines.filter(({ kind }) => kind !== "removed").length <= MAX_WHOLE_FILE_LINE_COUNT
  return isSmall ? [{ path, lines: [GAP_LINE, ...lines], hasWholeFunctions: true }] : []
}

/**
 * Extends the hunks of `diffs`, which belong to `change`, to their enclosing functions, and then those of small source
 * files to the whole file. In each pass the cheapest extension goes first, until `characterBudget` is spent.
 */
export async function loadEnclosingFunctions(
  cwd: string,
  { change, diffs }: { change: Change; diffs: readonly FileDiff[] },
  characterBudget: number,
): Promise<EnclosingFunctions> {
  const extendableDiffs = diffs.filter(isExtendable)
  const entries = extendableDiffs.slice(0, MAX_FILE_COUNT).map(({ entry }) => entry)
  const sourceEntries = entries.filter(({ path }) => isSourceCode(path))
  const [functionHunks, wideHunks] = await Promise.all([
    readFunctionHunks(cwd, { ...change, entries }, CONTEXT_RADIUS.test),
    readFunctionHunks(cwd, { ...change, entries: sourceEntries }, MAX_WHOLE_FILE_LINE_COUNT),
  ])
  const passes = [
    [...functionHunks].map(([path, hunks]) => extendToFunctions(path, hunks)),
    [...wideHunks].flatMap(([path, hunks]) => extendToFile(path, hunks)),
  ]

  const sizeByPath = new Map(extendableDiffs.map(({ entry, hunks }) => [entry.path, hunks.length]))
  const extensionByPath = new Map<string, Extension>()
  let remainingBudget = characterBudget
  for (const extensions of passes) {
    const candidates = extensions.map((extension) => {
      const size = countCharacters(extension.lines)
      return { extension, size, cost: size - (sizeByPath.get(extension.path) ?? 0) }
    })
    for (const { extension, size, cost } of candidates.sort((a, b) => a.cost - b.cost)) {
      if (cost > remainingBudget) break
      remainingBudget -= Math.max(0, cost)
      sizeByPath.set(extension.path, size)
      extensionByPath.set(extension.path, extension)
    }
  }
  return {
    linesByPath: new Map([...extensionByPath].map(([path, { lines }]) => [path, lines])),
    incompletePaths: [...sizeByPath.keys()].filter(
      (path) => isSourceCode(path) && !extensionByPath.get(path)?.hasWholeFunctions,
    ),
  }
}
