// Formats diffs for a person to read in the chat. format-patch.ts formats them for `git apply`.
import { type FileDiff, getLineChanges } from "./diff.ts"

export interface DisplayLimit {
  readonly lineCount: number
  readonly characterCount: number
}

/** Returns a unified diff for display. It is empty for the old path of a rename, and for a rename without edits. */
function formatUnifiedDiff(diff: FileDiff): string {
  const { entry, binary, rename } = diff
  const { hunks } = getLineChanges(diff)
  if (rename && !hunks) return ""
  const oldEntry = rename?.from ?? entry
  const oldLabel = oldEntry.before ? `a/${oldEntry.path}` : "/dev/null"
  const newLabel = entry.after ? `b/${entry.path}` : "/dev/null"
  return binary ? `Binary files ${oldLabel} and ${newLabel} differ\n` : `--- ${oldLabel}\n+++ ${newLabel}\n${hunks}`
}

/** Concatenates the unified diffs that fit in `limit` whole, and returns the paths of the others. */
export function formatDiffsWithinLimit(
  diffs: readonly FileDiff[],
  limit: DisplayLimit,
): { text: string; omittedPaths: string[] } {
  let text = ""
  let remainingLineCount = limit.lineCount
  const omittedPaths: string[] = []
  for (const diff of diffs) {
    const fileText = formatUnifiedDiff(diff)
    const fitsCharacterLimit = text.length + fileText.length <= limit.characterCount
    const lineCount = fitsCharacterLimit ? fileText.split("\n").length - 1 : Number.POSITIVE_INFINITY
    if (lineCount > remainingLineCount) {
      omittedPaths.push(diff.entry.path)
      continue
    }
    text += fileText
    remainingLineCount -= lineCount
  }
  return { text, omittedPaths }
}
