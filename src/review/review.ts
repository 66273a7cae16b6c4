import { recordLesson } from "../knowledge/index.ts"
import { filterChange, type ReviewRecord } from "../session/index.ts"
import {
  CodeforgeError,
  type DiffEntry,
  type Finding,
  getPaths,
  getPendingChangeId,
  isApproval,
  isBlockingFinding,
  NO_USAGE,
  type ReviewSubmission,
  type Usage,
} from "../util/index.ts"
import { appendReview, findBlockingReview, findLatestReview, getDismissedFindings, getOpenFindings } from "./records.ts"
import { renderReport } from "./report.ts"
import type { ReviewRequests } from "./request/chunks.ts"
import type { ReviewContext, ReviewTarget } from "./review-context.ts"
import { loadSourceLines, type SourceLines } from "./snippets.ts"
import {
  assignFindingIds,
  combineSubmissions,
  hasSameText,
  parseVerdictFromText,
  sortBySeverity,
} from "./submissions.ts"
import { validateSubmission } from "./validation.ts"

interface RecordOptions {
  /** Lets the next review be incremental. */
  readonly isFullyReviewed: boolean
  /** Earlier findings, which the record lists beside the submitted ones. */
  readonly retainedFindings: readonly Finding[]
  readonly sourceLines: SourceLines
}

/** Returns the ids of the files with a blocking finding, or of all files if a rejection names none of them. */
function getRejectedFileIds({ code }: ReviewTarget, { verdict, findings = [] }: ReviewSubmission): string[] {
  if (!code || isApproval(verdict)) return []
  const rejectedPaths = new Set(getPaths(findings.filter(isBlockingFinding)))
  const rejectedEntries = code.change.entries.filter(({ path }) => rejectedPaths.has(path))
  return (rejectedEntries.length > 0 ? rejectedEntries : code.change.entries).map(getPendingChangeId)
}

/** A review in progress. It collects one submission for each chunk of the diff, and stores their combined verdict. */
export class Review {
  /** Project paths that the reviewers read with tools. */
  readonly filesRead = new Set<string>()
  /** The total model usage of the spawned reviewers. */
  usage: Usage = NO_USAGE
  /** Set once `finalize` has stored a verdict. */
  record?: ReviewRecord
  private readonly submissionsByChunk = new Map<number, ReviewSubmission>()
  private hasTextVerdict = false

  constructor(
    public context: ReviewContext,
    readonly requests: ReviewRequests,
    /** Changed files that are named like credentials, but that the reviewer may read. */
    readonly scannedPaths: ReadonlySet<string>,
  ) {}

  /** Replaces the check results of a review that began while they were running, for its report. */
  setCheckResults(checks: ReviewContext["checks"]): void {
    this.context = { ...this.context, checks }
  }

  /** Whether the reviewer of any chunk has submitted a rejection. */
  hasRejection(): boolean {
    return [...this.submissionsByChunk.values()].some(({ verdict }) => !isApproval(verdict))
  }

  hasSubmission(chunkIndex: number): boolean {
    return this.submissionsByChunk.has(chunkIndex)
  }

  /** Validates and keeps the submission for one chunk. Throws an error for the reviewer if it is not accepted. */
  async recordSubmission(chunkIndex: number, submission: ReviewSubmission): Promise<void> {
    const validSubmission = await validateSubmission(this.context, submission)
    const target = await this.narrowTarget(validSubmission)
    // Checked after the last await, because a model's tool calls can run concurrently.
    if (this.hasSubmission(chunkIndex)) {
      throw new CodeforgeError("INVALID_REVIEW", "Your verdict is already recorded.", { hint: "Give your answer now." })
    }
    if (this.requests.count > 1 && target.digest !== this.context.target.digest) {
      const summary = "Not recorded: a review in several chunks must cover the whole diff."
      throw new CodeforgeError("INVALID_REVIEW", summary, {
        hint: "Omit pendingIds, then call review_approval again.",
      })
    }
    if (isApproval(submission.verdict)) this.assertNotRejected(target)
    this.submissionsByChunk.set(chunkIndex, validSubmission)
  }

  /** Keeps a rejection parsed from `replyText` if the chunk has no submission, and disables incremental review for it. */
  recordTextVerdict(chunkIndex: number, replyText: string): void {
    const verdict = parseVerdictFromText(replyText)
    if (!verdict || this.hasSubmission(chunkIndex)) return
    this.submissionsByChunk.set(chunkIndex, { verdict, notes: replyText })
    this.hasTextVerdict = true
  }

  /** Stores the combined verdict once, and returns it. There is none until every chunk is approved or one is rejected. */
  async finalize(): Promise<ReviewRecord | undefined> {
    if (this.record) return this.record
    const submissions = [...this.submissionsByChunk].sort(([a], [b]) => a - b).map(([, submission]) => submission)
    const isComplete = submissions.length === this.requests.count
    if (!isComplete && submissions.every(({ verdict }) => isApproval(verdict))) return undefined
    const submission = combineSubmissions(submissions)
    const target = await this.narrowTarget(submission)
    const retainedFindings = this.selectRetainedFindings(target, submission)
    const sourceLines = await loadSourceLines(this.context, [...(submission.findings ?? []), ...retainedFindings])
    // Checked again after the await: an interrupted reviewer's tool call and the end of its turn both finalize.
    this.record ??= this.saveRecord(target, submission, {
      isFullyReviewed: isComplete && !this.hasTextVerdict,
      retainedFindings,
      sourceLines,
    })
    return this.record
  }

  /** Returns the earlier findings in the files of `target` that were not shown again, unless `findings` repeat them. */
  private selectRetainedFindings({ code }: ReviewTarget, { findings = [] }: ReviewSubmission): Finding[] {
    const paths = new Set(getPaths(code?.change.entries ?? []))
    return this.requests.retainedFindings.filter(
      (retained) => paths.has(retained.path) && !findings.some((finding) => hasSameText(finding, retained)),
    )
  }

  /** Writes the session state, the audit log and lessons. */
  private saveRecord(
    target: ReviewTarget,
    combinedSubmission: ReviewSubmission,
    { isFullyReviewed, retainedFindings, sourceLines }: RecordOptions,
  ): ReviewRecord {
    if (isApproval(combinedSubmission.verdict)) this.assertNotRejected(target)
    const { session, criteria, round } = this.context
    const { records, findingCount: previousCount } = session.state.review
    const previousReview = findLatestReview(records, target.key)
    const retainedIds = new Set(retainedFindings.map(({ id }) => id))
    const recheckedFindings = getOpenFindings(previousReview).filter(({ id }) => !retainedIds.has(id))
    const earlierFindings = [...recheckedFindings, ...getDismissedFindings(records)]
    const { findings: submittedFindings, findingCount } = assignFindingIds(
      combinedSubmission.findings ?? [],
      earlierFindings,
      previousCount,
    )
    const findings = sortBySeverity([...submittedFindings, ...retainedFindings])
    const submission = { ...combinedSubmission, findings }
    const change = target.code?.change
    const record: ReviewRecord = {
      targetKey: target.key,
      digest: target.digest,
      verdict: submission.verdict,
      fileIds: [...(target.code?.allFileIds ?? [])],
      rejectedFileIds: getRejectedFileIds(target, submission),
      reviewedRange: change && isFullyReviewed ? { from: change.from, to: change.to } : undefined,
      profiles: criteria.profiles.map(({ name }) => name),
      planDigest: criteria.planDigest,
      specDigest: criteria.spec?.digest,
      notes: submission.notes,
      findings,
      commitMessage: submission.commitMessage,
      report: renderReport({ ...this.context, target }, submission, { filesRead: [...this.filesRead], sourceLines }),
    }
    session.update({ review: { records: appendReview(records, record), findingCount } })
    session.recordAuditEvent("review", `${record.verdict}: ${target.label}`, {
      report: record.report,
      round,
      usage: this.usage,
    })
    this.saveLessons(record, previousReview)
    return record
  }

  /** Returns the target, restricted to the pending changes that `pendingIds` names, if it names any. */
  private async narrowTarget({ pendingIds = [] }: ReviewSubmission): Promise<ReviewTarget> {
    const { target, session } = this.context
    const selectedIds = new Set(pendingIds.filter((id) => id.startsWith("pc-")))
    if (!target.code || selectedIds.size === 0) return target
    const isSelected = (entry: DiffEntry): boolean => selectedIds.has(getPendingChangeId(entry))
    const change = await filterChange(session.checkout, target.code.change, isSelected)
    const diffs = target.code.diffs.filter(({ entry }) => isSelected(entry))
    return {
      ...target,
      digest: change.digest,
      label: [...selectedIds].join(", "),
      code: { ...target.code, change, diffs },
    }
  }

  private assertNotRejected({ key, digest, code }: ReviewTarget): void {
    const rejection = findBlockingReview(this.context.session.state.review.records, {
      targetKey: key,
      digest,
      allFileIds: code?.allFileIds ?? [],
      fileIds: code?.change.entries.map(getPendingChangeId) ?? [],
    })
    if (!rejection) return
    const summary = `Not recorded: this same content got ${rejection.verdict}, and asking again does not overturn that.`
    throw new CodeforgeError("ALREADY_REJECTED", summary, {
      hint: "Say so in your answer. The content must change first, or the user must request a new review with /merge or @reviewer.",
      details: [rejection.notes],
    })
  }

  /** Stores a lesson for a BLOCK verdict, and one for each blocking finding of `previousReview` that was fixed. */
  private saveLessons(record: ReviewRecord, previousReview: ReviewRecord | undefined): void {
    const { session, target, unselectedPaths } = this.context
    const { stateDirectory } = session.repository
    if (record.verdict === "BLOCK") {
      const paths = getPaths(target.code?.change.entries ?? [])
      recordLesson(stateDirectory, { kind: "blocked", text: record.notes, paths })
    }
    // A finding that is withdrawn although the content is unchanged was a false positive.
    if (!previousReview || !record.reviewedRange || previousReview.digest === record.digest) return
    const openIds = new Set(record.findings.map(({ id }) => id))
    const fixedFindings = getOpenFindings(previousReview).filter(
      (finding) => isBlockingFinding(finding) && !openIds.has(finding.id) && !unselectedPaths?.has(finding.path),
    )
    for (const { path, message, suggestion = "" } of fixedFindings) {
      recordLesson(stateDirectory, { kind: "fixed", text: `${message} ${suggestion}`, paths: [path] })
    }
  }
}
