import { appendStatusLine, type CommandResult, isHelpRequest } from "../../src/app/index.ts"
import { formatError, joinParagraphs, logError, truncateMiddle } from "../../src/util/index.ts"
import type { Engine } from "../shared/engine.ts"
import {
  type CommandInvocation,
  formatCommandLine,
  isUnprivilegedCommand,
  requiresIdleSession,
} from "./command-invocation.ts"
import type { Opencode2Host } from "./host.ts"
import type { HostSessions } from "./host-sessions.ts"
import type { SessionLifecycle } from "./lifecycle.ts"
import type { CommandDefinition, PromptEvent, SessionInfo } from "./types.ts"
import type { AgentShells } from "./workarounds/agent-shells.ts"
import { assertSentByUser, type SenderCheck } from "./workarounds/command-sender.ts"
import { requestConfirmation } from "./workarounds/confirmation.ts"
import { parsePromptAsCommand } from "./workarounds/prompt-commands.ts"
import { installStubModel } from "./workarounds/stub-model.ts"

export interface CommandRunnerDependencies {
  readonly engine: Engine
  readonly host: Opencode2Host
  readonly lifecycle: SessionLifecycle
  readonly shells: AgentShells
}

/** The characters of a result that the model receives on its next turn. It does not need a whole diff. */
const MODEL_EXCERPT = { head: 2000, tail: 2000 }
const TOAST_EXCERPT = { head: 600, tail: 100 }

function formatResultForModel(invocation: CommandInvocation, result: string): string {
  return joinParagraphs(formatCommandLine(invocation), "I ran this command. It needs no reply.", result)
}

function createNotRunResult({ name }: CommandInvocation, reason: string): CommandResult {
  return appendStatusLine({ status: "failed", text: `Not run: ${reason}.\nType /${name} again if the work is ready.` })
}

/** Runs slash commands, which arrive as commands from the terminal and the API, and as prompts from `opencode run`. */
export class CommandRunner {
  /** For each session in which a stub model answers a command, the function that cancels it and removes the stub. */
  readonly #stubCleanups = new Map<string, () => Promise<void>>()
  /** For each session, the command that is waiting for the running turn to end. */
  readonly #deferredCommands = new Map<string, CommandInvocation>()
  readonly #sessions: HostSessions

  constructor(private readonly dependencies: CommandRunnerDependencies) {
    this.#sessions = dependencies.host.sessions
  }

  /** Returns Codeforge's commands in opencode 2's format. */
  createDefinitions(): CommandDefinition[] {
    return this.dependencies.engine.commands.map(({ name, description }) => ({
      name,
      description,
      execute: ({ sessionID, prompt }) =>
        this.#handleCommand({ hostSessionId: sessionID, name, argumentText: prompt.text }),
    }))
  }

  /**
   * Runs the prompt if it is a command, and returns whether it was. A model writes a subagent's prompts, so they never
   * are.
   */
  async runIfCommand({ prompt }: PromptEvent, session: SessionInfo): Promise<boolean> {
    // A deferred command was not meant for the result of a further prompt.
    this.#deferredCommands.delete(session.id)
    const invocation = parsePromptAsCommand(session.id, prompt.text)
    if (!invocation || session.parentID) return false
    if (!this.dependencies.engine.commands.some(({ name }) => name === invocation.name)) return false

    // The sender is checked now, because its shell may have exited by the time the step begins.
    const denial = await this.#checkSender(invocation)
    const runCommand = async (signal?: AbortSignal): Promise<string> => {
      const { text } = denial ?? (await this.#executeCommand(invocation, signal))
      // opencode drops the reply of an interrupted step.
      return signal?.aborted ? text : joinParagraphs(this.dependencies.host.takeWarnings(session.id), text)
    }

    const hasStub = await this.tryReplyWithStub(session, runCommand)
    if (!hasStub) prompt.text = formatResultForModel(invocation, await runCommand())
    return true
  }

  /**
   * Makes a stub model answer the session's next step with the result of `createReply`. Returns false if the session
   * has no model, or a running turn, which that reply would end.
   */
  async tryReplyWithStub(
    session: SessionInfo,
    createReply: (signal: AbortSignal) => Promise<string>,
  ): Promise<boolean> {
    const model = await this.#sessions.resolveModel(session)
    if (!model || this.#sessions.busySessionIds.has(session.id)) return false
    await this.removeStubModel(session.id)
    const cancellation = new AbortController()
    const uninstallStub = await installStubModel(this.#sessions.getContext(session), {
      sessionID: session.id,
      model,
      createReply: () => createReply(cancellation.signal),
    })
    this.#stubCleanups.set(session.id, () => {
      cancellation.abort()
      return uninstallStub()
    })
    return true
  }

  /** Removes the session's stub model, if it has one, and cancels that command if it is still running. */
  async removeStubModel(hostSessionId: string): Promise<void> {
    const cleanUpStub = this.#stubCleanups.get(hostSessionId)
    this.#stubCleanups.delete(hostSessionId)
    await cleanUpStub?.()
  }

  async #handleCommand(invocation: CommandInvocation): Promise<void> {
    const { lifecycle, host } = this.dependencies
    const sessionID = invocation.hostSessionId
    const { revert } = await lifecycle.prepareSession(sessionID)
    if (revert) return this.#handleCommandDuringUndo(invocation)

    const confirm = (question: string) => requestConfirmation(this.#sessions, sessionID, question)
    let result = await this.#checkSender(invocation, confirm)
    result ??= await this.#deferUntilIdle(invocation)
    result ??= await this.#executeCommand(invocation)
    if (result.resumesModel) return

    await host.addSyntheticMessage(sessionID, {
      // opencode does not show the command that the user typed.
      forUser: `${formatCommandLine(invocation)}\n${joinParagraphs(host.takeWarnings(sessionID), result.text)}`,
      forModel: formatResultForModel(invocation, truncateMiddle(result.text, MODEL_EXCERPT)),
    })
  }

  /**
   * While /undo is in effect, opencode hides a synthetic message and later deletes it. So the command is resent as a
   * prompt, for `runIfCommand`. That rules out /redo, so an unprivileged command shows its result in a toast instead.
   */
  async #handleCommandDuringUndo(invocation: CommandInvocation): Promise<void> {
    const sessionID = invocation.hostSessionId
    if (!isUnprivilegedCommand(invocation)) {
      await this.#sessions.api.prompt({ sessionID, text: formatCommandLine(invocation) })
      return
    }
    const { text } = await this.#executeCommand(invocation)
    this.dependencies.host.showInTerminal(sessionID, truncateMiddle(text, TOAST_EXCERPT), "warning")
  }

  /** Waits for the running turn if the command requires it. Returns a result if the command must not run after all. */
  async #deferUntilIdle(invocation: CommandInvocation): Promise<CommandResult | undefined> {
    const { hostSessionId: sessionID, name } = invocation
    // Every command except /sessions, /session-diff and a request for help replaces a deferred one.
    if (!name.startsWith("session") && !isHelpRequest(invocation.argumentText)) {
      const hadDeferredCommand = this.#deferredCommands.delete(sessionID)
      if (hadDeferredCommand && isUnprivilegedCommand(invocation)) {
        return { status: "done", text: "The waiting command will not run." }
      }
    }
    if (!this.#sessions.busySessionIds.has(sessionID) || !requiresIdleSession(invocation)) return undefined

    this.#deferredCommands.set(sessionID, invocation)
    this.dependencies.host.showNotification(sessionID, `/${name} will run when this turn ends.`, "progress")
    await this.#sessions.api.wait({ sessionID })
    await this.dependencies.lifecycle.endTurn(sessionID)
    if (this.#deferredCommands.get(sessionID) !== invocation) {
      return createNotRunResult(invocation, `you typed something else while /${name} was waiting`)
    }
    this.#deferredCommands.delete(sessionID)
    const { outcome } = await this.#sessions.fetchLastTurn(sessionID)
    if (outcome === "finished") return undefined
    return createNotRunResult(invocation, `the turn that /${name} was waiting for did not finish`)
  }

  /** Returns a failed result unless the user is known to have sent `invocation`. */
  async #checkSender(
    invocation: CommandInvocation,
    confirm?: SenderCheck["confirm"],
  ): Promise<CommandResult | undefined> {
    try {
      await assertSentByUser(invocation, { sessions: this.#sessions, shells: this.dependencies.shells, confirm })
      return undefined
    } catch (error) {
      logError(`verify the sender of /${invocation.name}`, error)
      return appendStatusLine({ status: "failed", text: formatError(error) })
    }
  }

  async #executeCommand(invocation: CommandInvocation, signal?: AbortSignal): Promise<CommandResult> {
    const { hostSessionId, name, argumentText } = invocation
    const { engine, host } = this.dependencies
    const result = await engine.events.runCommand(hostSessionId, name, argumentText, signal)
    if (name === "isolate" && engine.repository) {
      // The next prompt would move the session too, but the user may run a shell command first.
      const paths = await engine.events.openSessionWorktree(hostSessionId)
      await host.mover.moveSession(hostSessionId, paths?.worktree)
    } else {
      await host.mover.enforceProjectConfig(hostSessionId)
    }
    if (result.resumesModel) await this.#sessions.api.prompt({ sessionID: hostSessionId, text: result.text })
    host.emitTerminalEvent("command", { hostSessionId, name, status: result.status, text: result.text })
    return result
  }
}
