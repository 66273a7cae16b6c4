import {
  BoundedMap,
  type Change,
  computeDigest,
  type DiffEntry,
  type FileVersion,
  type ObjectId,
} from "../util/index.ts"
import { decodeRawPath, type GitOptions, runGitForBuffer, splitNulFields, toConfigArgs } from "./run.ts"

/**
 * The start of every `diff-tree` command. No attribute, diff driver or configuration can hide content, and a rename is
 * a deletion and an addition. diff-tree ignores most `diff.*` keys; those that it reads are overridden.
 */
export const DIFF_TREE_ARGS = [
  ...toConfigArgs({ "diff.suppressBlankEmpty": false, "core.bigFileThreshold": "512m" }),
  "diff-tree",
  "-r",
  "--no-renames",
  "--no-ext-diff",
  "--no-textconv",
  "--indent-heuristic",
  "--ignore-submodules=none",
]

const MISSING_FILE_MODE = "000000"
const OBJECT_ID_PAIR = /^[0-9a-f]{40,} [0-9a-f]{40,}$/
const MAX_CACHED_DIFFS = 32
const MAX_CACHED_DIFF_BYTES = 256 * 1024

/** The output of `diff-tree` for recent pairs of trees, which are immutable. A merge compares the same ones often. */
const rawDiffCache = new BoundedMap<string, Buffer>(MAX_CACHED_DIFFS)

function toFileVersion(mode: string, oid: ObjectId): FileVersion | undefined {
  return mode === MISSING_FILE_MODE ? undefined : { mode, oid }
}

/** Parses the output of `diff-tree --raw -z`, which alternates ":<modes> <ids> <status>" and a path. */
export function parseDiffEntries(output: Buffer): DiffEntry[] {
  const fields = splitNulFields(output)
  const entries: DiffEntry[] = []
  for (let index = 0; index < fields.length; index += 2) {
    const [oldMode = "", newMode = "", oldOid = "", newOid = ""] = (fields[index] ?? "").slice(1).split(" ")
    const rawPath = fields[index + 1] ?? ""
    entries.push({
      path: decodeRawPath(rawPath),
      rawPath,
      before: toFileVersion(oldMode, oldOid),
      after: toFileVersion(newMode, newOid),
    })
  }
  return entries
}

/** Returns the files that differ between the trees `from` and `to`, in git's order. */
export async function diffTrees(cwd: string, from: ObjectId, to: ObjectId): Promise<DiffEntry[]> {
  if (from === to) return []
  const pair = `${from} ${to}`
  const key = `${pair} ${cwd}`
  const output = rawDiffCache.get(key) ?? (await runGitForBuffer(cwd, [...DIFF_TREE_ARGS, "-z", from, to]))
  if (OBJECT_ID_PAIR.test(pair) && output.length <= MAX_CACHED_DIFF_BYTES) rawDiffCache.set(key, output)
  return parseDiffEntries(output)
}

/** Returns the changes of each of `commits`, against each of its parents. */
export async function listCommitEntries(
  cwd: string,
  commits: readonly ObjectId[],
  options?: GitOptions,
): Promise<DiffEntry[]> {
  const args = [...DIFF_TREE_ARGS, "-z", "--stdin", "--root", "-m", "--no-commit-id"]
  const input = commits.map((commit) => `${commit}\n`).join("")
  return parseDiffEntries(await runGitForBuffer(cwd, args, { ...options, input }))
}

/** Returns the entries and the digest of the difference between the trees `from` and `to`. */
export async function computeChange(cwd: string, from: ObjectId, to: ObjectId): Promise<Change> {
  const entries = await diffTrees(cwd, from, to)
  return { from, to, entries, digest: computeDigest(entries) }
}

export interface LineChanges {
  /** The number of added lines. */
  readonly added: number
  /** The number of removed lines. */
  readonly removed: number
  /** Unified diff hunks, starting at the first `@@`. */
  readonly hunks: string
}

/** A deleted file (`from`) paired with a similar added file (`to`), and the line changes between the two. */
export interface Rename extends LineChanges {
  readonly from: DiffEntry
  readonly to: DiffEntry
}

export interface FileDiff extends LineChanges {
  readonly entry: DiffEntry
  /** Determined from the content, never from attributes. A binary file has no hunks. */
  readonly binary: boolean
  /** Text replaced binary content, so `hunks` add the whole new file and remove nothing. */
  readonly replacesBinary?: boolean
  /** The file is UTF-16 text, and `hunks` are those of its conversion to UTF-8. */
  readonly isUtf16?: boolean
  /** Set by `detectRenames` on the diffs of both the old and the new path. */
  readonly rename?: Rename
}

/** Returns the line changes to display for `diff`. Those of a rename belong to the new path; the old path has none. */
export function getLineChanges(diff: FileDiff): LineChanges {
  if (!diff.rename) return diff
  return diff.entry.after ? diff.rename : { added: 0, removed: 0, hunks: "" }
}

export interface DiffLine {
  /** "header" covers hunk headers and "\ No newline at end of file". */
  readonly kind: "added" | "removed" | "context" | "header"
  /** The line number in the new file, or in the old file for a removed line. */
  readonly line: number
  /** The line without its "+", "-" or " " prefix. */
  readonly text: string
}

/** Whether `line` is added or removed, as opposed to context or a header. */
export function isChangedLine(line: DiffLine): boolean {
  return line.kind === "added" || line.kind === "removed"
}

/** Yields each line of the unified diff `hunks` with its line number. */
export function* parseDiffLines(hunks: string): Generator<DiffLine> {
  let oldLine = 0
  let newLine = 0
  for (const [row] of hunks.matchAll(/[^\n]+/g)) {
    if (row.startsWith("+")) {
      yield { kind: "added", line: newLine++, text: row.slice(1) }
    } else if (row.startsWith("-")) {
      yield { kind: "removed", line: oldLine++, text: row.slice(1) }
    } else if (row.startsWith(" ")) {
      oldLine++
      yield { kind: "context", line: newLine++, text: row.slice(1) }
    } else {
      const header = /^@@ -(\d+)\S* \+(\d+)/.exec(row)
      if (header) {
        oldLine = Number(header[1])
        newLine = Number(header[2])
      }
      yield { kind: "header", line: newLine, text: row }
    }
  }
}
