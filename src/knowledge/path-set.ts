import picomatch from "picomatch"
import { listPathAndParents } from "../util/index.ts"

/** A set of files and their parent directories, against which path references in documents are matched. */
export class PathSet {
  private readonly paths: ReadonlySet<string>

  constructor(filePaths: readonly string[]) {
    this.paths = new Set(filePaths.flatMap(listPathAndParents))
  }

  /** Whether `reference`, a path or a glob with an optional `:line` or `#anchor` suffix, matches any member. */
  hasMatch(reference: string): boolean {
    const normalized = reference.replaceAll("\\", "/").replace(/^\.?\/|\/$/g, "")
    // A "#" starts an anchor only in the last segment, since a directory may be named like `C#`.
    const withoutSuffix = normalized.replace(/(?::|#(?![^/]*\/)).*/s, "")
    // Literal paths are tried first, because a directory name such as `app/[id]` is also a valid glob.
    if (this.paths.has(normalized) || this.paths.has(withoutSuffix)) return true
    if (!picomatch.scan(withoutSuffix).isGlob) return false
    const isMatch = picomatch(withoutSuffix, { dot: true })
    return [...this.paths].some((path) => isMatch(path))
  }
}
