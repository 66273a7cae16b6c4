// The only code that adds objects to the user's repository. "Publish" means that local copy: nothing here pushes.

import { mkdirSync } from "node:fs"
import { join, resolve } from "node:path"
import { lstatIfExists, type ObjectId, SUBMODULE_MODE } from "../../util/index.ts"
import { listCommitEntries } from "../diff.ts"
import { getCommonDir, getGitDir, getObjectStore } from "../directories.ts"
import { CODEFORGE_REF_PREFIX, updateRefs } from "../refs.ts"
import { formatAlternatesVariable, type GitOptions, queryGit, runGit, runGitForLines } from "../run.ts"
import { getLfsObjectPath, hasLfsObjects, listLfsHashes } from "./lfs.ts"
import { getSubmoduleStore, shareFile } from "./object-store.ts"
import { listObjects } from "./retention.ts"

interface Transfer {
  /** The user's working tree, or their clone of a submodule. */
  readonly directory: string
  /** The directory whose `objects` and `lfs` subdirectories hold the objects. */
  readonly store: string
  /** The `rev-list` arguments that select the commits. */
  readonly revisions: readonly string[]
}

function getTransferOptions({ store }: Transfer): GitOptions {
  return { useObjectStore: false, env: formatAlternatesVariable(join(store, "objects")) }
}

/** Copies the git and LFS objects of `transfer`. Returns whether there were any. */
async function copyObjects(transfer: Transfer): Promise<boolean> {
  const { directory, store, revisions } = transfer
  const options = getTransferOptions(transfer)
  const oids = await listObjects(directory, revisions, options)
  if (oids.length === 0) return false
  const commonDir = getCommonDir(getGitDir(directory))
  if (hasLfsObjects(store)) {
    const configuredStorage = await queryGit(directory, ["config", "lfs.storage"], { useObjectStore: false })
    const storage = resolve(commonDir, configuredStorage || "lfs")
    for (const hash of await listLfsHashes(directory, oids, options)) {
      shareFile(getLfsObjectPath(join(store, "lfs"), hash), getLfsObjectPath(storage, hash))
    }
  }
  const packDirectory = join(commonDir, "objects", "pack")
  mkdirSync(packDirectory, { recursive: true })
  const input = `${oids.join("\n")}\n`
  await runGit(directory, ["pack-objects", "--quiet", join(packDirectory, "pack")], { ...options, input })
  return true
}

/** Copies the submodule commits that the commits of `parent` record from `submoduleStore` to the user's clones. */
async function publishSubmoduleCommits(parent: Transfer, submoduleStore: string): Promise<void> {
  const options = getTransferOptions(parent)
  const commits = await runGitForLines(parent.directory, ["rev-list", ...parent.revisions], options)
  for (const { path, after } of await listCommitEntries(parent.directory, commits, options)) {
    const directory = join(parent.directory, path)
    if (after?.mode !== SUBMODULE_MODE || !lstatIfExists(join(directory, ".git"))) continue
    const transfer = { directory, store: submoduleStore, revisions: [after.oid, "--not", "--all"] }
    if (!(await copyObjects(transfer))) continue
    await publishSubmoduleCommits(transfer, submoduleStore)
    // The commit is on no branch of the submodule, so only this ref protects it from `git gc`.
    await updateRefs(directory, { [`${CODEFORGE_REF_PREFIX}/kept/${after.oid}`]: after.oid })
  }
}

/**
 * Copies the commits after `baseCommit`, up to `commit`, from the object store into the user's repository, with their
 * LFS objects and the commits that they record for submodules. Call it before a branch of the user's moves to `commit`.
 */
export async function publishCommits(
  checkout: string,
  commit: ObjectId,
  baseCommit: ObjectId | undefined,
): Promise<void> {
  const revisions = baseCommit ? [commit, `^${baseCommit}`] : [commit]
  const transfer = { directory: checkout, store: getObjectStore(checkout), revisions }
  await copyObjects(transfer)
  const submoduleStore = getSubmoduleStore(checkout)
  if (lstatIfExists(submoduleStore)) await publishSubmoduleCommits(transfer, submoduleStore)
}
