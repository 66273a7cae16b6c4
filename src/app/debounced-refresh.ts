import type { ToolCall } from "../policy/index.ts"
import { captureWorktreeState, isWorktreeOpen, type Session } from "../session/index.ts"
import { logAndIgnore } from "../util/index.ts"

/** The delay between the last tool call and the refresh. Tool calls in quick succession then never wait for it. */
const DEBOUNCE_DELAY_MS = 1000

/** Whether `call` can create, change or delete files. */
export function isMutatingCall({ kind }: ToolCall): boolean {
  return kind === "write" || kind === "patch" || kind === "shell"
}

/** Captures the worktree's state between the tool calls of a turn, so that the sidebar's diffstat stays current. */
export class DebouncedRefresh {
  private timer?: NodeJS.Timeout
  private isStale = false
  /** No refresh starts while there are any: a shell command may need the index, or be writing files. */
  private readonly runningShellCalls = new Set<ToolCall>()

  constructor(private readonly session: Session) {}

  cancelTimer(): void {
    clearTimeout(this.timer)
  }

  handleCallStart(call: ToolCall): void {
    this.cancelTimer()
    if (isMutatingCall(call)) this.isStale = true
    if (call.kind === "shell") this.runningShellCalls.add(call)
  }

  handleCallEnd(call: ToolCall): void {
    this.cancelTimer()
    this.runningShellCalls.delete(call)
    if (!this.isStale || this.runningShellCalls.size > 0) return
    // A failure is only logged: the end of the turn captures the state again, and reports its own.
    const handleFailure = logAndIgnore("refresh the diffstat")
    this.timer = setTimeout(() => this.refreshState().catch(handleFailure), DEBOUNCE_DELAY_MS).unref()
  }

  handleTurnEnd(): void {
    this.cancelTimer()
    this.runningShellCalls.clear()
    this.isStale = false
  }

  private async refreshState(): Promise<void> {
    const { session } = this
    if (session.isLocked || !session.state.identity.isolated || !isWorktreeOpen(session)) return
    this.isStale = false
    await session.withLock(captureWorktreeState)
  }
}
