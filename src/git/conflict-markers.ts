import type { Change, DiffEntry, FileVersion, ObjectId } from "../util/index.ts"
import { DIFF_TREE_ARGS } from "./diff.ts"
import { runGitForBuffer, splitNulFields } from "./run.ts"
import { readBlob } from "./trees.ts"

const CONFLICT_MARKER_PATTERN = "^(<{7,}|>{7,}) "
/** A marker with one of the labels that `mergeTrees` gives the two sides. */
const CODEFORGE_MARKER = /^(?:<{7,} session|>{7,} user)-0-g[0-9a-f]{16}/gm

interface ConflictSide {
  /** The closing marker line, and the lines between the separator and that marker. */
  readonly marker: string
  readonly text: string
}

async function countConflictMarkers(cwd: string, version: FileVersion | undefined): Promise<number> {
  const content = version && (await readBlob(cwd, version.oid))
  return content?.toString().match(new RegExp(CONFLICT_MARKER_PATTERN, "gm"))?.length ?? 0
}

/** Returns the paths whose new content has more conflict markers than their old content. */
export async function findFilesWithConflictMarkers(cwd: string, { from, to, entries }: Change): Promise<string[]> {
  if (entries.length === 0) return []
  const args = [...DIFF_TREE_ARGS, "--text", "--name-only", "-z", `-G${CONFLICT_MARKER_PATTERN}`, from, to]
  const candidates = new Set(splitNulFields(await runGitForBuffer(cwd, args)))
  const paths: string[] = []
  for (const { path, before, after } of entries.filter((entry) => candidates.has(entry.rawPath))) {
    if ((await countConflictMarkers(cwd, after)) > (await countConflictMarkers(cwd, before))) paths.push(path)
  }
  return paths
}

async function readBlobText(cwd: string, blob: ObjectId | undefined): Promise<string | undefined> {
  return blob && (await readBlob(cwd, blob))?.toString().replaceAll("\r\n", "\n")
}

function parseIncomingSides(content: string): ConflictSide[] {
  const sides: ConflictSide[] = []
  let lines: string[] = []
  for (const line of content.split("\n")) {
    if (/^>{7,} /.test(line)) sides.push({ marker: line, text: lines.join("\n") })
    if (/^(?:={7,}$|>{7,} )/.test(line)) lines = []
    else lines.push(line)
  }
  return sides
}

/** Returns the revision that git names in a closing `marker` of a merge, rebase, cherry-pick, revert or stash pop. */
function parseMarkerRevision(marker: string): string | undefined {
  const label = marker.replace(/^>+ /, "")
  if (label === "Stashed changes") return "refs/stash"
  const [, parentPrefix, revision] = /^(parent of )?(\w[\w./-]*)/.exec(label) ?? []
  return revision && parentPrefix ? `${revision}^` : revision
}

/** Returns true if a marker in `content` names a revision whose version of `path` has the marked lines, unmarked. */
async function hasSideFromRevision(cwd: string, path: string, content: string): Promise<boolean> {
  const contentByRevision = new Map<string, string | undefined>()
  for (const { marker, text } of parseIncomingSides(content)) {
    const revision = parseMarkerRevision(marker)
    if (!revision) continue
    if (!contentByRevision.has(revision))
      contentByRevision.set(revision, await readBlobText(cwd, `${revision}:${path}`))
    const source = contentByRevision.get(revision)
    if (source?.includes(text) && !source.includes(marker)) return true
  }
  return false
}

async function hasGeneratedMarkers(cwd: string, { path, before, after }: DiffEntry): Promise<boolean> {
  const [oldContent = "", content = ""] = await Promise.all([
    readBlobText(cwd, before?.oid),
    readBlobText(cwd, after?.oid),
  ])
  const countMarkers = (text: string): number => text.match(CODEFORGE_MARKER)?.length ?? 0
  return countMarkers(content) > countMarkers(oldContent) || hasSideFromRevision(cwd, path, content)
}

/**
 * Returns the files to which `change` adds the markers of a real conflict, as opposed to text that looks like them.
 * A conflict is real if Codeforge wrote its markers, if its file is in `unmergedPaths` (from `listUnmergedPaths`), or
 * if its incoming side is in the revision that its marker names.
 */
export async function findConflictedFiles(
  cwd: string,
  change: Change,
  unmergedPaths: readonly string[],
): Promise<string[]> {
  const candidates = new Set(await findFilesWithConflictMarkers(cwd, change))
  const conflicted: string[] = []
  for (const entry of change.entries.filter(({ path }) => candidates.has(path))) {
    if (unmergedPaths.includes(entry.path) || (await hasGeneratedMarkers(cwd, entry))) conflicted.push(entry.path)
  }
  return conflicted
}
