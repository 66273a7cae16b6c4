// Queries that find out whether a push would publish the user's uncommitted edits.
import type { DiffEntry, ObjectId } from "../util/index.ts"
import { runGitForLines } from "./run.ts"
import { readBlob } from "./trees.ts"

/** The user's uncommitted edit of one file, as the blob ids before and after it. */
export interface UncommittedEdit {
  readonly path: string
  readonly before?: ObjectId
  readonly after?: ObjectId
}

export function toUncommittedEdit({ path, before, after }: DiffEntry): UncommittedEdit {
  return { path, before: before?.oid, after: after?.oid }
}

async function readBlobLines(cwd: string, oid: ObjectId | undefined): Promise<Set<string>> {
  const content = oid ? await readBlob(cwd, oid) : undefined
  return new Set(content?.toString().split("\n"))
}

/**
 * Whether `blob` contains `edit`, whose blobs are read in `cwd`. The agent may have edited the file further, so one of
 * the added lines is enough, unless `requiresAllLines` is set. If the edit adds no line with a letter or digit, `blob`
 * must lack all that it removes.
 */
export async function containsEdit(
  cwd: string,
  edit: UncommittedEdit,
  blob: { readonly cwd: string; readonly oid: ObjectId | undefined },
  { requiresAllLines = false } = {},
): Promise<boolean> {
  if (blob.oid === edit.after) return true
  const [oldLines, newLines, blobLines] = await Promise.all([
    readBlobLines(cwd, edit.before),
    readBlobLines(cwd, edit.after),
    readBlobLines(blob.cwd, blob.oid),
  ])
  const addedLines = [...newLines].filter((line) => !oldLines.has(line) && /[\p{L}\p{N}]/u.test(line))
  const isInBlob = (line: string): boolean => blobLines.has(line)
  if (addedLines.length > 0) return requiresAllLines ? addedLines.every(isInBlob) : addedLines.some(isInBlob)
  const removedLines = [...oldLines].filter((line) => !newLines.has(line))
  return !removedLines.some(isInBlob)
}

/** Returns the commits that `revisions` reach, but `excludedRevisions` and remote-tracking branches do not. */
export function listUnpublishedCommits(
  cwd: string,
  revisions: readonly string[],
  excludedRevisions: readonly string[],
): Promise<ObjectId[]> {
  const range = [...revisions, "--not", ...excludedRevisions, "--remotes"]
  return runGitForLines(cwd, ["rev-list", "--ignore-missing", ...range, "--"])
}
