import { existsSync, statSync } from "node:fs"
import { delimiter, isAbsolute, join, posix } from "node:path"
import which from "which"
import { listDirectory, readTextIfExists } from "../../util/index.ts"

/** The shell command for each kind of check that a project has. */
export type DetectedCommands = Partial<Record<"test" | "lint" | "typecheck", string>>

/** Other paths would need quoting, which differs between shells. */
export const SHELL_SAFE_PATH = /^[\p{L}\p{N}_@][\p{L}\p{N}_@./-]*$/u

/** The names that package scripts and Make targets use for each check, in order of preference. */
const TASK_NAMES = { test: ["test"], lint: ["lint"], typecheck: ["typecheck", "type-check", "check-types"] }

/** Gives each check the command that `getCommand` returns for its task names. */
export function detectTaskCommands(getCommand: (tasks: readonly string[]) => string | undefined): DetectedCommands {
  return Object.fromEntries(Object.entries(TASK_NAMES).map(([name, tasks]) => [name, getCommand(tasks) || undefined]))
}

/** Whether `program` is on PATH. Relative entries do not count, since checks run in another directory. */
export function isInstalled(program: string): boolean {
  const path = (process.env.PATH ?? "").split(delimiter).filter(isAbsolute).join(delimiter)
  return which.sync(program, { path, nothrow: true }) !== null
}

/** Whether `path` is `directory` or below it. Both are normalized and relative to the same directory, which is ".". */
export function isInDirectory(directory: string, path: string): boolean {
  return directory === "." || path === directory || path.startsWith(`${directory}/`)
}

/** Returns the index of the first of `sortedPaths` that does not sort before `path`, by binary search. */
function findLowerBound(sortedPaths: readonly string[], path: string): number {
  let low = 0
  let high = sortedPaths.length
  while (low < high) {
    const middle = (low + high) >>> 1
    if ((sortedPaths[middle] ?? "") < path) low = middle + 1
    else high = middle
  }
  return low
}

export interface CheckoutFiles {
  readonly checkout: string
  /** The relative paths of the files that are not ignored, sorted. */
  readonly files: readonly string[]
  /** The paths that the change touches. If undefined, any path may have changed. */
  readonly changedPaths?: readonly string[]
}

/** Reads the files of the project in the checkout's subdirectory `directory`, by their paths relative to that. */
export class ProjectFiles {
  /** The absolute path of the project. */
  readonly root: string
  private cachedPaths?: readonly string[]

  constructor(
    private readonly checkoutFiles: CheckoutFiles,
    readonly directory: string,
  ) {
    this.root = join(checkoutFiles.checkout, directory)
  }

  /** The paths of the project's files that are not ignored. */
  get paths(): readonly string[] {
    const { directory } = this
    const { files } = this.checkoutFiles
    if (directory === ".") return files
    // "0" is the character after "/".
    this.cachedPaths ??= files
      .slice(findLowerBound(files, `${directory}/`), findLowerBound(files, `${directory}0`))
      .map((path) => path.slice(directory.length + 1))
    return this.cachedPaths
  }

  /** Whether the normalized `path` is a file that is not ignored, or a directory that has one. */
  hasUnignoredPath(path: string): boolean {
    const { paths } = this
    if (path === ".") return paths.length > 0
    return [path, `${path}/`].some((start) => isInDirectory(path, paths[findLowerBound(paths, start)] ?? ""))
  }

  /** The relative paths of the project and of each directory above it in the checkout: "", "../" and so on. */
  get ancestorPrefixes(): string[] {
    const depth = this.directory === "." ? 0 : this.directory.split("/").length
    return Array.from({ length: depth + 1 }, (_, level) => "../".repeat(level))
  }

  /** Whether the change touches a path in the project's subdirectory `directory`. */
  hasChangeIn(directory: string): boolean {
    const parent = posix.join(this.directory, directory)
    return this.checkoutFiles.changedPaths?.some((path) => isInDirectory(parent, path)) ?? true
  }

  /** Whether any of `paths` exists. */
  hasFile(...paths: string[]): boolean {
    return paths.some((path) => existsSync(join(this.root, path)))
  }

  /** Returns the concatenated text of those of `paths` that are files. */
  readFiles(...paths: string[]): string {
    const files = paths
      .map((path) => join(this.root, path))
      .filter((file) => existsSync(file) && statSync(file).isFile())
    return files.map(readTextIfExists).join("\n")
  }

  listNames(directory = "."): string[] {
    return listDirectory(join(this.root, directory))
  }
}
