import type { CommandResult } from "../../src/app/index.ts"
import { joinParagraphs } from "../../src/util/index.ts"
import type { CommandEntry } from "../shared/catalog.ts"
import type { Engine } from "../shared/engine.ts"
import { DEFAULT_AGENT } from "../shared/opencode.ts"
import { createSessionCache } from "../shared/session-cache.ts"
import type { HostSessions } from "./host-sessions.ts"
import type { Client, DraftMessage, HookInput, HookOutput, MessagePart } from "./types.ts"
import { appendSyntheticPart, replaceDraftText, replyWithoutModel } from "./workarounds/draft-messages.ts"
import { escapeInlineMarkup } from "./workarounds/markdown.ts"

interface CommandInvocation {
  readonly name: string
  readonly argumentText: string
}

/** A /merge that the user typed and that the model runs through the `session_merge` tool. */
interface DelegatedMerge {
  /** The tool's output, once it has returned. */
  result?: string
  /** Whether the user sent another message during the merge. */
  hasLaterMessage?: true
}

/** The metadata of a stored command that already has its reply, and so must not begin a turn. */
const ANSWERED_METADATA = { codeforge: "answered" }
const CONTINUE_INSTRUCTION = "That is a command that I ran, and its result. It needs no reply: continue with your task."

/**
 * Runs slash commands in two phases: `command.execute.before` only tags the message, and the command runs in
 * `chat.message`, where the message's agent, model and id are known.
 */
export class CommandRunner {
  /** Keyed by the identity of the message part's metadata object, which no prompt text can imitate. */
  readonly #invocations = new WeakMap<object, CommandInvocation>()
  readonly #delegatedMerges = createSessionCache<DelegatedMerge>()

  constructor(
    private readonly client: Client,
    private readonly sessions: HostSessions,
    private readonly engine: Engine,
  ) {}

  /** If `input` is a Codeforge command, replaces the message's parts with one that `runIfCommand` recognizes. */
  tagCommand(input: HookInput<"command.execute.before">, output: HookOutput<"command.execute.before">): void {
    const { command: name, arguments: argumentText } = input
    if (!this.#findCommand(name)) return
    const metadata = {}
    this.#invocations.set(metadata, { name, argumentText })
    output.parts.splice(0, Infinity, { type: "text", text: `/${name} ${argumentText}`.trim(), metadata } as MessagePart)
  }

  /**
   * Runs the command that `draft` is tagged with, if any. Returns true if the draft is fully handled and begins no
   * turn.
   */
  async runIfCommand(draft: DraftMessage): Promise<boolean> {
    const [firstPart] = draft.parts
    const textPart = firstPart?.type === "text" ? firstPart : undefined
    if (textPart?.metadata?.codeforge === ANSWERED_METADATA.codeforge) return true
    const hostSessionId = draft.message.sessionID
    this.#recordUserMessage(hostSessionId)
    const invocation = textPart?.metadata && this.#invocations.get(textPart.metadata)
    if (!invocation) return false

    delete textPart.metadata
    const result = await this.engine.events.runCommandOrAuthorizeMerge(
      hostSessionId,
      invocation.name,
      invocation.argumentText,
    )
    if (!result) {
      this.#delegateMerge(draft)
      return false
    }
    if (result.resumesModel) {
      appendSyntheticPart(draft, result.text)
      return false
    }
    await this.#showResult(draft, textPart.text, { ...result, name: invocation.name })
    return true
  }

  /** Saves the output of `session_merge`, if the user typed the /merge that led to the call. */
  recordMergeResult(hostSessionId: string, result: string): void {
    const merge = this.#delegatedMerges.get(hostSessionId)
    if (merge) merge.result = result
  }

  /** Replaces the model's account of a typed /merge with the actual result, since the terminal hides tool output. */
  insertMergeResult(hostSessionId: string, reply: { text: string }): void {
    const merge = this.#delegatedMerges.get(hostSessionId)
    if (merge?.result === undefined) return
    this.#delegatedMerges.delete(hostSessionId)
    const result = escapeInlineMarkup(merge.result)
    // The model's reply is kept if it answers a later message.
    reply.text = merge.hasLaterMessage ? joinParagraphs(result, "Since the merge:", reply.text) : result
  }

  /** Removes and returns a merge result that no reply has shown, for example because the provider failed. */
  takeUnreportedMergeResult(hostSessionId: string): string | undefined {
    const result = this.#delegatedMerges.get(hostSessionId)?.result
    if (result) this.#delegatedMerges.delete(hostSessionId)
    return result
  }

  #recordUserMessage(hostSessionId: string): void {
    if (!this.sessions.busySessionIds.has(hostSessionId)) this.#delegatedMerges.delete(hostSessionId)
    const merge = this.#delegatedMerges.get(hostSessionId)
    if (merge) merge.hasLaterMessage = true
  }

  /** Instructs the model to call `session_merge`, because only a tool call shows a spinner and can be cancelled. */
  #delegateMerge(draft: DraftMessage): void {
    this.#delegatedMerges.set(draft.message.sessionID, {})
    // The plan agent's prompt forbids changes, so its model would decline.
    if (draft.message.agent === "plan") draft.message.agent = DEFAULT_AGENT
    appendSyntheticPart(draft, this.#findCommand("merge")?.prompt ?? "")
  }

  async #showResult(draft: DraftMessage, commandLine: string, result: CommandResult & { name: string }): Promise<void> {
    const hostSessionId = draft.message.sessionID
    const { name, status, text } = result
    // The terminal plugin builds a `CommandEvent` from this.
    const metadata = { codeforgeCommand: { name, status } }
    if (this.sessions.busySessionIds.has(hostSessionId)) {
      // A finished reply would end the running turn.
      replaceDraftText(draft, joinParagraphs(commandLine, text), { metadata })
      appendSyntheticPart(draft, CONTINUE_INSTRUCTION)
      return
    }
    const { directory } = await this.sessions.loadSession(hostSessionId)
    await replyWithoutModel(this.client, draft, {
      prompt: { type: "text", text: commandLine, metadata: ANSWERED_METADATA },
      reply: escapeInlineMarkup(text),
      metadata,
      directory,
    })
  }

  #findCommand(name: string): CommandEntry | undefined {
    return this.engine.commands.find((command) => command.name === name)
  }
}
