// Cross-process locks. The lock for `path` is the directory `<path>.lock`, whose mtime its owner keeps refreshing.
import { randomUUID } from "node:crypto"
import { mkdirSync, rmSync, writeFileSync } from "node:fs"
import { hostname } from "node:os"
import { dirname, join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import lockfile from "proper-lockfile"
import {
  getErrorCode,
  listDirectory,
  logAndIgnore,
  logError,
  lstatIfExists,
  readTextIfExists,
  removePath,
} from "../util/index.ts"

export type ReleaseLock = () => Promise<void>

/** A lock that has not been refreshed for this long is stale: its owner is presumed dead. */
const STALE_MS = 10_000
const REFRESH_INTERVAL_MS = 2000
const POLL_INTERVAL_MS = 20
/** `STALE_MS` for `withLockSync`. It is shorter, because waiting blocks the event loop. */
const SYNC_STALE_MS = 2000

const LOCK_OPTIONS = {
  realpath: false,
  stale: STALE_MS,
  update: REFRESH_INTERVAL_MS,
  // A suspended process can lose its lock. The default handler throws, which would crash the host.
  // Branch updates stay safe, because they are compare-and-swap.
  onCompromised: (error: Error) => logError("keep a lock", error),
}

/** Acquires the lock for `path` without waiting. Returns `undefined` if it is held. */
export async function tryAcquireLock(path: string): Promise<ReleaseLock | undefined> {
  mkdirSync(dirname(path), { recursive: true })
  try {
    const release = await lockfile.lock(path, LOCK_OPTIONS)
    return () => release().catch(logAndIgnore(`release the lock ${path}`))
  } catch (error) {
    if (getErrorCode(error) === "ELOCKED") return undefined
    throw error
  }
}

/** Waits for the lock for `path` and acquires it. Rejects if `signal` aborts first. Not reentrant. */
export async function acquireLock(path: string, signal?: AbortSignal): Promise<ReleaseLock> {
  for (;;) {
    const release = await tryAcquireLock(path)
    if (release) return release
    await sleep(POLL_INTERVAL_MS, undefined, { signal })
  }
}

/** Returns true if any process holds the lock for `path`, and it is not stale. */
export function isLocked(path: string): boolean {
  // The library detects a missing lock through an exception, which is too slow for a check on every tool call.
  return lstatIfExists(`${path}.lock`) !== undefined && lockfile.checkSync(path, LOCK_OPTIONS)
}

export async function waitUntilUnlocked(path: string, signal?: AbortSignal): Promise<void> {
  while (isLocked(path)) await sleep(POLL_INTERVAL_MS, undefined, { signal })
}

/** Records this process as the owner of the lock for `path`. A failure only delays the detection of a crash. */
function writeOwnerFile(path: string): void {
  try {
    writeFileSync(`${path}.owner`, `${process.pid} ${hostname()}\n`)
  } catch (error) {
    logError("record the owner of a lock", error)
  }
}

/**
 * Returns true if the process that locked `path` with `withLock` ran on this machine and has exited. The lock itself
 * lasts until it is stale, which gives that process's git subprocesses time to finish.
 */
export function hasLockOwnerExited(path: string): boolean {
  const [, pid, host] = /^(\d+) (.*)\n$/.exec(readTextIfExists(`${path}.owner`) ?? "") ?? []
  if (host !== hostname()) return false
  try {
    process.kill(Number(pid), 0)
    return false
  } catch (error) {
    return getErrorCode(error) === "ESRCH"
  }
}

/** Calls `run` while holding the lock for `path`. Not reentrant. */
export async function withLock<T>(path: string, run: () => Promise<T>): Promise<T> {
  const release = await acquireLock(path)
  writeOwnerFile(path)
  try {
    return await run()
  } finally {
    rmSync(`${path}.owner`, { force: true })
    await release()
  }
}

function tryCreateDirectory(path: string): boolean {
  try {
    mkdirSync(path)
    return true
  } catch (error) {
    if (getErrorCode(error) === "EEXIST") return false
    throw error
  }
}

/** Calls `run`, which must take only milliseconds, while holding the lock for `path`. Blocks while it waits. */
export function withLockSync(path: string, run: () => void): void {
  const lockPath = `${path}.lock`
  const removeLock = (): void => rmSync(lockPath, { recursive: true, force: true })
  mkdirSync(dirname(path), { recursive: true })
  while (!tryCreateDirectory(lockPath)) {
    const stats = lstatIfExists(lockPath)
    if (stats && Math.abs(Date.now() - Number(stats.mtimeMs)) > SYNC_STALE_MS) removeLock()
    else Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1)
  }
  try {
    run()
  } finally {
    removeLock()
  }
}

/**
 * Waits until git's lock file `lockFilePath` is gone, and removes it once it is stale. Git does not refresh its locks,
 * so this is only safe for locks that a git command run by Codeforge may have left.
 */
export async function waitForGitLock(lockFilePath: string): Promise<void> {
  for (let stats = lstatIfExists(lockFilePath); stats; stats = lstatIfExists(lockFilePath)) {
    const isStale = Math.abs(Date.now() - Number(stats.mtimeMs)) > STALE_MS
    if (isStale) await removePath(lockFilePath)
    else await sleep(POLL_INTERVAL_MS)
  }
}

export interface FifoLockOptions {
  /** Orders the queue, in ms since the epoch. A caller that passes the same value again keeps its position. */
  readonly enqueuedAt?: number
  readonly signal?: AbortSignal
  /** Called before waiting for each caller that is ahead in the queue. */
  onWait?(): void
}

/** Every version of Codeforge must use this name, so that they exclude each other. */
const FIFO_LOCK_NAME = "turn"

/**
 * Acquires the lock in `directory`, first come, first served across processes. Each waiter holds a ticket that is
 * itself a lock, so the ticket of a dead process expires.
 */
export async function acquireFifoLock(directory: string, options: FifoLockOptions = {}): Promise<ReleaseLock> {
  const { signal, onWait } = options
  const ticketsDirectory = join(directory, "tickets")
  const ownTicket = `${options.enqueuedAt ?? Date.now()}-${randomUUID()}`
  const releaseTicket = await acquireLock(join(ticketsDirectory, ownTicket))
  try {
    const tickets = listDirectory(ticketsDirectory).map((fileName) => fileName.replace(/\.lock$/, ""))
    for (const earlierTicket of tickets.filter((ticket) => ticket < ownTicket)) {
      const ticketPath = join(ticketsDirectory, earlierTicket)
      if (isLocked(ticketPath)) onWait?.()
      await waitUntilUnlocked(ticketPath, signal)
      await removePath(`${ticketPath}.lock`)
    }
    const release = await acquireLock(join(directory, FIFO_LOCK_NAME), signal)
    return () => release().then(releaseTicket)
  } catch (error) {
    await releaseTicket()
    throw error
  }
}
