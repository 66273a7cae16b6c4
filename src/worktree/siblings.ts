// Makes `../sibling` lead from a worktree to the same directory as from the checkout.
import { readlinkSync } from "node:fs"
import { readdir, rm, symlink } from "node:fs/promises"
import { dirname, join } from "node:path"
import { getErrorCode, isWithin, statIfExists } from "../util/index.ts"
import type { WorktreeLocation } from "./paths.ts"

/** Hidden directories, which tools find by searching upwards, and the names that Codeforge uses beside worktrees. */
const RESERVED_NAME = /^(\.|(pool|backups)$|[0-9a-f]{8}(\.|$))/i

/** Returns the names of the directories beside `checkout`. It is not among them: a link to it would run its code. */
async function listSiblingNames({ checkout, worktree }: WorktreeLocation): Promise<string[]> {
  const parent = dirname(checkout)
  const entries = await readdir(parent, { withFileTypes: true })
  return entries
    .filter(
      (entry) =>
        entry.isDirectory() || (entry.isSymbolicLink() && statIfExists(join(parent, entry.name))?.isDirectory()),
    )
    .map(({ name }) => name)
    .filter((name) => !RESERVED_NAME.test(name))
    .filter((name) => join(parent, name) !== checkout && !isWithin(join(parent, name), worktree))
}

/** Creates a symlink beside the worktree for each directory beside the checkout, and removes outdated ones. */
export async function linkSiblings(location: WorktreeLocation): Promise<void> {
  const sourceDirectory = dirname(location.checkout)
  const linkDirectory = dirname(location.worktree)
  const missingNames = new Set(await listSiblingNames(location))
  for (const entry of await readdir(linkDirectory, { withFileTypes: true })) {
    const link = join(linkDirectory, entry.name)
    const isInSourceDirectory = entry.isSymbolicLink() && dirname(readlinkSync(link)) === sourceDirectory
    const isExpected = missingNames.has(entry.name)
    // Another of the repository's checkouts may have created the link, for a sibling of its own.
    if (entry.isSymbolicLink() && isInSourceDirectory !== isExpected) await rm(link, { force: true })
    else missingNames.delete(entry.name)
  }
  const creations = [...missingNames].map((name) =>
    symlink(join(sourceDirectory, name), join(linkDirectory, name), "junction").catch((error) => {
      if (getErrorCode(error) !== "EEXIST") throw error
    }),
  )
  await Promise.all(creations)
}
