import type { Palette } from "./view.ts"
import type { VisibleSession } from "./watch-status.ts"

export interface PickerOption {
  readonly title: string
  readonly description?: string
  readonly value: string
}

/** What Codeforge's dialogs need from a host's terminal. */
export interface Terminal {
  getPalette(): Palette
  getRowCount(): number
  /** Returns the top-level host session that is on screen, or whose subagent is. */
  getVisibleSession(): VisibleSession | undefined
  /** Whether the session is running a turn, or the user is in a dialog. */
  isBusy(hostSessionId: string): boolean
  /** Shows the element that `render` returns in a wide dialog. */
  showDialog(render: () => object): void
  /** Returns the value of the option that the user selects, or `undefined` if they close the dialog. */
  pickOption(title: string, options: readonly PickerOption[]): Promise<string | undefined>
  /** Sends a slash command as if the user had typed it. */
  sendCommand(hostSessionId: string, name: string, argumentText: string): Promise<unknown>
}
