/** Delays the interrupt of a subagent that is inside a Codeforge tool, because an interrupted step records no usage. */
const TOOL_STEP_GRACE_MS = 2000

/** Interrupts the subagents that Codeforge started when their abort signals fire. */
export class SubagentTracker {
  readonly #abortSignals = new Map<string, AbortSignal>()
  readonly #sessionsInTool = new Set<string>()

  constructor(private readonly interruptSession: (hostSessionId: string) => Promise<void>) {}

  /** Awaits `runTurn`, and interrupts the session if `signal` is aborted meanwhile. */
  async trackTurn<T>(hostSessionId: string, signal: AbortSignal, runTurn: () => Promise<T>): Promise<T> {
    let timer: NodeJS.Timeout | undefined
    const scheduleInterrupt = (): void => {
      const delayMs = this.#sessionsInTool.has(hostSessionId) ? TOOL_STEP_GRACE_MS : 0
      timer = setTimeout(() => this.interruptSession(hostSessionId), delayMs)
    }
    this.#abortSignals.set(hostSessionId, signal)
    signal.addEventListener("abort", scheduleInterrupt, { once: true })
    try {
      return await runTurn()
    } finally {
      clearTimeout(timer)
      signal.removeEventListener("abort", scheduleInterrupt)
      this.#abortSignals.delete(hostSessionId)
    }
  }

  /** Awaits `runTool`, and marks the session as inside a Codeforge tool meanwhile. */
  async trackToolCall<T>(hostSessionId: string, runTool: () => Promise<T>): Promise<T> {
    this.#sessionsInTool.add(hostSessionId)
    try {
      return await runTool()
    } finally {
      this.#sessionsInTool.delete(hostSessionId)
    }
  }

  /**
   * Interrupts the session at once if its signal is aborted, and returns whether it was. Call this before each model
   * request, since the scheduled interrupt may not have taken effect yet.
   */
  async interruptIfAborted(hostSessionId: string): Promise<boolean> {
    const isAborted = this.#abortSignals.get(hostSessionId)?.aborted === true
    if (isAborted) await this.interruptSession(hostSessionId)
    return isAborted
  }
}
