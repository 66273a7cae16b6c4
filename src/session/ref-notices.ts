// Tells the model and the user what happens to the refs in a session's private git directory.
import { quote } from "shlex"
import { getObjectStore, readRefs } from "../git/index.ts"
import { formatRetentionPeriod } from "../storage/index.ts"
import { formatMessage, logAndIgnore } from "../util/index.ts"
import type { Session } from "./session.ts"

/** Refs that only hold the state of a running git command. */
const TRANSIENT_REF = /^refs\/(bisect|rewritten|worktree)\//

function formatChangedRefsNotice(changedRefs: readonly string[]): string {
  const pushNote = changedRefs.some((ref) => ref.startsWith("refs/remotes/")) ? " A push does reach the remote." : ""
  return formatMessage(
    "[Codeforge] These refs changed only in this chat's copy of the repository, and not in the user's:",
    changedRefs,
    `If the user intended to change their own, tell them to type /isolate off first.${pushNote}`,
  )
}

/**
 * Call this before a command, and the returned function after it. That returns a notice for the model if the command
 * created, moved or deleted a ref other than the session's branch.
 */
export async function trackRefChanges({ gitDir, branch }: Session): Promise<() => Promise<string | undefined>> {
  // A damaged git directory must not prevent the command that repairs it, or hide that command's output.
  const tryReadRefs = () => readRefs(gitDir).catch(logAndIgnore("read the session's refs"))
  const refsBefore = await tryReadRefs()
  return async () => {
    const refsAfter = await tryReadRefs()
    if (!refsBefore || !refsAfter) return undefined
    const changedRefs = [...new Set([...refsBefore.keys(), ...refsAfter.keys()])].filter(
      (ref) => refsBefore.get(ref) !== refsAfter.get(ref) && ref !== `refs/heads/${branch}` && !TRANSIENT_REF.test(ref),
    )
    return changedRefs.length > 0 ? formatChangedRefsNotice(changedRefs) : undefined
  }
}

/** Returns a message that names the branches, tags and stash entries that the change which just ended had made. */
export function describeEndedRefs({ checkout, state }: Session): string | undefined {
  const { endedRefs } = state.retention
  if (endedRefs.length === 0) return undefined
  const retentionPeriod = formatRetentionPeriod(checkout)
  const period = retentionPeriod ? `, and are kept for ${retentionPeriod}` : ""
  return formatMessage(
    `The agent also made these refs. They are not in your repository${period}:`,
    endedRefs.map(({ name, storeRef }) => `${name.replace(/^refs\//, "")}, as ${storeRef}`),
    `To get one: git fetch ${quote(getObjectStore(checkout))} <kept ref>:refs/heads/<new branch>`,
  )
}
