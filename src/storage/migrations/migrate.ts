import { join } from "node:path"
import { writeFileSync } from "atomically"
import { z } from "zod"
import { CodeforgeError, listDirectory, logInfo, readTextIfExists } from "../../util/index.ts"
import { FORMAT_VERSION, parseRecord, serializeRecord } from "../json-store.ts"
import { acquireFifoLock, acquireLock, type ReleaseLock } from "../locks.ts"
import { FORMAT_2_STEPS, type StorePaths } from "./format-2-steps.ts"

/** Longer than a dead process's lock takes to become stale. */
const LOCK_TIMEOUT_MS = 15_000

const formatFileSchema = z.object({ format: z.number() })

/** The format file is written last, so it marks a complete migration. */
function getFormatFilePath(stateDirectory: string): string {
  return join(stateDirectory, "format.json")
}

function isMigrated(stateDirectory: string): boolean {
  const path = getFormatFilePath(stateDirectory)
  const text = readTextIfExists(path)
  return text !== undefined && parseRecord(text, formatFileSchema, path)?.format === FORMAT_VERSION
}

/** Acquires every lock that a format-1 process can hold, and adds each one's release function to `releases`. */
async function acquireFormat1Locks(stateDirectory: string, releases: ReleaseLock[]): Promise<void> {
  const sessionIds = listDirectory(join(stateDirectory, "sessions")).flatMap(
    (name) => /^(\w+)\.json$/.exec(name)?.[1] ?? [],
  )
  const signal = AbortSignal.timeout(LOCK_TIMEOUT_MS)
  try {
    for (const name of [...sessionIds, "spares"]) {
      releases.push(await acquireLock(join(stateDirectory, "locks", name), signal))
    }
    releases.push(await acquireFifoLock(join(stateDirectory, "queue"), { signal }))
  } catch (cause) {
    if (!signal.aborted) throw cause
    const summary = "Codeforge cannot upgrade its records while an older version is working in this repository."
    throw new CodeforgeError("MIGRATION_BLOCKED", summary, {
      hint: "Let its merge or command finish, quit that opencode, then try again.",
      details: [stateDirectory],
      cause,
    })
  }
}

/**
 * Upgrades a repository's stored data to the current format, or initializes an empty store. After a crash, the next
 * call repeats all steps. The caller must hold no lock, unless the store is already migrated.
 */
export async function migrateStore(paths: StorePaths): Promise<void> {
  const { stateDirectory } = paths
  if (isMigrated(stateDirectory)) return
  const releases = [await acquireLock(join(stateDirectory, "locks", "migration"))]
  try {
    if (isMigrated(stateDirectory)) return
    await acquireFormat1Locks(stateDirectory, releases)
    for (const runStep of FORMAT_2_STEPS) await runStep(paths)
    writeFileSync(getFormatFilePath(stateDirectory), serializeRecord({}))
    logInfo(`${stateDirectory} now has format ${FORMAT_VERSION}.`)
  } finally {
    for (const release of releases.reverse()) await release()
  }
}
