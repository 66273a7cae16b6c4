// Tested on opencode 1.19.5. It has no progress indicator for plugins and no API to dismiss a toast, but it shows only
// one toast at a time. So progress is a long-lived toast, which a blank one replaces.
import { logAndIgnore } from "../../../src/util/index.ts"
import { WARNING_DURATION_MS } from "../../shared/opencode.ts"
import type { Client } from "../types.ts"

const PROGRESS_DURATION_MS = 3_600_000

export class Toasts {
  /** The host session whose progress is on screen. */
  #progressSessionId: string | undefined

  constructor(private readonly client: Client) {}

  /** Shows `text` until `clearProgress` is called or another toast replaces it. */
  showProgress(hostSessionId: string, text: string): void {
    this.#progressSessionId = hostSessionId
    this.#showToast(text, "info", PROGRESS_DURATION_MS)
  }

  showWarning(text: string): void {
    this.#progressSessionId = undefined
    this.#showToast(text, "warning", WARNING_DURATION_MS)
  }

  /** Dismisses the current toast if it shows the progress of `hostSessionId`. */
  clearProgress(hostSessionId: string): void {
    if (this.#progressSessionId !== hostSessionId) return
    this.#progressSessionId = undefined
    this.#showToast(" ", "info", 1)
  }

  #showToast(message: string, variant: "info" | "warning", duration: number): void {
    const body = { title: "Codeforge", message, variant, duration }
    this.client.tui.showToast({ body }).catch(logAndIgnore("show a toast"))
  }
}
