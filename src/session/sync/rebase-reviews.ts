import { diffTrees, mergeTrees } from "../../git/index.ts"
import { getPendingChangeId, isApproval, type ObjectId } from "../../util/index.ts"
import type { Session } from "../session.ts"
import type { StatePatch } from "../state-patch.ts"

/** Maps each pending change id to its id after a rebase onto `newBaseTree`; to `undefined` if it disappears. */
async function mapPendingChangeIds(
  { checkout, revisions: { baseTree, workTree } }: Session,
  newBaseTree: ObjectId,
): Promise<Map<string, string | undefined>> {
  const { tree } = await mergeTrees(checkout, { ancestor: baseTree, ours: workTree, theirs: newBaseTree })
  const newEntries = await diffTrees(checkout, newBaseTree, tree)
  const newIdsByPath = new Map(newEntries.map((entry) => [entry.rawPath, getPendingChangeId(entry)]))
  const oldEntries = await diffTrees(checkout, baseTree, workTree)
  return new Map(oldEntries.map((entry) => [getPendingChangeId(entry), newIdsByPath.get(entry.rawPath)]))
}

/**
 * Returns the patch of the review records for a rebase onto `newBaseTree`. A rebase changes the pending change ids of
 * files that the user also edited, so rejections are updated to the new ids and still apply. Approvals are not.
 * If no id changes the patch is empty, so that it cannot overwrite a record that a reviewer stores meanwhile.
 */
export async function rebaseReviews(session: Session, newBaseTree: ObjectId): Promise<Pick<StatePatch, "review">> {
  const hasRejection = session.state.review.records.some(({ verdict }) => !isApproval(verdict))
  if (newBaseTree === session.revisions.baseTree || !hasRejection) return {}

  const newIds = await mapPendingChangeIds(session, newBaseTree)
  if ([...newIds].every(([oldId, newId]) => oldId === newId)) return {}
  function updateIds(ids: readonly string[]): string[] {
    return ids.map((id) => (newIds.has(id) ? newIds.get(id) : id)).filter((id) => id !== undefined)
  }
  const records = session.state.review.records.map((record) => {
    if (isApproval(record.verdict)) return record
    return { ...record, fileIds: updateIds(record.fileIds), rejectedFileIds: updateIds(record.rejectedFileIds) }
  })
  return { review: { records } }
}
