import { KnowledgeBase } from "../knowledge/index.ts"
import type { MergeRequest } from "../merge/index.ts"
import type { PolicyDecision, ToolCall } from "../policy/index.ts"
import { listUnneededTools, ReviewCoordinator } from "../review/index.ts"
import {
  clearRedoHistory,
  deleteSession,
  discardChange,
  forkChange,
  getSandboxLauncher,
  type Repository,
  Session,
  takeNotices,
  undoToMessage,
} from "../session/index.ts"
import { AGENT_ENV_VARIABLE, formatError, type Host, joinParagraphs, logError } from "../util/index.ts"
import { getWorktreeEnvironment, toLauncherEnvironment } from "../worktree/index.ts"
import type { ActiveSession } from "./active-session.ts"
import { DelegatedReviews } from "./delegated-reviews.ts"
import type { Caller, CommandResult, FinalReply, HostEvents, Prompt, PromptResult, WorktreePaths } from "./events.ts"
import { formatInstructions } from "./instructions.ts"
import { MaintenanceScheduler } from "./maintenance.ts"
import { captureHasChange, withRecoveredSession } from "./session-lock.ts"
import { SessionRegistry } from "./session-registry.ts"
import { dispatchCommand } from "./slash-commands.ts"
import { mayNeedReview, superviseMerge } from "./supervise-merge.ts"
import { getWorktreePaths, ToolCallGuard } from "./tool-call-guard.ts"
import { beginTurn, endTurn } from "./turns.ts"
import { formatUnfinishedWork } from "./unfinished-work.ts"

/** The service that host adapters and tools call: one for each checkout in a process. `HostEvents` documents it. */
export class Codeforge implements HostEvents {
  readonly sessions: SessionRegistry
  readonly knowledgeBase: KnowledgeBase
  readonly reviewCoordinator: ReviewCoordinator
  readonly delegatedReviews: DelegatedReviews
  readonly maintenance: MaintenanceScheduler
  readonly toolCallGuard: ToolCallGuard
  private hasMentionedUnfinishedWork = false

  constructor(
    readonly repository: Repository,
    readonly host: Host,
  ) {
    this.sessions = new SessionRegistry(repository, host)
    this.knowledgeBase = new KnowledgeBase(repository.stateDirectory, repository.checkout)
    this.reviewCoordinator = new ReviewCoordinator(host, this.knowledgeBase)
    this.delegatedReviews = new DelegatedReviews(host, this.reviewCoordinator)
    this.maintenance = new MaintenanceScheduler(repository, host)
    this.toolCallGuard = new ToolCallGuard(this.reviewCoordinator)
  }

  announcePrompt(hostSessionId: string): void {
    const activeSession = this.sessions.getActiveSession(hostSessionId)
    activeSession?.snapshotPrefetch.start(activeSession.session)
  }

  async handlePrompt(prompt: Prompt): Promise<PromptResult> {
    try {
      const { activeSession, isPrimary } = await this.sessions.resolveCaller(prompt.hostSessionId)
      const { session } = activeSession
      if (isPrimary) this.mentionUnfinishedWorkOnce(activeSession)
      if (isPrimary) await beginTurn(activeSession, this.host, prompt)
      else await activeSession.prepareWorktree()
      const replacement = await this.delegatedReviews.buildReplacementPrompt(activeSession, prompt)
      const paths = session.state.identity.isolated ? getWorktreePaths(session) : undefined
      return { paths, replacement, notice: isPrimary ? activeSession.drainNotices() : undefined }
    } catch (error) {
      logError("begin a turn", error)
      const notice = joinParagraphs(
        "This chat has no worktree, so edits and commands will be refused.",
        formatError(error),
      )
      this.host.showNotification(prompt.hostSessionId, notice, "warning")
      return { notice, unavailableWorktree: (await this.findIsolatedSession(prompt.hostSessionId))?.worktree }
    }
  }

  handleTurnEnd(hostSessionId: string, finalReply?: FinalReply): Promise<void> {
    return this.warnOnFailure(hostSessionId, "end a turn", async () => {
      const record = await this.reviewCoordinator.handleReviewerFinished(hostSessionId, finalReply)
      const { activeSession, isPrimary } = await this.sessions.resolveCaller(hostSessionId)
      if (record) await this.delegatedReviews.showReport(activeSession, record)
      if (!isPrimary) return
      this.delegatedReviews.clearPreparedReviews(activeSession)
      await endTurn(activeSession, this.host)
      if (activeSession.session.state.identity.isolated) this.maintenance.schedule()
    })
  }

  async beforeToolCall(caller: Caller, call: ToolCall): Promise<PolicyDecision> {
    const resolvedCaller = await this.sessions.resolveCaller(caller.hostSessionId)
    const decision = await this.toolCallGuard.authorizeCall({ ...caller, ...resolvedCaller }, call)
    if (call.kind === "delegate" && call.agent === "reviewer") {
      await this.delegatedReviews.prepareReview(resolvedCaller.activeSession, call.prompt)
    }
    return decision
  }

  async afterToolCall(caller: Caller, decision: PolicyDecision, output: string): Promise<string> {
    try {
      const resolvedCaller = await this.sessions.resolveCaller(caller.hostSessionId)
      return await this.toolCallGuard.completeCall({ ...caller, ...resolvedCaller }, decision, output)
    } catch (error) {
      logError("process the output of a tool call", error)
      // The unfiltered output may contain files that the caller must not read.
      return formatError(error)
    }
  }

  listUnneededTools({ hostSessionId }: Caller): readonly string[] {
    const review = this.reviewCoordinator.getReview(hostSessionId)
    return review ? listUnneededTools(review.context) : []
  }

  async getInstructions({ hostSessionId, agent }: Caller): Promise<string | undefined> {
    // The instructions are about editing and committing, which the reviewer cannot do.
    if (agent === "reviewer") return undefined
    const session = await this.findIsolatedSession(hostSessionId)
    return session && formatInstructions(session)
  }

  openSessionWorktree(hostSessionId: string): Promise<WorktreePaths | undefined> {
    return this.warnOnFailure(hostSessionId, "open a worktree", async () => {
      const { activeSession } = await this.sessions.resolveCaller(hostSessionId)
      const { session } = activeSession
      if (!session.state.identity.isolated) return undefined
      activeSession.recordHostCwd()
      await activeSession.prepareWorktree()
      return getWorktreePaths(session)
    })
  }

  async getShellEnvironment(hostSessionId: string): Promise<Record<string, string>> {
    const session = await this.findIsolatedSession(hostSessionId)
    if (!session) return { [AGENT_ENV_VARIABLE]: "1" }
    const launcherEnvironment = toLauncherEnvironment(await getSandboxLauncher(session))
    return { ...getWorktreeEnvironment(session), ...launcherEnvironment }
  }

  async runCommand(hostSessionId: string, name: string, text: string, signal?: AbortSignal): Promise<CommandResult> {
    const outcome = await dispatchCommand(this.sessions, { hostSessionId, name, text })
    if (!("merge" in outcome)) return outcome
    const { activeSession } = await this.sessions.resolveCaller(hostSessionId)
    return this.runMerge(activeSession, outcome.merge, signal)
  }

  async runCommandOrAuthorizeMerge(
    hostSessionId: string,
    name: string,
    text: string,
  ): Promise<CommandResult | undefined> {
    const outcome = await dispatchCommand(this.sessions, { hostSessionId, name, text })
    if (!("merge" in outcome)) return outcome
    const { activeSession } = await this.sessions.resolveCaller(hostSessionId)
    // Running it here saves a model request.
    if (!(await mayNeedReview(activeSession, outcome.merge))) return this.runMerge(activeSession, outcome.merge)
    activeSession.mergeAuthorization = { request: outcome.merge, hasTurnStarted: false }
    return undefined
  }

  /** Runs the merge loop for `request`. Either `signal` or `activeSession.cancelMerge` aborts it. */
  runMerge(activeSession: ActiveSession, request: MergeRequest, signal?: AbortSignal): Promise<CommandResult> {
    return superviseMerge(this, activeSession, { request, signal })
  }

  handleUndo(hostSessionId: string, messageId: string | undefined): Promise<void> {
    return this.warnOnFailure(hostSessionId, "undo a turn", async () => {
      const { activeSession, isPrimary } = await this.sessions.resolveCaller(hostSessionId)
      if (!isPrimary) return
      const warning = await activeSession.withLock((session) => undoToMessage(session, messageId))
      if (warning) this.host.showNotification(hostSessionId, warning, "warning")
    })
  }

  handleRedoCleared(hostSessionId: string): Promise<void> {
    return this.warnOnFailure(hostSessionId, "clear the redo history", async () => {
      const { activeSession, isPrimary } = await this.sessions.resolveCaller(hostSessionId)
      if (isPrimary) await activeSession.withLock(async (session) => clearRedoHistory(session))
    })
  }

  handleFork(hostSessionId: string, sourceId: string): Promise<void> {
    return this.warnOnFailure(hostSessionId, "fork a session", async () => {
      const { activeSession } = await this.sessions.resolveCaller(hostSessionId)
      const source = new Session(this.repository, sourceId)
      if (activeSession.session.state.revisions || !source.exists) return
      if (!source.isMerging) await source.withLock(captureHasChange)
      await activeSession.withLock(async (session) => {
        if (source.hasChange) await forkChange(session, source.state)
        else session.setIsolated(source.state.identity.isolated)
      })
    })
  }

  handleDeletion(hostSessionId: string): Promise<void> {
    return this.warnOnFailure(hostSessionId, "delete a session", async () => {
      const wasMerging = this.sessions.getActiveSession(hostSessionId)?.cancelMerge()
      this.sessions.removeActiveSession(hostSessionId)
      // The host no longer knows the id, so `resolveCaller` could fail.
      const session = new Session(this.repository, hostSessionId)
      if (!session.exists) return
      if (wasMerging) await session.waitUntilUnlocked()
      await withRecoveredSession(session, async (locked) => {
        const discarded = await discardChange(locked, { expires: false })
        if (discarded) locked.recordAuditEvent("discarded", `the chat was deleted; kept as ${discarded.name}`)
        await deleteSession(locked)
      })
      for (const notice of takeNotices(session)) this.host.showNotification(hostSessionId, notice, "warning")
    })
  }

  /** At this process's first prompt, tells the user of the work that was left when opencode last ran. */
  private mentionUnfinishedWorkOnce({ session, mergeAuthorization }: ActiveSession): void {
    // The prompt of a typed /merge is about to finish some of that work.
    if (this.hasMentionedUnfinishedWork || mergeAuthorization) return
    this.hasMentionedUnfinishedWork = true
    const reminder = formatUnfinishedWork(this.repository)
    if (reminder) this.host.showNotification(session.hostSessionId, reminder, "warning")
  }

  private findIsolatedSession(hostSessionId: string): Promise<Session | undefined> {
    return this.warnOnFailure(hostSessionId, "resolve a session", async () => {
      const { session } = (await this.sessions.resolveCaller(hostSessionId)).activeSession
      return session.state.identity.isolated ? session : undefined
    })
  }

  /** Returns the result of `run`. If that throws, it logs the failed `operation`, warns the user and returns `undefined`. */
  private async warnOnFailure<T>(
    hostSessionId: string,
    operation: string,
    run: () => Promise<T>,
  ): Promise<T | undefined> {
    try {
      return await run()
    } catch (error) {
      logError(operation, error)
      this.host.showNotification(hostSessionId, formatError(error), "warning")
      return undefined
    }
  }
}
