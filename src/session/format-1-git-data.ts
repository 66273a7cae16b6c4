// The step of the migration to format 2 that moves Codeforge's git data out of the user's repository. It is idempotent,
// and copies everything before it deletes the original. Names are spelled out, as in the other steps.

import { join } from "node:path"
import {
  copyBorrowedObjects,
  copyWorktreeState,
  ensureObjectStore,
  findBranchWorktree,
  getCommonDir,
  getGitDir,
  getSessionGitDir,
  getSubmoduleStore,
  linkGitDir,
  listObjects,
  preparePrivateGitDir,
  type RefValues,
  readRefs,
  readStashEntries,
  resolveRevision,
  retainObjects,
  updateRefs,
} from "../git/index.ts"
import { listDirectory, lstatIfExists, removePath } from "../util/index.ts"
import { linkSubmodule, walkSubmodules } from "../worktree/index.ts"
import { claimWorktreesDirectory, type WorktreesLocation } from "./worktrees-directory.ts"

const SESSION_REF = /^refs\/(?:heads\/codeforge\/([0-9a-f]{8})|codeforge\/([0-9a-f]{8})\/stash)$/

/** Gives each submodule that is a linked worktree of the user's clone a private git directory. */
async function convertSubmodules(checkout: string, worktree: string): Promise<void> {
  const store = getSubmoduleStore(checkout)
  for await (const submodule of walkSubmodules({ checkout, worktree })) {
    const { gitDir } = submodule
    const linkedGitDir = getGitDir(submodule.worktree)
    const isLinked = getCommonDir(linkedGitDir) !== linkedGitDir && lstatIfExists(join(submodule.checkout, ".git"))
    if (isLinked) {
      await preparePrivateGitDir(submodule, { store, branch: "codeforge/unborn" })
      await copyWorktreeState(linkedGitDir, gitDir)
      // No ref of the user's clone may protect a commit that was made here.
      const oids = await listObjects(gitDir, ["HEAD", "--indexed-objects", "--not", "--branches", "--remotes"])
      await copyBorrowedObjects(gitDir, oids)
    }
    if (lstatIfExists(gitDir)) await linkSubmodule(submodule, store)
    if (isLinked) await removePath(linkedGitDir)
  }
}

/** Creates the private git directory of the session `id` from its linked worktree, its branch and its stash. */
async function convertSession(location: WorktreesLocation, id: string, userRefs: RefValues): Promise<void> {
  const { checkout, gitCommonDir, worktreesDirectory } = location
  const branch = `codeforge/${id}`
  const stashRef = `refs/codeforge/${id}/stash`
  const worktree = join(worktreesDirectory, id)
  const gitDir = getSessionGitDir(gitCommonDir, id)
  const linkedGitDir = join(gitCommonDir, "worktrees", `codeforge-${id}`)
  const store = await ensureObjectStore(checkout)
  const addedStashEntries = userRefs.has(stashRef) ? await readStashEntries(checkout, stashRef) : []
  await preparePrivateGitDir({ checkout, gitDir }, { store, branch, addedStashEntries })

  const tip = userRefs.get(`refs/heads/${branch}`)
  if (tip) await updateRefs(gitDir, { [`refs/heads/${branch}`]: tip })
  const hasWorktree = lstatIfExists(join(worktree, ".git")) !== undefined
  if (lstatIfExists(linkedGitDir) && getGitDir(worktree) !== gitDir) await copyWorktreeState(linkedGitDir, gitDir)
  if (hasWorktree) linkGitDir(worktree, gitDir)
  const userHistory = ["--exclude=codeforge/*", "--branches", "--remotes"]
  const roots = ["--all", "--reflog", "--indexed-objects"]
  await copyBorrowedObjects(store, await listObjects(gitDir, [...roots, "--not", ...userHistory]))
  if (hasWorktree) await convertSubmodules(checkout, worktree)
  await removePath(linkedGitDir)
}

/** Copies the retention refs and the backup refs among `userRefs` to the object store. Fetched refs are not needed. */
async function moveRetentionRefs(checkout: string, userRefs: RefValues): Promise<void> {
  const userHead = await resolveRevision(checkout, "HEAD")
  for (const [ref, oid] of userRefs) {
    if (/^refs\/codeforge\/replaced\/\d+$/.test(ref)) {
      // The suffix keeps the new refs from being below the old one, which git does not allow.
      await retainObjects(checkout, `${ref}-migrated`, { refs: { tree: oid }, baseCommit: userHead })
    } else if (ref.endsWith("/trees")) {
      const prefix = ref.slice(0, -"/trees".length)
      const refs = { trees: oid, commit: userRefs.get(`${prefix}/commit`) }
      await retainObjects(checkout, prefix, { refs, baseCommit: userRefs.get(`${prefix}/head`) })
    }
  }
}

/** Whether `ref` is one that format 1 created, and that no working tree of the user's has checked out. */
async function isObsoleteRef(checkout: string, ref: string): Promise<boolean> {
  if (ref.startsWith("refs/codeforge/")) return !ref.endsWith("/base") && !ref.startsWith("refs/codeforge/kept/")
  return SESSION_REF.test(ref) && !(await findBranchWorktree(checkout, ref.slice("refs/heads/".length)))
}

/** Moves every session's git directory, branch and stash, and all of refs/codeforge/, out of the user's repository. */
export async function migrateGitData(location: WorktreesLocation): Promise<void> {
  const { checkout, gitCommonDir, worktreesDirectory } = location
  const userRefs = await readRefs(checkout, ["refs/codeforge", "refs/heads/codeforge"])
  const ids = new Set([
    ...[...userRefs.keys()].flatMap((ref) => SESSION_REF.exec(ref)?.slice(1).find(Boolean) ?? []),
    ...listDirectory(join(gitCommonDir, "worktrees")).flatMap(
      (name) => /^codeforge-([0-9a-f]{8})$/.exec(name)?.[1] ?? [],
    ),
  ])
  if (lstatIfExists(worktreesDirectory)) claimWorktreesDirectory(location)
  if (userRefs.size > 0) await moveRetentionRefs(checkout, userRefs)
  for (const id of ids) await convertSession(location, id, userRefs)

  const deletions: Record<string, undefined> = {}
  for (const ref of userRefs.keys()) {
    if (await isObsoleteRef(checkout, ref)) deletions[ref] = undefined
  }
  if (userRefs.size > 0) await updateRefs(checkout, deletions)
}
