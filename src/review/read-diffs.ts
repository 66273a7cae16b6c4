import { posix } from "node:path"
import { detectRenames, type FileDiff, readFileDiffs } from "../git/index.ts"
import { isCredential } from "../policy/index.ts"
import { readSettingsIfValid } from "../storage/index.ts"
import type { Change } from "../util/index.ts"
import { getGateFileRole } from "./check-tampering.ts"
import { findExcludedFiles } from "./excluded-files.ts"
import { classifyFile } from "./file-kinds.ts"
import { type ScannedDiff, scanCredentialLikeFile } from "./scanned-files.ts"

/** Returns the file's extension, with all JavaScript and TypeScript variants mapped to ".js". */
function getLanguageExtension({ entry }: FileDiff): string {
  return posix.extname(entry.path).replace(/^\.[cm]?[jt]sx?$/, ".js")
}

/**
 * Returns the diffs of `change` for display, in which a renamed file has only its edits. A rename remains a deletion
 * and an addition if it can change what the content does, if either path is excluded, or if `reviewer_read` is strict.
 */
export async function readDiffsWithRenames(checkout: string, change: Change): Promise<ScannedDiff[]> {
  const rawDiffs = await readFileDiffs(checkout, change)
  const diffs = await Promise.all(rawDiffs.map(scanCredentialLikeFile))
  if (readSettingsIfValid(checkout)?.reviewer_read !== "repository") return diffs
  const excludedFiles = findExcludedFiles(diffs)

  function isOrdinarySource(diff: FileDiff): boolean {
    const { path } = diff.entry
    return classifyFile(diff) === "source" && !excludedFiles.has(path) && !isCredential(path) && !getGateFileRole(path)
  }
  function isRename(from: FileDiff, to: FileDiff): boolean {
    return isOrdinarySource(from) && isOrdinarySource(to) && getLanguageExtension(from) === getLanguageExtension(to)
  }
  return detectRenames(checkout, change, { diffs, isRename })
}
