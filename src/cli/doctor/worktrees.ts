import { getObjectStore } from "../../git/index.ts"
import type { Repository } from "../../session/index.ts"
import { formatCount, walkFiles } from "../../util/index.ts"
import { getBackupDirectory } from "../../worktree/index.ts"
import { findOrphans, formatOrphanHint, listSessionWorktrees } from "../orphans.ts"
import { createOk, createWarning, type Diagnosis } from "./diagnosis.ts"

const DISK_USAGE_WARNING_BYTES = 5e9

function getDirectorySize(directory: string): number {
  let totalBytes = 0
  for (const { stats } of walkFiles(directory)) totalBytes += Number(stats.size)
  return totalBytes
}

function formatSize(bytes: number): string {
  return bytes >= 1e9 ? `${(bytes / 1e9).toFixed(1)} GB` : `${(bytes / 1e6).toFixed(1)} MB`
}

/** Reports the number and size of the session worktrees, and any orphans. */
export async function diagnoseWorktrees(repository: Repository): Promise<Diagnosis> {
  const { worktreesDirectory } = repository
  const backupRoot = getBackupDirectory(repository)
  const totalBytes = getDirectorySize(worktreesDirectory)
  const backupBytes = getDirectorySize(backupRoot)
  const worktreeCount = formatCount(listSessionWorktrees(repository).length, "worktree")
  const summary =
    totalBytes > 0 ? `${worktreeCount}; with the pool, ${formatSize(totalBytes)} in ${worktreesDirectory}` : "None."
  const orphans = await findOrphans(repository)
  if (orphans.length > 0)
    return createWarning("These have no readable session state.", formatOrphanHint(repository), orphans)
  const store = getObjectStore(repository.checkout)
  const storeBytes = getDirectorySize(store)
  const evidence = [
    backupBytes > 0 && `${formatSize(backupBytes)} of it is ignored files that sessions wrote: ${backupRoot}`,
    storeBytes > 0 && `Snapshots and unlanded work take ${formatSize(storeBytes)} in ${store}`,
  ].filter((line) => line !== false)
  return totalBytes - backupBytes + storeBytes > DISK_USAGE_WARNING_BYTES
    ? createWarning(summary, "Run `codeforge clean`.", evidence)
    : createOk(summary, evidence)
}
