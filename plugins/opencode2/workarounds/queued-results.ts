// Tested on opencode 2.2.5. A command's result stays in an idle session's inbox, and anything that wakes the session,
// such as /compact, makes the model answer it in a turn that nobody requested.
import { createSessionCache } from "../../shared/session-cache.ts"
import type { ModelRequestEvent } from "../types.ts"

/** Remembers the last command result in each idle session's inbox. */
export class QueuedResults {
  readonly #texts = createSessionCache<string>()

  setResult(hostSessionId: string, text: string): void {
    this.#texts.set(hostSessionId, text)
  }

  clearResult(hostSessionId: string): void {
    this.#texts.delete(hostSessionId)
  }

  /** Whether the last message of `request` is the session's queued result, and not a prompt. */
  isReplyToResult({ sessionID, messages }: ModelRequestEvent): boolean {
    const resultText = this.#texts.get(sessionID)
    const lastContent = messages.at(-1)?.content
    return resultText !== undefined && lastContent?.some(({ text }) => text === resultText) === true
  }
}
