// Classifies a worktree's ignored files. They do not land, so a check's result must not depend on the session's own.

import { existsSync } from "node:fs"
import { join } from "node:path"
import picomatch from "picomatch"
import { readStatus } from "../git/index.ts"
import { getForcedIgnoredPaths, type Session } from "../session/index.ts"
import { getPaths, isUnreadable, listDirectory, lstatIfExists } from "../util/index.ts"
import {
  findDependencyDirectory,
  getStatFingerprint,
  isCacheEntry,
  isConfigurationPath,
  isCoveredBySet,
  listSubmoduleIgnoredPaths,
  type OmittedPath,
  selectIgnoredPaths,
  separateCopies,
} from "../worktree/index.ts"
import { findDependencyPatches, VIRTUAL_STORE_NAMES } from "./dependency-patches.ts"
import { findUndeclaredPackages } from "./undeclared-packages/find.ts"

const isInstallerOutput = picomatch(["**/{.git,*.egg-info,.pnp.*,.tox,.nox}", "**/{.yarn,.husky/_}{,/**}"], {
  dot: true,
})
const isBuildOutput = picomatch(
  "**/{dist,build,out,target,obj,_build,vendor,deps,coverage,.next,.nuxt,.svelte-kit,*.tsbuildinfo,*.o,*.class}{,/**}",
  { dot: true },
)
const SETTINGS_FILE_NAME = /\.(jsonc?|ya?ml|toml|ini|cfg|conf|properties|xml|work)$/i

/** An ignored file or directory that the session wrote or edited. */
export interface IgnoredFile {
  readonly path: string
  /** Whether the checkout's version of `path` replaces it while it is hidden. */
  readonly hasOriginal: boolean
  /** Whether a build or an install may have written it. */
  readonly mayBeGenerated: boolean
  /** Whether it is a copy of the checkout's build output or generated code, which the session has rewritten. */
  readonly isRegenerated?: boolean
}

interface IgnoredPaths {
  readonly dependencyDirectories: readonly string[]
  readonly otherPaths: readonly string[]
}

async function listIgnoredPaths(session: Session): Promise<IgnoredPaths> {
  const { worktree, state } = session
  const { ignored } = await readStatus(worktree, "session", { forcedIgnoredPaths: getForcedIgnoredPaths(session) })
  const ignoredPaths = [...ignored, ...(await listSubmoduleIgnoredPaths(session))]
  const paths = separateCopies(worktree, state.worktree.copiedIgnoredFiles, ignoredPaths).filter(
    (path) => !isInstallerOutput(path),
  )
  function findPackageDirectory(path: string): string | undefined {
    const isCondaEnvironment = existsSync(join(worktree, path, "conda-meta"))
    return isCondaEnvironment ? path : findDependencyDirectory(worktree, path)
  }
  return {
    dependencyDirectories: [...new Set(paths.flatMap((path) => findPackageDirectory(path) ?? []))].filter(
      (directory) => !isUnreadable(join(worktree, directory)),
    ),
    otherPaths: paths.filter((path) => !findPackageDirectory(path)),
  }
}

/** Finds the ignored files that differ from what the session was given, other than caches and declared packages. */
export async function findSessionIgnoredFiles(session: Session): Promise<IgnoredFile[]> {
  const { checkout, worktree } = session
  const copies = session.state.worktree.copiedIgnoredFiles
  const { dependencyDirectories, otherPaths } = await listIgnoredPaths(session)
  const writtenFiles = otherPaths
    .filter(
      (path) => !isCacheEntry(worktree, path) && copies[path]?.copyFingerprint !== getStatFingerprint(worktree, path),
    )
    .map((path) => {
      const isCopy = Object.hasOwn(copies, path)
      // The checkout's generated code is for the user's sources, so it must not replace the session's.
      const isRegenerated = isCopy && !isConfigurationPath(path) && !SETTINGS_FILE_NAME.test(path)
      const mayBeGenerated = isBuildOutput(path) || existsSync(join(checkout, path))
      return { path, hasOriginal: isCopy && !isRegenerated, mayBeGenerated, isRegenerated }
    })
  const packagesByDirectory = await Promise.all(
    dependencyDirectories.map((directory) => findUndeclaredPackages(session, directory)),
  )
  const packages = packagesByDirectory.flat().map((file) => ({ ...file, mayBeGenerated: true }))
  const packagePaths = new Set(getPaths(packages))
  const patches = dependencyDirectories
    .flatMap((directory) => findDependencyPatches({ checkout, worktree }, directory))
    .filter(({ path }) => !isCoveredBySet(path, packagePaths))
    .map((patch) => ({ ...patch, mayBeGenerated: !patch.hasOriginal }))
  return [...writtenFiles, ...packages, ...patches]
}

/** Lists the ignored paths that a check may write: all but installed packages. */
export async function listOutputPaths(session: Session): Promise<string[]> {
  const { dependencyDirectories, otherPaths } = await listIgnoredPaths(session)
  const toolDirectories = dependencyDirectories.flatMap((directory) =>
    listDirectory(join(session.worktree, directory))
      .filter((name) => name.startsWith(".") && name !== ".bin" && !VIRTUAL_STORE_NAMES.includes(name))
      .map((name) => `${directory}/${name}`)
      .filter((path) => lstatIfExists(join(session.worktree, path))?.isDirectory()),
  )
  return [...otherPaths, ...toolDirectories]
}

/** Lists the checkout's ignored paths, other than caches, that were not copied and that the worktree lacks. */
export async function listMissingIgnoredPaths({ checkout, worktree }: Session): Promise<OmittedPath[]> {
  const { ignored } = await readStatus(checkout, "user")
  const submodulePaths = await listSubmoduleIgnoredPaths({ checkout, worktree: checkout })
  const { paths, omitted } = await selectIgnoredPaths(checkout, [...ignored, ...submodulePaths])
  const uncopied = paths
    .map((path) => ({ path, reason: "not copied" }))
    .filter(({ path }) => existsSync(join(checkout, path)))
  return [...omitted, ...uncopied].filter(
    ({ path }) => !isUnreadable(join(worktree, path)) && !lstatIfExists(join(worktree, path)),
  )
}
