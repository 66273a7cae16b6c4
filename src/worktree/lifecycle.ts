// The file system side of creating and removing a worktree. src/session decides when, and records it.

import { mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs"
import { rmdir } from "node:fs/promises"
import { dirname, join } from "node:path"
import { isSystemMetadata, listAllEntries, lstatIfExists, removePath } from "../util/index.ts"
import { getCheckoutPointerPath, getProxyDirectory, type WorktreeLocation } from "./paths.ts"

export interface WorktreeLinks extends WorktreeLocation {
  /** The path of the symlink to `worktree` that lies inside the checkout. */
  readonly symlinkPath: string
}

/** Creates `directory` with a .gitignore that hides it from any enclosing repository. */
export function createIgnoredDirectory(directory: string): void {
  mkdirSync(directory, { recursive: true })
  const gitignorePath = join(directory, ".gitignore")
  if (!lstatIfExists(gitignorePath)) writeFileSync(gitignorePath, "*\n")
}

/** Removes `directory`, if it exists. Throws if it holds anything but operating system metadata. */
export async function removeEmptyDirectory(directory: string): Promise<void> {
  for (const name of listAllEntries(directory).filter(isSystemMetadata)) await removePath(join(directory, name))
  if (lstatIfExists(directory)) await rmdir(directory)
}

/** Writes the symlink and the pointer files that lead from the checkout to the worktree, and back. */
export function linkWorktree({ checkout, worktree, symlinkPath }: WorktreeLinks): void {
  writeFileSync(getCheckoutPointerPath(worktree), checkout)
  createIgnoredDirectory(dirname(symlinkPath))
  rmSync(symlinkPath, { force: true })
  symlinkSync(worktree, symlinkPath, "junction")
}

/**
 * Removes the symlink and the checkout pointer of a worktree whose files are gone. With `keepDirectory`, the pointer
 * stays, and `worktree` is recreated as an empty directory.
 */
export function unlinkWorktree(
  { worktree, symlinkPath }: WorktreeLinks,
  { keepDirectory }: { readonly keepDirectory: boolean },
): void {
  rmSync(symlinkPath, { force: true })
  if (keepDirectory) mkdirSync(worktree, { recursive: true })
  else rmSync(getCheckoutPointerPath(worktree), { force: true })
}

/** Removes the directory `worktree` with its checkout pointer and its proxy directory. */
export async function removeWorktreeDirectory(worktree: string): Promise<void> {
  await removePath(getProxyDirectory(worktree))
  await removePath(worktree)
  await removePath(getCheckoutPointerPath(worktree))
}
