import type { ObjectId } from "../util/index.ts"
import { DIFF_TREE_ARGS } from "./diff.ts"
import { decodeRawPath, runGitForBuffer, splitNulFields } from "./run.ts"
import { ensureObjectStore } from "./store/object-store.ts"

/** The numbers of added and removed lines in one file. Both are 0 for a binary file. */
export interface FileStat {
  readonly path: string
  /** The old path of a renamed file. */
  readonly renamedFrom?: string
  readonly added: number
  readonly removed: number
}

export interface DiffStatOptions {
  readonly from: ObjectId
  readonly to: ObjectId
  /** Lists a renamed file once, with only its edited lines, instead of as a deletion and an addition. */
  readonly findRenames?: boolean
}

/** Files with the same content or base name are always paired. Comparing the rest is quadratic, so `-l` limits it. */
const FIND_RENAMES_FLAGS = ["--find-renames", "-l300"]

/** Parses the output of `diff-tree --numstat -z`. */
export function parseNumstat(output: Buffer): FileStat[] {
  const fields = splitNulFields(output).map(decodeRawPath).values()
  const stats: FileStat[] = []
  for (const field of fields) {
    const [added, removed, ...pathParts] = field.split("\t")
    const counts = { added: Number(added) || 0, removed: Number(removed) || 0 }
    const path = pathParts.join("\t")
    if (path) {
      stats.push({ path, ...counts })
    } else {
      // The old and the new path of a rename follow as separate fields.
      const renamedFrom = fields.next().value
      stats.push({ renamedFrom, path: fields.next().value ?? "", ...counts })
    }
  }
  return stats
}

/** Returns the line counts of each file that differs between the trees `from` and `to`. */
export async function getDiffStat(cwd: string, { from, to, findRenames }: DiffStatOptions): Promise<FileStat[]> {
  if (from === to) return []
  const renameFlags = findRenames ? FIND_RENAMES_FLAGS : []
  const args = ["-c", "core.attributesFile=/dev/null", ...DIFF_TREE_ARGS, ...renameFlags, "--numstat", "-z", from, to]
  // `--numstat` obeys the `diff` attribute even with `--text`. The object store is bare, so it has no attributes.
  return parseNumstat(await runGitForBuffer(await ensureObjectStore(cwd), args))
}

/** Returns the old and the new path of a renamed `file`, or the one path of any other. */
export function listFileStatPaths({ path, renamedFrom }: FileStat): string[] {
  return renamedFrom ? [renamedFrom, path] : [path]
}
