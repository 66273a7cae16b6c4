// A readers-writer lock over the check commands of all of a repository's sessions, which may compete for a port.
import { randomUUID } from "node:crypto"
import { join } from "node:path"
import type { Repository } from "../session/index.ts"
import { acquireLock, isLocked, waitUntilUnlocked } from "../storage/index.ts"
import { listDirectory, lstatIfExists, removePath } from "../util/index.ts"

interface CheckLocks {
  /** The lock that a command holds briefly in order to start, or throughout in order to run alone. */
  readonly entryLockPath: string
  /** Holds one lock for each running command. */
  readonly ticketsDirectory: string
}

function getCheckLocks({ stateDirectory }: Repository): CheckLocks {
  const directory = join(stateDirectory, "locks")
  return { entryLockPath: join(directory, "checks"), ticketsDirectory: join(directory, "running-checks") }
}

function listTickets(ticketsDirectory: string): string[] {
  return listDirectory(ticketsDirectory).map((name) => join(ticketsDirectory, name.replace(/\.lock$/, "")))
}

/** Calls `run` beside any other check commands. `wasAlone` is false if one of them ran at the same time. */
export async function runConcurrently<T>(
  repository: Repository,
  run: () => Promise<T>,
  signal?: AbortSignal,
): Promise<{ readonly result: T; readonly wasAlone: boolean }> {
  const { entryLockPath, ticketsDirectory } = getCheckLocks(repository)
  const releaseEntryLock = await acquireLock(entryLockPath, signal)
  const ownTicket = join(ticketsDirectory, randomUUID())
  const releaseTicket = await acquireLock(ownTicket).finally(releaseEntryLock)
  try {
    // The directory's mtime changes whenever another command starts or ends.
    const startMtime = lstatIfExists(ticketsDirectory)?.mtimeNs
    const startedAlone = !listTickets(ticketsDirectory).some((ticket) => ticket !== ownTicket && isLocked(ticket))
    const result = await run()
    return { result, wasAlone: startedAlone && lstatIfExists(ticketsDirectory)?.mtimeNs === startMtime }
  } finally {
    await releaseTicket()
  }
}

/** Calls `run` once all running check commands have ended, and keeps others from starting until it returns. */
export async function runExclusively<T>(
  repository: Repository,
  run: () => Promise<T>,
  signal?: AbortSignal,
): Promise<T> {
  const { entryLockPath, ticketsDirectory } = getCheckLocks(repository)
  const releaseEntryLock = await acquireLock(entryLockPath, signal)
  try {
    for (const ticket of listTickets(ticketsDirectory)) {
      await waitUntilUnlocked(ticket, signal)
      await removePath(`${ticket}.lock`)
    }
    return await run()
  } finally {
    await releaseEntryLock()
  }
}
