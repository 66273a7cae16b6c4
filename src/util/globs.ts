import picomatch from "picomatch"

/**
 * Translates a gitignore-style `glob` to picomatch patterns: without an inner slash it applies at any depth, and a
 * directory matches all of its descendants.
 */
function expandGlob(glob: string): string[] {
  const isAnchored = glob.slice(0, -1).includes("/")
  const pattern = isAnchored ? glob.replace(/^\.?\//, "") : `**/${glob}`
  return pattern.endsWith("/") ? [`${pattern}**`] : [pattern, `${pattern}/**`]
}

/**
 * Returns a test of whether a path matches the gitignore-style `globs`, ignoring case. A glob that starts with `!` excludes
 * paths. If there are only exclusions, every other path matches.
 */
export function createGlobMatcher(globs: readonly string[]): (path: string) => boolean {
  const exclusions = globs.filter((glob) => glob.startsWith("!")).flatMap((glob) => expandGlob(glob.slice(1)))
  const inclusions = globs.filter((glob) => !glob.startsWith("!")).flatMap(expandGlob)
  const hasOnlyExclusions = inclusions.length === 0 && exclusions.length > 0
  const isMatch = picomatch(hasOnlyExclusions ? "**" : inclusions, { dot: true, nocase: true, ignore: exclusions })
  return (path) => isMatch(path)
}

/** Whether any of `paths` matches `globs`, as for `createGlobMatcher`. */
export function hasGlobMatch(paths: readonly string[], globs: readonly string[]): boolean {
  return paths.some(createGlobMatcher(globs))
}
