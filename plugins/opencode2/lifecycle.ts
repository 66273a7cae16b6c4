import { joinParagraphs, logAndIgnore } from "../../src/util/index.ts"
import type { Engine } from "../shared/engine.ts"
import { DEFAULT_AGENT } from "../shared/opencode.ts"
import { toPlainText } from "../shared/plain-text.ts"
import { SessionQueues } from "../shared/session-queues.ts"
import { isUnprivilegedCommand } from "./command-invocation.ts"
import type { Opencode2Host } from "./host.ts"
import type { HostSessions } from "./host-sessions.ts"
import { removeUnavailableTools } from "./tool-guard.ts"
import type { ModelRequestEvent, PromptEvent, Revert, SessionInfo } from "./types.ts"
import { parsePromptAsCommand } from "./workarounds/prompt-commands.ts"
import { replaceProxyPaths } from "./workarounds/proxy-directory.ts"

/** The text for the model of a synthetic message that only shows warnings to the user. */
const WARNING_NOTICE = "[Codeforge] The user was shown a warning. It needs no reply, and changes no task."

/** Translates opencode's session events into `HostEvents`: turns, forks, undo and deletion. */
export class SessionLifecycle {
  readonly #sessions: HostSessions
  readonly #queues: SessionQueues

  constructor(
    private readonly engine: Engine,
    private readonly host: Opencode2Host,
  ) {
    this.#sessions = host.sessions
    this.#queues = new SessionQueues(host)
  }

  /** Returns the session once its previous turn is recorded and, if it is a fork, it has its own copy of the change. */
  async prepareSession(hostSessionId: string): Promise<SessionInfo> {
    await this.#queues.enqueue(hostSessionId, () => this.#initializeFork(hostSessionId))
    return this.#sessions.fetchSession(hostSessionId)
  }

  /**
   * Moves an isolated session out of the checkout if the prompt is a command that may write there. Such a prompt runs
   * as a turn, and opencode's /undo would revert what changed in the session's directory during it.
   */
  async leaveCheckoutForCommand({ sessionID, prompt }: PromptEvent): Promise<void> {
    const invocation = parsePromptAsCommand(sessionID, prompt.text)
    if (!invocation || isUnprivilegedCommand(invocation)) return
    const { location } = await this.#sessions.fetchSession(sessionID)
    if (this.#sessions.isInWorktree(location.directory)) return
    const paths = await this.engine.events.openSessionWorktree(sessionID)
    if (paths) await this.host.mover.moveSession(sessionID, paths.worktree)
  }

  /**
   * Reports a prompt to the engine, applies its result to the prompt, and moves the session into its worktree. Returns
   * false if an isolated session had to stay in the checkout.
   */
  async beginTurn({ messageID: messageId, prompt }: PromptEvent, session: SessionInfo): Promise<boolean> {
    const { id: sessionID, agent = DEFAULT_AGENT } = session
    this.host.queuedResults.clearResult(sessionID)
    const result = await this.engine.events.handlePrompt({
      hostSessionId: sessionID,
      agent,
      messageId,
      text: prompt.text,
    })
    if (result.replacement !== undefined) prompt.text = result.replacement
    const worktree = result.paths?.worktree ?? result.unavailableWorktree
    const isInExpectedDirectory = !this.engine.repository || (await this.host.mover.moveSession(sessionID, worktree))
    // After this hook, opencode commits an /undo, and deletes the synthetic messages that were added since.
    if (session.revert) prompt.text = joinParagraphs(prompt.text, result.notice)
    else await this.#addNotices(sessionID, result.notice)
    return isInExpectedDirectory
  }

  /** Adds a synthetic message with `modelNotice` for the model and the pending warnings for the user, if there are any. */
  async #addNotices(sessionID: string, modelNotice: string | undefined): Promise<void> {
    const warnings = this.host.takeWarnings(sessionID)
    if (!modelNotice && !warnings) return
    // A synthetic message without a description is visible only to the model.
    const description = warnings && toPlainText(warnings)
    await this.#sessions.api.synthetic({ sessionID, text: modelNotice ?? WARNING_NOTICE, description, resume: false })
  }

  /**
   * Marks the session as busy and customizes `request`, or interrupts a step that would only answer a command's result.
   */
  async beginStep(request: ModelRequestEvent): Promise<void> {
    const { sessionID } = request
    const isUnrequested = this.host.queuedResults.isReplyToResult(request)
    this.host.queuedResults.clearResult(sessionID)
    if (isUnrequested) {
      await this.#sessions.api.interrupt({ sessionID })
      return
    }
    this.#sessions.busySessionIds.add(sessionID)
    await this.customizeRequest(request)
  }

  /**
   * Adds Codeforge's instructions to the system prompt of `request`, and removes the tools that its agent may not use.
   */
  async customizeRequest(request: ModelRequestEvent): Promise<void> {
    const { sessionID, agent } = request
    const [{ parentID }, instructions] = await Promise.all([
      this.#sessions.fetchSession(sessionID),
      this.engine.events.getInstructions({ hostSessionId: sessionID, agent }),
    ])
    removeUnavailableTools(request, parentID === undefined)
    for (const toolName of this.engine.events.listUnneededTools({ hostSessionId: sessionID, agent })) {
      delete request.tools[toolName]
    }
    for (const part of request.system) part.text = replaceProxyPaths(part.text)
    if (instructions) request.system.push({ type: "text", text: instructions })
  }

  /** Resolves when the session's turn is recorded. May be called more than once for the same turn. */
  async endTurn(hostSessionId: string): Promise<void> {
    const wasBusy = this.#sessions.busySessionIds.delete(hostSessionId)
    if (!wasBusy) return this.#queues.waitForSession(hostSessionId)
    await this.#queues.enqueue(hostSessionId, async () => {
      const { agent, parentID } = await this.#sessions.fetchSession(hostSessionId)
      const reviewerTurn = agent === "reviewer" ? await this.#sessions.fetchLastTurn(hostSessionId) : undefined
      await this.engine.events.handleTurnEnd(hostSessionId, reviewerTurn)
      const warnings = parentID ? undefined : this.host.takeWarnings(hostSessionId)
      if (!warnings) return
      await this.host.addSyntheticMessage(hostSessionId, { forUser: warnings, forModel: WARNING_NOTICE })
    })
  }

  /** Handles /undo, or /redo if `revert` is undefined. */
  handleUndoOrRedo(hostSessionId: string, revert: Revert | undefined): Promise<void> {
    return this.#enqueueIfOwnSession(hostSessionId, async () => {
      await this.engine.events.handleUndo(hostSessionId, revert?.messageID)
      await this.host.mover.enforceProjectConfig(hostSessionId)
    })
  }

  /** Handles the deletion of the undone messages, after which a redo is impossible. */
  handleUndoCommitted(hostSessionId: string): Promise<void> {
    return this.#enqueueIfOwnSession(hostSessionId, () => this.engine.events.handleRedoCleared(hostSessionId))
  }

  handleFork(hostSessionId: string): Promise<void> {
    return this.#enqueueIfOwnSession(hostSessionId, () => this.#initializeFork(hostSessionId))
  }

  handleDeletion(hostSessionId: string): Promise<void> {
    this.#sessions.busySessionIds.delete(hostSessionId)
    return this.#queues.enqueue(hostSessionId, () => this.engine.events.handleDeletion(hostSessionId))
  }

  /**
   * Enqueues `job`, and skips it if the session belongs to another repository, since opencode broadcasts some events.
   * The check runs inside the queue, so that no prompt can overtake the job.
   */
  #enqueueIfOwnSession(hostSessionId: string, job: () => Promise<void>): Promise<void> {
    return this.#queues.enqueue(hostSessionId, async () => {
      const { location } = await this.#sessions.fetchSession(hostSessionId)
      if (this.#sessions.isPluginLoaded(location.directory)) await job()
    })
  }

  /** If the session is a fork that still runs in its source's worktree, copies the change and moves it to its own. */
  async #initializeFork(hostSessionId: string): Promise<void> {
    const { fork, location } = await this.#sessions.fetchSession(hostSessionId)
    if (!fork || !this.#sessions.isInWorktree(location.directory)) return
    const source = await this.#sessions.fetchSession(fork.sessionID).catch(logAndIgnore("fetch the source of a fork"))
    if (source?.location.directory !== location.directory) return
    await this.#queues.waitForSession(source.id)
    await this.engine.events.handleFork(hostSessionId, source.id)
    const paths = await this.engine.events.openSessionWorktree(hostSessionId)
    await this.host.mover.moveSession(hostSessionId, paths?.worktree)
  }
}
