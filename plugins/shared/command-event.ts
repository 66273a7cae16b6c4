import type { CommandResult } from "../../src/app/index.ts"

/** Tells the terminal plugin that a slash command has ended, so that it can open a dialog for the result. */
export interface CommandEvent extends Pick<CommandResult, "status" | "text"> {
  readonly hostSessionId: string
  /** The command's name, without the slash. */
  readonly name: string
}
