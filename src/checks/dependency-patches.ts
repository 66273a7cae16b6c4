import { readdirSync, readFileSync } from "node:fs"
import { basename, dirname, join } from "node:path"
import { isUnreadable, listDirectory, lstatIfExists } from "../util/index.ts"
import {
  COMPOSER_INSTALL_MARKER,
  COPY_MARKER_FILE,
  getDependencyKind,
  isEditableInstallFile,
  NODE_INSTALL_MARKERS,
  type WorktreeLocation,
} from "../worktree/index.ts"

/** The directories in `node_modules` where pnpm and Bun install packages, to which they create symlinks. */
export const VIRTUAL_STORE_NAMES = [".pnpm", ".bun"]
const NODE_PACKAGE_ROOT = /^.*node_modules\/((?:@[^/]+\/)?[^/]+)(?=\/)/
/** What follows the package name in the name of a patch file from patch-package, pnpm or Yarn. */
const PATCH_FILE_SUFFIX = /(?<=.)(?:[+@]\d|-npm-|\.patch).*/

export interface DependencyPatch {
  /** Path of the edited or added file, relative to the worktree. */
  readonly path: string
  /** Whether the checkout has the same version of the package, so that its file is the unpatched one. */
  readonly hasOriginal: boolean
}

/** Returns the mtime of `path` in nanoseconds, or 0 if it does not exist. */
export function getModificationTime(path: string): number {
  return Number(lstatIfExists(path)?.mtimeNs ?? 0)
}

/** Whether `path` is a regular file with the same content in the checkout and the worktree. */
export function isIdenticalInCheckout({ checkout, worktree }: WorktreeLocation, path: string): boolean {
  const original = join(checkout, path)
  const copy = join(worktree, path)
  if (!lstatIfExists(original)?.isFile() || !lstatIfExists(copy)?.isFile()) return false
  return readFileSync(original).equals(readFileSync(copy))
}

/** Whether the worktree's `path` has an mtime after `time`, in nanoseconds, and differs from the checkout's. */
function isEditedSince(location: WorktreeLocation, path: string, time: number): boolean {
  return getModificationTime(join(location.worktree, path)) > time && !isIdenticalInCheckout(location, path)
}

/** Lists the regular files under `directory`, except for caches, launchers and package manager metadata. */
function* listPackageFiles(worktree: string, directory: string): Generator<string> {
  if (isUnreadable(join(worktree, directory))) return
  for (const entry of readdirSync(join(worktree, directory), { withFileTypes: true })) {
    const isMetadata = entry.name.startsWith(".") && !VIRTUAL_STORE_NAMES.includes(entry.name)
    if (isMetadata || /^__pycache__$|\.dist-info$/.test(entry.name)) continue
    if (entry.isDirectory()) yield* listPackageFiles(worktree, `${directory}/${entry.name}`)
    else if (entry.isFile() && !VIRTUAL_STORE_NAMES.includes(basename(directory))) yield `${directory}/${entry.name}`
  }
}

/** Returns the names of the packages that have a patch file in `projectDirectory`, which every install reapplies. */
function listPackagesWithPatchFile(projectDirectory: string): string[] {
  return ["patches", ".yarn/patches"]
    .flatMap((name) => listDirectory(join(projectDirectory, name)))
    .map((name) => name.replace(PATCH_FILE_SUFFIX, "").replace(/\+|__/, "/"))
}

/** A file is a patch if it differs from the same package version in the checkout, or is newer than the last install. */
function findNodePatches(location: WorktreeLocation, directory: string, copiedAt: number): DependencyPatch[] {
  const root = join(location.worktree, directory)
  const installedAt = Math.max(...NODE_INSTALL_MARKERS.map((name) => getModificationTime(join(root, name))))
  const packagesWithPatchFile = listPackagesWithPatchFile(dirname(root))
  const patches: DependencyPatch[] = []
  for (const path of listPackageFiles(location.worktree, directory)) {
    const modifiedAt = getModificationTime(join(location.worktree, path))
    if (modifiedAt <= copiedAt) continue
    const [packageRoot = path, packageName = basename(path)] = NODE_PACKAGE_ROOT.exec(path) ?? []
    // An install compiles native addons into `build`, with output that differs from the checkout's.
    const isInstallOutput = modifiedAt <= installedAt && path.startsWith(`${packageRoot}/build/`)
    if (isInstallOutput || packagesWithPatchFile.includes(packageName)) continue
    const manifest = `${packageRoot}/package.json`
    const hasManifest = lstatIfExists(join(location.worktree, manifest)) !== undefined
    const hasOriginal = !hasManifest || isIdenticalInCheckout(location, manifest)
    const isEditedAfterInstall = installedAt > 0 && modifiedAt > installedAt
    if (!hasOriginal && !isEditedAfterInstall) continue
    if (!isIdenticalInCheckout(location, path)) patches.push({ path, hasOriginal })
  }
  return patches
}

/** Returns the `site-packages` directories of the Python `environment`. All paths are relative to `worktree`. */
export function listSitePackages(worktree: string, environment: string): string[] {
  const versions = listDirectory(join(worktree, environment, "lib"))
  return [...versions.map((version) => `lib/${version}`), "Lib"]
    .map((library) => `${environment}/${library}/site-packages`)
    .filter((directory) => lstatIfExists(join(worktree, directory))?.isDirectory())
}

/** A file is a patch if it differs from the checkout's, and is newer than both the copy and the last install. */
function findPythonPatches(location: WorktreeLocation, environment: string, copiedAt: number): DependencyPatch[] {
  return listSitePackages(location.worktree, environment).flatMap((directory) => {
    const root = join(location.worktree, directory)
    const installTimes = listDirectory(root).map((name) => getModificationTime(join(root, name, "RECORD")))
    const unpatchedUntil = Math.max(copiedAt, ...installTimes)
    // Editable installs are rewritten for the worktree after the copy.
    return [...listPackageFiles(location.worktree, directory)]
      .filter((path) => !isEditableInstallFile(path))
      .filter((path) => isEditedSince(location, path, unpatchedUntil))
      .map((path) => ({ path, hasOriginal: unpatchedUntil === copiedAt }))
  })
}

/** As for Python. Composer generates the autoloader, at the top level and in `composer`, after the install. */
function findComposerPatches(location: WorktreeLocation, directory: string, copiedAt: number): DependencyPatch[] {
  const installedAt = getModificationTime(join(location.worktree, directory, COMPOSER_INSTALL_MARKER))
  const unpatchedUntil = Math.max(copiedAt, installedAt)
  return [...listPackageFiles(location.worktree, directory)]
    .filter((path) => !/^(composer\/|bin\/)?[^/]+$/.test(path.slice(directory.length + 1)))
    .filter((path) => isEditedSince(location, path, unpatchedUntil))
    .map((path) => ({ path, hasOriginal: unpatchedUntil === copiedAt }))
}

const PATCH_FINDERS = { node: findNodePatches, python: findPythonPatches, composer: findComposerPatches }

/**
 * Finds the files in the dependency `directory`, which is relative to the worktree, that were edited
 * or added by something other than a package manager.
 */
export function findDependencyPatches(location: WorktreeLocation, directory: string): DependencyPatch[] {
  if (!lstatIfExists(join(location.worktree, directory))?.isDirectory()) return []
  const copiedAt = getModificationTime(join(location.worktree, directory, COPY_MARKER_FILE))
  const findPatches = PATCH_FINDERS[getDependencyKind(join(location.worktree, directory)) ?? "python"]
  return findPatches(location, directory, copiedAt)
}
