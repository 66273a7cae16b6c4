import { chmodSync, existsSync } from "node:fs"
import { cp, mkdir, rename, rm } from "node:fs/promises"
import { dirname } from "node:path"
import { CodeforgeError, getErrorCode, getErrorMessage } from "./errors.ts"
import { grantOwnerAccess, grantOwnerAccessRecursively, isPermissionError } from "./permissions.ts"

/** Deletes `path` recursively, with the write-protected directories that the user owns. Succeeds if it does not exist. */
export async function removePath(path: string): Promise<void> {
  const removeRecursively = (): Promise<void> => rm(path, { recursive: true, force: true, maxRetries: 3 })
  try {
    await removeRecursively().catch((error) => {
      if (!isPermissionError(error)) throw error
      grantOwnerAccessRecursively(path)
      return removeRecursively()
    })
  } catch (error) {
    if (!isPermissionError(error)) throw error
    throw new CodeforgeError("WORKTREE_UNAVAILABLE", `Codeforge has no permission to delete ${path}.`, {
      hint: "Stop any container that uses it, delete it as its owner or with sudo, then try again.",
      details: [getErrorMessage(error)],
      cause: error,
    })
  }
}

/** Moves `source` to `destination`, creating parent directories. Across file systems it copies, then deletes. */
export async function movePath(source: string, destination: string): Promise<void> {
  await mkdir(dirname(destination), { recursive: true })
  // Moving a directory to another parent rewrites its ".." entry, which needs write permission.
  const originalMode = grantOwnerAccess(source)
  try {
    await renameOrCopy(source, destination)
  } finally {
    if (originalMode !== undefined) chmodSync(existsSync(source) ? source : destination, originalMode)
  }
}

async function renameOrCopy(source: string, destination: string): Promise<void> {
  try {
    await rename(source, destination)
  } catch (error) {
    if (getErrorCode(error) !== "EXDEV") throw error
    await cp(source, destination, { recursive: true, preserveTimestamps: true, verbatimSymlinks: true })
    await removePath(source)
  }
}
