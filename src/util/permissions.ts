import { accessSync, type BigIntStats, chmodSync, constants } from "node:fs"
import { dirname, join } from "node:path"
import { CodeforgeError, getErrorCode } from "./errors.ts"
import { listTypedEntries, lstatIfExists, statIfExists } from "./files.ts"

/** Whether `error`, or its cause, is the file system's denial of access. */
export function isPermissionError(error: unknown): boolean {
  const code = getErrorCode(error instanceof CodeforgeError ? error.cause : error)
  return code === "EACCES" || code === "EPERM"
}

/** Whether this process is denied the `mode` of access to `path`. False if `path` does not exist. */
function isAccessDenied(path: string, mode: number): boolean {
  try {
    accessSync(path, mode)
    return false
  } catch (error) {
    return isPermissionError(error)
  }
}

/** Whether this process lacks the permission to read the file `path`, or to list and search the directory `path`. */
export function isUnreadable(path: string): boolean {
  if (isAccessDenied(path, constants.R_OK)) return true
  return isAccessDenied(path, constants.X_OK) && statIfExists(path)?.isDirectory() === true
}

/** Whether this process lacks the permission to list or change the entries of `directory`. */
export function isWriteProtected(directory: string): boolean {
  return isAccessDenied(directory, constants.R_OK | constants.W_OK | constants.X_OK)
}

/** Whether `stats` describe a directory that this process's user owns, and so may `chmod`. */
function isOwnedDirectory(stats: BigIntStats | undefined): stats is BigIntStats {
  return stats?.isDirectory() === true && Number(stats.uid) === process.getuid?.()
}

/**
 * Whether `directory` is write-protected and has another owner, as a container's volume does. `removePath` cannot empty
 * such a directory, and `movePath` cannot move it.
 */
export function isForeignDirectory(directory: string): boolean {
  return isWriteProtected(directory) && !isOwnedDirectory(lstatIfExists(directory))
}

/** If `path` is a write-protected directory that the user owns, gives them full access and returns its previous mode. */
export function grantOwnerAccess(path: string): number | undefined {
  const stats = isWriteProtected(path) && !isUnreadable(dirname(path)) ? lstatIfExists(path) : undefined
  if (!isOwnedDirectory(stats)) return undefined
  chmodSync(path, Number(stats.mode) | constants.S_IRWXU)
  return Number(stats.mode)
}

export function grantOwnerAccessRecursively(path: string): void {
  grantOwnerAccess(path)
  if (isUnreadable(path) || !lstatIfExists(path)?.isDirectory()) return
  for (const entry of listTypedEntries(path)) {
    if (entry.isDirectory()) grantOwnerAccessRecursively(join(path, entry.name))
  }
}
