import { truncateReport } from "../merge/index.ts"
import {
  buildDocsReviewRequest,
  captureCurrentTree,
  hasReviewerMention,
  loadReviewContext,
  parseReviewDirective,
  type Review,
  type ReviewCoordinator,
} from "../review/index.ts"
import type { ReviewRecord } from "../session/index.ts"
import { BoundedMap, formatError, type Host, joinParagraphs, logError, type ObjectId } from "../util/index.ts"
import type { ActiveSession } from "./active-session.ts"
import type { Prompt } from "./events.ts"

const MAX_TRACKED_DOCS_REVIEWERS = 200

/** A review that was built when a delegation was allowed, for the subagent that the host starts next. */
interface PreparedReview {
  readonly prompt: string
  readonly review: Review
}

/** Builds the review request of each reviewer that a model or an @mention starts, as opposed to the merge loop. */
export class DelegatedReviews {
  private readonly preparedReviews = new WeakMap<ActiveSession, PreparedReview[]>()
  private readonly docsStartTrees = new BoundedMap<string, ObjectId>(MAX_TRACKED_DOCS_REVIEWERS)

  constructor(
    private readonly host: Host,
    private readonly coordinator: ReviewCoordinator,
  ) {}

  /** Builds the review that `prompt` asks for. Throws if there is nothing to review, so that no reviewer is started. */
  async prepareReview(activeSession: ActiveSession, prompt: string): Promise<void> {
    const review = await this.createReview(activeSession, prompt)
    const earlierReviews = this.preparedReviews.get(activeSession) ?? []
    this.preparedReviews.set(activeSession, [...earlierReviews, { prompt, review }])
  }

  clearPreparedReviews(activeSession: ActiveSession): void {
    this.preparedReviews.delete(activeSession)
  }

  /** Prints the report of a delegated review in the top-level chat, where a model might omit or alter it. */
  async showReport(activeSession: ActiveSession, { report }: ReviewRecord): Promise<void> {
    await this.host.postMessage(activeSession.session.hostSessionId, truncateReport(report))
    activeSession.queueModelNotice("The user has been shown the review's report. Do not repeat it.")
  }

  /** Returns the session's tree at the time of the first prompt of the docs reviewer `hostSessionId`. */
  getDocsStartTree(hostSessionId: string): ObjectId | undefined {
    return this.docsStartTrees.get(hostSessionId)
  }

  /** Returns the review request that replaces `prompt` for a delegated reviewer or docs reviewer; else `undefined`. */
  async buildReplacementPrompt(activeSession: ActiveSession, prompt: Prompt): Promise<string | undefined> {
    try {
      if (prompt.agent === "docs-reviewer") return await this.startDocsReview(activeSession, prompt)
      if (prompt.agent !== "reviewer" || this.coordinator.isSpawnedReviewer(prompt.hostSessionId)) return undefined
      return await this.startReview(activeSession, prompt)
    } catch (error) {
      logError("build a review request", error)
      const instruction =
        "No review request could be built, so there is nothing to review. Answer with just this reason:"
      return joinParagraphs(instruction, formatError(error))
    }
  }

  private async startReview(activeSession: ActiveSession, { hostSessionId, text }: Prompt): Promise<string> {
    this.coordinator.unassignReviewer(hostSessionId)
    const review = this.consumePreparedReview(activeSession, text) ?? (await this.createReview(activeSession, text))
    return this.coordinator.assignReviewer(hostSessionId, review)
  }

  private async startDocsReview({ session }: ActiveSession, { hostSessionId, text }: Prompt): Promise<string> {
    if (!this.docsStartTrees.has(hostSessionId)) {
      this.docsStartTrees.set(hostSessionId, await captureCurrentTree(session))
    }
    return buildDocsReviewRequest(session, text, await this.host.getReviewerContextSize(session.hostSessionId))
  }

  /** Removes and returns the latest review that was prepared for `text`, to which the host may have added a prefix. */
  private consumePreparedReview(activeSession: ActiveSession, text: string): Review | undefined {
    const reviews = this.preparedReviews.get(activeSession) ?? []
    const index = reviews.findLastIndex(({ prompt }) => text.trim().endsWith(prompt.trim()))
    return index < 0 ? undefined : reviews.splice(index, 1)[0]?.review
  }

  private async createReview(activeSession: ActiveSession, prompt: string): Promise<Review> {
    const { session } = activeSession
    await activeSession.prepareWorktree()
    // An @mention reaches the reviewer as the model's paraphrase, but the user's own text must select the target.
    const userPrompt = session.state.conversation.userPrompts.at(-1)?.text ?? ""
    const isParaphrase = hasReviewerMention(userPrompt) && !prompt.includes(userPrompt)
    const directive = parseReviewDirective(isParaphrase ? joinParagraphs(userPrompt, prompt) : prompt)
    try {
      return await this.coordinator.prepareReview(await loadReviewContext(session, this.host, directive))
    } finally {
      // The checks have ended, and the host shows the reviewer's own progress.
      this.host.clearProgress(session.hostSessionId)
    }
  }
}
