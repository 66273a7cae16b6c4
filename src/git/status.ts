import { createHash } from "node:crypto"
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { listPathAndParents, lstatIfExists, type ObjectId, readTextIfExists } from "../util/index.ts"
import { getGitDir } from "./directories.ts"
import { foldPath, isCaseInsensitive, listFoldedTrackedPaths } from "./path-case.ts"
import { resolveRevision } from "./refs.ts"
import { decodeRawPath, type GitOptions, runGitForBuffer, splitNulFields } from "./run.ts"
import { parseStatus, type StatusEntry } from "./status-parser.ts"

export interface WorkingTreeStatus {
  /** Undefined on an unborn branch. */
  readonly head: ObjectId | undefined
  /** Undefined if HEAD is detached. */
  readonly branch: string | undefined
  /** The `git status` record of every staged, unstaged or untracked path. */
  readonly records: readonly string[]
  /** The decoded paths of all staged, unstaged and untracked files. */
  readonly dirty: readonly string[]
  /** The raw paths of tracked files that differ from the index. */
  readonly unstaged: readonly string[]
  /** The raw paths of untracked files, including those in nested repositories. */
  readonly untracked: readonly string[]
  /** A directory that is ignored as a whole is one entry. The `.git` of a nested repository counts as ignored. */
  readonly ignored: readonly string[]
  /** Submodules with uncommitted edits, which a tree of the parent repository cannot record. */
  readonly editedSubmodules: readonly string[]
}

const STATUS_FLAGS = ["--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames", "-uall"]
const MAX_COMPARED_FILE_BYTES = 16 * 1024 * 1024
const SHA1_HEX_LENGTH = 40

/** Returns the absolute path of `rawPath` as bytes, which `node:fs` accepts even if they are not valid UTF-8. */
export function resolveRawPath(directory: string, rawPath: string): Buffer {
  return Buffer.concat([Buffer.from(`${directory}/`), Buffer.from(rawPath, "latin1")])
}

/**
 * Whether a file that git reports as modified has exactly the bytes of its blob. That happens if it was committed
 * before the current line-ending or filter rules.
 */
function isFalselyModified(directory: string, { rawPath, modifiedBlob }: StatusEntry): boolean {
  if (!modifiedBlob) return false
  const path = resolveRawPath(directory, rawPath)
  const stats = lstatIfExists(path)
  if (!stats?.isFile() || stats.size > MAX_COMPARED_FILE_BYTES) return false
  const hash = createHash(modifiedBlob.length === SHA1_HEX_LENGTH ? "sha1" : "sha256")
  return hash.update(`blob ${stats.size}\0`).update(readFileSync(path)).digest("hex") === modifiedBlob
}

interface ExpandedPath {
  readonly rawPaths: readonly string[]
  /** The `.git` directories of the nested repositories that were expanded. */
  readonly gitDirs: readonly string[]
}

/**
 * Expands a nested repository, which git lists as one path with a trailing slash, to its files. A linked worktree
 * expands to nothing, and a file to itself.
 */
async function expandNestedRepository(directory: string, rawPath: string): Promise<ExpandedPath> {
  if (!rawPath.endsWith("/")) return { rawPaths: [rawPath], gitDirs: [] }
  const path = decodeRawPath(rawPath)
  if (!lstatIfExists(join(directory, path, ".git"))?.isDirectory()) return { rawPaths: [], gitDirs: [] }
  const args = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"]
  const childPaths = splitNulFields(await runGitForBuffer(join(directory, path), args))
  const children = await Promise.all(childPaths.map((child) => expandNestedRepository(directory, rawPath + child)))
  return {
    rawPaths: children.flatMap((child) => child.rawPaths),
    gitDirs: [`${path}.git`, ...children.flatMap((child) => child.gitDirs)],
  }
}

/** Removes the untracked `entries` that are a tracked file under another spelling. Git only folds ASCII case. */
async function dropCaseAliases(
  directory: string,
  entries: readonly StatusEntry[],
  options: GitOptions,
): Promise<readonly StatusEntry[]> {
  if (!entries.some(({ kind }) => kind === "untracked") || !isCaseInsensitive(directory)) return entries
  const trackedPaths = await listFoldedTrackedPaths(directory, options)
  return entries.filter(
    ({ kind, rawPath }) => kind !== "untracked" || !trackedPaths.has(foldPath(decodeRawPath(rawPath))),
  )
}

/** Returns the ignored path that is or contains `entry`, if there is one. */
function findIgnoredPath({ kind, rawPath }: StatusEntry, forcedIgnoredPaths: ReadonlySet<string>): string | undefined {
  const path = decodeRawPath(rawPath).replace(/\/$/, "")
  if (kind === "ignored") return path
  if (kind !== "untracked" || forcedIgnoredPaths.size === 0) return undefined
  return listPathAndParents(path).find((prefix) => forcedIgnoredPaths.has(prefix))
}

async function classifyEntries(
  directory: string,
  entries: readonly StatusEntry[],
  forcedIgnoredPaths: ReadonlySet<string>,
): Promise<Omit<WorkingTreeStatus, "head" | "branch">> {
  const records: string[] = []
  const dirty: string[] = []
  const unstaged: string[] = []
  const untracked: string[] = []
  const ignored = new Set<string>()
  const editedSubmodules: string[] = []
  for (const entry of entries) {
    const ignoredPath = findIgnoredPath(entry, forcedIgnoredPaths)
    if (ignoredPath) ignored.add(ignoredPath)
    if (ignoredPath || isFalselyModified(directory, entry)) continue
    records.push(entry.record)
    if (entry.isEditedSubmodule) editedSubmodules.push(decodeRawPath(entry.rawPath))
    if (entry.isUnstaged) unstaged.push(entry.rawPath)
    const { rawPaths, gitDirs } = await expandNestedRepository(directory, entry.rawPath)
    for (const gitDir of gitDirs) ignored.add(gitDir)
    for (const rawPath of rawPaths) {
      dirty.push(decodeRawPath(rawPath))
      if (entry.kind === "untracked") untracked.push(rawPath)
    }
  }
  return { records, dirty, unstaged, untracked, ignored: [...ignored], editedSubmodules }
}

export interface StatusOptions extends Pick<GitOptions, "env"> {
  /** Untracked files within these paths count as ignored, whatever the ignore rules say. */
  readonly forcedIgnoredPaths?: readonly string[]
  /** `-c key=value` arguments for git. */
  readonly config?: readonly string[]
}

/**
 * Returns the status of the working tree `directory`. If `owner` is "user", the index is never locked or refreshed,
 * and edits inside submodules are not reported.
 */
export async function readStatus(
  directory: string,
  owner: "user" | "session",
  { forcedIgnoredPaths, config = [], env }: StatusOptions = {},
): Promise<WorkingTreeStatus> {
  const submoduleFlag = `--ignore-submodules=${owner === "user" ? "dirty" : "none"}`
  const args = [...config, "status", ...STATUS_FLAGS, "--ignored=matching", submoduleFlag]
  const options = { env: { ...env, GIT_OPTIONAL_LOCKS: owner === "user" ? "0" : "1" } }
  const { head, branch, entries } = parseStatus(await runGitForBuffer(directory, args, options))
  const distinctEntries = await dropCaseAliases(directory, entries, options)
  return { head, branch, ...(await classifyEntries(directory, distinctEntries, new Set(forcedIgnoredPaths))) }
}

/** The file or directory in the git directory that indicates each unfinished operation. */
const OPERATION_BY_STATE_PATH = {
  "rebase-merge": "rebase",
  "rebase-apply": "rebase",
  MERGE_HEAD: "merge",
  CHERRY_PICK_HEAD: "cherry-pick",
  REVERT_HEAD: "revert",
} as const

export interface GitOperation {
  readonly name: (typeof OPERATION_BY_STATE_PATH)[keyof typeof OPERATION_BY_STATE_PATH]
  /** For a rebase: the branch that is being rebased. */
  readonly branch?: string
  /** For a rebase: the tip of that branch before it began. */
  readonly originalHead?: ObjectId
}

/** Returns the unfinished rebase, merge, cherry-pick or revert in a session's worktree, whose refs are files. */
export function getOperationInProgress(directory: string): GitOperation | undefined {
  const gitDir = getGitDir(directory)
  const match = Object.entries(OPERATION_BY_STATE_PATH).find(([statePath]) => lstatIfExists(join(gitDir, statePath)))
  if (!match) return undefined
  const [statePath, name] = match
  const readStateFile = (fileName: string): string | undefined =>
    readTextIfExists(join(gitDir, statePath, fileName))?.trim()
  return {
    name,
    branch: readStateFile("head-name")?.replace("refs/heads/", ""),
    originalHead: readStateFile("orig-head"),
  }
}

/** Like `getOperationInProgress`, for a working tree of the user's. Under reftable, only git can read its refs. */
export async function findOperationInProgress(directory: string): Promise<GitOperation | undefined> {
  const operation = getOperationInProgress(directory)
  if (operation || !lstatIfExists(join(getGitDir(directory), "reftable"))) return operation
  for (const ref of ["CHERRY_PICK_HEAD", "REVERT_HEAD"] as const) {
    if (await resolveRevision(directory, ref)) return { name: OPERATION_BY_STATE_PATH[ref] }
  }
  return undefined
}
