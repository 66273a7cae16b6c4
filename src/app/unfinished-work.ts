import cliTruncate from "cli-truncate"
import { formatDiffStat } from "../merge/index.ts"
import type { Repository } from "../session/index.ts"
import { formatMessage, toSingleLine } from "../util/index.ts"
import { listSessionStatuses, type SessionStatus } from "./status.ts"

const MAX_LISTED_SESSIONS = 3
const MAX_TITLE_COLUMNS = 24

function isWaiting({ decision }: SessionStatus): boolean {
  return decision !== undefined && !decision.isOutdated && !decision.answer
}

function formatSession(status: SessionStatus): string {
  const title = cliTruncate(toSingleLine(status.title) || status.id, MAX_TITLE_COLUMNS)
  return `${title}: ${isWaiting(status) ? "waiting for /decide" : formatDiffStat(status.files)}`
}

/** Returns a reminder of the open decisions and unmerged changes in `repository`, or `undefined` if there are none. */
export function formatUnfinishedWork(repository: Repository): string | undefined {
  const statuses = listSessionStatuses(repository).filter(({ state }) => state !== "discarded" && state !== "reviewing")
  if (statuses.length === 0) return undefined
  const waitingFirst = statuses.toSorted((first, second) => Number(isWaiting(second)) - Number(isWaiting(first)))
  const items = waitingFirst.slice(0, MAX_LISTED_SESSIONS).map(formatSession)
  if (statuses.length > MAX_LISTED_SESSIONS) items.push(`… and ${statuses.length - MAX_LISTED_SESSIONS} more`)
  return formatMessage("Unmerged work from earlier:", items, "/sessions has the details.")
}
