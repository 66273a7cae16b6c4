import type { BigIntStats } from "node:fs"
import { join } from "node:path"
import { listDirectory, lstatIfExists } from "./files.ts"
import { isUnreadable } from "./permissions.ts"

export interface FoundFile {
  /** The path relative to the walked directory, with forward slashes. */
  readonly name: string
  /** The path joined to the walked directory. */
  readonly file: string
  readonly stats: BigIntStats
}

interface WalkOptions {
  /** Excludes files and whole directories by their base name. */
  isSkipped?(name: string): boolean
  /** Whether an unreadable directory is an error. By default it is skipped. */
  readonly throwsIfUnreadable?: boolean
}

function* walkDirectory(directory: string, prefix: string, options: WalkOptions): Generator<FoundFile> {
  const { isSkipped, throwsIfUnreadable } = options
  if (!throwsIfUnreadable && isUnreadable(directory)) return
  for (const entryName of listDirectory(directory)) {
    const file = join(directory, entryName)
    const stats = isSkipped?.(entryName) ? undefined : lstatIfExists(file)
    if (stats?.isDirectory()) yield* walkDirectory(file, `${prefix}${entryName}/`, options)
    else if (stats) yield { name: prefix + entryName, file, stats }
  }
}

/** Yields every file and symbolic link below `directory`, depth first and sorted by name. Links are not followed. */
export function walkFiles(directory: string, options: WalkOptions = {}): Generator<FoundFile> {
  return walkDirectory(directory, "", options)
}
