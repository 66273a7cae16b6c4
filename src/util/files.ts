import { createHash } from "node:crypto"
import {
  type BigIntStats,
  type Dirent,
  existsSync,
  lstatSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
} from "node:fs"
import { isAbsolute, join, relative, sep } from "node:path"
import { fileURLToPath } from "node:url"
import { writeFileSync } from "atomically"
import { getErrorCode } from "./errors.ts"
import { decodeText } from "./text.ts"

/** Returns the absolute path of `segments` within the installed package. */
export function resolvePackagePath(...segments: string[]): string {
  return join(fileURLToPath(new URL("../..", import.meta.url)), ...segments)
}

/** Returns the result of `read`, or `undefined` if it fails because its path does not exist. */
function readIfExists<T>(read: () => T): T | undefined {
  try {
    return read()
  } catch (error) {
    const code = getErrorCode(error)
    if (code === "ENOENT" || code === "ENOTDIR") return undefined
    throw error
  }
}

/** Returns the UTF-8 content of the file `path`, normalized by `decodeText`. */
export function readTextIfExists(path: string): string | undefined {
  return readIfExists(() => decodeText(readFileSync(path)))
}

/** Whether `name` is a file that an operating system or its file manager adds to directories, such as `.DS_Store`. */
export function isSystemMetadata(name: string): boolean {
  return /^(\.DS_Store|\._.+|\.directory|Thumbs\.db|desktop\.ini)$/i.test(name)
}

/** Returns the sorted names of all entries in the directory `path`; none if it does not exist. */
export function listAllEntries(path: string): string[] {
  return readIfExists(() => readdirSync(path).sort()) ?? []
}

/** Like `listAllEntries`, unsorted, and with the type of each entry. */
export function listTypedEntries(path: string): Dirent[] {
  return readIfExists(() => readdirSync(path, { withFileTypes: true })) ?? []
}

/** Like `listAllEntries`, without operating system metadata files. */
export function listDirectory(path: string): string[] {
  return listAllEntries(path).filter((name) => !isSystemMetadata(name))
}

/** Returns the stats of `path`, without following a symbolic link. */
export function lstatIfExists(path: string | Buffer): BigIntStats | undefined {
  return readIfExists(() => lstatSync(path, { bigint: true, throwIfNoEntry: false }))
}

/** Returns the stats of `path`, following symbolic links; `undefined` also for a dangling one. */
export function statIfExists(path: string): BigIntStats | undefined {
  return existsSync(path) ? statSync(path, { bigint: true, throwIfNoEntry: false }) : undefined
}

/** Atomically sets the content of the file `path`, unless it has that content. Creates its parent directories. */
export function writeFileIfChanged(path: string, content: string | Buffer, mode?: number): void {
  if (readIfExists(() => readFileSync(path))?.equals(Buffer.from(content))) return
  // A symbolic link would be followed, and may lead to a file of the user's.
  if (lstatIfExists(path)?.isSymbolicLink()) rmSync(path)
  writeFileSync(path, content, { mode, fsync: false })
}

/** Returns a hash of the paths and the contents of `files`. A missing file counts as empty. */
export function computeFilesHash(files: readonly string[]): string {
  const hash = createHash("sha256")
  for (const file of files) hash.update(`\0${file}\0`).update(readIfExists(() => readFileSync(file)) ?? "")
  return hash.digest("hex")
}

/** Whether `path` is `directory` or a descendant of it. The comparison is lexical: symbolic links are not resolved. */
export function isWithin(directory: string, path: string): boolean {
  const relativePath = relative(directory, path)
  return relativePath !== ".." && !relativePath.startsWith(`..${sep}`) && !isAbsolute(relativePath)
}
