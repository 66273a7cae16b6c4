// The lines of code that a report shows under each finding.
import { createTreeReader, type FileDiff, getLineChanges, parseDiffLines } from "../git/index.ts"
import { isCredential } from "../policy/index.ts"
import type { Finding } from "../util/index.ts"
import { findExcludedFiles } from "./excluded-files.ts"
import type { ReviewContext } from "./review-context.ts"

/** The known lines of some files: by path, then by line number. */
export type SourceLines = ReadonlyMap<string, ReadonlyMap<number, string>>

/** Returns the lines of the new file that `diff` has, or those of the old file if it is deleted. */
function getDiffLines(diff: FileDiff): Map<number, string> {
  const kinds = diff.entry.after ? ["added", "context"] : ["removed"]
  const lines = [...parseDiffLines(getLineChanges(diff).hunks)].filter(({ kind }) => kinds.includes(kind))
  return new Map(lines.map(({ line, text }) => [line, text]))
}

/** Loads the lines of the files that `findings` name. A reviewer may get the report, so it must be allowed to see them. */
export async function loadSourceLines(
  { session, settings, target: { code }, checks }: ReviewContext,
  findings: readonly Finding[],
): Promise<SourceLines> {
  const linesByPath = new Map<string, Map<number, string>>()
  if (!code) return linesByPath
  const excludedFiles = findExcludedFiles(code.diffs, checks)
  const paths = new Set(findings.filter(({ path, line }) => line && !excludedFiles.has(path)).map(({ path }) => path))
  const diffs = code.diffs.filter(({ entry }) => paths.has(entry.path))
  for (const diff of diffs) linesByPath.set(diff.entry.path, getDiffLines(diff))

  const readablePaths = [...paths].filter((path) => settings.reviewer_read === "repository" && !isCredential(path))
  for (const [path, text] of await createTreeReader(session.checkout, code.change.to).read(readablePaths)) {
    if (text.includes("\0")) continue
    const lines = text.replace(/\n$/, "").split("\n")
    linesByPath.set(path, new Map(lines.map((line, index) => [index + 1, line])))
  }
  return linesByPath
}
