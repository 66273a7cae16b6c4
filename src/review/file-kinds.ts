import { type FileDiff, parseDiffLines } from "../git/index.ts"
import { isLockfile, SUBMODULE_MODE, SYMLINK_MODE } from "../util/index.ts"
import { TEST_FILE_PATH } from "./check-patterns.ts"

export type FileKind = "source" | "binary" | "lockfile" | "generated" | "submodule" | "symlink"

const GENERATED_PATH = /(\.pb\.(go|cc|h)|_pb2(_grpc)?\.pyi?|\.tsbuildinfo|(^|\/)\.pnp\.(cjs|loader\.mjs))$/
const BUNDLE_OR_SOURCE_MAP_PATH = /\.(min\.([cm]?js|css)|([cm]?js|css|d\.ts)\.map)$/
const MIN_MINIFIED_LINE_LENGTH = 250

export function isTestFile(path: string): boolean {
  return TEST_FILE_PATH.test(path)
}

/** Uses the average length of the changed lines only, so that hand-written lines in a bundle are still reviewed. */
function isMinified({ hunks, added }: FileDiff): boolean {
  const side = added > 0 ? "added" : "removed"
  let lineCount = 0
  let characterCount = 0
  for (const { kind, text } of parseDiffLines(hunks)) {
    if (kind !== side) continue
    lineCount++
    characterCount += text.length
  }
  return characterCount > lineCount * MIN_MINIFIED_LINE_LENGTH
}

/** Classifies a file by mode, name and content. Ignores attributes and "generated" comments, which the author controls. */
export function classifyFile(diff: FileDiff): FileKind {
  const { path, before, after } = diff.entry
  const mode = (after ?? before)?.mode
  if (mode === SUBMODULE_MODE) return "submodule"
  if (mode === SYMLINK_MODE) return "symlink"
  if (isLockfile(path)) return "lockfile"
  if (diff.binary) return "binary"
  const isGenerated = GENERATED_PATH.test(path) || (BUNDLE_OR_SOURCE_MAP_PATH.test(path) && isMinified(diff))
  return isGenerated ? "generated" : "source"
}
