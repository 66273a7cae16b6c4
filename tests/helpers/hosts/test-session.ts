import { setTimeout as sleep } from "node:timers/promises"
import type { HostClient, SessionAddress, TurnOptions } from "./driver.ts"
import { createToolCall, type ModelScript, ScriptedRun, type ScriptStep } from "./model-script.ts"

const PERMISSION_POLL_INTERVAL_MS = 250
const MERGE_STEPS = [createToolCall("session_merge", { action: "merge" })]

/** Controls one top-level session of a real opencode, as its user would. */
export class TestSession implements SessionAddress {
  /** The text of each permission dialog that was shown. */
  readonly permissionPrompts: string[] = []
  /** The answer to each permission dialog. */
  allowsPermissions = false
  /** The delay before that answer. */
  responseDelayMs = 0
  /** The primary agent's latest turn. */
  lastRun = new ScriptedRun()

  constructor(
    readonly id: string,
    readonly directory: string,
    /** Returns the current client, which changes when the host restarts. */
    private readonly getClient: () => HostClient,
    private readonly script: ModelScript,
  ) {}

  /** Runs a turn in which the model replies with `steps`. Returns the output of each tool call. */
  runTurn(...steps: ScriptStep[]): Promise<string[]> {
    return this.sendPrompt("Please make the change.", steps)
  }

  /** As `runTurn`, with `text` as the prompt. */
  async sendPrompt(text: string, steps: readonly ScriptStep[] = [], options: TurnOptions = {}): Promise<string[]> {
    const run = this.script.queueTurn(this.id, steps)
    this.lastRun = run
    await this.answerDialogsUntil(this.getClient().sendPrompt(this, text, options))
    return run.outputs
  }

  /**
   * Runs a slash command, and returns the text that it added to the transcript. If the host passes the command to the
   * model, the model replies with `steps`, which by default call `session_merge`.
   */
  async runCommand(commandLine: string, steps: readonly ScriptStep[] = MERGE_STEPS): Promise<string> {
    const [name = "", ...args] = commandLine.slice(1).split(" ")
    const previousLength = (await this.getClient().readTranscript(this)).length
    this.lastRun = this.script.queueTurn(this.id, steps)
    await this.answerDialogsUntil(this.getClient().runCommand(this, name, args.join(" ")))
    return (await this.getClient().readTranscript(this)).slice(previousLength).join("\n")
  }

  async readTranscript(): Promise<string> {
    return (await this.getClient().readTranscript(this)).join("\n")
  }

  /** Interrupts the running turn, as Esc does. */
  interrupt(): Promise<void> {
    return this.getClient().interrupt(this)
  }

  undo(): Promise<void> {
    return this.getClient().undo(this)
  }

  redo(): Promise<void> {
    return this.getClient().redo(this)
  }

  delete(): Promise<void> {
    return this.getClient().deleteSession(this)
  }

  async fork(): Promise<TestSession> {
    return new TestSession(await this.getClient().forkSession(this), this.directory, this.getClient, this.script)
  }

  private async answerDialogsUntil(turn: Promise<void>): Promise<void> {
    let lastPoll = Promise.resolve()
    const timer = setInterval(() => {
      // A poll fails while the host restarts, and `turn` then rejects with the same cause.
      lastPoll = lastPoll.then(() => this.answerDialogs()).catch(() => {})
    }, PERMISSION_POLL_INTERVAL_MS)
    await turn.finally(() => clearInterval(timer))
  }

  private async answerDialogs(): Promise<void> {
    for (const request of await this.getClient().listPermissionRequests(this)) {
      this.permissionPrompts.push(request.text)
      await sleep(this.responseDelayMs)
      await request.reply(this.allowsPermissions)
    }
  }
}
