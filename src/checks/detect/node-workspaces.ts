// Reads package.json files, and the packages of a workspace.
import { posix } from "node:path"
import { globSync } from "tinyglobby"
import { parseDocument } from "yaml"
import { z } from "zod"
import { logError } from "../../util/index.ts"
import type { ProjectFiles } from "./project.ts"

/** How many levels `**` descends in a workspace glob, so that detection does not walk every source tree. */
const MAX_GLOBSTAR_DEPTH = 2

const workspaceGlobsSchema = z
  .union([z.array(z.string()), z.object({ packages: z.array(z.string()) }).transform(({ packages }) => packages)])
  .catch([])
const objectSchema = z.record(z.string(), z.unknown()).catch({})
const manifestSchema = z.looseObject({
  name: z.string().catch(""),
  scripts: objectSchema,
  dependencies: objectSchema,
  devDependencies: objectSchema,
  packageManager: z.string().catch(""),
  workspaces: workspaceGlobsSchema,
})
export type Manifest = z.infer<typeof manifestSchema>

export interface NodePackage {
  /** Relative to the project; "." for its root package. */
  readonly directory: string
  readonly manifest: Manifest
}

/** Returns `undefined` if the manifest at `path` is invalid. */
export function readManifest(project: ProjectFiles, path: string): Manifest | undefined {
  try {
    return manifestSchema.parse(JSON.parse(project.readFiles(path)))
  } catch (error) {
    logError(`parse ${path}`, error)
    return undefined
  }
}

/** Detection asks for a workspace's packages once for each check of each of them. */
const packagesByProject = new WeakMap<ProjectFiles, readonly NodePackage[]>()

/** Returns the packages of the workspace that `project` defines; none if its manifest is invalid. */
export function listWorkspacePackages(project: ProjectFiles): readonly NodePackage[] {
  const packages = packagesByProject.get(project) ?? readWorkspacePackages(project)
  packagesByProject.set(project, packages)
  return packages
}

function readWorkspacePackages(project: ProjectFiles): NodePackage[] {
  const root = project.hasFile("package.json") && readManifest(project, "package.json")
  if (!root) return []
  const globs = project.hasFile("pnpm-workspace.yaml")
    ? workspaceGlobsSchema.parse(parseDocument(project.readFiles("pnpm-workspace.yaml")).toJS())
    : root.workspaces
  const manifestGlobs = globs.map((glob) => `${glob.replace(/\/$/, "")}/package.json`)
  const deep = Math.max(0, ...globs.map((glob) => glob.split("/").length)) + MAX_GLOBSTAR_DEPTH
  const options = { cwd: project.root, deep, ignore: ["**/node_modules"], expandDirectories: false }
  return globSync(manifestGlobs, options)
    .filter((path) => path !== "package.json")
    .sort()
    .map((path) => ({
      directory: posix.dirname(path),
      manifest: readManifest(project, path) ?? manifestSchema.parse({}),
    }))
}

/** Returns the strings in a manifest field such as `exports`, at any depth. */
function listStrings(value: unknown): string[] {
  if (typeof value === "string") return [value]
  return value && typeof value === "object" ? Object.values(value).flatMap(listStrings) : []
}

/** Whether an entry point of the package is build output: a file that the checkout has, and that git ignores. */
function hasBuiltEntryPoint(project: ProjectFiles, { directory, manifest }: NodePackage): boolean {
  const { main, module, types, bin, exports } = manifest
  return listStrings([main, module, types, bin, exports])
    .map((entryPoint) => posix.join(directory, entryPoint.replace(/[^/]*\*.*/, ""), "."))
    .some((path) => project.hasFile(path) && !project.hasUnignoredPath(path))
}

function hasBuildScript({ manifest }: NodePackage): boolean {
  return typeof manifest.scripts.build === "string"
}

/**
 * Returns the packages whose `build` script renews the copied build output that the change makes stale, each after its
 * dependencies. `root` builds for those of its workspace `members` that have no such script.
 */
export function listPackagesToBuild(
  project: ProjectFiles,
  root: NodePackage,
  members: readonly NodePackage[],
): NodePackage[] {
  const stalePackages = [...members, root].filter(
    (nodePackage) => project.hasChangeIn(nodePackage.directory) && hasBuiltEntryPoint(project, nodePackage),
  )
  const visited = new Set<NodePackage>()
  function listWithDependencies(nodePackage: NodePackage): NodePackage[] {
    if (visited.has(nodePackage)) return []
    visited.add(nodePackage)
    const dependencyVersions = { ...nodePackage.manifest.dependencies, ...nodePackage.manifest.devDependencies }
    const dependencies = stalePackages.filter(({ manifest }) => Object.hasOwn(dependencyVersions, manifest.name))
    return [...dependencies.flatMap(listWithDependencies), nodePackage]
  }
  const builders = stalePackages.flatMap(listWithDependencies).map((stale) => (hasBuildScript(stale) ? stale : root))
  return [...new Set(builders)].filter(hasBuildScript)
}
