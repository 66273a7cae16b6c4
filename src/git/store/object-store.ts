// Codeforge's object store: a bare repository that holds snapshots and unlanded work, and borrows the user's objects.
// `run.ts` makes git write there, so that nothing enters the user's repository until `publishCommits` copies it.
import { randomUUID } from "node:crypto"
import { constants, copyFileSync, linkSync, mkdirSync, renameSync, rmSync } from "node:fs"
import { dirname, join } from "node:path"
import {
  getErrorCode,
  listDirectory,
  lstatIfExists,
  type ObjectId,
  readTextIfExists,
  walkFiles,
  writeFileIfChanged,
} from "../../util/index.ts"
import { formatConfigFile, toConfigEntries } from "../config-file.ts"
import { getGitDir, getObjectStore, isSessionGitDir } from "../directories.ts"
import { runGit } from "../run.ts"

/** The errors with which a file system reports that it cannot make this hard link. */
const LINK_UNSUPPORTED_CODES = ["EXDEV", "EPERM", "ENOTSUP", "ENOSYS", "EMLINK"]

/** Creates the object store of `checkout`, unless it exists, and returns its path. It has only relative paths. */
export async function ensureObjectStore(checkout: string): Promise<string> {
  const store = getObjectStore(checkout)
  if (lstatIfExists(join(store, "HEAD"))) return store
  const config = toConfigEntries({
    // Supplies the remotes and credentials for a fetch. Git reads no extensions from an included file.
    "include.path": "../../config",
    "core.repositoryformatversion": "1",
    "core.bare": "true",
    "core.logallrefupdates": "false",
    "core.hookspath": "/dev/null",
    "extensions.objectformat": await runGit(checkout, ["rev-parse", "--show-object-format"]),
    // `git gc` would delete the copies of objects that the user also has.
    "extensions.preciousobjects": "true",
    "gc.auto": "0",
    "maintenance.auto": "false",
  })
  for (const path of ["refs", "objects/pack"]) mkdirSync(join(store, path), { recursive: true })
  writeFileIfChanged(join(store, "config"), formatConfigFile(config))
  writeFileIfChanged(join(store, "objects", "info", "alternates"), "../../../objects\n")
  writeFileIfChanged(join(store, "HEAD"), "ref: refs/heads/unused\n")
  return store
}

/** Returns the directory whose `objects` and `lfs` subdirectories hold what sessions committed in submodules. */
export function getSubmoduleStore(checkout: string): string {
  return join(getObjectStore(checkout), "submodules")
}

export function getLooseObjectPath(store: string, oid: ObjectId): string {
  return join(store, "objects", oid.slice(0, 2), oid.slice(2))
}

/** Returns the ids of the loose objects in the git directory `root`, without those of its alternates. */
export function listLooseObjects(root: string): ObjectId[] {
  const prefixes = listDirectory(join(root, "objects")).filter((name) => /^[0-9a-f]{2}$/.test(name))
  return prefixes.flatMap((prefix) => {
    const names = listDirectory(join(root, "objects", prefix))
    return names.filter((name) => /^[0-9a-f]+$/.test(name)).map((name) => prefix + name)
  })
}

/** Returns the names, without an extension, of the complete packs in the git directory `root`. */
export function listPacks(root: string): string[] {
  return listDirectory(join(root, "objects", "pack")).flatMap((name) => /^(pack-\w+)\.idx$/.exec(name)?.[1] ?? [])
}

/** Hard-links or copies the immutable file `source` to `destination`, unless that exists or `source` does not. */
export function shareFile(source: string, destination: string): void {
  if (lstatIfExists(destination) || !lstatIfExists(source)) return
  mkdirSync(dirname(destination), { recursive: true })
  const temporaryPath = `${destination}.${randomUUID()}.tmp`
  try {
    linkSync(source, temporaryPath)
  } catch (error) {
    if (!LINK_UNSUPPORTED_CODES.includes(getErrorCode(error) ?? "")) throw error
    copyFileSync(source, temporaryPath, constants.COPYFILE_FICLONE)
  }
  renameSync(temporaryPath, destination)
  // A rename between two links to one file removes neither.
  rmSync(temporaryPath, { force: true })
}

interface GitDirPair {
  readonly from: string
  readonly to: string
}

/** Returns the commits at which the history of the git directory `root` is cut off. */
export function readShallowCommits(root: string): ObjectId[] {
  return readTextIfExists(join(root, "shallow"))?.match(/\w+/g) ?? []
}

export function writeShallowCommits(root: string, commits: readonly ObjectId[]): void {
  const path = join(root, "shallow")
  if (commits.length > 0) writeFileIfChanged(path, `${[...new Set(commits)].join("\n")}\n`)
  else rmSync(path, { force: true })
}

/** Adds the shallow commits of `from` to those of `to`. */
export function mergeShallowFile({ from, to }: GitDirPair): void {
  writeShallowCommits(to, [...readShallowCommits(to), ...readShallowCommits(from)])
}

/** Makes the git and LFS objects that were written in the private git directory `from` part of the store `to`. */
export function importObjects({ from, to }: GitDirPair): void {
  // Loose objects are moved, so that the next import does not list them again.
  for (const oid of listLooseObjects(from)) {
    const destination = getLooseObjectPath(to, oid)
    mkdirSync(dirname(destination), { recursive: true })
    if (!lstatIfExists(destination)) renameSync(getLooseObjectPath(from, oid), destination)
  }
  // Git finds a pack by its index, so that comes last.
  const packFiles = listPacks(from).flatMap((pack) => ["pack", "promisor", "idx"].map((type) => `${pack}.${type}`))
  const lfsFiles = [...walkFiles(join(from, "lfs", "objects"))].map(({ file }) => file.slice(from.length))
  for (const path of [...packFiles.map((name) => join("objects", "pack", name)), ...lfsFiles]) {
    shareFile(join(from, path), join(to, path))
  }
  mergeShallowFile({ from, to })
}

/** Imports what git has written in a session's `worktree`, so that it can be read from the checkout too. */
export function importWorktreeObjects(worktree: string): void {
  const gitDir = getGitDir(worktree)
  if (isSessionGitDir(gitDir)) importObjects({ from: gitDir, to: getObjectStore(worktree) })
}
