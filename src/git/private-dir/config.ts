// Copies the user's configuration, hooks and other per-repository files into a private git directory.
import { appendFileSync, cpSync, mkdirSync, readFileSync, rmSync, symlinkSync } from "node:fs"
import { dirname, isAbsolute, join, resolve } from "node:path"
import { isWithin, logAndIgnore, lstatIfExists, readTextIfExists, writeFileIfChanged } from "../../util/index.ts"
import {
  type ConfigEntry,
  type ConfigEntryWithOrigin,
  formatConfigFile,
  listConfigEntries,
  toConfigEntries,
} from "../config-file.ts"
import { getCommonDir, getGitDir, isSessionGitDir } from "../directories.ts"
import { getHooksDirectory, writeForwardingHooks } from "../hooks.ts"
import { readShallowCommits, writeShallowCommits } from "../store/object-store.ts"
import { type PrivateGitDir, readCopyRecord, updateCopyRecord } from "./copy-record.ts"
import { installPushGuard } from "./push-guard.ts"

/** Keys that describe the user's git directory itself. A private one has the same object format, but its own layout. */
const LAYOUT_KEY = /^core\.(repositoryformatversion|bare|worktree)$|^extensions\.(?!objectformat$|partialclone$)/
/** Keys that git's own commands add, such as `push -u`. Those that only the session has survive a copy. */
const SESSION_KEY = /^(branch|remote|submodule)\..+\./
const INCLUDE_KEY = /^include(if\..+)?\.path$/
/** A condition that matches one exact git directory, and therefore none below it. */
const EXACT_GITDIR_INCLUDE_KEY = /^includeif\.gitdir(\/i)?:.*[^/*]\.path$/

const FIRST_ENTRIES = toConfigEntries({
  "core.repositoryformatversion": "1",
  "core.bare": "false",
  "extensions.worktreeconfig": "true",
})
/** Repacking gains nothing, because new objects move to the object store. */
const LAST_ENTRIES = toConfigEntries({ "core.logallrefupdates": "true", "gc.auto": "0", "maintenance.auto": "false" })
/** Takes precedence over the `core.bare = true` that a `git init` with GIT_DIR set writes to `config`. */
const WORKTREE_ENTRIES = toConfigEntries({ "core.bare": "false" })

/** Returns `entry` with a relative path made absolute, since its copy has another directory. */
function resolveEntryPath(checkout: string, { key, value, file }: ConfigEntryWithOrigin): ConfigEntry {
  if (!value) return { key, value }
  if (INCLUDE_KEY.test(key) && !/^[~%]/.test(value)) return { key, value: resolve(dirname(file), value) }
  if (/^remote\..+\.(push)?url$/.test(key) && /^\.\.?\//.test(value)) return { key, value: resolve(checkout, value) }
  return { key, value }
}

/** Returns the repository's own entries. Includes stay includes, so that git evaluates their conditions again. */
function selectUserEntries(checkout: string, entries: readonly ConfigEntryWithOrigin[]): ConfigEntry[] {
  const gitDir = getGitDir(checkout)
  const repositoryFiles = [join(getCommonDir(gitDir), "config"), join(gitDir, "config.worktree")]
  return entries.flatMap((entry, index) => {
    const includedFile = entries[index + 1]?.file
    const isIncluded = includedFile !== undefined && ![entry.file, ...repositoryFiles].includes(includedFile)
    if (isIncluded && EXACT_GITDIR_INCLUDE_KEY.test(entry.key)) return { key: "include.path", value: includedFile }
    return repositoryFiles.includes(entry.file) && !LAYOUT_KEY.test(entry.key) ? resolveEntryPath(checkout, entry) : []
  })
}

/** Returns the entries for branches, remotes and submodules that were added in `gitDir`, and are not in `userKeys`. */
async function listAddedEntries({ checkout, gitDir }: PrivateGitDir, userKeys: string[]): Promise<ConfigEntry[]> {
  const entries = await listConfigEntries(checkout, join(gitDir, "config")).catch(logAndIgnore(`read ${gitDir}/config`))
  const copiedKeys = new Set([...userKeys, ...readCopyRecord(gitDir).configKeys])
  return (entries ?? []).filter(({ key }) => SESSION_KEY.test(key) && !copiedKeys.has(key))
}

/** Whether `hooksPath`, a value of `core.hooksPath`, names project files, of which each worktree has its own copy. */
function isProjectHooksPath(checkout: string, hooksPath: string): boolean {
  const directory = resolve(checkout, hooksPath)
  const isRelative = !isAbsolute(hooksPath) && !hooksPath.startsWith("~")
  return isRelative && isWithin(checkout, directory) && !isWithin(join(checkout, ".git"), directory)
}

/** Replaces the user's shallow commits in `gitDir`, and keeps those of the session's own shallow fetches. */
function copyShallowCommits(commonDir: string, gitDir: string): void {
  const shallowCommits = readShallowCommits(commonDir)
  const currentCommits = readShallowCommits(gitDir)
  if (shallowCommits.length + currentCommits.length === 0) return
  const copiedCommits = readCopyRecord(gitDir).shallowCommits
  writeShallowCommits(gitDir, [...shallowCommits, ...currentCommits.filter((oid) => !copiedCommits.includes(oid))])
  updateCopyRecord(gitDir, { shallowCommits })
}

/** Lets Git LFS read the user's custom `storage` directory from `gitDir`. It searches `lfs` beside each alternate. */
function borrowLfsStorage(gitDir: string, storage: string): void {
  const alternate = join(gitDir, "user-lfs", "objects")
  const linkPath = join(gitDir, "user-lfs", "lfs")
  mkdirSync(alternate, { recursive: true })
  rmSync(linkPath, { force: true })
  symlinkSync(storage, linkPath, "junction")
  const alternatesPath = join(gitDir, "objects", "info", "alternates")
  if (!readTextIfExists(alternatesPath)?.includes(alternate)) appendFileSync(alternatesPath, `${alternate}\n`)
}

/** Copies the files besides `config` that determine how git reads and writes the working tree and the history. */
function copyRepositoryFiles({ checkout, gitDir }: PrivateGitDir): void {
  const userGitDir = getGitDir(checkout)
  const commonDir = getCommonDir(userGitDir)
  const sourceByPath = { "info/exclude": commonDir, "info/attributes": commonDir, "info/sparse-checkout": userGitDir }
  for (const [path, source] of Object.entries(sourceByPath)) {
    if (lstatIfExists(join(source, path))) writeFileIfChanged(join(gitDir, path), readFileSync(join(source, path)))
    else rmSync(join(gitDir, path), { force: true })
  }
  copyShallowCommits(commonDir, gitDir)
  // git-crypt's filters look for their keys in the git directory.
  const keyDirectory = [userGitDir, commonDir].map((source) => join(source, "git-crypt")).find(lstatIfExists)
  rmSync(join(gitDir, "git-crypt"), { recursive: true, force: true })
  if (keyDirectory) cpSync(keyDirectory, join(gitDir, "git-crypt"), { recursive: true, dereference: true })
}

/**
 * Sets the configuration and hooks of `gitDir` to those of `checkout`. Returns the path of the user's hooks directory.
 * Runs one git process, unless `core.hooksPath` is set or either configuration has changed.
 */
export async function copyConfig(location: PrivateGitDir): Promise<string> {
  const { checkout, gitDir } = location
  const entries = await listConfigEntries(checkout)
  const hooksPath = entries.findLast(({ key }) => key === "core.hookspath")?.value
  const commonDir = getCommonDir(getGitDir(checkout))
  const defaultHooksDirectory = join(commonDir, "hooks")
  const hooksDirectory = hooksPath ? await getHooksDirectory(checkout) : defaultHooksDirectory
  const usesProjectHooks = hooksPath !== undefined && isProjectHooksPath(checkout, hooksPath)
  writeForwardingHooks(usesProjectHooks ? defaultHooksDirectory : hooksDirectory, join(gitDir, "hooks"))
  copyRepositoryFiles(location)

  const copiedEntries = [...FIRST_ENTRIES, ...selectUserEntries(checkout, entries), ...LAST_ENTRIES]
  if (hooksPath && !usesProjectHooks) copiedEntries.push({ key: "core.hookspath", value: join(gitDir, "hooks") })
  const lfsStorage = entries.findLast(({ key }) => key === "lfs.storage")?.value
  if (lfsStorage) {
    borrowLfsStorage(gitDir, resolve(commonDir, lfsStorage))
    copiedEntries.push({ key: "lfs.storage", value: "lfs" })
  }
  const configPath = join(gitDir, "config")
  const currentText = readTextIfExists(configPath)
  const copiedText = formatConfigFile(copiedEntries)
  if (currentText !== copiedText) {
    const configKeys = copiedEntries.map(({ key }) => key)
    const addedEntries = currentText === undefined ? [] : await listAddedEntries(location, configKeys)
    writeFileIfChanged(configPath, formatConfigFile([...copiedEntries, ...addedEntries]))
    updateCopyRecord(gitDir, { configKeys })
  }
  // In this file, the guard takes precedence over the `core.hooksPath` that husky or the agent writes to `config`.
  const guardEntries = isSessionGitDir(gitDir)
    ? [installPushGuard(location, { userConfig: entries, userHooksDirectory: hooksDirectory })]
    : []
  writeFileIfChanged(join(gitDir, "config.worktree"), formatConfigFile([...WORKTREE_ENTRIES, ...guardEntries]))
  return hooksDirectory
}
