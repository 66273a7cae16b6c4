// Runs the user's post-checkout hook in a new worktree, as `git worktree add` would.
import { dirname, join } from "node:path"
import { findHook, readStatus, runHook, writeForwardingHooks } from "../git/index.ts"
import { formatMessage } from "../util/index.ts"
import {
  type CopiedIgnoredFiles,
  getParentsOfCopies,
  getStatFingerprint,
  getWorktreeEnvironment,
} from "../worktree/index.ts"
import { type SetupResult, saveCopies } from "./provisioning.ts"
import { getForcedIgnoredPaths, withTreeCheckedOut } from "./revisions.ts"
import { runSessionCommand } from "./sandbox.ts"
import type { LockedSession } from "./session.ts"

/** Returns the stat fingerprint of each copy and each other ignored path in the worktree. */
async function readIgnoredFingerprints(session: LockedSession): Promise<Map<string, string>> {
  const { worktree, state } = session
  const { ignored } = await readStatus(worktree, "session", { forcedIgnoredPaths: getForcedIgnoredPaths(session) })
  const copiedPaths = Object.keys(state.worktree.copiedIgnoredFiles)
  const parentsOfCopies = getParentsOfCopies(state.worktree.copiedIgnoredFiles)
  const otherPaths = ignored.filter((path) => !parentsOfCopies.has(path))
  return new Map([...copiedPaths, ...otherPaths].map((path) => [path, getStatFingerprint(worktree, path)]))
}

/** Records the ignored files that changed since `before` as copies, so that they do not count as the agent's work. */
async function recordHookOutput(session: LockedSession, before: ReadonlyMap<string, string>): Promise<void> {
  const copies: CopiedIgnoredFiles = { ...session.state.worktree.copiedIgnoredFiles }
  for (const [path, copyFingerprint] of await readIgnoredFingerprints(session)) {
    const wasWrittenByAgent = before.has(path) && before.get(path) !== copies[path]?.copyFingerprint
    if (!wasWrittenByAgent) copies[path] = { sourceFingerprint: copies[path]?.sourceFingerprint ?? "", copyFingerprint }
  }
  saveCopies(session, copies)
}

/** Runs the checkout's post-checkout hook, if it has one. Only its writes to ignored files persist. */
export async function runPostCheckoutHook(session: LockedSession, timeoutMs: number): Promise<SetupResult> {
  const { checkout, worktree, gitDir } = session
  const { baseCommit, headCommit = baseCommit, workTree } = session.revisions
  const hook = await findHook(checkout, "post-checkout")
  if (!hook || !headCommit) return {}

  const hooksDirectory = join(gitDir, "checkout-hooks")
  writeForwardingHooks(dirname(hook), hooksDirectory)
  // The arguments are the previous HEAD, which a new worktree lacks, the new HEAD, and 1 for a branch checkout.
  const invocation = ["post-checkout", "0".repeat(headCommit.length), headCommit, "1"] as const
  const options = { env: getWorktreeEnvironment(session), timeoutMs, hooksDirectory }
  const fingerprints = await readIgnoredFingerprints(session)
  const { code, timedOut, output, revertNotice } = await withTreeCheckedOut(session, workTree, () =>
    runSessionCommand(session, options, (hookOptions) => runHook(worktree, invocation, hookOptions)),
  )
  await recordHookOutput(session, fingerprints)
  if (code === 0) return { revertNotice }
  const summary = `The post-checkout hook ${timedOut ? "timed out" : "failed"} in this chat's worktree:`
  return { revertNotice, failure: formatMessage(summary, [output], "The worktree may lack what the hook creates.") }
}
