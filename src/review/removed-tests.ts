// Detects tests that a change removes, as opposed to those that it renames or moves.
import { posix } from "node:path"
import { type DiffLine, type FileDiff, getLineChanges, parseDiffLines } from "../git/index.ts"
import { TEST_CASE, TEST_FILE_NAME_MARKER, TEST_TABLE_ROW } from "./check-patterns.ts"
import { isTestFile } from "./file-kinds.ts"
import { createLinePairer } from "./line-pairing.ts"

/** A test's title, or the name of its function. */
const TEST_NAME = /(["'`]).*\1|\b[Tt]est\w+/

/** A run of removed lines, and the added lines that replace them. */
interface Replacement {
  readonly removed: DiffLine[]
  readonly added: DiffLine[]
}

export interface RemovedTests {
  readonly cases: readonly DiffLine[]
  /** Rows of a table of test inputs. */
  readonly rows: readonly DiffLine[]
}

/** Rust keeps unit tests in source files. */
function canContainTests(path: string): boolean {
  return isTestFile(path) || path.endsWith(".rs")
}

/** Whether a runner that finds the test file `oldPath` by its name, such as `*.test.js`, also finds `newPath`. */
export function hasSameTestNaming(oldPath: string, newPath: string): boolean {
  const [oldMarker, newMarker] = [oldPath, newPath].map((path) => TEST_FILE_NAME_MARKER.exec(posix.basename(path))?.[0])
  return isTestFile(newPath) && oldMarker === newMarker
}

function listReplacements(diff: FileDiff): Replacement[] {
  const replacements: Replacement[] = []
  let current: Replacement | undefined
  for (const line of parseDiffLines(getLineChanges(diff).hunks)) {
    if (line.kind !== "added" && line.kind !== "removed") {
      current = undefined
      continue
    }
    if (!current) {
      current = { removed: [], added: [] }
      replacements.push(current)
    }
    current[line.kind].push(line)
  }
  return replacements
}

/** Whether each line is replaced by one that differs only in the test's name, so that the bodies are unchanged. */
function isTestRename({ removed, added }: Replacement): boolean {
  const removeName = (line: DiffLine | undefined): string | undefined => line?.text.trim().replace(TEST_NAME, "")
  return (
    removed.length === added.length &&
    removed.every((line, index) => TEST_CASE.test(line.text) && removeName(line) === removeName(added[index]))
  )
}

/** Returns the test cases and table rows that each of `diffs` loses and that no test file gains. */
export function findRemovedTests(diffs: readonly FileDiff[]): Map<FileDiff, RemovedTests> {
  const testDiffs = diffs.filter(({ entry }) => canContainTests(entry.path))
  const replacementsByDiff = new Map(testDiffs.map((diff) => [diff, listReplacements(diff)]))
  const tryPairLine = createLinePairer([...replacementsByDiff.values()].flat().flatMap(({ added }) => added))

  const removedTests = new Map<FileDiff, RemovedTests>()
  for (const [diff, replacements] of replacementsByDiff) {
    const cases = replacements
      .filter((replacement) => !isTestRename(replacement))
      .flatMap(({ removed }) => removed.filter(({ text }) => TEST_CASE.test(text)))
    const rows = replacements
      .filter(({ removed, added }) => added.length === 0 && removed.every(({ text }) => TEST_TABLE_ROW.test(text)))
      .flatMap(({ removed }) => (isTestFile(diff.entry.path) ? removed : []))
    removedTests.set(diff, {
      cases: cases.filter((line) => !tryPairLine(line)),
      rows: rows.filter((line) => !tryPairLine(line)),
    })
  }
  return removedTests
}
