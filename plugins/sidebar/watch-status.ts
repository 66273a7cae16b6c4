import { isDeepStrictEqual } from "node:util"
import {
  addTargetConflicts,
  getSessionStatus,
  isIsolated,
  listSessionStatuses,
  type SessionStatus,
} from "../../src/app/index.ts"
import { openRepository, type Repository } from "../../src/session/index.ts"
import { getErrorMessage, logAndIgnore, logError } from "../../src/util/index.ts"
import type { DisplayStatus } from "./lines.ts"
import { getRepository } from "./repository-lookup.ts"
import { createEffect, createSignal, onCleanup } from "./workarounds/solid-modules.ts"

/** The top-level host session that the terminal shows, or whose subagent it shows. */
export interface VisibleSession {
  readonly id: string
  readonly directory: string
}

const POLL_INTERVAL_MS = 400
const CONFLICT_POLL_INTERVAL_MS = 3000

/** Keeps a persistent failure from being logged at every poll. */
let lastLoggedFailure: string | undefined
let lastPrediction: { status: SessionStatus; expiresAt: number; result: Promise<SessionStatus> } | undefined

/** As `addTargetConflicts`, but runs git at most once in `CONFLICT_POLL_INTERVAL_MS` while `status` is unchanged. */
function addRecentConflicts(repository: Repository, status: SessionStatus): Promise<SessionStatus> {
  if (!lastPrediction || Date.now() > lastPrediction.expiresAt || !isDeepStrictEqual(status, lastPrediction.status)) {
    const expiresAt = Date.now() + CONFLICT_POLL_INTERVAL_MS
    lastPrediction = { status, expiresAt, result: addTargetConflicts(repository, status) }
  }
  return lastPrediction.result
}

/** Reads the session's status from disk. A failure is logged and yields `undefined`; the commands report its cause. */
export async function readDisplayStatus({ id, directory }: VisibleSession): Promise<DisplayStatus> {
  try {
    const repository = await getRepository(directory)
    if (!repository) return undefined
    const status = getSessionStatus(repository, id)
    if (status) return await addRecentConflicts(repository, status)
    return isIsolated(repository, id) ? undefined : "not isolated"
  } catch (error) {
    if (getErrorMessage(error) !== lastLoggedFailure) logError("read the session status for the sidebar", error)
    lastLoggedFailure = getErrorMessage(error)
    return undefined
  }
}

/**
 * Returns a signal with the visible session's status. It polls the disk, so it reflects other processes too, and calls
 * `onPoll` with each result.
 */
export function watchStatus(
  getVisibleSession: () => VisibleSession | undefined,
  onPoll?: (session: VisibleSession, status: DisplayStatus) => void,
): () => DisplayStatus {
  const [getStatus, setStatus] = createSignal<DisplayStatus>()
  async function refreshStatus(): Promise<void> {
    const session = getVisibleSession()
    const status = session && (await readDisplayStatus(session))
    const isStillVisible = session?.id === getVisibleSession()?.id
    if (!isStillVisible) return
    if (!isDeepStrictEqual(status, getStatus())) setStatus(status)
    if (session) onPoll?.(session, status)
  }
  createEffect(() => void refreshStatus())
  const timer = setInterval(refreshStatus, POLL_INTERVAL_MS)
  onCleanup(() => clearInterval(timer))
  return getStatus
}

/** Returns a signal that receives the status of every session in the repository of `directory`. It is read once. */
export function loadRepositoryStatuses(directory: string): () => SessionStatus[] {
  const [getStatuses, setStatuses] = createSignal<SessionStatus[]>()
  openRepository(directory)
    .then((repository) => setStatuses(repository && listSessionStatuses(repository)))
    .catch(logAndIgnore("list the sessions for the start screen"))
  return () => getStatuses() ?? []
}
