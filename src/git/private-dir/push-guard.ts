// Installs the pre-push hook of a session. `core.hooksPath` points at the guard's own hooks, each of which also runs
// the hook that it hides. assets/push-guard.sh is their body.
import { homedir } from "node:os"
import { basename, delimiter, dirname, isAbsolute, join, resolve, sep } from "node:path"
import { quote } from "shlex"
import which from "which"
import { listDirectory, PUSH_CHECK_VARIABLE, resolvePackagePath, writeFileIfChanged } from "../../util/index.ts"
import { type ConfigEntry, type ConfigEntryWithOrigin, formatConfigFile } from "../config-file.ts"
import { getCommonDir, getGitDir } from "../directories.ts"
import type { PrivateGitDir } from "./copy-record.ts"

/** The hooks of everyday commands. A command may install one of these and trigger it before the guard's next update. */
const COMMON_HOOKS = `
  applypatch-msg commit-msg post-applypatch post-checkout post-commit post-merge post-rewrite pre-applypatch pre-auto-gc
  pre-commit pre-merge-commit pre-push pre-rebase prepare-commit-msg`
  .trim()
  .split(/\s+/)
/** These run on every ref or index update, so they are forwarded only if the repository has them. */
const FREQUENT_HOOKS = ["reference-transaction", "post-index-change"]
const REMOTE_URL_KEY = /^remote\..+\.(push)?url$/

/** Returns the directory that holds the guard's files for the session whose git directory is `gitDir`. */
export function getPushGuardDirectory(gitDir: string): string {
  return join(gitDir, "push-guard")
}

function toPosixPath(path: string): string {
  return path.replaceAll(sep, "/")
}

function escapeGlob(text: string): string {
  return text.replace(/[*?[\\]/g, "\\$&")
}

/** Returns globs that match `url`, and the same repository over another protocol or with another `.git` suffix. */
function listUrlGlobs(url: string): string[] {
  const base = escapeGlob(url.replace(/\/?(\.git)?\/?$/, ""))
  const ownerAndName = base.split(/[/:]/).slice(-2).join("/")
  const bases = isAbsolute(url) ? [base, `file://${base}`] : [base, `**/${ownerAndName}`, `*:${ownerAndName}`]
  return bases.flatMap((glob) => [glob, `${glob}.git`, `${glob}/.git`])
}

/** Whether a file that `userConfig` includes with `includeIf` sets a remote's URL. */
function hasConditionalRemoteUrl(userConfig: readonly ConfigEntryWithOrigin[]): boolean {
  const includedFiles = userConfig
    .filter(({ key }) => key.startsWith("includeif."))
    .map(({ file, value = "" }) => resolve(dirname(file), value.replace(/^~(?=\/)/, homedir)))
  return userConfig.some(({ key, file }) => /^remote\..+\.url$/.test(key) && includedFiles.includes(resolve(file)))
}

/** Returns the `includeIf` conditions that match the user's repository, its submodules, its sessions and its clones. */
function listScopeConditions(checkout: string, userConfig: readonly ConfigEntryWithOrigin[]): string[] {
  const gitDirGlob = escapeGlob(toPosixPath(getCommonDir(getGitDir(checkout))))
  const gitDirConditions = [`gitdir:${gitDirGlob}`, `gitdir:${gitDirGlob}/`]
  // With such a URL, any `hasconfig` condition makes every git command fail.
  if (hasConditionalRemoteUrl(userConfig)) return gitDirConditions
  const remoteUrls = userConfig.flatMap(({ key, value }) => (value && REMOTE_URL_KEY.test(key) ? [value] : []))
  const urlGlobs = new Set([toPosixPath(checkout), ...remoteUrls].flatMap(listUrlGlobs))
  const urlConditions = [...urlGlobs].map((glob) => `hasconfig:remote.*.url:${glob}`)
  return [...gitDirConditions, ...urlConditions]
}

function formatProgram({ checkout, gitDir }: PrivateGitDir): string {
  const variables = {
    real_git: toPosixPath(which.sync("git")),
    runtime: toPosixPath(process.execPath),
    package_directory: toPosixPath(resolvePackagePath()),
    checkout,
    session_id: basename(gitDir),
  }
  const assignments = Object.entries(variables).map(([name, value]) => `${name}=${quote(value)}\n`)
  return `#!/bin/sh\n${assignments.join("")}. "$package_directory/assets/push-guard.sh"\n`
}

/** Writes the guard's files. Returns the config entry that enables it, which must follow any `core.hooksPath`. */
export function installPushGuard(
  location: PrivateGitDir,
  {
    userConfig,
    userHooksDirectory,
  }: { readonly userConfig: readonly ConfigEntryWithOrigin[]; readonly userHooksDirectory: string },
): ConfigEntry {
  const directory = getPushGuardDirectory(location.gitDir)
  const hooksDirectory = join(directory, "hooks")
  const userHooks = listDirectory(userHooksDirectory)
  const hookNames = [...COMMON_HOOKS, ...FREQUENT_HOOKS.filter((name) => userHooks.includes(name))]
  const programPaths = [join(directory, "bin", "git"), ...hookNames.map((name) => join(hooksDirectory, name))]
  const program = formatProgram(location)
  for (const path of programPaths) writeFileIfChanged(path, program, 0o755)

  const hooksConfigPath = join(directory, "hooks.config")
  writeFileIfChanged(hooksConfigPath, formatConfigFile([{ key: "core.hookspath", value: toPosixPath(hooksDirectory) }]))
  const scopeEntries = listScopeConditions(location.checkout, userConfig).map((condition) => ({
    key: `includeif.${condition}.path`,
    value: hooksConfigPath,
  }))
  writeFileIfChanged(join(directory, "scope.config"), formatConfigFile(scopeEntries))
  return { key: "include.path", value: hooksConfigPath }
}

/**
 * Returns the variables that extend the guard from the session's repository to those of `listScopeConditions`.
 * `env` is the environment that they are added to.
 */
export function getPushGuardEnvironment(gitDir: string, env: NodeJS.ProcessEnv): Record<string, string> {
  const directory = getPushGuardDirectory(gitDir)
  const index = Number(env.GIT_CONFIG_COUNT ?? 0)
  return {
    [PUSH_CHECK_VARIABLE]: "on",
    GIT_CONFIG_COUNT: String(index + 1),
    [`GIT_CONFIG_KEY_${index}`]: "include.path",
    [`GIT_CONFIG_VALUE_${index}`]: join(directory, "scope.config"),
    PATH: [join(directory, "bin"), env.PATH].join(delimiter),
  }
}
