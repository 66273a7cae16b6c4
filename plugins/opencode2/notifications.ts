import type { CommandEvent } from "../shared/command-event.ts"

/** A message for the user. opencode 2's server has no toasts. */
export interface Notification {
  readonly hostSessionId: string
  /** An empty "progress" text removes the previous one. */
  readonly text: string
  readonly level: "progress" | "warning"
}

/** The events that the server sends to Codeforge's terminal plugin, by name. */
export interface TerminalEvents {
  readonly notification: Notification
  readonly command: CommandEvent
}

export type EmitTerminalEvent = <Name extends keyof TerminalEvents>(
  name: Name,
  data: TerminalEvents[Name],
) => Promise<void>

/** The RPC declaration for those events. */
export const TERMINAL_RPC = {
  id: "codeforge",
  methods: {},
  events: { notification: { schema: { type: "object" } }, command: { schema: { type: "object" } } },
} as const
