// Performs a write to the user's files and branch, or resumes one from whatever state a crash left.

import { readFileSync } from "node:fs"
import { join } from "node:path"
import { z } from "zod"
import {
  advanceBranch,
  diffCommits,
  diffTrees,
  fastForward,
  findCaseRenames,
  getBranchTip,
  getCommitTree,
  getCurrentBranch,
  getGitDir,
  isAncestor,
  isCaseInsensitive,
  publishCommits,
  readBlob,
  readVersionsOnDisk,
  resolveRawPath,
  stageCaseRenames,
  stageEntries,
  writeEntries,
} from "../../git/index.ts"
import type { Repository } from "../../session/index.ts"
import { waitForGitLock } from "../../storage/index.ts"
import { CodeforgeError, type DiffEntry, getPaths, lstatIfExists, SUBMODULE_MODE } from "../../util/index.ts"

/** A git lock file that was created this long after a write began belongs to one of the user's commands. */
const OWN_LOCK_WINDOW_MS = 60_000

export const pendingWriteSchema = z.object({
  hostSessionId: z.string(),
  /** In ms since the epoch. */
  startedAt: z.number(),
  /** The user's working tree to update from the tree `from` to the tree `to`. Missing if only a branch moves. */
  directory: z.string().optional(),
  from: z.string(),
  to: z.string(),
  /** The branch that a landing or its undo moves from `tip` to `commit`. Missing for an apply. */
  branch: z.object({ name: z.string(), tip: z.string().optional(), commit: z.string() }).optional(),
  /** `event` and `summary` go to the audit log when the write completes. */
  event: z.enum(["merged", "forced", "applied", "undone"]),
  summary: z.string(),
  /** Set for a landing by `--no-squash` that has commits of the agent's. */
  hasAgentCommits: z.boolean().optional(),
  /** The user's files and branch are written, and only the session's state remains to be updated. */
  completed: z.boolean().optional(),
})

/** A landing, its undo or an apply. It is stored before it begins, so that any process can complete it. */
export type PendingWrite = z.infer<typeof pendingWriteSchema>

/** The entries of a write, grouped by the content of their files on disk. */
interface FileStates {
  readonly unwritten: DiffEntry[]
  /** Missing or truncated, as after a crash or on a full disk. `before` is the version on disk. */
  readonly partiallyWritten: DiffEntry[]
  readonly written: DiffEntry[]
  /** Any other content, which the write did not produce. */
  readonly edited: DiffEntry[]
}

/** Returns true if the file on disk is a prefix of the entry's new content. */
async function isTruncated(directory: string, { rawPath, after }: DiffEntry): Promise<boolean> {
  const path = resolveRawPath(directory, rawPath)
  if (!after || !lstatIfExists(path)?.isFile()) return false
  const expectedContent = await readBlob(directory, after.oid)
  if (!expectedContent) return false
  const content = readFileSync(path)
  return expectedContent.subarray(0, content.length).equals(content)
}

async function readFileStates({ directory, from, to }: PendingWrite): Promise<FileStates> {
  const states: FileStates = { unwritten: [], partiallyWritten: [], written: [], edited: [] }
  if (!directory) return states
  const entries = await diffTrees(directory, from, to)
  const versions = await readVersionsOnDisk(directory, entries)
  for (const entry of entries) {
    const version = versions.get(entry.rawPath)
    const isGitlink = (entry.before ?? entry.after)?.mode === SUBMODULE_MODE
    if (isGitlink || version?.oid === entry.before?.oid) states.unwritten.push(entry)
    else if (version?.oid === entry.after?.oid) states.written.push(entry)
    else if (!version || (await isTruncated(directory, entry)))
      states.partiallyWritten.push({ ...entry, before: version })
    else states.edited.push(entry)
  }
  return states
}

/** Returns true if `write` has written any of its files, even partly. */
export async function hasWrittenFiles(write: PendingWrite): Promise<boolean> {
  const { written, partiallyWritten } = await readFileStates(write)
  return written.length + partiallyWritten.length > 0
}

function isDirectoryMissing({ directory }: PendingWrite): boolean {
  return directory !== undefined && !lstatIfExists(directory)
}

/** Returns the paths of `write` that hold neither their old nor their new content. */
export async function findPathsEditedSinceWrite(write: PendingWrite): Promise<string[]> {
  if (isDirectoryMissing(write)) return []
  return getPaths((await readFileStates(write)).edited)
}

/** Writes the files of `entries`. For a landing, also updates the index and then the branch. */
async function writeWithPlumbing(cwd: string, write: PendingWrite, entries: readonly DiffEntry[]): Promise<void> {
  const { directory, branch, from, to } = write
  if (directory) {
    await writeEntries(directory, entries)
    const allEntries = await diffTrees(directory, from, to)
    await stageCaseRenames(directory, allEntries)
    if (branch) {
      const committedEntries = await diffCommits(directory, branch.tip, branch.commit)
      await stageEntries(directory, [...allEntries, ...committedEntries])
    }
  }
  if (branch)
    await advanceBranch(cwd, branch.name, {
      from: branch.tip,
      to: branch.commit,
      reason: write.event === "undone" ? "undo merge" : "merge",
    })
}

/** Returns true if the write's commit is on its branch and, for an undo, the undone one no longer is. */
async function hasLanded(cwd: string, { branch, event }: PendingWrite): Promise<boolean> {
  if (!branch) return false
  const tip = await getBranchTip(cwd, branch.name)
  if (!tip) return false
  if (event === "undone" && branch.tip && (await isAncestor(cwd, branch.tip, tip))) return false
  return tip === branch.commit || isAncestor(cwd, branch.commit, tip)
}

/** Returns true if the write's branch has another tip than expected, or is no longer checked out in its directory. */
async function hasTargetMoved(cwd: string, { directory, branch }: PendingWrite): Promise<boolean> {
  if (!branch) return false
  const [tip, currentBranch] = await Promise.all([
    getBranchTip(cwd, branch.name),
    directory ? getCurrentBranch(directory) : branch.name,
  ])
  return tip !== branch.tip || currentBranch !== branch.name
}

/**
 * Returns true if `git merge --ff-only` can perform `write`. It refuses to overwrite the uncommitted files that a
 * change includes, takes the new path of a non-ASCII case-only rename for an untracked file, and renames no directory.
 */
async function canFastForward(cwd: string, { directory, branch, from, to, event }: PendingWrite): Promise<boolean> {
  if (event === "undone") return false
  if (!directory || !branch || from !== (await getCommitTree(cwd, branch.tip))) return false
  if (!isCaseInsensitive(directory)) return true
  return findCaseRenames(directory, await diffTrees(directory, from, to)).length === 0
}

/** Returns the entries that are still to be written. Throws if a file has changed since `write.from` was read. */
async function listEntriesToWrite(write: PendingWrite): Promise<DiffEntry[]> {
  const { unwritten, edited, partiallyWritten } = await readFileStates(write)
  const changedPaths = getPaths([...edited, ...partiallyWritten])
  if (changedPaths.length === 0) return unwritten
  throw new CodeforgeError("CHECKOUT_CHANGED", "Nothing was written: these files have just changed in the checkout.", {
    hint: "An editor or another session wrote them. Run the command again to build on their new content.",
    details: changedPaths,
  })
}

function assertIndexUnlocked(directory: string): void {
  const lockPath = join(getGitDir(directory), "index.lock")
  if (!lstatIfExists(lockPath)) return
  throw new CodeforgeError("CHECKOUT_LOCKED", "Nothing was written: git has locked your checkout.", {
    hint: "If no git command is running there, delete this file. Then run the command again.",
    details: [lockPath],
  })
}

export interface PerformWriteOptions {
  /** Called after all preconditions have passed, and before anything is written. */
  onStart(): void
  /** The timeout of a fast-forward. */
  readonly timeoutMs: number
}

/** Performs `write` in the repository at `cwd`. Returns false, and writes nothing, if the target has moved. */
export async function performWrite(
  cwd: string,
  write: PendingWrite,
  { onStart, timeoutMs }: PerformWriteOptions,
): Promise<boolean> {
  const { directory, branch } = write
  const isFastForward = directory && branch && (await canFastForward(cwd, write))
  const entries = isFastForward ? [] : await listEntriesToWrite(write)
  if (directory && branch) assertIndexUnlocked(directory)
  if (branch) await publishCommits(cwd, branch.commit, branch.tip)
  if (await hasTargetMoved(cwd, write)) return false

  onStart()
  if (!isFastForward) {
    await writeWithPlumbing(cwd, write, entries)
    return true
  }
  const { output } = await fastForward(directory, branch.commit, timeoutMs)
  if (await hasLanded(cwd, write)) return true
  if (await hasTargetMoved(cwd, write)) return false
  throw new CodeforgeError("FAST_FORWARD_FAILED", "Not merged: git would not update your checkout.", {
    hint: "Fix that, then run /merge again.",
    details: [output],
  })
}

/** Waits for the git lock files that an interrupted landing may have left, and removes them once they are stale. */
async function waitForOwnGitLocks(
  repository: Repository,
  { directory, branch, startedAt }: PendingWrite,
): Promise<void> {
  if (!branch) return
  const gitDir = getGitDir(directory ?? repository.checkout)
  const lockPaths = [
    ...["index", "HEAD", "ORIG_HEAD"].map((name) => join(gitDir, `${name}.lock`)),
    join(repository.gitCommonDir, "refs/heads", `${branch.name}.lock`),
  ]
  for (const lockPath of lockPaths) {
    const stats = lstatIfExists(lockPath)
    if (stats && Number(stats.mtimeMs) < startedAt + OWN_LOCK_WINDOW_MS) await waitForGitLock(lockPath)
  }
}

/**
 * Completes an interrupted `write`, and leaves the files that the user has edited since as they are. Returns false if
 * the write must be dropped: it had written nothing, its directory is gone, or its target has moved.
 */
export async function resumeWrite(repository: Repository, write: PendingWrite): Promise<boolean> {
  const { checkout } = repository
  await waitForOwnGitLocks(repository, write)
  if (await hasLanded(checkout, write)) return true
  if (isDirectoryMissing(write) || (await hasTargetMoved(checkout, write))) return false
  if (!(await hasWrittenFiles(write))) return false
  const { unwritten, partiallyWritten } = await readFileStates(write)
  // The user's `git gc` may have pruned the commit since the crash.
  if (write.branch) await publishCommits(checkout, write.branch.commit, write.branch.tip)
  await writeWithPlumbing(checkout, write, [...unwritten, ...partiallyWritten])
  return true
}
