// Makes the project runnable in a session's worktree: copies of ignored files, and the `setup` command.

import { join } from "node:path"
import { listTreeEntries, readUnregisteredStatus, type WorkingTreeStatus } from "../git/index.ts"
import type { Settings } from "../storage/index.ts"
import {
  computeSha256,
  formatMessage,
  isLockfile,
  logAndIgnore,
  lstatIfExists,
  runShell,
  settleBoth,
} from "../util/index.ts"
import {
  allocatePorts,
  type CopiedIgnoredFiles,
  copyDirenvTrust,
  getWorktreeEnvironment,
  isCoveredBySet,
  linkSiblings,
  listSubmoduleIgnoredPaths,
  relocateCopies,
  removeUncopiedPaths,
  selectIgnoredPaths,
  syncIgnoredFiles,
} from "../worktree/index.ts"
import { withTreeCheckedOut } from "./revisions.ts"
import { runSessionCommand } from "./sandbox.ts"
import type { LockedSession } from "./session.ts"

export interface SetupResult {
  /** The command and its output, if it failed or timed out. */
  readonly failure?: string
  /** Names the files that the command wrote and that were reverted. */
  readonly revertNotice?: string
}

/** Records which ignored files in the session's worktree are copies of the user's. */
export function saveCopies(session: LockedSession, copiedIgnoredFiles: CopiedIgnoredFiles): void {
  session.update({ worktree: { copiedIgnoredFiles } })
}

/** Updates the worktree's copies of those of the checkout's `ignoredPaths` that the project needs. */
async function copyIgnoredFiles(session: LockedSession, ignoredPaths: readonly string[]): Promise<void> {
  const { checkout, state } = session
  const ignored = new Set(ignoredPaths)
  // A path that the user no longer ignores is an ordinary file, which the rebase keeps up to date.
  const previousCopies = Object.fromEntries(
    Object.entries(state.worktree.copiedIgnoredFiles).filter(
      ([path]) => isCoveredBySet(path, ignored) || !lstatIfExists(join(checkout, path)),
    ),
  )
  const copies = await syncIgnoredFiles(session, {
    paths: (await selectIgnoredPaths(checkout, ignoredPaths)).paths,
    copies: previousCopies,
    saveCopies: (currentCopies) => saveCopies(session, currentCopies),
  })
  const updatedPaths = Object.keys(copies).filter((path) => copies[path] !== previousCopies[path])
  saveCopies(session, relocateCopies(session, copies, updatedPaths))
}

/** Gives the worktree what the checkout has outside git: its `ignoredPaths`, siblings and direnv's trust; and ports. */
export async function provisionWorktree(session: LockedSession, ignoredPaths: readonly string[]): Promise<void> {
  const { checkout } = session
  await copyIgnoredFiles(session, [
    ...ignoredPaths,
    ...(await listSubmoduleIgnoredPaths({ checkout, worktree: checkout })),
  ])
  await linkSiblings(session).catch(logAndIgnore("link the checkout's sibling directories"))
  await allocatePorts(session.worktree).catch(logAndIgnore("allocate the session's ports"))
  await copyDirenvTrust(session).catch(logAndIgnore("allow the worktree's .envrc"))
}

/**
 * Relocates the copies in a worktree that was just acquired from the pool, and returns its status. Deletes all other
 * ignored files, which a process left running by an earlier session may have written.
 */
export async function adoptPooledWorktree(session: LockedSession): Promise<WorkingTreeStatus> {
  const { checkout, worktree } = session
  const copies = session.state.worktree.copiedIgnoredFiles
  const copiedPaths = Object.keys(copies)
  const [status] = await settleBoth(
    readUnregisteredStatus(checkout, worktree, copiedPaths),
    saveCopies(session, relocateCopies(session, copies, copiedPaths)),
  )
  await removeUncopiedPaths(worktree, copies, status.ignored)
  return status
}

/** Runs the `setup` command, unless it has already succeeded in this worktree with the same lockfiles. */
export async function runSetup(session: LockedSession, settings: Settings, signal?: AbortSignal): Promise<SetupResult> {
  const { setup, check_timeout_ms: timeoutMs } = settings
  if (!setup) return {}
  const { workTree } = session.revisions
  const lockfiles = (await listTreeEntries(session.checkout, workTree)).filter(({ path }) => isLockfile(path))
  const setupDigest = computeSha256(JSON.stringify([setup, lockfiles]))
  if (session.state.worktree.setupDigest === setupDigest) return {}

  const options = { cwd: session.worktree, env: getWorktreeEnvironment(session), timeoutMs, signal }
  const { code, timedOut, output, revertNotice } = await withTreeCheckedOut(session, workTree, () =>
    runSessionCommand(session, options, (setupOptions) => runShell(setup, setupOptions)),
  )
  if (code !== 0) {
    const failure = formatMessage(`The setup command ${timedOut ? "timed out" : "failed"}: ${setup}`, [output])
    return { revertNotice, failure }
  }
  session.update({ worktree: { setupDigest } })
  return { revertNotice }
}
