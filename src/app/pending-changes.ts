// Shows and discards pending changes: the single files in which a session differs from the checkout.
import { applyEntriesToTree, type FileDiff, readBlob, readFileDiffs } from "../git/index.ts"
import type { PolicyContext } from "../policy/index.ts"
import { findExcludedFiles, formatFileSummary, formatNumberedDiff } from "../review/index.ts"
import {
  captureWorktreeState,
  getPendingChange,
  type LockedSession,
  retainTree,
  type Session,
  setRevisions,
} from "../session/index.ts"
import {
  CodeforgeError,
  decodeText,
  decodeUtf16,
  formatBulletList,
  formatCodeBlock,
  formatMessage,
  getPaths,
  getPendingChangeId,
  joinParagraphs,
  reverseEntries,
} from "../util/index.ts"
import { MAX_OUTPUT_CHARACTERS, truncateOutput } from "./truncate-output.ts"

export interface PendingChangesQuery {
  readonly action: "list" | "show" | "diff"
  /** Defaults to all pending changes. */
  readonly ids?: readonly string[]
  /** Set if the caller is a reviewer. It never sees credentials, and sees whole files only with "repository". */
  readonly reviewerReadScope?: PolicyContext["reviewerRead"]
}

async function formatFileContent(session: Session, diff: FileDiff): Promise<string> {
  const { entry, binary } = diff
  const content = entry.after && !binary ? await readBlob(session.checkout, entry.after.oid) : undefined
  return joinParagraphs(
    `### ${formatFileSummary(diff)}`,
    content && formatCodeBlock(decodeUtf16(content) ?? decodeText(content)),
  )
}

/** Returns the ids ("list"), the new content ("show") or the diffs ("diff") of the selected pending changes. */
export async function inspectPendingChanges(
  session: Session,
  { action, ids, reviewerReadScope }: PendingChangesQuery,
): Promise<string> {
  const diffs = session.hasChange ? await readFileDiffs(session.checkout, await getPendingChange(session, ids)) : []
  if (diffs.length === 0) return "There are no pending changes."
  if (action === "list") {
    const items = diffs.map((diff) => `${getPendingChangeId(diff.entry)} ${formatFileSummary(diff)}`)
    return truncateOutput(formatBulletList(items), "The change is very large.")
  }
  const excludedFiles = findExcludedFiles(diffs)
  const showsWholeFiles = action === "show" && (reviewerReadScope ?? "repository") === "repository"
  async function formatFile(diff: FileDiff): Promise<string> {
    if (reviewerReadScope && excludedFiles.get(diff.entry.path) === "credentials") {
      return `### ${formatFileSummary(diff)} [credentials, content not shown]`
    }
    return showsWholeFiles ? formatFileContent(session, diff) : [...formatNumberedDiff(diff)].join("")
  }
  let text = ""
  for (const diff of diffs) {
    if (text.length > MAX_OUTPUT_CHARACTERS) break
    text = joinParagraphs(text, await formatFile(diff))
  }
  return truncateOutput(text, "Ask for fewer ids, or read the file.")
}

/** Reverts the pending changes `ids`, by default all. The previous tree is retained, and the result names it. */
export async function discardPendingChanges(
  session: LockedSession,
  ids: readonly string[] | undefined,
): Promise<string> {
  const hasWorktree = session.state.revisions && session.state.identity.isolated
  const snapshot = hasWorktree ? await captureWorktreeState(session) : undefined
  const entries = snapshot ? (await getPendingChange(session, ids)).entries : []
  if (entries.length === 0) {
    const hint = "Nothing more is needed."
    throw new CodeforgeError("NOTHING_TO_DISCARD", "There are no pending changes to discard.", { hint })
  }
  const { revisions } = session
  await retainTree(session, revisions.workTree)
  const workTree = await applyEntriesToTree(session.checkout, revisions.workTree, reverseEntries(entries))
  await setRevisions(session, { ...revisions, workTree }, snapshot)
  const paths = getPaths(entries)
  const restoreCommand = `git restore --source=${revisions.workTree.slice(0, 12)} -- <path>`
  session.recordAuditEvent("discarded", `${paths.join(", ")}; to restore: ${restoreCommand}`)
  return formatMessage("Discarded:", paths, `To restore one: ${restoreCommand}`)
}
