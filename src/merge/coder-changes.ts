// Records what the coder edits in fix rounds, and formats it for the merge's result.
import { listPathsWithSecrets } from "../checks/index.ts"
import { computeChange, formatDiffsWithinLimit, listFileStatPaths, readFileDiffs } from "../git/index.ts"
import { isCredential } from "../policy/index.ts"
import type { Session, SessionState } from "../session/index.ts"
import { formatCodeBlock, formatMessage, getPaths, joinParagraphs, type ObjectId } from "../util/index.ts"
import type { MergeBlocker } from "./gate.ts"

/** For all fix rounds together. Hosts truncate a tool's output at about 50 KB, and the report precedes the diff. */
const CODER_DIFF_LIMIT = { lineCount: 300, characterCount: 12_000 }

export interface CoderEdits {
  /** The work tree before and after the round. */
  readonly from: ObjectId
  readonly to: ObjectId
  /** What the coder was asked to fix. */
  readonly blocker: MergeBlocker
}

/** Adds one round's edits to the session's record. The diff leaves out credentials, and files that show a secret. */
export async function recordCoderEdits(session: Session, { from, to, blocker }: CoderEdits): Promise<void> {
  const change = await computeChange(session.checkout, from, to)
  const paths = getPaths(change.entries)
  const mayContainSecret = blocker.status === "failing" && blocker.failures.some(({ name }) => name === "secrets")
  const diffs = mayContainSecret ? [] : await readFileDiffs(session.checkout, change)
  const secretPaths = await listPathsWithSecrets(diffs)
  const hiddenPaths = new Set(mayContainSecret ? paths : [...paths.filter(isCredential), ...secretPaths])

  const { coderChangedPaths, coderDiff = { text: "", omittedPaths: [] } } = session.state.merge
  const shownDiffs = diffs.filter(({ entry }) => !hiddenPaths.has(entry.path))
  const { text, omittedPaths } = formatDiffsWithinLimit(shownDiffs, {
    lineCount: CODER_DIFF_LIMIT.lineCount - coderDiff.text.split("\n").length,
    characterCount: CODER_DIFF_LIMIT.characterCount - coderDiff.text.length,
  })
  session.update({
    merge: {
      coderChangedPaths: [...new Set([...coderChangedPaths, ...paths])],
      coderDiff: {
        text: coderDiff.text + text,
        omittedPaths: [...new Set([...coderDiff.omittedPaths, ...hiddenPaths, ...omittedPaths])],
      },
    },
  })
}

/** Returns the files that the coder edited and the diff of its edits, or `undefined` if there were none. */
export function formatCoderChanges({ merge, change }: SessionState): string | undefined {
  const { coderChangedPaths, coderDiff } = merge
  if (coderChangedPaths.length === 0) return undefined
  const changedPaths = new Set(change.files.flatMap(listFileStatPaths))
  const omittedPaths = new Set(coderDiff?.omittedPaths)
  const items = coderChangedPaths.map((path) => {
    if (!changedPaths.has(path)) return `${path} (no longer in the change)`
    return omittedPaths.has(path) ? `${path} (diff omitted: too long, or may contain a secret)` : path
  })
  return joinParagraphs(
    formatMessage("In the fix rounds, the coder changed:", items),
    coderDiff?.text && formatCodeBlock(coderDiff.text, "diff"),
  )
}
