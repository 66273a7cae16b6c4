// The environment variables that make a command use the session's code, build directories and ports.
import { homedir } from "node:os"
import { delimiter, dirname, join, resolve } from "node:path"
import { getPushGuardEnvironment } from "../git/index.ts"
import {
  AGENT_ENV_VARIABLE,
  BoundedMap,
  lstatIfExists,
  readTextIfExists,
  resolvePackagePath,
  WORKTREE_ENV_VARIABLE,
} from "../util/index.ts"
import {
  COMPOSE_PROJECT_VARIABLE,
  createPathRewriter,
  findCheckoutAliases,
  getBuildDirectory,
  getComposeProjectName,
  getUnsharedValue,
  isOutsideWorktree,
} from "./path-mapping.ts"
import type { SessionPaths } from "./paths.ts"
import { findFirstPort } from "./ports.ts"

/** Variables that describe the user, the shell or the host rather than the project. They are inherited unchanged. */
const NON_PROJECT_VARIABLE = /^(HOME|USERPROFILE|(OLD)?PWD|_|TMP|TEMP|TMPDIR|(XDG|GIT|DIRENV|OPENCODE|CODEFORGE)_.*)$/i
/** The keys in Cargo's configuration that name a build directory, by the variable that overrides each. */
const CARGO_DIRECTORY_KEYS = { CARGO_TARGET_DIR: "target-dir", CARGO_BUILD_BUILD_DIR: "build-dir" }

/** The results of `findCheckoutAliases`, which is too slow to repeat for every shell command. */
const aliasCache = new BoundedMap<string, string[]>(16)

/** Maps the entries of `PATH`. One that the worktree lacks stays, so that its programs are still found. */
function mapProgramPath(value: string, rewritePaths: (text: string) => string): string {
  const entries = value.split(delimiter).map((entry) => {
    const mappedEntry = rewritePaths(entry)
    return mappedEntry !== entry && lstatIfExists(mappedEntry) ? mappedEntry : entry
  })
  return entries.join(delimiter)
}

/** Returns the inherited variables whose values differ in the session, with their new values. */
export function mapInheritedVariables(paths: SessionPaths): Record<string, string> {
  const variables = Object.entries(process.env).filter(([name]) => !NON_PROJECT_VARIABLE.test(name))
  const allValues = variables.map(([, value]) => value).join("\n")
  const cacheKey = `${paths.checkout}\n${allValues}`
  const aliases = aliasCache.get(cacheKey) ?? findCheckoutAliases(paths.checkout, allValues)
  aliasCache.set(cacheKey, aliases)
  const rewritePaths = createPathRewriter(paths, aliases)
  const mappedVariables: Record<string, string> = {}
  for (const [name, value = ""] of variables) {
    const relocatedValue = /^path$/i.test(name) ? mapProgramPath(value, rewritePaths) : rewritePaths(value)
    const mappedValue = getUnsharedValue(paths, name, relocatedValue) ?? relocatedValue
    if (mappedValue !== value) mappedVariables[name] = mappedValue
  }
  return mappedVariables
}

function listAncestors(directory: string): string[] {
  return directory === dirname(directory) ? [directory] : [directory, ...listAncestors(dirname(directory))]
}

/** Returns the variables that override the build directories outside the worktree in Cargo's configuration files. */
function getCargoOverrides(paths: SessionPaths): Record<string, string> {
  const cargoHome = process.env.CARGO_HOME ?? join(homedir(), ".cargo")
  const configDirectories = [...listAncestors(paths.worktree).map((directory) => join(directory, ".cargo")), cargoHome]
  const configs = configDirectories
    .filter((directory) => lstatIfExists(directory))
    .flatMap((directory) => ["config.toml", "config"].map((name) => join(directory, name)))
    .map((file) => ({ baseDirectory: dirname(dirname(file)), text: readTextIfExists(file) ?? "" }))
  const overrides: Record<string, string> = {}
  for (const [variable, key] of Object.entries(CARGO_DIRECTORY_KEYS)) {
    const isShared = configs.some(({ baseDirectory, text }) => {
      const value = new RegExp(String.raw`^[^#\n]*\b${key}\s*=\s*["'](.+?)["']`, "m").exec(text)?.[1]
      return value !== undefined && isOutsideWorktree(paths.worktree, resolve(baseDirectory, value))
    })
    if (isShared && !process.env[variable]) overrides[variable] = getBuildDirectory(paths, variable)
  }
  return overrides
}

/** Returns the environment variables to override so that commands run the worktree's code instead of the checkout's. */
export function getWorktreeEnvironment(paths: SessionPaths): Record<string, string> {
  const inheritedVariables = mapInheritedVariables(paths)
  const pythonPath = inheritedVariables.PYTHONPATH ?? process.env.PYTHONPATH
  const firstPort = findFirstPort(paths.worktree)
  return {
    ...inheritedVariables,
    ...getCargoOverrides(paths),
    ...getPushGuardEnvironment(paths.gitDir, { ...process.env, ...inheritedVariables }),
    ...(firstPort && { CODEFORGE_PORT: String(firstPort) }),
    [AGENT_ENV_VARIABLE]: "1",
    [COMPOSE_PROJECT_VARIABLE]: getComposeProjectName(paths),
    // The sitecustomize.py there reads the next two variables, and redirects editable installs to the worktree.
    PYTHONPATH: [resolvePackagePath("assets", "python"), pythonPath].filter(Boolean).join(delimiter),
    CODEFORGE_CHECKOUT: paths.checkout,
    [WORKTREE_ENV_VARIABLE]: paths.worktree,
  }
}
