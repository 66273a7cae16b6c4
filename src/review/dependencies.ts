import { join } from "node:path"
import { getParentDirectories, lstatIfExists, readTextIfExists } from "../util/index.ts"

const MANIFEST_NAMES = [
  "package.json",
  "Gemfile",
  "pyproject.toml",
  "requirements.txt",
  "Pipfile",
  "setup.py",
  "pom.xml",
  "build.gradle",
  "build.gradle.kts",
  "composer.json",
  "go.mod",
  "Cargo.toml",
]

function hasDependencyIn(manifestPath: string, names: readonly string[]): boolean {
  if (!lstatIfExists(manifestPath)?.isFile()) return false
  const words = new Set(
    readTextIfExists(manifestPath)
      ?.toLowerCase()
      .match(/[\w@/-]+/g),
  )
  return names.some((name) => words.has(name.toLowerCase()))
}

/** Whether a package manifest in `checkout`, in a directory above one of `paths`, has one of `names` as a word. */
export function hasDependency(checkout: string, paths: readonly string[], names: readonly string[]): boolean {
  const directories = new Set(["", ...paths.flatMap(getParentDirectories)])
  return [...directories].some((directory) =>
    MANIFEST_NAMES.some((manifestName) => hasDependencyIn(join(checkout, directory, manifestName), names)),
  )
}
