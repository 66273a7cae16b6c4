import { existsSync, readlinkSync } from "node:fs"
import { dirname, join, posix } from "node:path"
import { z } from "zod"
import { listWorkingTreeFiles } from "../../git/index.ts"
import { listDirectory, logError, lstatIfExists, readTextIfExists } from "../../util/index.ts"
import type { WorktreeLocation } from "../../worktree/index.ts"
import { getModificationTime, isIdenticalInCheckout, VIRTUAL_STORE_NAMES } from "../dependency-patches.ts"

const dependenciesSchema = z.record(z.string(), z.unknown()).catch({})
const manifestSchema = z.object({
  dependencies: dependenciesSchema,
  devDependencies: dependenciesSchema,
  optionalDependencies: dependenciesSchema,
  peerDependencies: dependenciesSchema,
  peerDependenciesMeta: dependenciesSchema,
})
const npmLockfileSchema = z.object({ packages: z.record(z.string(), z.object({ version: z.string().optional() })) })

/** Returns the content of the JSON `file`, or `undefined` if it is missing or does not match `schema`. */
function readJsonFile<T>(file: string, schema: z.ZodType<T>): T | undefined {
  try {
    return schema.safeParse(JSON.parse(readTextIfExists(file) ?? "null")).data
  } catch (error) {
    logError(`parse ${file}`, error)
    return undefined
  }
}

/** Returns the names of the packages directly in the `node_modules` directory `root`, by whether they are symlinks. */
function listNodePackageNames(root: string, { isLinked = false } = {}): string[] {
  return listDirectory(root)
    .filter((name) => !name.startsWith("."))
    .flatMap((name) =>
      name.startsWith("@") ? listDirectory(join(root, name)).map((child) => `${name}/${child}`) : name,
    )
    .filter((name) => existsSync(join(root, name, "package.json")))
    .filter((name) => lstatIfExists(join(root, name))?.isSymbolicLink() === isLinked)
}

/** Returns the names of the packages installed in `root`, without symlinks to workspace or other local packages. */
function listInstalledNames(root: string): string[] {
  const storeLinkNames = listNodePackageNames(root, { isLinked: true }).filter((name) =>
    readlinkSync(join(root, name))
      .split(/[\\/]/)
      .some((segment) => VIRTUAL_STORE_NAMES.includes(segment)),
  )
  return [...listNodePackageNames(root), ...storeLinkNames]
}

/** Returns the names that the packages in the `node_modules` directory `root` require, at any depth. */
function listTransitiveDependencies(root: string): string[] {
  return listNodePackageNames(root).flatMap((name) => {
    const manifest = readJsonFile(join(root, name, "package.json"), manifestSchema) ?? manifestSchema.parse({})
    const { dependencies, optionalDependencies, peerDependencies, peerDependenciesMeta } = manifest
    return [
      ...Object.keys({ ...dependencies, ...optionalDependencies }),
      ...Object.keys(peerDependencies).filter((peer) => !Object.hasOwn(peerDependenciesMeta, peer)),
      ...listTransitiveDependencies(join(root, name, "node_modules")),
    ]
  })
}

/** Returns the names that the `package.json` files of `worktree`, or the packages in its `root`, require. */
async function listRequiredNodePackages(worktree: string, root: string): Promise<Set<string>> {
  const manifestPaths = (await listWorkingTreeFiles(worktree)).filter((path) => posix.basename(path) === "package.json")
  const projectDirectories = manifestPaths.map((path) => join(worktree, dirname(path)))
  // A workspace package can be in a submodule, whose files git does not list.
  const linkedDirectories = listNodePackageNames(root, { isLinked: true }).map((name) => join(root, name))
  const directNames = [dirname(root), ...projectDirectories, ...linkedDirectories]
    .flatMap((directory) => readJsonFile(join(directory, "package.json"), manifestSchema) ?? [])
    .flatMap(({ dependencies, devDependencies, optionalDependencies, peerDependencies }) =>
      Object.keys({ ...dependencies, ...devDependencies, ...optionalDependencies, ...peerDependencies }),
    )
  const workspaceRoots = projectDirectories.map((directory) => join(directory, "node_modules"))
  const storeRoots = VIRTUAL_STORE_NAMES.flatMap((store) =>
    listDirectory(join(root, store)).map((entry) => join(root, store, entry, "node_modules")),
  )
  const roots = new Set([root, ...workspaceRoots, ...storeRoots])
  return new Set([...directNames, ...[...roots].flatMap(listTransitiveDependencies)])
}

/** A package that npm installed is undeclared if npm's lockfile lacks its version; any other, if nothing requires it. */
export async function findNodePackages(
  location: WorktreeLocation,
  directory: string,
  copiedAt: number,
): Promise<string[]> {
  const root = join(location.worktree, directory)
  // A file that is hard-linked or cloned from a cache keeps its mtime, so the package's own entry dates the install.
  const installedNames = listInstalledNames(root).filter(
    (name) =>
      getModificationTime(join(root, name)) > copiedAt &&
      !isIdenticalInCheckout(location, `${directory}/${name}/package.json`),
  )
  if (installedNames.length === 0) return []
  const lockedPackages = readJsonFile(join(dirname(root), "package-lock.json"), npmLockfileSchema)?.packages
  // npm's record of what it installed. Other package managers leave it in place.
  const npmPackages = lockedPackages && readJsonFile(join(root, ".package-lock.json"), npmLockfileSchema)?.packages
  const isInstalledByNpm = (name: string): boolean => npmPackages?.[`node_modules/${name}`] !== undefined
  const requiredNames = installedNames.every(isInstalledByNpm)
    ? undefined
    : await listRequiredNodePackages(location.worktree, root)
  function isDeclared(name: string): boolean {
    if (!isInstalledByNpm(name)) return requiredNames?.has(name) === true
    const key = `node_modules/${name}`
    return lockedPackages?.[key] !== undefined && lockedPackages[key].version === npmPackages?.[key]?.version
  }
  return installedNames.filter((name) => !isDeclared(name)).map((name) => `${directory}/${name}`)
}
