import { copyFile, utimes } from "node:fs/promises"
import { join } from "node:path"
import {
  BoundedMap,
  CodeforgeError,
  computeSha256,
  formatCount,
  getPaths,
  lstatIfExists,
  type ObjectId,
} from "../util/index.ts"
import { getGitDir, getObjectStore } from "./directories.ts"
import { listFlaggedPaths } from "./index-marks.ts"
import { findCaseMismatches, renameToMatchCase, stageDiskCase } from "./path-case.ts"
import { resolveRevision } from "./refs.ts"
import { decodeRawPath, type GitOptions, joinNulFields, runGit, toConfigArgs } from "./run.ts"
import { readStatus, resolveRawPath, type WorkingTreeStatus } from "./status.ts"
import { getLooseObjectPath, importWorktreeObjects } from "./store/object-store.ts"
import { getCommitTree, listTreeEntries, withTemporaryIndex } from "./trees.ts"

/** The status and content of a working tree at one moment. */
export interface Snapshot extends WorkingTreeStatus {
  /** All tracked and untracked files, but no ignored ones. */
  readonly tree: ObjectId
  /** The user's untracked files over `MAX_UNTRACKED_FILE_BYTES`. They are not in `tree`. */
  readonly oversized: readonly string[]
}

const MAX_UNTRACKED_FILE_COUNT = 100_000
const MAX_UNTRACKED_FILE_BYTES = 100 * 1024 * 1024
/** Two writes within this interval can leave a file with the same timestamp. */
const TIMESTAMP_RESOLUTION_MS = 50n
const MAX_CACHED_TREES = 200

/** The latest tree of each working directory. It avoids hashing the same uncommitted files again on every turn. */
const treeCache = new BoundedMap<string, { readonly fingerprint: string; readonly tree: ObjectId }>(MAX_CACHED_TREES)

/** Updates the index entries of `rawPaths` from the files in `directory`, and removes those of missing files. */
export async function stageFiles(directory: string, rawPaths: readonly string[], options?: GitOptions): Promise<void> {
  if (rawPaths.length === 0) return
  const config = toConfigArgs({ "core.splitIndex": false, "core.safecrlf": false })
  const args = [...config, "update-index", "--add", "--remove", "--replace", "-z", "--stdin"]
  await runGit(directory, args, { ...options, input: joinNulFields(rawPaths) })
}

/** Writes the tree that the index of `directory` would have with `rawPaths` staged. The index itself is unchanged. */
function writeTree(directory: string, rawPaths: readonly string[]): Promise<ObjectId> {
  return withTemporaryIndex(async (options, temporaryIndexPath) => {
    const indexPath = join(getGitDir(directory), "index")
    const stats = lstatIfExists(indexPath)
    if (stats) {
      await copyFile(indexPath, temporaryIndexPath)
      // Git trusts an entry's stat data only if it is older than the index, so a newer copy could hide an edit.
      await utimes(temporaryIndexPath, stats.atime, stats.mtime)
    }
    await stageFiles(directory, rawPaths, options)
    return runGit(directory, ["write-tree"], options)
  })
}

/** Returns a hash of `status` and the stat data of `rawPaths`; `undefined` if a later edit might not change it. */
function computeFingerprint(
  directory: string,
  status: WorkingTreeStatus,
  rawPaths: readonly string[],
): string | undefined {
  const newestReliableTime = BigInt(Date.now()) - TIMESTAMP_RESOLUTION_MS
  const fileStats = rawPaths.map((rawPath) => lstatIfExists(resolveRawPath(directory, rawPath)))
  if (fileStats.some((stats) => stats && (stats.ctimeMs > newestReliableTime || stats.isDirectory()))) return undefined
  const statData = fileStats.map((stats) => `${stats?.ino} ${stats?.size} ${stats?.mtimeNs} ${stats?.ctimeNs}`)
  return computeSha256([status.head, ...status.records, ...rawPaths, ...statData].join("\0"))
}

/** Returns the tree of the files that `status` describes, and writes it unless it is cached. */
async function captureTree(directory: string, status: WorkingTreeStatus): Promise<ObjectId> {
  if (status.records.length === 0) return getCommitTree(directory, status.head)
  const rawPaths = [...status.unstaged, ...status.untracked]
  const fingerprint = computeFingerprint(directory, status, rawPaths)
  const cached = treeCache.get(directory)
  if (cached && cached.fingerprint === fingerprint) {
    // The tree may be unreferenced, so `git gc` may have pruned it.
    const isInStore = lstatIfExists(getLooseObjectPath(getObjectStore(directory), cached.tree)) !== undefined
    if (isInStore || (await resolveRevision(directory, `${cached.tree}^{tree}`))) return cached.tree
  }
  const tree = await writeTree(directory, rawPaths)
  if (fingerprint) treeCache.set(directory, { fingerprint, tree })
  return tree
}

/** Takes a snapshot of the user's working tree, without changing its files or its index. */
export async function snapshotCheckout(checkout: string): Promise<Snapshot> {
  const fullStatus = await readStatus(checkout, "user")
  if (fullStatus.untracked.length > MAX_UNTRACKED_FILE_COUNT) {
    const limit = formatCount(MAX_UNTRACKED_FILE_COUNT, "untracked file")
    throw new CodeforgeError("LIMIT_EXCEEDED", `The checkout has more than ${limit}, too many to copy.`, {
      hint: "Add their directories to .gitignore or .git/info/exclude.",
    })
  }
  const isOversized = (rawPath: string): boolean =>
    (lstatIfExists(resolveRawPath(checkout, rawPath))?.size ?? 0) > MAX_UNTRACKED_FILE_BYTES
  const oversized = new Set(fullStatus.untracked.filter(isOversized))
  const status = { ...fullStatus, untracked: fullStatus.untracked.filter((rawPath) => !oversized.has(rawPath)) }
  return { ...status, oversized: [...oversized].map(decodeRawPath), tree: await captureTree(checkout, status) }
}

/** The trees of a worktree's previous snapshot: without the session's change, and with it. */
interface PreviousTrees {
  readonly baseTree: ObjectId
  readonly workTree: ObjectId
}

/** Completes case-only renames that were made on disk alone (`mv`) or in the index alone (`git mv a/x A/x`). */
async function reconcilePathCase(directory: string, previous: PreviousTrees): Promise<void> {
  const mismatches = await findCaseMismatches(directory)
  if (mismatches.length === 0) return
  const basePaths = new Set(getPaths(await listTreeEntries(directory, previous.baseTree)))
  const workPaths = new Set(getPaths(await listTreeEntries(directory, previous.workTree)))
  const pathsRenamedInIndex = mismatches
    .filter(({ indexPath, diskPath }) => workPaths.has(diskPath) && !basePaths.has(indexPath))
    .map(({ indexPath }) => indexPath)
  renameToMatchCase(directory, pathsRenamedInIndex)
  await stageDiskCase(directory, await findCaseMismatches(directory))
}

/**
 * Takes a snapshot of a session's worktree. First it clears the index flags and completes the case-only renames that
 * would hide an edit from git. Untracked files within `forcedIgnoredPaths` count as ignored.
 */
export async function snapshotWorktree(
  directory: string,
  forcedIgnoredPaths: readonly string[],
  previous: PreviousTrees,
): Promise<Snapshot> {
  await reconcilePathCase(directory, previous)
  const readWorktreeStatus = (): Promise<WorkingTreeStatus> => readStatus(directory, "session", { forcedIgnoredPaths })
  const [status, flaggedPaths] = await Promise.all([readWorktreeStatus(), listFlaggedPaths(directory)])
  // Files outside a sparse checkout are not on disk, and keep their flag.
  const hiddenPaths = flaggedPaths.filter((rawPath) => lstatIfExists(resolveRawPath(directory, rawPath)))
  if (hiddenPaths.length === 0) return snapshotFromStatus(directory, status)
  for (const flag of ["--no-assume-unchanged", "--no-skip-worktree"]) {
    await runGit(directory, ["update-index", flag, "-z", "--stdin"], { input: joinNulFields(hiddenPaths) })
  }
  return snapshotFromStatus(directory, await readWorktreeStatus())
}

/** Completes a current `status` of `directory` to a snapshot. No index flag may hide an edit. */
export async function snapshotFromStatus(directory: string, status: WorkingTreeStatus): Promise<Snapshot> {
  const tree = await captureTree(directory, status)
  importWorktreeObjects(directory)
  return { ...status, oversized: [], tree }
}

/** Returns the snapshot of a worktree that has neither files nor an index, without reading it. */
export async function snapshotEmptyWorktree(
  directory: string,
  { head, branch }: Pick<Snapshot, "head" | "branch">,
): Promise<Snapshot> {
  const noPaths = { dirty: [], unstaged: [], untracked: [], ignored: [], editedSubmodules: [], oversized: [] }
  return { ...noPaths, records: [], head, branch, tree: await getCommitTree(directory, undefined) }
}
