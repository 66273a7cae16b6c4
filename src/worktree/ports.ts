// Reserves a range of TCP ports for each worktree. A reservation is a file, named after the range's first port, that
// holds the worktree's path. All of a user's repositories share them.

import { mkdirSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { withLock } from "../storage/index.ts"
import { computeSha256, getUserStateDirectory, lstatIfExists, readTextIfExists } from "../util/index.ts"

const PORTS_PER_SESSION = 10
/** Ports 20000 to 29999 are above the usual defaults of servers, and below every system's ephemeral range. */
const MIN_PORT = 20_000
const RANGE_COUNT = 1000
const MAX_PROBE_COUNT = 200

function getReservationsDirectory(): string {
  return join(getUserStateDirectory(), "ports")
}

/** Returns the first port of the first range in the probe sequence of `worktree` whose owner satisfies `isMatch`. */
function findRange(worktree: string, isMatch: (owner: string | undefined) => boolean): number | undefined {
  const startIndex = Number.parseInt(computeSha256(worktree).slice(0, 8), 16)
  for (let offset = 0; offset < MAX_PROBE_COUNT; offset++) {
    const port = MIN_PORT + ((startIndex + offset) % RANGE_COUNT) * PORTS_PER_SESSION
    const owner = readTextIfExists(join(getReservationsDirectory(), String(port)))
    if (isMatch(owner)) return port
    // Reservations are replaced but never deleted, so none follows a gap.
    if (owner === undefined) break
  }
  return undefined
}

/** Returns the first of the ten ports that are reserved for `worktree`, if it has any. */
export function findFirstPort(worktree: string): number | undefined {
  return findRange(worktree, (owner) => owner === worktree)
}

/** Reserves ten ports for `worktree`, unless it has some. The range of a worktree that no longer exists is reused. */
export async function allocatePorts(worktree: string): Promise<void> {
  if (findFirstPort(worktree)) return
  const directory = getReservationsDirectory()
  mkdirSync(directory, { recursive: true })
  await withLock(directory, async () => {
    const port = findRange(worktree, (owner) => !owner || !lstatIfExists(owner))
    if (!port) throw new Error(`All ${MAX_PROBE_COUNT} port ranges that were tried in ${directory} are reserved.`)
    writeFileSync(join(directory, String(port)), worktree)
  })
}
