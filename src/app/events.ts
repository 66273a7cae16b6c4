// The interface between a host adapter and the service.
import type { PolicyDecision, ToolCall } from "../policy/index.ts"
import type { ErrorCode, Usage } from "../util/index.ts"

/** The host session and the agent that a prompt or a tool call belongs to. */
export interface Caller {
  /** May be a subagent's. */
  readonly hostSessionId: string
  readonly agent: string
}

export interface Prompt extends Caller {
  /** The host's id of the message. `handleUndo` identifies the turn by it. */
  readonly messageId: string
  /** Whether the message was sent into a turn that is already running. */
  readonly joinsRunningTurn?: boolean
  readonly text: string
}

export interface WorktreePaths {
  /** The real path of the session's worktree. */
  readonly worktree: string
  /** The path by which the host's file tools must access it, so that the host's permission rules still match. */
  readonly accessPath: string
}

export interface PromptResult {
  /** Undefined if isolation is off, or if the worktree could not be opened and writes will be denied. */
  readonly paths?: WorktreePaths
  /** The path of an isolated session's worktree that could not be opened. */
  readonly unavailableWorktree?: string
  /** A review request, which replaces the text of a reviewer's prompt. */
  readonly replacement?: string
  /** Text to show the model together with the prompt. */
  readonly notice?: string
}

/** The last reply of an agent's turn, and the usage of that turn. */
export interface FinalReply {
  readonly text: string
  readonly usage: Usage
}

export interface CommandResult {
  readonly status: "done" | "merged" | "approved" | "awaiting" | "failed"
  readonly text: string
  /** Set if the command failed with an error. */
  readonly errorCode?: ErrorCode
  /** `text` answers the model's question. The adapter must send it as a prompt, so that the model continues. */
  readonly resumesModel?: true
}

/** The events that a host adapter reports, and its queries. Only `beforeToolCall` and `getShellEnvironment` reject. */
export interface HostEvents {
  /** Call as soon as a message arrives, before waiting for the end of the previous turn to be handled. */
  announcePrompt(hostSessionId: string): void
  /** Call for every message, before the model sees it. In a top-level host session it begins a turn. */
  handlePrompt(prompt: Prompt): Promise<PromptResult>
  /** Call when a host session becomes idle. `finalReply` is needed only for a reviewer. */
  handleTurnEnd(hostSessionId: string, finalReply?: FinalReply): Promise<void>
  /** Returns `call` as it must run. If it is denied, throws a `CodeforgeError` whose message is for the model. */
  beforeToolCall(caller: Caller, call: ToolCall): Promise<PolicyDecision>
  /** Returns `output` as the model may see it. `decision` must be the object that `beforeToolCall` returned. */
  afterToolCall(caller: Caller, decision: PolicyDecision, output: string): Promise<string>
  /** Returns text for the system prompt. It is the same in every turn, so that prompt caches stay valid. */
  getInstructions(caller: Caller): Promise<string | undefined>
  /** Returns the names of the tools that the caller's role has, but that its current task does not need. */
  listUnneededTools(caller: Caller): readonly string[]
  /** Opens the session's worktree if necessary. Returns `undefined` if isolation is off or that fails. */
  openSessionWorktree(hostSessionId: string): Promise<WorktreePaths | undefined>
  /** Returns the environment variables to add to an agent's shell, which must be an `ensureShellWrapper` script. */
  getShellEnvironment(hostSessionId: string): Promise<Record<string, string>>

  /** Runs the slash command `name` with the argument `text` to completion, including any merge. */
  runCommand(hostSessionId: string, name: string, text: string, signal?: AbortSignal): Promise<CommandResult>
  /**
   * Like `runCommand`, for hosts that can display and cancel long operations only inside a tool call. For a merge that
   * needs a review, it authorizes this turn's `session_merge` call and returns `undefined`.
   */
  runCommandOrAuthorizeMerge(hostSessionId: string, name: string, text: string): Promise<CommandResult | undefined>

  /** Restores the files to their state before the turn of `messageId`, or redoes all turns if that is undefined. */
  handleUndo(hostSessionId: string, messageId: string | undefined): Promise<void>
  /** Call when the host has deleted the undone messages, so that their turns can no longer be redone. */
  handleRedoCleared(hostSessionId: string): Promise<void>
  /** Copies the change of the host session `sourceId` to its fork. Call before the fork's first prompt. */
  handleFork(hostSessionId: string, sourceId: string): Promise<void>
  /** Deletes the session of a deleted host session. Its change is kept as a discarded one that never expires. */
  handleDeletion(hostSessionId: string): Promise<void>
}

/** Appends the `codeforge: <status>` line that scripts read, unless the text is a prompt for the model. */
export function appendStatusLine(result: CommandResult): CommandResult {
  return result.resumesModel ? result : { ...result, text: `${result.text}\n\ncodeforge: ${result.status}` }
}
