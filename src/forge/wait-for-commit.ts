import { setTimeout as sleep } from "node:timers/promises"
import { CodeforgeError, type ObjectId } from "../util/index.ts"

const POLL_DELAYS_MS = [0, 250, 750, 1500, 2500, 5000]

/** Returns the error for pull request `number` not being at the reviewed `commit`. */
export function createHeadMismatchError(number: number, commit: ObjectId): CodeforgeError {
  return new CodeforgeError(
    "PULL_REQUEST_HEAD_MISMATCH",
    `The forge does not show pull request #${number} at the reviewed commit, ${commit.slice(0, 12)}.`,
    { hint: "If somebody has pushed to it since, ask for a new review." },
  )
}

/**
 * Polls `findCommit` for about ten seconds and returns its first truthy result, because GitHub and GitLab process
 * pushes asynchronously. On timeout, throws an error that names pull request `number` and `commit`.
 */
export async function waitForCommit<T>(
  number: number,
  commit: ObjectId,
  findCommit: () => Promise<T | false | undefined>,
): Promise<T> {
  for (const delayMs of POLL_DELAYS_MS) {
    await sleep(delayMs)
    const result = await findCommit()
    if (result) return result
  }
  throw createHeadMismatchError(number, commit)
}
