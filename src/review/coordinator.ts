import pLimit from "p-limit"
import { formatSubagentFailure, runSubagent } from "../agents/index.ts"
import type { KnowledgeBase } from "../knowledge/index.ts"
import type { ReviewRecord } from "../session/index.ts"
import { addUsage, CodeforgeError, type Host, logError, type ReviewSubmission, type Usage } from "../util/index.ts"
import { findLatestReview } from "./records.ts"
import { buildReviewRequests } from "./request/chunks.ts"
import { Review } from "./review.ts"
import type { ReviewContext } from "./review-context.ts"
import { findReadableScannedPaths } from "./scanned-files.ts"
import { findUnselectedPaths } from "./targets.ts"

const MAX_CONCURRENT_REVIEWERS = 4
const VERDICT_REMINDER =
  "No verdict is recorded: text does not count. Call review_approval now, with your verdict and findings."

/** A reviewer that Codeforge started for one chunk. */
interface SpawnedAssignment {
  readonly kind: "spawned"
  readonly review: Review
  readonly chunkIndex: number
  /** Stops this reviewer. */
  readonly abortController: AbortController
}

/** A reviewer that a model or an @mention started. It gets the first chunk, and others are spawned for the rest. */
interface DelegatedAssignment {
  readonly kind: "delegated"
  readonly review: Review
  readonly chunkIndex: 0
  /** Stops the reviewers of the other chunks. */
  readonly abortController: AbortController
  /** Resolves when those reviewers have ended, to the reasons why any submitted no verdict. */
  readonly otherChunkFailures: Promise<string[]>
}

function formatSessionTitle({ context, requests }: Review, chunkIndex: number): string {
  const roundSuffix = context.round ? `, round ${context.round}` : ""
  const chunkSuffix = requests.count > 1 ? `, chunk ${chunkIndex + 1} of ${requests.count}` : ""
  return `Review${roundSuffix}${chunkSuffix}`
}

/** Tracks which host session reviews which chunk. Only an assigned reviewer can submit a verdict. */
export class ReviewCoordinator {
  /** Keyed by the reviewer's host session id. */
  private readonly assignments = new Map<string, SpawnedAssignment | DelegatedAssignment>()

  constructor(
    private readonly host: Host,
    private readonly knowledgeBase: KnowledgeBase,
  ) {}

  /** Builds the review requests for `baseContext`, without starting a reviewer. */
  async prepareReview(baseContext: ReviewContext): Promise<Review> {
    const context = { ...baseContext, unselectedPaths: await findUnselectedPaths(baseContext) }
    const { session, target } = context
    const requests = await buildReviewRequests(context, {
      knowledgeBase: this.knowledgeBase,
      previousReview: findLatestReview(session.state.review.records, target.key),
      contextTokens: await this.host.getReviewerContextSize(session.hostSessionId),
    })
    return new Review(context, requests, await findReadableScannedPaths(context))
  }

  /** Returns the review that the reviewer in `hostSessionId` is assigned to. */
  getReview(hostSessionId: string): Review | undefined {
    return this.assignments.get(hostSessionId)?.review
  }

  /** Whether Codeforge started the reviewer in `hostSessionId`, rather than a model or an @mention. */
  isSpawnedReviewer(hostSessionId: string): boolean {
    return this.assignments.get(hostSessionId)?.kind === "spawned"
  }

  /** Runs a reviewer for each chunk from `firstChunkIndex` on. Returns the reasons why any submitted no verdict. */
  async spawnReviewers(review: Review, signal: AbortSignal, firstChunkIndex = 0): Promise<string[]> {
    const chunkIndexes = [...Array(review.requests.count).keys()].slice(firstChunkIndex)
    const failures = new Set<string>()
    await pLimit(MAX_CONCURRENT_REVIEWERS).map(chunkIndexes, async (chunkIndex) => {
      // One missing verdict rules out an approval, so the remaining chunks are skipped.
      if (failures.size > 0) return
      const failure = await this.reviewChunk(review, chunkIndex, signal)
      if (failure) failures.add(failure)
    })
    return [...failures]
  }

  /**
   * Assigns the first chunk to the reviewer in `hostSessionId`, replacing any previous assignment, and spawns
   * reviewers for the other chunks. Returns that reviewer's prompt.
   */
  assignReviewer(hostSessionId: string, review: Review): string {
    this.unassignReviewer(hostSessionId)
    const prompt = review.requests.buildNext()
    const abortController = new AbortController()
    const otherChunkFailures = this.spawnReviewers(review, abortController.signal, 1).catch((error) => {
      logError("review the remaining chunks", error)
      return [String(error)]
    })
    this.assignments.set(hostSessionId, {
      kind: "delegated",
      review,
      chunkIndex: 0,
      abortController,
      otherChunkFailures,
    })
    return prompt
  }

  /** Removes the assignment of `hostSessionId`, and stops the reviewers that were spawned for it. */
  unassignReviewer(hostSessionId: string): void {
    this.assignments.get(hostSessionId)?.abortController.abort()
    this.assignments.delete(hostSessionId)
  }

  /** Records a reviewer's submission. Returns the tool's reply, which for a delegated reviewer is the report. */
  async submitReview(hostSessionId: string, submission: ReviewSubmission): Promise<string> {
    const assignment = this.assignments.get(hostSessionId)
    if (!assignment) {
      throw new CodeforgeError("REVIEW_NOT_ASSIGNED", "Not recorded: you were given no review request.", {
        hint: "Say so in your answer.",
      })
    }
    await assignment.review.recordSubmission(assignment.chunkIndex, submission)
    if (assignment.kind === "spawned") {
      // Its final reply is never read, so stopping it here saves a model request.
      assignment.abortController.abort()
      return "Recorded."
    }
    const failures = await assignment.otherChunkFailures
    const record = await assignment.review.finalize()
    if (!record) {
      throw new CodeforgeError("REVIEW_INCOMPLETE", "Nothing is approved: a chunk of the diff got no verdict.", {
        hint: "Say so in your answer.",
        details: failures,
      })
    }
    return record.report
  }

  /** Finalizes the review of a delegated reviewer whose turn has ended, and returns its record. Ignores any other host session. */
  async handleReviewerFinished(
    hostSessionId: string,
    lastReply?: { readonly text: string; readonly usage: Usage },
  ): Promise<ReviewRecord | undefined> {
    const assignment = this.assignments.get(hostSessionId)
    if (assignment?.kind !== "delegated") return undefined
    const { review, chunkIndex, otherChunkFailures } = assignment
    this.unassignReviewer(hostSessionId)
    review.recordTextVerdict(chunkIndex, lastReply?.text ?? "")
    await otherChunkFailures
    const record = await review.finalize()
    if (lastReply)
      review.context.session.recordAuditEvent("review", "The reviewer's own usage", { usage: lastReply.usage })
    return record
  }

  /** Runs one reviewer on the next request, which must be that of `chunkIndex`. Returns why it submitted no verdict, if so. */
  private async reviewChunk(review: Review, chunkIndex: number, signal: AbortSignal): Promise<string | undefined> {
    const { session, settings } = review.context
    const abortController = new AbortController()
    // Each fallback model runs in a new host session.
    const hostSessionIds: string[] = []
    try {
      const result = await runSubagent(this.host, {
        parentId: session.hostSessionId,
        agent: "reviewer",
        title: formatSessionTitle(review, chunkIndex),
        prompt: review.requests.buildNext(),
        signal: AbortSignal.any([signal, abortController.signal]),
        timeoutMs: settings.review_timeout_ms,
        fallbackModels: settings.fallback_models,
        getReminder: (reply) => {
          review.recordTextVerdict(chunkIndex, reply)
          return review.hasSubmission(chunkIndex) ? undefined : VERDICT_REMINDER
        },
        onStart: (hostSessionId) => {
          hostSessionIds.push(hostSessionId)
          this.assignments.set(hostSessionId, { kind: "spawned", review, chunkIndex, abortController })
        },
      })
      review.usage = addUsage(review.usage, result.usage)
      if (result.outcome === "finished") review.recordTextVerdict(chunkIndex, result.text)
      return review.hasSubmission(chunkIndex) ? undefined : formatSubagentFailure("reviewer", result)
    } finally {
      for (const hostSessionId of hostSessionIds) this.assignments.delete(hostSessionId)
    }
  }
}
