// Pure queries and updates of a session's stored reviews, which are ordered from oldest to newest.
import type { ReviewRecord, SessionState, StatePatch } from "../session/index.ts"
import { type Finding, isApproval, isBlockingFinding } from "../util/index.ts"
import type { ReviewCriteria } from "./review-context.ts"

/** The target key of the session's change, and of any subset of it. */
export const CHANGE_TARGET_KEY = "change"

export function getPlanTargetKey(planId: string): string {
  return `plan:${planId}`
}

/** The fields by which a review target is compared with stored reviews. */
export interface TargetIdentity {
  readonly targetKey: string
  readonly digest: string
  /** The pending change ids of the session's whole change. */
  readonly allFileIds: readonly string[]
  /** The pending change ids of the target, which may be part of that change. */
  readonly fileIds: readonly string[]
}

function isSubset(subset: readonly string[], superset: readonly string[]): boolean {
  const ids = new Set(superset)
  return subset.every((id) => ids.has(id))
}

function hasSameIds(left: readonly string[], right: readonly string[]): boolean {
  return left.length === right.length && isSubset(left, right)
}

function isRejectedBy(rejection: ReviewRecord, { targetKey, digest, allFileIds, fileIds }: TargetIdentity): boolean {
  // A change and its pull request have different keys but the same digest.
  if (rejection.digest === digest) return true
  if (rejection.targetKey !== CHANGE_TARGET_KEY || targetKey !== CHANGE_TARGET_KEY) return false
  const isChangeUnmodified = hasSameIds(allFileIds, rejection.fileIds)
  if (hasSameIds(fileIds, allFileIds)) return isChangeUnmodified
  // A rejected file must not be approved as part of a different subset of the change.
  const rejectedFileIds = new Set(rejection.rejectedFileIds)
  const hasRejectedFile = fileIds.some((id) => rejectedFileIds.has(id))
  return hasRejectedFile && (isChangeUnmodified || isSubset(fileIds, rejection.fileIds))
}

/** Whether `record` requested changes, and the user has dismissed findings so that no blocker or major one is left. */
function isOverridden({ verdict, findings }: ReviewRecord): boolean {
  if (verdict !== "REQUEST_CHANGES" || !findings.some(({ dismissalReason }) => dismissalReason)) return false
  return findings.filter(isBlockingFinding).every(({ dismissalReason }) => dismissalReason)
}

function isRejection(record: ReviewRecord): boolean {
  return !isApproval(record.verdict) && !isOverridden(record)
}

/** An overridden rejection counts as an approval only if its reviewers saw the whole diff. */
function countsAsApproval(record: ReviewRecord): boolean {
  return isApproval(record.verdict) || (isOverridden(record) && record.reviewedRange !== undefined)
}

/** Returns the latest rejection that applies to `target`. One applies, under any plan, until it is dismissed or the content changes. */
export function findBlockingReview(records: readonly ReviewRecord[], target: TargetIdentity): ReviewRecord | undefined {
  return records.findLast((record) => isRejection(record) && !record.dismissed && isRejectedBy(record, target))
}

/** Whether `record` was reviewed against the same plan and spec as `criteria`, and at least the same profiles. */
export function meetsCriteria(record: ReviewRecord, { planDigest, spec, profiles }: ReviewCriteria): boolean {
  const hasAllProfiles = profiles.every(({ name }) => record.profiles.includes(name))
  return hasAllProfiles && record.planDigest === planDigest && record.specDigest === spec?.digest
}

/** Returns the approvals and overridden rejections, not dismissed, of the session change with `digest`. */
export function findApprovals(records: readonly ReviewRecord[], digest: string): ReviewRecord[] {
  const approvals = records.filter((record) => countsAsApproval(record) && !record.dismissed)
  return approvals.filter((record) => record.targetKey === CHANGE_TARGET_KEY && record.digest === digest)
}

function dismissMatching(
  records: readonly ReviewRecord[],
  predicate: (record: ReviewRecord) => boolean,
): ReviewRecord[] {
  return records.map((record) => (predicate(record) ? { ...record, dismissed: true } : record))
}

/**
 * Returns `records` followed by `newRecord`. A rejection dismisses earlier approvals of the same content, so that
 * they do not apply again when the rejection itself is dismissed.
 */
export function appendReview(records: readonly ReviewRecord[], newRecord: ReviewRecord): ReviewRecord[] {
  if (isApproval(newRecord.verdict)) return [...records, newRecord]
  const rejectedFileIds = new Set(newRecord.rejectedFileIds)
  const isContradictedApproval = (record: ReviewRecord): boolean =>
    countsAsApproval(record) &&
    (record.digest === newRecord.digest || record.fileIds.some((id) => rejectedFileIds.has(id)))
  return [...dismissMatching(records, isContradictedApproval), newRecord]
}

/** Returns the state patch that dismisses each rejection that matches `predicate`. Only a user's command may apply it. */
export function createDismissalPatch(
  { review }: SessionState,
  predicate: (record: ReviewRecord) => boolean,
): StatePatch {
  const records = dismissMatching(review.records, (record) => isRejection(record) && predicate(record))
  return { review: { records } }
}

export function findLatestReview(records: readonly ReviewRecord[], targetKey: string): ReviewRecord | undefined {
  return records.findLast((record) => record.targetKey === targetKey)
}

/** Returns the findings of `record` that ask for a change: all except notes and those that the user dismissed. */
export function getOpenFindings(record: ReviewRecord | undefined): Finding[] {
  return record?.findings.filter(({ severity, dismissalReason }) => severity !== "note" && !dismissalReason) ?? []
}

/** Returns each finding in `records` that the user has dismissed, once. */
export function getDismissedFindings(records: readonly ReviewRecord[]): Finding[] {
  const findings = records.flatMap((record) => record.findings.filter(({ dismissalReason }) => dismissalReason))
  return [...new Map(findings.map((finding) => [finding.id, finding])).values()]
}
