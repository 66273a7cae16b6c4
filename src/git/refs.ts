import { join } from "node:path"
import {
  BoundedMap,
  computeFilesHash,
  getErrorMessage,
  logInfo,
  lstatIfExists,
  type ObjectId,
  removePath,
  walkFiles,
} from "../util/index.ts"
import { createGitClient } from "./client.ts"
import { LOG_FLAGS } from "./commit.ts"
import { isSessionGitDir } from "./directories.ts"
import { queryGit, runGit, runGitForLines } from "./run.ts"

/** The prefix of every ref that Codeforge creates for its own use. */
export const CODEFORGE_REF_PREFIX = "refs/codeforge"

/** The age at which `packed-refs.lock` is stale: far longer than a very large repository takes to pack its refs. */
const STALE_LOCK_AGE_MS = 60_000

/** Returns the object id of `revision`, or `undefined` if it does not exist. */
export function resolveRevision(cwd: string, revision: string): Promise<ObjectId | undefined> {
  return queryGit(cwd, ["rev-parse", "--verify", "--quiet", "--end-of-options", revision])
}

/** Returns the commit of the local `branch`, or `undefined` if it does not exist. */
export function getBranchTip(cwd: string, branch: string): Promise<ObjectId | undefined> {
  // Unlike rev-parse, show-ref does not accept a revision expression such as "main~1".
  return queryGit(cwd, ["show-ref", "--verify", "--hash", `refs/heads/${branch}`])
}

/** Whether `ancestor` is reachable from `descendant`. A commit is its own ancestor. */
export async function isAncestor(cwd: string, ancestor: ObjectId, descendant: ObjectId): Promise<boolean> {
  return (await queryGit(cwd, ["merge-base", "--is-ancestor", ancestor, descendant])) !== undefined
}

/** Returns the newest commit that `commit` shares with any of `others`, or `undefined` if they are unrelated. */
export function findMergeBase(
  cwd: string,
  commit: ObjectId,
  others: readonly ObjectId[],
): Promise<ObjectId | undefined> {
  return queryGit(cwd, ["merge-base", commit, ...others])
}

/** If `error` was caused by a stale `packed-refs.lock`, removes that and returns true. */
async function removeStalePackedRefsLock(error: unknown): Promise<boolean> {
  const packedRefsPath = /'(.*packed-refs)\.lock'/.exec(getErrorMessage(error))?.[1]
  if (!packedRefsPath) return false
  const lockPath = `${packedRefsPath}.lock`
  const stats = lstatIfExists(lockPath)
  if (!stats || Date.now() - Number(stats.mtimeMs) <= STALE_LOCK_AGE_MS) return false
  logInfo(`Removing the stale lock ${lockPath}.`)
  await Promise.all([removePath(lockPath), removePath(`${packedRefsPath}.new`)])
  return true
}

/** Sets all `refs`, keyed by full name, in one transaction. A value of `undefined` deletes the ref. */
export async function updateRefs(cwd: string, refs: Readonly<Record<string, ObjectId | undefined>>): Promise<void> {
  const args = ["update-ref", "--no-deref", "--stdin"]
  const commands = Object.entries(refs).map(([ref, oid]) => (oid ? `update ${ref} ${oid}\n` : `delete ${ref}\n`))
  const input = commands.join("")
  try {
    await runGit(cwd, args, { input, useObjectStore: false })
  } catch (error) {
    // Deleting any ref takes the packed-refs lock, so a crash during an earlier call can have left it behind.
    if (!(await removeStalePackedRefsLock(error))) throw error
    await runGit(cwd, args, { input, useObjectStore: false })
  }
}

/** Moves `branch` to `to`, and throws unless it is at `from`. If `from` is undefined, the branch must not exist. */
export async function advanceBranch(
  cwd: string,
  branch: string,
  {
    from,
    to,
    reason = "merge",
  }: { readonly from: ObjectId | undefined; readonly to: ObjectId; readonly reason?: string },
): Promise<void> {
  await runGit(cwd, ["update-ref", "-m", `codeforge: ${reason}`, `refs/heads/${branch}`, to, from ?? ""], {
    useObjectStore: false,
  })
}

/** Sets `branch` to `commit` (unborn if undefined) and points HEAD at it. The index and the files are unchanged. */
export async function attachHead(cwd: string, branch: string, commit: ObjectId | undefined): Promise<void> {
  await updateRefs(cwd, { [`refs/heads/${branch}`]: commit })
  await runGit(cwd, ["symbolic-ref", "HEAD", `refs/heads/${branch}`], { useObjectStore: false })
}

/** Returns the name of the checked-out branch, or `undefined` if HEAD is detached. */
export async function getCurrentBranch(cwd: string): Promise<string | undefined> {
  return (await queryGit(cwd, ["branch", "--show-current"])) || undefined
}

/** Returns the commit of each local branch whose name matches the shell wildcard `pattern`. */
export async function listBranchTips(cwd: string, pattern: string): Promise<Map<string, ObjectId>> {
  const { branches } = await createGitClient(cwd).branch(["--list", "--no-abbrev", "--no-color", pattern])
  return new Map(Object.values(branches).map(({ name, commit }) => [name, commit]))
}

/** Returns the path of the working tree in which `branch` is checked out, if there is one. */
export async function findBranchWorktree(cwd: string, branch: string): Promise<string | undefined> {
  const output = await runGit(cwd, ["worktree", "list", "--porcelain", "-z"])
  const worktrees = output.split("\0\0").map((record) => record.split("\0"))
  const attributes = worktrees.find((worktree) => worktree.includes(`branch refs/heads/${branch}`))
  return attributes?.[0]?.slice("worktree ".length)
}

export interface HeadReflogEntry {
  /** Undefined for the oldest entry. */
  readonly from: ObjectId | undefined
  readonly to: ObjectId
  /** Whether `git checkout` or `git switch` moved HEAD, so that `to` already existed. */
  readonly isCheckout: boolean
}

/** Returns the reflog of the HEAD of the working tree `cwd`, newest first. */
export async function readHeadReflog(cwd: string): Promise<HeadReflogEntry[]> {
  const output = (await queryGit(cwd, ["log", ...LOG_FLAGS, "--walk-reflogs", "--format=%H %gs", "HEAD", "--"])) ?? ""
  const lines = output.split("\n").filter(Boolean)
  return lines.map((line, index) => {
    const [to = "", action] = line.split(" ")
    return { to, from: lines[index + 1]?.split(" ")[0], isCheckout: action === "checkout:" }
  })
}

/** Returns the full names of the refs that match `pattern`: a prefix of whole components, or a shell wildcard. */
export function listRefs(cwd: string, pattern: string): Promise<string[]> {
  return runGitForLines(cwd, ["for-each-ref", "--format=%(refname)", pattern])
}

export const SYMBOLIC_REF_PREFIX = "ref: "

/** By the full name of each ref, its object id or, for a symbolic ref, `SYMBOLIC_REF_PREFIX` and its target. */
export type RefValues = ReadonlyMap<string, string>

const MAX_CACHED_REF_SETS = 16
/** By the hash of a session's ref files. Its refs are read before and after each shell command, and seldom change. */
const sessionRefsCache = new BoundedMap<string, RefValues>(MAX_CACHED_REF_SETS)

function hashRefFiles(gitDir: string): string {
  const looseFiles = ["refs", "reftable"].flatMap((name) => [...walkFiles(join(gitDir, name))].map(({ file }) => file))
  return computeFilesHash([join(gitDir, "packed-refs"), ...looseFiles])
}

/** Returns the refs of `cwd`: all of them, or those below one of `prefixes`. */
export function readRefs(cwd: string, prefixes: readonly string[] = []): Promise<RefValues> {
  if (prefixes.length > 0 || !isSessionGitDir(cwd)) return runForEachRef(cwd, prefixes)
  return sessionRefsCache.getOrCompute(
    () => hashRefFiles(cwd),
    () => runForEachRef(cwd, []),
  )
}

async function runForEachRef(cwd: string, prefixes: readonly string[]): Promise<RefValues> {
  const lines = await runGitForLines(cwd, ["for-each-ref", "--format=%(refname) %(objectname) %(symref)", ...prefixes])
  return new Map(
    lines.map((line) => {
      const [name = "", oid = "", target] = line.split(" ")
      return [name, target ? SYMBOLIC_REF_PREFIX + target : oid]
    }),
  )
}

/**
 * Sets `branch` to `commit`, with the reflog entry of `git branch <branch> <startPoint>`. opencode 2's /diff takes its
 * base branch from the newest such entry.
 */
export async function startBranch(
  cwd: string,
  branch: string,
  { commit, startPoint = "HEAD" }: { readonly commit: ObjectId; readonly startPoint: string | undefined },
): Promise<void> {
  const args = ["update-ref", "-m", `branch: Created from ${startPoint}`, `refs/heads/${branch}`, commit]
  await runGit(cwd, args, { useObjectStore: false })
}
