import { join, posix } from "node:path"
import {
  decodeText,
  getPaths,
  listPathAndParents,
  lstatIfExists,
  type ObjectId,
  readTextIfExists,
  SYMLINK_MODE,
} from "../util/index.ts"
import { readBlobs } from "./blobs.ts"
import { decodeRawPath, runGitForBuffer, splitNulFields } from "./run.ts"

/** A read-only view of a project's files. Paths are relative to its root and use forward slashes. */
export interface FileReader {
  /** Returns the path of every file below `directory`, by default the root. */
  list(directory?: string): Promise<string[]>
  /** Returns the text of those `paths` that are regular files. Symbolic links are never followed. */
  read(paths: readonly string[]): Promise<Map<string, string>>
}

interface TreeFile {
  readonly path: string
  readonly oid: ObjectId
  readonly mode: string
}

/** Runs a `-z` command with literal pathspecs and returns its decoded records. */
async function readRecords(cwd: string, args: readonly string[]): Promise<string[]> {
  return splitNulFields(await runGitForBuffer(cwd, ["--literal-pathspecs", ...args])).map(decodeRawPath)
}

async function runLsTree(cwd: string, args: readonly string[]): Promise<TreeFile[]> {
  const records = await readRecords(cwd, ["ls-tree", "-z", "--full-tree", ...args])
  return records.map((record) => {
    const tabIndex = record.indexOf("\t")
    const [mode = "", , oid = ""] = record.slice(0, tabIndex).split(" ")
    return { path: record.slice(tabIndex + 1), oid, mode }
  })
}

/** Returns the entries of `tree` at `paths`. */
async function findTreeFiles(cwd: string, tree: ObjectId, paths: readonly string[]): Promise<TreeFile[]> {
  if (paths.length === 0) return []
  const requestedPaths = new Set(paths)
  // Listing the parent directories keeps the command line short, however many files are requested.
  const directories = new Set(paths.map((path) => `${posix.dirname(path)}/`))
  const siblings = await runLsTree(cwd, [tree, "--", ...directories])
  return siblings.filter(({ path }) => requestedPaths.has(path))
}

async function readTexts(cwd: string, files: readonly TreeFile[]): Promise<Map<string, string>> {
  const oids = files.map(({ oid }) => oid)
  const contents = await readBlobs(cwd, oids)
  return new Map(files.map(({ path, oid }) => [path, decodeText(contents.get(oid) ?? Buffer.alloc(0))]))
}

/** Returns a reader for the files of the git `tree`. */
export function createTreeReader(cwd: string, tree: ObjectId): FileReader {
  return {
    async list(directory = ".") {
      return getPaths(await runLsTree(cwd, ["-r", tree, "--", `${directory}/`]))
    },
    async read(paths) {
      const files = await findTreeFiles(cwd, tree, paths)
      const regularFiles = files.filter(({ mode }) => mode.startsWith("100"))
      return readTexts(cwd, regularFiles)
    },
  }
}

/** Returns those of `paths` that exist in `tree`, with each symbolic link replaced by its target, unless that is outside. */
export async function resolveTreeSymlinks(cwd: string, tree: ObjectId, paths: readonly string[]): Promise<string[]> {
  const files = await findTreeFiles(cwd, tree, paths)
  const symlinks = files.filter(({ mode }) => mode === SYMLINK_MODE)
  const targets = await readTexts(cwd, symlinks)
  return files.flatMap(({ path }) => {
    const target = targets.get(path)
    if (target === undefined) return path
    const targetPath = posix.join(posix.dirname(path), target)
    return posix.isAbsolute(target) || targetPath.split("/").includes("..") ? [] : targetPath
  })
}

/** Returns the outermost symbolic link among `path` and its ancestors. Both `path` and the result are relative to `root`. */
export function findSymlinkInPath(root: string, path: string): string | undefined {
  return listPathAndParents(path).find((prefix) => lstatIfExists(join(root, prefix))?.isSymbolicLink())
}

/** Returns a reader for the working tree at `root`. It lists tracked and untracked files, but not ignored ones. */
export function createDirectoryReader(root: string): FileReader {
  return {
    async list(directory = ".") {
      const args = ["ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", directory]
      const paths = new Set(await readRecords(root, args))
      return [...paths].filter((path) => lstatIfExists(join(root, path))).sort()
    },
    async read(paths) {
      const files = paths.filter((path) => !findSymlinkInPath(root, path) && lstatIfExists(join(root, path))?.isFile())
      return new Map(files.map((path) => [path, readTextIfExists(join(root, path)) ?? ""]))
    },
  }
}
