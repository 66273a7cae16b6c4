// Protects objects from garbage collection, both the user's and Codeforge's, without a ref of the user's reaching them.

import { join } from "node:path"
import { waitForGitLock } from "../../storage/index.ts"
import { lstatIfExists, type ObjectId, readTextIfExists, settleBoth } from "../../util/index.ts"
import { getCommonDir, getGitDir } from "../directories.ts"
import { listRefs, updateRefs } from "../refs.ts"
import { type GitOptions, runGit, runGitForLines } from "../run.ts"
import { ensureObjectStore, getLooseObjectPath, listPacks, mergeShallowFile } from "./object-store.ts"

/** The last component of the ref to a base commit. It is the only kind of ref that is also in the user's repository. */
export const BASE_REF_NAME = "base"

/** Returns the ids of the objects that the `rev-list` arguments or standard input select. Never fetches a missing one. */
export async function listObjects(cwd: string, args: readonly string[], options?: GitOptions): Promise<ObjectId[]> {
  const flags = ["--objects", "--no-object-names", "--missing=allow-any", "--ignore-missing"]
  return runGitForLines(cwd, ["rev-list", ...flags, ...args], options)
}

/** Returns the ids of the objects in `store` that `tips` reach, and that `baseCommit` does not. */
export function listObjectsAboveBase(
  store: string,
  tips: readonly string[],
  baseCommit?: ObjectId,
): Promise<ObjectId[]> {
  // If no tip is a commit, git does not exclude the tree of an excluded commit.
  const exclusions = baseCommit ? [`^${baseCommit}`, `^${baseCommit}^{tree}`] : []
  return listObjects(store, ["--stdin"], { input: `${[...tips, ...exclusions].join("\n")}\n` })
}

/**
 * Copies those of `oids` into `store` that it only borrows. Git does not write an object that the user has, such as a
 * staged file, and their `git gc` deletes it once nothing of theirs refers to it.
 */
export async function copyBorrowedObjects(store: string, oids: readonly ObjectId[]): Promise<void> {
  const candidates = oids.filter((oid) => !lstatIfExists(getLooseObjectPath(store, oid)))
  if (candidates.length === 0) return
  const skipOwnPacks = listPacks(store).map((pack) => `--keep-pack=${pack}.pack`)
  const args = ["pack-objects", "--quiet", "--non-empty", ...skipOwnPacks, join(store, "objects", "pack", "pack")]
  await runGit(store, args, { input: `${candidates.join("\n")}\n` })
}

async function updateUnlockedRefs(
  cwd: string,
  gitDir: string,
  refs: Record<string, ObjectId | undefined>,
): Promise<void> {
  const isCurrent = ([ref, oid]: [string, ObjectId | undefined]): boolean =>
    oid !== undefined && readTextIfExists(join(gitDir, ref)) === `${oid}\n`
  if (Object.entries(refs).every(isCurrent)) return
  for (const ref of Object.keys(refs)) await waitForGitLock(join(gitDir, `${ref}.lock`))
  await updateRefs(cwd, refs)
}

export interface RetainedObjects {
  /** The objects to protect, by the last components of their refs. A value of `undefined` deletes that ref. */
  readonly refs: Readonly<Record<string, ObjectId | undefined>>
  /** The user's commit that the objects build on. */
  readonly baseCommit: ObjectId | undefined
}

/**
 * Sets refs below `prefix` in the object store. A ref in the user's repository protects `baseCommit`, and the store gets
 * its own copy of every other object that `refs` reach.
 */
export async function retainObjects(checkout: string, prefix: string, objects: RetainedObjects): Promise<void> {
  const { refs, baseCommit } = objects
  const store = await ensureObjectStore(checkout)
  const commonDir = getCommonDir(getGitDir(checkout))
  const baseRef = { [`${prefix}/${BASE_REF_NAME}`]: baseCommit }
  const storeRefs = Object.fromEntries(Object.entries(refs).map(([name, oid]) => [`${prefix}/${name}`, oid]))
  const tips = Object.values(refs).filter((oid) => oid !== undefined)
  mergeShallowFile({ from: commonDir, to: store })
  if (tips.length > 0) await copyBorrowedObjects(store, await listObjectsAboveBase(store, tips, baseCommit))
  await settleBoth(
    updateUnlockedRefs(store, store, { ...storeRefs, ...baseRef }),
    updateUnlockedRefs(checkout, commonDir, baseRef),
  )
}

/** Deletes every ref that `retainObjects` set below `prefix`. */
export async function releaseObjects(checkout: string, prefix: string): Promise<void> {
  const names = (await listRefs(await ensureObjectStore(checkout), prefix)).map((ref) => ref.slice(prefix.length + 1))
  const refs = Object.fromEntries(names.map((name) => [name, undefined]))
  await retainObjects(checkout, prefix, { refs, baseCommit: undefined })
}
