// A private git directory has its own refs, stash, configuration and hooks, and borrows objects through alternates.
// Its refs are always in the files format. gitrepository-layout(5) documents everything that is written here.
import { mkdirSync } from "node:fs"
import { join, relative } from "node:path"
import { lstatIfExists, removePath, settleBoth, writeFileIfChanged } from "../../util/index.ts"
import { getCommonDir, getGitDir } from "../directories.ts"
import { copyConfig } from "./config.ts"
import type { PrivateGitDir } from "./copy-record.ts"
import { type CopyRefsOptions, copyRefs } from "./refs.ts"

export interface PrivateGitDirOptions extends Pick<CopyRefsOptions, "addedStashEntries"> {
  /** The directory whose `objects` and `lfs` subdirectories hold Codeforge's objects. */
  readonly store: string
  /** The unborn branch that HEAD is on in a new git directory. */
  readonly branch: string
}

/** Whether `gitDir` is a complete git directory. HEAD is written last. */
export function isGitDir(gitDir: string): boolean {
  return ["HEAD", "objects", "refs"].every((name) => lstatIfExists(join(gitDir, name)))
}

/** Lets `gitDir` borrow the git and LFS objects in the directories `roots`. */
function writeAlternates(gitDir: string, roots: readonly string[]): void {
  const objectDirectory = join(gitDir, "objects")
  // Git LFS follows only absolute paths, and only relative ones work after the repository has moved.
  const paths = roots.flatMap((root) => [join(root, "objects"), relative(objectDirectory, join(root, "objects"))])
  writeFileIfChanged(join(objectDirectory, "info", "alternates"), `${paths.join("\n")}\n`)
}

/** Creates `gitDir` from `checkout`. If it exists, updates only the paths in it, which may be those of a moved repository. */
export async function preparePrivateGitDir(location: PrivateGitDir, options: PrivateGitDirOptions): Promise<void> {
  const { checkout, gitDir } = location
  const isNew = !isGitDir(gitDir)
  if (isNew) await removePath(gitDir)
  for (const path of [join(gitDir, "refs"), join(options.store, "objects")]) mkdirSync(path, { recursive: true })
  writeAlternates(gitDir, [options.store, getCommonDir(getGitDir(checkout))])
  await settleBoth(copyConfig(location), isNew ? copyRefs(location, options) : undefined)
  if (isNew) writeFileIfChanged(join(gitDir, "HEAD"), `ref: refs/heads/${options.branch}\n`)
}

/** Makes `gitDir` the git directory of the working tree `directory`. */
export function linkGitDir(directory: string, gitDir: string): void {
  writeFileIfChanged(join(directory, ".git"), `gitdir: ${gitDir}\n`)
}
