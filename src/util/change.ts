import { computeSha256 } from "./text.ts"

/** The hexadecimal id of a git blob, tree or commit. */
export type ObjectId = string

/** The content and mode of a file in one tree. */
export interface FileVersion {
  /** Git's octal mode, such as "100644". */
  readonly mode: string
  readonly oid: ObjectId
}

/** One changed file. `before` is undefined for an added file, and `after` for a deleted one. */
export interface DiffEntry {
  /** Relative to the repository root, with forward slashes. */
  readonly path: string
  /** The bytes of `path` as a Latin-1 string, since a file name need not be valid UTF-8. */
  readonly rawPath: string
  readonly before?: FileVersion
  readonly after?: FileVersion
}

/** The difference between the trees `from` and `to`. A rename is a deletion and an addition. */
export interface Change {
  readonly from: ObjectId
  readonly to: ObjectId
  readonly entries: readonly DiffEntry[]
  /** The result of `computeDigest(entries)`. Approvals are bound to it. */
  readonly digest: string
}

/** The mode of a gitlink: a tree entry that refers to a commit of another repository. */
export const SUBMODULE_MODE = "160000"
export const SYMLINK_MODE = "120000"

/** Returns "<mode> <oid>", or "none" for a missing file. The format is stored, and is part of the digest's input. */
export function formatFileVersion(version: FileVersion | undefined): string {
  return version ? `${version.mode} ${version.oid}` : "none"
}

function serializeEntry({ rawPath, before, after }: DiffEntry): string {
  return `${formatFileVersion(before)} ${formatFileVersion(after)} ${rawPath}\0`
}

/** Returns a SHA-256 of the paths, modes and blob ids of `entries`. A rebase that touches none of them preserves it. */
export function computeDigest(entries: readonly DiffEntry[]): string {
  return computeSha256(Buffer.from(entries.map(serializeEntry).join(""), "latin1"))
}

/** Returns the `pc-…` id by which tools refer to one changed file. It changes with the path and with either version. */
export function getPendingChangeId(entry: DiffEntry): string {
  return `pc-${computeDigest([entry]).slice(0, 12)}`
}

export function getEntryStatus({ before, after }: DiffEntry): "added" | "deleted" | "modified" {
  if (!before) return "added"
  return after ? "modified" : "deleted"
}

export function getPaths(entries: readonly { readonly path: string }[]): string[] {
  return entries.map((entry) => entry.path)
}

/** Returns the entries that undo `entries`: each has `before` and `after` swapped. */
export function reverseEntries(entries: readonly DiffEntry[]): DiffEntry[] {
  return entries.map((entry) => ({ ...entry, before: entry.after, after: entry.before }))
}

/** Returns the ancestors of a relative path, outermost first: ["a", "a/b"] for "a/b/c". */
export function getParentDirectories(path: string): string[] {
  return [...path.matchAll(/\//g)].map((slash) => path.slice(0, slash.index))
}

/** Returns the ancestors of a relative path, outermost first, and then the path: ["a", "a/b"] for "a/b". */
export function listPathAndParents(path: string): string[] {
  return [...getParentDirectories(path), path]
}
