import {
  type Change,
  CodeforgeError,
  type DiffEntry,
  decodeUtf16,
  type FileVersion,
  formatCount,
  type ObjectId,
  reverseEntries,
  SUBMODULE_MODE,
} from "../util/index.ts"
import { computeChange, DIFF_TREE_ARGS, type FileDiff } from "./diff.ts"
import { isBinaryContent, PatchParser } from "./patch-parser.ts"
import { GitError, runGit, streamGit } from "./run.ts"
import { applyEntriesToTree, createTreeFromEntries, getCommitTree } from "./trees.ts"
import { transcodeUtf16Blobs } from "./utf16.ts"

const MAX_FILE_COUNT = 20_000
const MAX_DIFF_MEGABYTES = 20
const MAX_UTF16_BYTES = 2 * MAX_DIFF_MEGABYTES * 1024 * 1024
/** Blobs over this size are sampled first, so that git never prints a large binary file as text. */
const LARGE_BLOB_BYTES = 512 * 1024
const SAMPLE_BYTES = 8000
/** With git's default of 3, a reviewer often needs another model request to read the surrounding lines. */
const CONTEXT_LINE_COUNT = 8

/** The hunks of each entry; `undefined` for a binary diff. */
type HunksByEntry = Map<DiffEntry, string | undefined>

function createTooLargeError(limit: string): CodeforgeError {
  return new CodeforgeError("LIMIT_EXCEEDED", `The change is too large to review: more than ${limit}.`, {
    hint: "Ignore or remove generated files, or split the change. /merge --force lands it unreviewed.",
  })
}

/** Returns the first `SAMPLE_BYTES` of the blob `oid`. */
async function readBlobSample(cwd: string, oid: ObjectId): Promise<Buffer> {
  let sample = Buffer.alloc(0)
  await streamGit(cwd, ["cat-file", "blob", oid], (chunk) => {
    sample = Buffer.concat([sample, chunk])
    return sample.length >= SAMPLE_BYTES ? "stop" : "continue"
  })
  return sample.subarray(0, SAMPLE_BYTES)
}

function listBlobIds(entries: readonly DiffEntry[]): ObjectId[] {
  return entries
    .flatMap(({ before, after }) => [before, after])
    .flatMap((version) => (version && version.mode !== SUBMODULE_MODE ? [version.oid] : []))
}

async function readBlobSizes(cwd: string, oids: readonly ObjectId[]): Promise<Map<ObjectId, number>> {
  const input = oids.map((oid) => `${oid}\n`).join("")
  const sizes = (await runGit(cwd, ["cat-file", "--batch-check=%(objectsize)"], { input })).split("\n")
  return new Map(oids.map((oid, index) => [oid, Number(sizes[index])]))
}

/** Returns the blobs over `LARGE_BLOB_BYTES` that git cannot diff as they are, each with what it appears to be. */
async function findLargeBinaryBlobs(
  cwd: string,
  sizesByOid: ReadonlyMap<ObjectId, number>,
): Promise<Map<ObjectId, "binary" | "utf16">> {
  const kindsByOid = new Map<ObjectId, "binary" | "utf16">()
  for (const [oid, size] of sizesByOid) {
    if (!(size > LARGE_BLOB_BYTES)) continue
    const sample = await readBlobSample(cwd, oid)
    if (decodeUtf16(sample) !== undefined) {
      if (size > MAX_UTF16_BYTES) throw createTooLargeError(`${MAX_DIFF_MEGABYTES} MB of text in a UTF-16 file`)
      kindsByOid.set(oid, "utf16")
    } else if (isBinaryContent(sample.toString())) {
      kindsByOid.set(oid, "binary")
    }
  }
  return kindsByOid
}

function countLinesWithPrefix(hunks: string, prefix: "+" | "-"): number {
  const lineStart = `\n${prefix}`
  let count = 0
  for (let index = hunks.indexOf(lineStart); index >= 0; index = hunks.indexOf(lineStart, index + 1)) count++
  return count
}

function toFileDiff(entry: DiffEntry, hunks: string | undefined): FileDiff {
  if (hunks === undefined) return { entry, binary: true, added: 0, removed: 0, hunks: "" }
  const added = countLinesWithPrefix(hunks, "+")
  const removed = countLinesWithPrefix(hunks, "-")
  return { entry, binary: false, added, removed, hunks }
}

/** Returns the hunks of `entries`, which must be the whole difference between the trees `from` and `to`. */
async function readHunks(cwd: string, { from, to, entries }: Omit<Change, "digest">): Promise<HunksByEntry> {
  const args = [...DIFF_TREE_ARGS, "--patch", "--text", `--unified=${CONTEXT_LINE_COUNT}`, from, to]
  const parser = new PatchParser(MAX_DIFF_MEGABYTES * 1024 * 1024)
  await streamGit(cwd, args, (chunk) => {
    parser.write(chunk)
    return parser.isOverLimit ? "stop" : "continue"
  })
  if (parser.isOverLimit) throw createTooLargeError(`${MAX_DIFF_MEGABYTES} MB of diff`)
  const hunks = parser.end()
  if (hunks.length !== entries.length) {
    throw new GitError(args, `expected patches for ${entries.length} files, but got ${hunks.length}`)
  }
  return new Map(entries.map((entry, index) => [entry, hunks[index]]))
}

/** Returns hunks that add the whole new content of each of `entries`. */
async function readHunksAsAdditions(cwd: string, entries: readonly DiffEntry[]): Promise<HunksByEntry> {
  if (entries.length === 0) return new Map()
  const emptyTree = await getCommitTree(cwd, undefined)
  return readHunks(cwd, { from: emptyTree, to: await applyEntriesToTree(cwd, emptyTree, entries), entries })
}

/** Returns the diffs of those `entries` whose content is UTF-16. `utf8Copies` maps such a blob to its conversion. */
async function readUtf16Diffs(
  cwd: string,
  entries: readonly DiffEntry[],
  utf8Copies: ReadonlyMap<ObjectId, ObjectId>,
): Promise<Map<DiffEntry, FileDiff>> {
  const convertVersion = (version?: FileVersion): FileVersion | undefined =>
    version && { ...version, oid: utf8Copies.get(version.oid) ?? version.oid }
  const utf16Entries = entries.filter(({ before, after }) => utf8Copies.has((after ?? before)?.oid ?? ""))
  if (utf16Entries.length === 0) return new Map()
  const convertedEntries = utf16Entries.map((entry) => ({
    ...entry,
    before: convertVersion(entry.before),
    after: convertVersion(entry.after),
  }))
  const from = await createTreeFromEntries(cwd, reverseEntries(convertedEntries))
  const to = await createTreeFromEntries(cwd, convertedEntries)
  const diffs = await readFileDiffs(cwd, await computeChange(cwd, from, to))
  const diffsByPath = new Map(diffs.map((diff) => [diff.entry.rawPath, diff]))
  return new Map(
    utf16Entries.map((entry) => {
      // A change of the encoding alone has no diff.
      const diff = diffsByPath.get(entry.rawPath) ?? toFileDiff(entry, "")
      return [entry, { ...diff, entry, isUtf16: true }]
    }),
  )
}

/**
 * Returns the diff of each entry of a change. A file is binary if its new content is or, when deleted, its old content.
 * Throws LIMIT_EXCEEDED above `MAX_FILE_COUNT` files or `MAX_DIFF_MEGABYTES` of text.
 */
export async function readFileDiffs(cwd: string, { from, to, entries }: Change): Promise<FileDiff[]> {
  if (entries.length === 0) return []
  if (entries.length > MAX_FILE_COUNT) throw createTooLargeError(formatCount(MAX_FILE_COUNT, "file"))
  const sizesByOid = await readBlobSizes(cwd, listBlobIds(entries))
  const largeBinaryOids = await findLargeBinaryBlobs(cwd, sizesByOid)
  const isLargeBinary = (version?: FileVersion): boolean => version !== undefined && largeBinaryOids.has(version.oid)
  const hasLargeBinary = ({ before, after }: DiffEntry): boolean => isLargeBinary(before) || isLargeBinary(after)

  const hunks = await readHunks(cwd, {
    from,
    to: await applyEntriesToTree(cwd, to, reverseEntries(entries.filter(hasLargeBinary))),
    entries: entries.filter((entry) => !hasLargeBinary(entry)),
  })
  const binaryEntries = entries.filter((entry) => hunks.get(entry) === undefined)
  const candidateOids = listBlobIds(binaryEntries).filter((oid) => largeBinaryOids.get(oid) !== "binary")
  const utf8Copies = await transcodeUtf16Blobs(
    cwd,
    new Map(candidateOids.map((oid) => [oid, sizesByOid.get(oid) ?? 0])),
  )
  const utf16Diffs = await readUtf16Diffs(cwd, binaryEntries, utf8Copies)
  // The old content alone can make a diff binary, so the new content is classified on its own.
  const modifiedBinaries = binaryEntries.filter((entry) => !utf16Diffs.has(entry) && entry.before && entry.after)
  const replacements = await readHunksAsAdditions(
    cwd,
    modifiedBinaries.filter(({ after }) => !isLargeBinary(after)),
  )
  return entries.map((entry) => {
    const replacement = replacements.get(entry)
    if (replacement === undefined) return utf16Diffs.get(entry) ?? toFileDiff(entry, hunks.get(entry))
    return { ...toFileDiff(entry, replacement), replacesBinary: true }
  })
}
