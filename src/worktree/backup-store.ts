// The directories that hold the ignored files of removed worktrees, with their size limit and expiry.
import { basename, dirname, join } from "node:path"
import { z } from "zod"
import { formatRetentionPeriod, JsonStore } from "../storage/index.ts"
import {
  formatMessage,
  isWriteProtected,
  joinParagraphs,
  lstatIfExists,
  movePath,
  removePath,
  walkFiles,
} from "../util/index.ts"
import type { RepositoryPaths } from "./paths.ts"

const MAX_BACKUP_GIB = 1
export const MAX_BACKUP_BYTES = MAX_BACKUP_GIB * 1024 ** 3

/** `name` is the backup directory's name; `deletedPaths` are the files that exceeded the size limit. */
const retentionSchema = z.object({ name: z.string(), startedAt: z.number(), deletedPaths: z.array(z.string()) })

/** A backup without an entry in this store never expires. */
function openRetentionStore({ stateDirectory }: RepositoryPaths): JsonStore<z.infer<typeof retentionSchema>> {
  return new JsonStore(join(stateDirectory, "backup-retention"), retentionSchema)
}

/** Returns the directory that holds all of the repository's backup directories. */
export function getBackupDirectory({ worktreesDirectory }: RepositoryPaths): string {
  return join(worktreesDirectory, "backups")
}

/** Returns the path for a new backup directory of the session `sessionId`. Creates nothing. */
export function createBackupPath(repository: RepositoryPaths, sessionId: string): string {
  return join(getBackupDirectory(repository), `${sessionId}-${Date.now().toString(36)}`)
}

/** Moves those of the relative `paths` that exist in the directory `from` to `to`, replacing what is there. */
export async function moveFiles(
  paths: readonly string[],
  { from, to }: { readonly from: string; readonly to: string },
): Promise<void> {
  for (const path of paths) {
    if (!lstatIfExists(join(from, path))) continue
    await removePath(join(to, path))
    await movePath(join(from, path), join(to, path))
  }
}

/** Returns the fewest files whose deletion fits `directory` into the limit: the largest, so that source files survive. */
function selectExcessFiles(directory: string): string[] {
  const files = Array.from(walkFiles(directory), ({ name, stats }) => ({ name, size: Number(stats.size) }))
  const excessPaths: string[] = []
  let totalBytes = 0
  for (const { name, size } of files.sort((a, b) => a.size - b.size)) {
    totalBytes += size
    if (totalBytes > MAX_BACKUP_BYTES) excessPaths.push(name)
  }
  return excessPaths.filter((path) => !isWriteProtected(dirname(join(directory, path)))).reverse()
}

/** Applies the size limit to the backup in `directory`, and starts its `retention_days` period. */
export async function startRetention(repository: RepositoryPaths, directory: string): Promise<void> {
  const store = openRetentionStore(repository)
  const name = basename(directory)
  const excessPaths = selectExcessFiles(directory)
  const deletedPaths = [...new Set([...(store.readIfValid(name)?.deletedPaths ?? []), ...excessPaths])]
  store.write(name, { name, startedAt: Date.now(), deletedPaths })
  for (const path of excessPaths) await removePath(join(directory, path))
}

/** Exempts the backup `directory` from expiry. */
export function cancelRetention(repository: RepositoryPaths, directory: string): void {
  openRetentionStore(repository).remove(basename(directory))
}

/** Deletes the backup `directory` and its retention record. */
export async function deleteBackup(repository: RepositoryPaths, directory: string): Promise<void> {
  await removePath(directory)
  cancelRetention(repository, directory)
}

/** Returns the backup directories whose retention period started at or before `cutoffTime`. */
export function listExpiredBackups(repository: RepositoryPaths, cutoffTime: number): string[] {
  return openRetentionStore(repository)
    .readAll()
    .filter(({ startedAt }) => startedAt <= cutoffTime)
    .map(({ name }) => join(getBackupDirectory(repository), name))
}

/** Names the backed-up `paths` under `heading`, with their location, their expiry and what the size limit deleted. */
export function formatBackupNotice(
  repository: RepositoryPaths,
  { directory, paths }: { readonly directory: string; readonly paths: readonly string[] },
  heading: string,
): string {
  const retention = openRetentionStore(repository).readIfValid(basename(directory))
  const deletedPaths = retention?.deletedPaths ?? []
  const retentionPeriod = retention && formatRetentionPeriod(repository.checkout)
  const period = retentionPeriod ? `are kept for ${retentionPeriod}, and ` : ""
  const remainingPaths = paths.filter((path) => lstatIfExists(join(directory, path)))
  return joinParagraphs(
    remainingPaths.length > 0 &&
      formatMessage(heading, remainingPaths, `They ${period}have been moved to ${directory}`),
    deletedPaths.length > 0 &&
      formatMessage(
        `These ignored files were deleted, as the backup is limited to ${MAX_BACKUP_GIB} GiB:`,
        deletedPaths,
      ),
  )
}
