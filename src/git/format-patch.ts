import { type DiffEntry, reverseEntries } from "../util/index.ts"
import { DIFF_TREE_ARGS, type FileDiff } from "./diff.ts"
import { runGitForBuffer } from "./run.ts"
import { createTreeFromEntries } from "./trees.ts"

const SECTION_START = /(?<=\n)(?=diff --git )/

/** Returns the patch of each of `entries`, which are in git's order. */
async function formatEntries(
  cwd: string,
  entries: readonly DiffEntry[],
  format: "--text" | "--binary",
): Promise<[DiffEntry, Buffer][]> {
  if (entries.length === 0) return []
  // Two trees that hold only these entries, since a file may replace a directory whose files are not among them.
  const [from, to] = await Promise.all([
    createTreeFromEntries(cwd, reverseEntries(entries)),
    createTreeFromEntries(cwd, entries),
  ])
  const output = await runGitForBuffer(cwd, [...DIFF_TREE_ARGS, "--patch", "--full-index", format, from, to])
  // Latin-1 preserves every byte of a file that is not UTF-8.
  const sections = output.toString("latin1").split(SECTION_START).values()
  return entries.map((entry) => {
    const patch = Array.from({ length: isTypeChange(entry) ? 2 : 1 }, () => sections.next().value).join("")
    return [entry, Buffer.from(patch, "latin1")]
  })
}

/** Git prints a change between file, symbolic link and submodule as a deletion and an addition. */
function isTypeChange({ before, after }: DiffEntry): boolean {
  return before !== undefined && after !== undefined && before.mode.slice(0, 2) !== after.mode.slice(0, 2)
}

/**
 * Returns a patch for each of `diffs` that `git apply` accepts, with modes, symbolic links, empty and binary files.
 * Text is printed as text even if an attribute marks it as binary.
 */
export async function formatPatches(cwd: string, diffs: readonly FileDiff[]): Promise<Buffer[]> {
  const hasBinary = (diff: FileDiff): boolean => Boolean(diff.binary || diff.replacesBinary || diff.isUtf16)
  const binaryEntries = diffs.filter(hasBinary).map(({ entry }) => entry)
  const textEntries = diffs.filter((diff) => !hasBinary(diff)).map(({ entry }) => entry)
  const patches = new Map([
    ...(await formatEntries(cwd, textEntries, "--text")),
    ...(await formatEntries(cwd, binaryEntries, "--binary")),
  ])
  return diffs.flatMap(({ entry }) => patches.get(entry) ?? [])
}
