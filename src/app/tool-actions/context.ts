import type { ActiveSession } from "../active-session.ts"
import type { Codeforge } from "../codeforge.ts"
import type { Caller } from "../events.ts"

/** The caller of a Codeforge tool, and what the tool needs to run. */
export interface ToolContext extends Caller {
  readonly codeforge: Codeforge
  /** Aborted when the user interrupts the tool call. */
  readonly signal: AbortSignal
  /** Shows `question` in the host's permission dialog, and returns whether the user allowed it. */
  confirm(question: string): Promise<boolean>
}

/** Returns the top-level session that the caller, which may be a subagent, belongs to. */
export async function findActiveSession(context: ToolContext): Promise<ActiveSession> {
  return (await context.codeforge.sessions.resolveCaller(context.hostSessionId)).activeSession
}
