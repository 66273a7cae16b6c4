// Tested on opencode 2.2.5. It loads configuration from every ancestor of a session's directory, and a worktree has
// other ancestors than the checkout. So the configuration above the checkout is reproduced in the worktree's parent.
import { mkdirSync, rmSync, statSync, symlinkSync } from "node:fs"
import { dirname, join, resolve } from "node:path"
import { type ParseError, parse } from "jsonc-parser"
import {
  isWithin,
  listDirectory,
  logInfo,
  lstatIfExists,
  readTextIfExists,
  writeFileIfChanged,
} from "../../../src/util/index.ts"
import { CONFIG_DIRECTORY, SETTINGS_FILES } from "./project-config.ts"

type Settings = Record<string, unknown>

/** opencode concatenates these lists across files. Any other list replaces an earlier one. */
const ACCUMULATED_KEYS = ["plugins", "plugin", "permissions", "policies", "instructions", "skills"]
/** Codeforge implements undo itself. opencode restores whole files, and so would revert the user's later edits too. */
const OVERRIDES: Settings = { snapshots: false }

function isObject(value: unknown): value is Settings {
  return typeof value === "object" && value !== null && !Array.isArray(value)
}

function mergeSettings(earlier: Settings, later: Settings): Settings {
  const merged = { ...earlier, ...later }
  for (const [key, value] of Object.entries(later)) {
    const earlierValue = earlier[key]
    if (isObject(earlierValue) && isObject(value)) merged[key] = mergeSettings(earlierValue, value)
    if (ACCUMULATED_KEYS.includes(key) && Array.isArray(earlierValue)) merged[key] = earlierValue.concat(value)
  }
  return merged
}

/** Resolves the path in an entry of `plugins`, which is a string, `{package}` or `[package, options]`. */
function resolvePluginEntry(entry: unknown, directory: string): unknown {
  if (Array.isArray(entry)) return entry.with(0, resolvePluginEntry(entry[0], directory))
  if (isObject(entry)) return { ...entry, package: resolvePluginEntry(entry.package, directory) }
  return typeof entry === "string" && /^\.\.?\//.test(entry) ? resolve(directory, entry) : entry
}

/** Reads the settings file `path` and makes its relative paths absolute. Like opencode, it skips a malformed file. */
function readSettings(path: string): Settings {
  const directory = dirname(path)
  const text = readTextIfExists(path)?.replace(/(?<=\{file:)[^~}][^}]*(?=\})/g, (file) =>
    resolve(directory, file).replaceAll("\\", "/"),
  )
  const errors: ParseError[] = []
  const settings: unknown = parse(text ?? "{}", errors, { allowTrailingComma: true })
  if (errors.length > 0 || !isObject(settings)) {
    logInfo(`Skipped ${path}, which is not a JSON object.`)
    return {}
  }
  for (const key of ["plugins", "plugin"]) {
    const entries = settings[key]
    if (Array.isArray(entries)) settings[key] = entries.map((entry) => resolvePluginEntry(entry, directory))
  }
  return settings
}

/** Writes the merged settings of `sources`, in ascending order of precedence, into the directory `destination`. */
function writeMergedSettings(sources: readonly string[], destination: string): void {
  const documents = sources.flatMap((source) => SETTINGS_FILES.map((name) => readSettings(join(source, name))))
  const settings = [...documents, OVERRIDES].reduce(mergeSettings)
  // Settings may contain API keys.
  writeFileIfChanged(join(destination, "opencode.json"), `${JSON.stringify(settings)}\n`, 0o600)
}

/** Links the agents, commands, plugins and skills of the config directory `source` into `destination`. */
function linkDefinitions(source: string, destination: string): void {
  for (const kind of listDirectory(source).filter((name) => name !== "node_modules")) {
    if (!statSync(join(source, kind), { throwIfNoEntry: false })?.isDirectory()) continue
    mkdirSync(join(destination, kind), { recursive: true })
    for (const name of listDirectory(join(source, kind))) {
      rmSync(join(destination, kind, name), { force: true })
      symlinkSync(join(source, kind, name), join(destination, kind, name))
    }
  }
}

/** Returns the ancestors of `directory` that are not ancestors of `worktree` too, outermost first. */
function listUnsharedAncestors(directory: string, worktree: string): string[] {
  const parent = dirname(directory)
  if (parent === directory || isWithin(parent, worktree)) return []
  return [...listUnsharedAncestors(parent, worktree), parent]
}

/** Gives `worktree` and its siblings the configuration above `checkout`, and disables opencode's snapshots there. */
export function writeInheritedConfig(checkout: string, worktree: string): void {
  const ancestors = listUnsharedAncestors(checkout, worktree)
  writeMergedSettings(ancestors, dirname(worktree))

  const sources = ancestors.map((ancestor) => join(ancestor, CONFIG_DIRECTORY)).filter((path) => lstatIfExists(path))
  const destination = join(dirname(worktree), CONFIG_DIRECTORY)
  if (sources.length > 0) writeMergedSettings(sources, destination)
  else rmSync(destination, { recursive: true, force: true })
  for (const source of sources) linkDefinitions(source, destination)
}
