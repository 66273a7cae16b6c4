// Finds the projects in a checkout, and their test, lint and type-check commands.

import { posix } from "node:path"
import { quote } from "shlex"
import { listWorkingTreeFiles } from "../git/index.ts"
import { type DiffEntry, getPaths, IS_WINDOWS, listPathAndParents } from "../util/index.ts"
import { ECOSYSTEMS, type Ecosystem } from "./detect/ecosystems.ts"
import { isInDirectory, ProjectFiles } from "./detect/project.ts"

/** A manifest below one of these belongs to test data, a sample or third-party code, and not to a project. */
const NON_PROJECT_DIRECTORY =
  /(^|\/)(_*(test-?)?fixtures?_*|testdata|examples?|samples?|templates?|vendor|third[_-]party|node_modules)(\/|$)/i
const RELATIVE_REFERENCE = /\.\.[\\/][\w@./\\-]+/g

/** Returns the paths of the manifests among `files`, by project directory. The root, ".", is always first. */
function groupManifests(files: readonly string[]): Map<string, string[]> {
  const manifestsByDirectory = new Map<string, string[]>([[".", []]])
  for (const path of files) {
    const name = path.slice(path.lastIndexOf("/") + 1)
    if (!ECOSYSTEMS.some(({ manifest }) => manifest.test(name))) continue
    const directory = posix.dirname(path)
    if (NON_PROJECT_DIRECTORY.test(directory)) continue
    manifestsByDirectory.set(directory, [...(manifestsByDirectory.get(directory) ?? []), name])
  }
  return manifestsByDirectory
}

/** Whether a path in `entries` is in `project`, or in a directory that one of its `manifests` names as `../path`. */
function isAffected(project: ProjectFiles, manifests: readonly string[], entries: readonly DiffEntry[]): boolean {
  const { directory } = project
  if (directory === ".") return true
  const deletedPaths = new Set(getPaths(entries.filter(({ after }) => !after)))
  const isDeleted = deletedPaths.size > 0 && project.paths.every((path) => deletedPaths.has(`${directory}/${path}`))
  if (isDeleted) return false
  const references = project.readFiles(...manifests).match(RELATIVE_REFERENCE) ?? []
  const dependencies = references
    .map((reference) => posix.join(directory, reference.replaceAll("\\", "/"), "."))
    .filter((dependency) => !isInDirectory(dependency, directory))
  return entries.some(({ path }) => [directory, ...dependencies].some((parent) => isInDirectory(parent, path)))
}

function prependDirectoryChange(directory: string, command: string): string {
  if (directory === ".") return command
  return `cd ${IS_WINDOWS ? `"${directory}"` : quote(`./${directory}`)} && ${command}`
}

/** One check of one project. */
interface DetectedCheck {
  readonly project: ProjectFiles
  readonly ecosystem: Ecosystem
  readonly kind: string
  readonly command: string
}

/** Whether running `outer` makes `inner` redundant. */
function isCoveredBy(inner: DetectedCheck, outer: DetectedCheck): boolean {
  const { project, ecosystem, kind } = inner
  if (outer.kind !== kind || !isInDirectory(outer.project.directory, project.directory)) return false
  const isSameProject = outer.project === project
  // A fallback, such as a Makefile, usually wraps other commands.
  if (ecosystem.isFallback) return isSameProject || outer.project.hasFile("Makefile", "GNUmakefile", "makefile")
  if (isSameProject || outer.ecosystem !== ecosystem) return false
  return ecosystem.hasMember?.(outer.project, posix.relative(outer.project.directory, project.directory)) ?? true
}

/** Names each of `checks`, as in "test", "test-go" beside another test, or "test:web" in a subdirectory. */
function nameChecks(checks: readonly DetectedCheck[]): Record<string, string> {
  const commands: Record<string, string> = {}
  for (const { project, ecosystem, kind, command } of checks) {
    const suffix = project.directory === "." ? "" : `:${project.directory.replace(/[\p{Cc},]/gu, "_")}`
    const name = kind + suffix in commands ? `${kind}-${ecosystem.name}${suffix}` : kind + suffix
    commands[name] = prependDirectoryChange(project.directory, command)
  }
  return commands
}

/** As `detectChecks`, given the relative paths of the `files` in `checkout` that are not ignored. */
export function detectChecksInFiles(
  checkout: string,
  files: readonly string[],
  entries?: readonly DiffEntry[],
): Record<string, string> {
  const checkoutFiles = { checkout, files: files.toSorted(), changedPaths: entries && getPaths(entries) }
  const manifestsByDirectory = groupManifests(files)
  const affectedDirectories = [...manifestsByDirectory]
    .filter(([directory, names]) => !entries || isAffected(new ProjectFiles(checkoutFiles, directory), names, entries))
    .flatMap(([directory]) => listPathAndParents(directory))
    .filter((directory) => directory !== "." && manifestsByDirectory.has(directory))
  const checks: DetectedCheck[] = []
  for (const directory of [".", ...new Set(affectedDirectories.sort())]) {
    const project = new ProjectFiles(checkoutFiles, directory)
    for (const ecosystem of ECOSYSTEMS) {
      for (const [kind, command] of Object.entries(ecosystem.detect(project))) {
        const check = { project, ecosystem, kind, command }
        if (command && !checks.some((outer) => isCoveredBy(check, outer))) checks.push(check)
      }
    }
  }
  return nameChecks(checks)
}

/**
 * Returns, by check name, the test, lint and type-check commands of each project that the changed `entries` affect; by
 * default of every project. They are detected in `checkout` but run in a worktree, so their paths are relative. A wrong
 * command would block merges, so uncertain ones are omitted.
 */
export async function detectChecks(checkout: string, entries?: readonly DiffEntry[]): Promise<Record<string, string>> {
  return detectChecksInFiles(checkout, await listWorkingTreeFiles(checkout), entries)
}
