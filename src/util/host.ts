/** A host session is what opencode's users call a chat. */
export interface HostSessionInfo {
  /** The id of the parent host session. Set only for a subagent. */
  readonly parentId?: string
  readonly title: string
  /** The directory against which its relative paths are resolved. */
  readonly directory: string
}

/** The model requests that an agent made, and their total size and cost. */
export interface Usage {
  readonly requests: number
  readonly tokens: number
  /** In US dollars, as reported by the host. */
  readonly cost: number
}

export const NO_USAGE: Usage = { requests: 0, tokens: 0, cost: 0 }

export function addUsage(first: Usage, second: Usage): Usage {
  return {
    requests: first.requests + second.requests,
    tokens: first.tokens + second.tokens,
    cost: first.cost + second.cost,
  }
}

export interface SubagentRequest {
  /** The id of the host session that the subagent becomes a child of. */
  readonly parentId: string
  readonly agent: "reviewer" | "coder"
  readonly title: string
  readonly prompt: string
  /** "provider/model". Defaults to the agent's configured model, or else to the parent's. */
  readonly model?: string
  /** The host session of an earlier run, to send `prompt` to. By default, a new one is created. */
  readonly hostSessionId?: string
  /** When aborted, the subagent stops and makes no further model request. */
  readonly signal: AbortSignal
  /** Called with the id of the host session, before `prompt` is sent. */
  onStart(hostSessionId: string): void
}

export interface SubagentResult {
  readonly outcome: "finished" | "failed" | "interrupted"
  /** The subagent's last reply, or the provider's error message if it failed. */
  readonly text: string
  readonly usage: Usage
}

/** The operations that Codeforge needs from opencode. Each supported major version has an adapter. */
export interface Host {
  /** opencode's global configuration directory. */
  readonly configDirectory: string
  /** Whether the worktree becomes the host session's working directory. It must then still exist after a merge. */
  readonly changesSessionCwd: boolean
  /** Sets a host session's working directory back to `checkout`. Defined only if `changesSessionCwd` is true. */
  moveSessionOut?(hostSessionId: string, checkout: string): Promise<void>
  getSessionInfo(hostSessionId: string): Promise<HostSessionInfo>
  /** Returns the text of the model's most recent message. */
  getLastReply(hostSessionId: string): Promise<string>
  /** Returns the context window, in tokens, of the model that a reviewer started from this host session would use. */
  getReviewerContextSize(hostSessionId: string): Promise<number>
  /** Runs a subagent to completion. A provider failure or an abort is returned as the `outcome`, never thrown. */
  runSubagent(request: SubagentRequest): Promise<SubagentResult>
  /** Adds `text`, which is Markdown, to the chat for the user to read. Makes no model request, and never rejects. */
  postMessage(hostSessionId: string, text: string): Promise<void>
  /** Shows `text` to the user as a transient notification. Makes no model request, and never throws. */
  showNotification(hostSessionId: string, text: string, level: "progress" | "warning"): void
  /** Removes the latest "progress" notification, which otherwise stays until the turn ends. */
  clearProgress(hostSessionId: string): void
}
