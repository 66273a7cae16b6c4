import { constants, readlinkSync } from "node:fs"
import { copyFile, mkdir, readdir, readlink, realpath, stat, symlink, utimes, writeFile } from "node:fs/promises"
import { basename, dirname, join, relative, resolve } from "node:path"
import { isWithin, lstatIfExists, statIfExists } from "../util/index.ts"
import { getDependencyKind, isDependencyPath, isToolCacheName, isTransientName } from "./dependencies.ts"

/** Written last into a copied dependency directory: a file with a later mtime was changed after the copy. */
export const COPY_MARKER_FILE = ".codeforge-copied"

/** Copies are older than every source file by about this much, so that build tools do not consider them up to date. */
const BACKDATING_MS = 10 * 365 * 24 * 3_600_000
/** The zip format cannot store a time before 1980. */
const MIN_MTIME_MS = Date.UTC(1981, 0)

interface CopyOptions {
  /** Pairs of a source directory and the directory that replaces it in symlink targets. The first match applies. */
  readonly mappings: readonly { readonly from: string; readonly to: string }[]
  /** Installed packages are copied whole and are not backdated, since patch detection compares their mtimes. */
  readonly isDependency: boolean
}

async function copySymlink(source: string, destination: string, { mappings }: CopyOptions): Promise<void> {
  const target = resolve(dirname(source), await readlink(source))
  const mapping = mappings.find(({ from }) => isWithin(from, target))
  const mappedTarget = mapping ? join(mapping.to, relative(mapping.from, target)) : target
  // On Windows, only a junction needs no privilege.
  const type = process.platform === "win32" && statIfExists(source)?.isDirectory() ? "junction" : undefined
  await symlink(mapping ? relative(dirname(destination), mappedTarget) || "." : target, destination, type)
}

async function copyRegularFile(source: string, destination: string, { isDependency }: CopyOptions): Promise<void> {
  await copyFile(source, destination, constants.COPYFILE_FICLONE)
  if (isDependency) return
  const mtime = new Date(Math.max(MIN_MTIME_MS, (await stat(source)).mtimeMs - BACKDATING_MS))
  await utimes(destination, new Date(), mtime)
}

function isOmitted(directory: string, name: string, { isDependency }: CopyOptions): boolean {
  if (!isDependency) return isTransientName(name)
  return name === "__pycache__" || (basename(directory) === "node_modules" && isToolCacheName(name))
}

async function copyDirectory(source: string, destination: string, options: CopyOptions): Promise<void> {
  await mkdir(destination, { recursive: true })
  const entries = await readdir(source, { withFileTypes: true })
  const copies = entries.map(async (entry) => {
    if (isOmitted(source, entry.name, options)) return
    const entrySource = join(source, entry.name)
    const entryDestination = join(destination, entry.name)
    if (entry.isDirectory()) await copyDirectory(entrySource, entryDestination, options)
    else if (entry.isSymbolicLink()) await copySymlink(entrySource, entryDestination, options)
    else if (entry.isFile()) await copyRegularFile(entrySource, entryDestination, options)
  })
  // A failure is thrown only once no copy is still writing.
  await Promise.allSettled(copies)
  await Promise.all(copies)
}

/** Whether `path` is a symlink to another path in `root`, other than to installed packages. Its copy is a symlink too. */
export function isInternalSymlink(root: string, path: string): boolean {
  const link = join(root, path)
  if (!lstatIfExists(link)?.isSymbolicLink() || isDependencyPath(root, path)) return false
  return isWithin(root, resolve(dirname(link), readlinkSync(link)))
}

/**
 * Copies the ignored file or directory `path` from `checkout` to `worktree`, as a reflink where supported. Symlinks
 * into the checkout, such as workspace packages, are pointed at the worktree, so that checks run the session's code.
 */
export async function copyIgnoredPath(checkout: string, worktree: string, path: string): Promise<void> {
  const destination = join(worktree, path)
  const checkoutMapping = { from: checkout, to: worktree }
  const isDependency = isDependencyPath(checkout, path)
  await mkdir(dirname(destination), { recursive: true })
  if (isInternalSymlink(checkout, path)) {
    return copySymlink(join(checkout, path), destination, { mappings: [checkoutMapping], isDependency })
  }

  const source = await realpath(join(checkout, path))
  const stats = await stat(source)
  const options = { mappings: [{ from: source, to: destination }, checkoutMapping], isDependency }
  if (stats.isFile()) await copyRegularFile(source, destination, options)
  if (!stats.isDirectory()) return
  await copyDirectory(source, destination, options)
  if (getDependencyKind(destination)) await writeFile(join(destination, COPY_MARKER_FILE), "")
}
