import { type CheckResult, getFailedChecks } from "../checks/index.ts"
import {
  CHANGE_TARGET_KEY,
  findApprovals,
  findBlockingReview,
  meetsCriteria,
  type ReviewCriteria,
} from "../review/index.ts"
import type { ReviewRecord } from "../session/index.ts"
import { type Change, getPendingChangeId, type ObjectId } from "../util/index.ts"

/** The results of all checks, and the tree that they ran on. */
export interface CheckRun {
  readonly tree: ObjectId
  readonly results: readonly CheckResult[]
}

export interface GateInput {
  /** The change that would reach the user. For an apply, it may be a subset of `sessionChange`. */
  readonly change: Change
  readonly sessionChange: Change
  /** The paths of `change` that have an unresolved conflict. */
  readonly conflictedPaths: readonly string[]
  readonly checkRun?: CheckRun
  /** The session's stored reviews, oldest first. */
  readonly reviews: readonly ReviewRecord[]
  /** The profiles, plan and spec that an approval must have covered. */
  readonly criteria: ReviewCriteria
  /** The user overrides the checks and the review. Conflicts cannot be overridden. */
  readonly isForced: boolean
}

/** A defect of the change that keeps the gate closed until it is fixed. */
export type MergeBlocker =
  | { readonly status: "conflicted"; readonly paths: readonly string[] }
  | { readonly status: "failing"; readonly failures: readonly CheckResult[] }
  | { readonly status: "rejected"; readonly rejection: ReviewRecord }

/** Only `approved` and `forced` open the gate. */
export type GateResult =
  /** `approval` may be a rejection whose blocking findings the user has all dismissed. */
  | { readonly status: "approved"; readonly approval: ReviewRecord }
  | { readonly status: "forced" }
  | { readonly status: "unchecked" }
  /** `staleReason` is set if this content has an approval that does not meet the current criteria. */
  | { readonly status: "unreviewed"; readonly staleReason?: string }
  | MergeBlocker

function getStaleReason(approval: ReviewRecord, { planDigest, spec }: ReviewCriteria): string {
  if (approval.planDigest !== planDigest) return "The plan is not the one that the approval was given for."
  if (approval.specDigest !== spec?.digest) return `Spec drift: ${spec?.slug} has changed since the approval.`
  return "The earlier approval was given without every profile that this change needs."
}

/**
 * Decides whether a change may reach the user by a merge, a pull request or an apply. Returns the first requirement
 * that is not met, in the order: no conflicts, passing checks, no rejection, an approval. Has no side effects.
 */
export function evaluateMergeGate(input: GateInput): GateResult {
  const { change, sessionChange, conflictedPaths, checkRun, reviews, criteria, isForced } = input
  if (conflictedPaths.length > 0) return { status: "conflicted", paths: conflictedPaths }
  if (isForced) return { status: "forced" }

  if (checkRun?.tree !== change.to) return { status: "unchecked" }
  const failures = getFailedChecks(checkRun.results)
  if (failures.length > 0) return { status: "failing", failures }
  if (checkRun.results.some(({ outcome }) => outcome === "running")) return { status: "unchecked" }

  const rejection = findBlockingReview(reviews, {
    targetKey: CHANGE_TARGET_KEY,
    digest: change.digest,
    allFileIds: sessionChange.entries.map(getPendingChangeId),
    fileIds: change.entries.map(getPendingChangeId),
  })
  if (rejection) return { status: "rejected", rejection }

  const approvals = findApprovals(reviews, change.digest)
  const approval = approvals.findLast((review) => meetsCriteria(review, criteria))
  if (approval) return { status: "approved", approval }
  const staleApproval = approvals.at(-1)
  return { status: "unreviewed", staleReason: staleApproval && getStaleReason(staleApproval, criteria) }
}
