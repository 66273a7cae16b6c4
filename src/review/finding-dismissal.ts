// The user's dismissal of single findings, by `/merge --dismiss`.
import { recordLesson } from "../knowledge/index.ts"
import type { LockedSession, ReviewRecord, SessionState } from "../session/index.ts"
import { CodeforgeError, type Finding, formatFinding, toSingleLine } from "../util/index.ts"
import { CHANGE_TARGET_KEY, findLatestReview, getOpenFindings } from "./records.ts"

export interface FindingDismissal {
  /** The finding's id, such as "F3". */
  readonly id: string
  readonly reason: string
}

function createUnknownFindingError(records: readonly ReviewRecord[], id: string): CodeforgeError {
  const openFindings = getOpenFindings(findLatestReview(records, CHANGE_TARGET_KEY))
  return new CodeforgeError("FINDING_NOT_FOUND", `Nothing was done: this change has no finding with the id ${id}.`, {
    hint: openFindings.length > 0 ? "Choose one of these." : "Run /merge --dry-run to see the reviewer's findings.",
    details: openFindings.map(formatFinding),
  })
}

/** Returns the latest version of the change's finding `id`. Throws if there is none, or if its verdict is BLOCK. */
export function getDismissibleFinding({ review: { records } }: SessionState, id: string): Finding {
  const hasId = (finding: Finding): boolean => finding.id === id
  const record = records.findLast(({ targetKey, findings }) => targetKey === CHANGE_TARGET_KEY && findings.some(hasId))
  const finding = record?.findings.find(hasId)
  if (!record || !finding) throw createUnknownFindingError(records, id)
  if (record.verdict !== "BLOCK") return finding
  throw new CodeforgeError("BLOCK_NOT_DISMISSIBLE", `Nothing was done: ${id} belongs to a BLOCK verdict.`, {
    hint: "Have the agent fix it, or override the whole gate with /merge --force.",
    details: [record.notes],
  })
}

/** Dismisses a finding in every review of the change, in the audit log, and as a lesson for later reviews of its file. */
export function dismissFinding(session: LockedSession, { id, reason }: FindingDismissal): void {
  const finding = getDismissibleFinding(session.state, id)
  if (finding.dismissalReason) return
  const dismissalReason = toSingleLine(reason)
  // The audit event comes first, so that a crash cannot leave an override that is not on record.
  session.recordAuditEvent("dismissed", formatFinding({ ...finding, dismissalReason }))
  const records = session.state.review.records.map((record) => ({
    ...record,
    findings: record.findings.map((other) => (other.id === id ? { ...other, dismissalReason } : other)),
  }))
  session.update({ review: { records } })
  recordLesson(session.repository.stateDirectory, {
    kind: "dismissed",
    text: `The user dismissed a finding as a false positive. Reason: "${dismissalReason}". Finding: "${finding.message}"`,
    paths: [finding.path],
  })
}
