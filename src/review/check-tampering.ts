import { posix } from "node:path"
import { type DiffLine, type FileDiff, getLineChanges, parseDiffLines } from "../git/index.ts"
import { formatCount, formatList, getEntryStatus, toSingleLine } from "../util/index.ts"
import * as patterns from "./check-patterns.ts"
import { isTestFile } from "./file-kinds.ts"
import { findUnpairedLines } from "./line-pairing.ts"
import { findRemovedTests, hasSameTestNaming, type RemovedTests } from "./removed-tests.ts"

const JSON_PROPERTY = /"([^"\\]*)"\s*:\s*("[^"\\]*(?:\\.[^"\\]*)*")?/g
const VERSION_RANGE = /^"([\d^~*<>]|workspace:)/
const TOML_SECTION_HEADER = /^\s*\[+([^\]]*)/
const SHELL_WORD_SEPARATOR = /[\s"'=;&|()<>]+/
const MAX_LISTED_LINE_NUMBERS = 5

/** What the check commands refer to. */
interface CheckReferences {
  /** The commands' words, normalized as paths. */
  readonly words: ReadonlySet<string>
  /** Patterns for the names of files that the commands read implicitly, such as a Makefile. */
  readonly implicitFileNames: readonly RegExp[]
}

/**
 * Returns a warning for each edit in `diffs` that could weaken the tests, `checkCommands` or their configuration.
 * These are heuristics: the reviewer decides whether an edit is justified.
 */
export function detectCheckTampering(diffs: readonly FileDiff[], checkCommands: readonly string[]): string[] {
  const references = parseCheckReferences(checkCommands.join("\n"))
  const removedTests = findRemovedTests(diffs)
  return diffs.flatMap((diff) => {
    const warnings = [
      ...detectGateFileEdit(diff, references),
      ...detectManifestEdit(diff, references),
      ...detectTestEdits(diff, removedTests.get(diff)),
    ]
    return warnings.map((warning) => `${toSingleLine(diff.entry.path)}: ${warning}`)
  })
}

/** Describes how the file at `path` affects checks or reviews, such as "a git hook"; `undefined` if it does not. */
export function getGateFileRole(path: string): string | undefined {
  if (patterns.CHECK_CONFIG_NAME.test(posix.basename(path))) return "test, lint or type-check configuration"
  return patterns.GATE_FILES.find(([, pattern]) => pattern.test(path))?.[0]
}

function parseCheckReferences(script: string): CheckReferences {
  const words = script.split(SHELL_WORD_SEPARATOR).map((word) => posix.normalize(word.replaceAll("\\", "/")))
  const implicitFiles = patterns.IMPLICIT_FILES.filter(([command]) => command.test(script))
  return { words: new Set(words), implicitFileNames: implicitFiles.map(([, fileName]) => fileName) }
}

function detectGateFileEdit({ entry }: FileDiff, { words, implicitFileNames }: CheckReferences): string[] {
  const fileName = posix.basename(entry.path)
  const isRunByCheck = words.has(entry.path) || implicitFileNames.some((pattern) => pattern.test(fileName))
  const role = getGateFileRole(entry.path) ?? (isRunByCheck ? "a file that a check runs" : undefined)
  return role ? [`${getEntryStatus(entry)}; it is ${role}`] : []
}

function detectManifestEdit({ entry, hunks }: FileDiff, { words }: CheckReferences): string[] {
  if (!entry.before) return []
  const fileName = posix.basename(entry.path)
  let checkLines: DiffLine[] = []
  if (fileName === "package.json") checkLines = findPackageJsonCheckLines(hunks, words)
  else if (patterns.TOML_MANIFEST_NAME.test(fileName)) checkLines = findTomlCheckLines(hunks)

  const addedLines = findUnpairedLines(checkLines, "added")
  if (addedLines.length > 0) return [`check scripts or options edited (${formatLineNumbers(addedLines)})`]
  return findUnpairedLines(checkLines, "removed").length > 0 ? ["check scripts or options removed"] : []
}

/** Returns one line for each property that configures a check, since a package.json may be minified. */
function findPackageJsonCheckLines(hunks: string, commandWords: ReadonlySet<string>): DiffLine[] {
  const checkLines: DiffLine[] = []
  for (const line of parseDiffLines(hunks)) {
    for (const [, key = "", value = ""] of line.text.matchAll(JSON_PROPERTY)) {
      const isCheckKey = patterns.PACKAGE_JSON_CHECK_KEY.test(key) || commandWords.has(key)
      if (isCheckKey && !VERSION_RANGE.test(value)) checkLines.push({ ...line, text: `${key} ${value}` })
    }
  }
  return checkLines
}

function findTomlCheckLines(hunks: string): DiffLine[] {
  const checkLines: DiffLine[] = []
  let section = ""
  for (const line of parseDiffLines(hunks)) {
    if (line.kind === "header") section = ""
    else section = TOML_SECTION_HEADER.exec(line.text)?.[1] ?? section
    if (patterns.TOML_CHECK_SECTION.test(section) || patterns.TOML_CHECK_OPTION.test(line.text)) checkLines.push(line)
  }
  return checkLines
}

/** Test runners discover files by name, so a rename is reported if the new name follows another convention. */
function detectTestFileRemoval({ entry, rename, hunks }: FileDiff, removedTests: RemovedTests): string[] {
  if (!isTestFile(entry.path)) return []
  if (rename) {
    const newPath = rename.to.path
    if (hasSameTestNaming(entry.path, newPath)) return []
    return [`test file renamed to ${toSingleLine(newPath)}, which must still be run`]
  }
  const hadCases = [...parseDiffLines(hunks)].some(({ text }) => patterns.TEST_CASE.test(text))
  return hadCases && removedTests.cases.length === 0
    ? ["test file deleted; its cases moved, and must still be run"]
    : ["test file deleted"]
}

function detectTestEdits(diff: FileDiff, removedTests: RemovedTests | undefined): string[] {
  if (!removedTests) return []
  if (!diff.entry.after && (diff.rename || isTestFile(diff.entry.path)))
    return detectTestFileRemoval(diff, removedTests)
  const { cases: removedCases, rows: removedRows } = removedTests
  const lines = [...parseDiffLines(getLineChanges(diff).hunks)]
  const filterLines = (pattern: RegExp): DiffLine[] => lines.filter(({ text }) => pattern.test(text))
  const addedSkips = findUnpairedLines(filterLines(patterns.SKIPPED_TEST), "added")
  const addedFocuses = findUnpairedLines(filterLines(patterns.FOCUSED_TEST), "added")

  const warnings: string[] = []
  if (removedCases.length > 0) {
    warnings.push(
      `${formatCount(removedCases.length, "test case")} removed or rewritten (old ${formatLineNumbers(removedCases)})`,
    )
  }
  if (removedRows.length > 0) {
    warnings.push(
      `${formatCount(removedRows.length, "row")} removed from a test table (old ${formatLineNumbers(removedRows)})`,
    )
  }
  if (addedSkips.length > 0) {
    warnings.push(`a skip or expected failure was added or reworded (${formatLineNumbers(addedSkips)})`)
  }
  if (addedFocuses.length > 0) {
    warnings.push(`tests newly focused, which skips the others (${formatLineNumbers(addedFocuses)})`)
  }
  return warnings
}

function formatLineNumbers(lines: readonly DiffLine[]): string {
  const lineNumbers = [...new Set(lines.map(({ line }) => line))]
  const noun = lineNumbers.length === 1 ? "line" : "lines"
  return `${noun} ${formatList(lineNumbers.map(String), MAX_LISTED_LINE_NUMBERS)}`
}
