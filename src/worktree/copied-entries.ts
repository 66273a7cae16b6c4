import { type FoundFile, statIfExists, walkFiles } from "../util/index.ts"
import { isTransientName } from "./dependencies.ts"

/** Yields the files and symlinks that a copy of `path` contains, in a stable order. A single file is named ".". */
export function* walkCopiedEntries(path: string): Generator<FoundFile> {
  const stats = statIfExists(path)
  if (stats?.isDirectory()) yield* walkFiles(path, { isSkipped: isTransientName, throwsIfUnreadable: true })
  else if (stats) yield { name: ".", file: path, stats }
}
