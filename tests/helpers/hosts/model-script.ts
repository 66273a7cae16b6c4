// Selects the scripted reply to each model request.
import type { ModelReply, ModelRequest, ToolCall } from "./model-server.ts"

/** One model reply. A function is called when its request arrives, and the host waits until it resolves. */
export type ScriptStep = ModelReply | ((run: ScriptedRun) => ModelReply | Promise<ModelReply>)

/** Returns the steps for one run of a subagent. */
export type SubagentScript = (run: ScriptedRun) => readonly ScriptStep[]

export function createToolCall(tool: string, args: ToolCall["args"] = {}): ToolCall {
  return { tool, args }
}

/** Returns a `review_approval` call with `verdict`. */
export function createVerdictCall(verdict: string, args: ToolCall["args"] = {}): ToolCall {
  return createToolCall("review_approval", { verdict, notes: "A scripted review.", ...args })
}

/** One agent's replies to one prompt. After the last step, the reply is "Done." */
export class ScriptedRun {
  readonly requests: ModelRequest[] = []
  remainingSteps: ScriptStep[] = []
  private readonly callIds: string[] = []

  /** `round` is the number of earlier runs of the same subagent script. */
  constructor(readonly round = 0) {}

  /** The user messages of the first request, joined. */
  get prompt(): string {
    return this.requests[0]?.prompts.join("\n") ?? ""
  }

  /** The output of each tool call, or "" if the model has not received it. */
  get outputs(): string[] {
    return this.callIds.map((id) => this.requests.at(-1)?.results.get(id) ?? "")
  }

  async takeNextReply(request: ModelRequest): Promise<ModelReply> {
    const step = this.remainingSteps.shift() ?? "Done."
    const reply = typeof step === "function" ? await step(this) : step
    if (typeof reply !== "string" && "tool" in reply) this.callIds.push(request.id)
    return reply
  }
}

const DEFAULT_REVIEWER: SubagentScript = () => [createVerdictCall("APPROVE")]
const DEFAULT_CODER: SubagentScript = () => []

export class ModelScript {
  /** The script for each subagent that has the `review_approval` tool. */
  reviewer = DEFAULT_REVIEWER
  /** The script for every other subagent, and for a session with no queued turn. */
  coder = DEFAULT_CODER
  reviewerRuns: ScriptedRun[] = []
  coderRuns: ScriptedRun[] = []
  /** A top-level session's run by its id, and a subagent's by its id and prompt count. */
  private readonly runs = new Map<string, ScriptedRun>()

  reset(): void {
    this.reviewer = DEFAULT_REVIEWER
    this.coder = DEFAULT_CODER
    this.reviewerRuns = []
    this.coderRuns = []
  }

  /** Sets the steps of a top-level session's next turn. */
  queueTurn(hostSessionId: string, steps: readonly ScriptStep[]): ScriptedRun {
    const run = new ScriptedRun()
    run.remainingSteps = [...steps]
    this.runs.set(hostSessionId, run)
    return run
  }

  getReply(request: ModelRequest): Promise<ModelReply> {
    // A subagent that is prompted again starts another run.
    const subagentKey = `${request.hostSessionId}#${request.prompts.length}`
    const run = this.runs.get(request.hostSessionId) ?? this.runs.get(subagentKey)
    if (!run) return this.startSubagentRun(subagentKey, request)
    run.requests.push(request)
    return run.takeNextReply(request)
  }

  private startSubagentRun(key: string, request: ModelRequest): Promise<ModelReply> {
    const isReviewer = request.tools.includes("review_approval")
    const earlierRuns = isReviewer ? this.reviewerRuns : this.coderRuns
    const getSteps = isReviewer ? this.reviewer : this.coder
    const run = new ScriptedRun(earlierRuns.length)
    earlierRuns.push(run)
    this.runs.set(key, run)
    run.requests.push(request)
    run.remainingSteps = [...getSteps(run)]
    return run.takeNextReply(request)
  }
}
