import type { Host } from "../../src/util/index.ts"
import { reportHookFailure } from "./report-failure.ts"

/** Runs each host session's event handlers in order, since opencode does not await them. */
export class SessionQueues {
  /** The last job of each non-empty queue, by host session id. */
  readonly #lastJobs = new Map<string, Promise<void>>()

  constructor(private readonly host: Host) {}

  /** Runs `job` after the session's earlier jobs. Never rejects: a failure is logged and shown to the user. */
  enqueue(hostSessionId: string, job: () => Promise<void>): Promise<void> {
    const completion: Promise<void> = this.waitForSession(hostSessionId)
      .then(job)
      .catch((error) => reportHookFailure(this.host, hostSessionId, error))
      .finally(() => {
        if (this.#lastJobs.get(hostSessionId) === completion) this.#lastJobs.delete(hostSessionId)
      })
    this.#lastJobs.set(hostSessionId, completion)
    return completion
  }

  /** Resolves when the jobs enqueued so far for `hostSessionId` have finished. */
  async waitForSession(hostSessionId: string): Promise<void> {
    await this.#lastJobs.get(hostSessionId)
  }

  /** Resolves when the jobs enqueued so far for every session have finished. */
  async waitForAllSessions(): Promise<void> {
    await Promise.all(this.#lastJobs.values())
  }
}
