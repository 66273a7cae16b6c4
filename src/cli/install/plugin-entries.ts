// Adds Codeforge to the plugin lists of opencode's global config, and removes it.

import { dirname, join, resolve } from "node:path"
import { fileURLToPath } from "node:url"
import { getNodeValue, type Node, parse } from "jsonc-parser"
import { getOpencodeConfigDirectory, readTextIfExists, resolvePackagePath, statIfExists } from "../../util/index.ts"
import type { OpencodeGeneration } from "../opencode.ts"
import { type ConfigFile, findArray, parseConfigFile, readConfigFile } from "./config-file.ts"
import { appendChild, removeElement, replaceNode } from "./jsonc-edits.ts"

const PACKAGE_NAME = "opencode-codeforge"
/** Matches the package by name, tarball, git URL or installation directory. */
const PACKAGE_SPEC = /(^|[/\\:])(opencode-codeforge(@.*|-\d[^/\\]*\.tgz|\.git)?|codeforge\.git)[/\\]?(#.*)?$/

/** The files that together form one of opencode's configs, and the keys that list plugins in them. */
interface PluginConfig {
  /** In the order in which opencode loads them. */
  readonly fileNames: readonly string[]
  readonly defaultFileName: string
  /** A new entry goes under the first key. */
  readonly keys: readonly [string, ...string[]]
}

const PLUGIN_CONFIGS: Readonly<Record<OpencodeGeneration, readonly PluginConfig[]>> = {
  1: [
    {
      fileNames: ["config.json", "opencode.json", "opencode.jsonc"],
      defaultFileName: "opencode.json",
      keys: ["plugin"],
    },
    { fileNames: ["tui.json", "tui.jsonc"], defaultFileName: "tui.json", keys: ["plugin"] },
  ],
  // opencode 2 also reads opencode 1's key, and its terminal loads the sidebar of each server plugin.
  2: [
    { fileNames: ["opencode.json", "opencode.jsonc"], defaultFileName: "opencode.json", keys: ["plugins", "plugin"] },
  ],
}

/** opencode 2 copies the plugins of `tui.json` into this file. */
const MIGRATED_TERMINAL_CONFIG = "cli.json"

export interface ConfigEdit extends ConfigFile {
  /** `replaced`: the file named another copy of Codeforge. */
  readonly action: "added" | "replaced" | "unchanged" | "removed"
}

/** Returns the directory of this package, without a trailing separator. */
export function getPackageDirectory(): string {
  return resolve(resolvePackagePath())
}

/** Returns the node of the package spec in `entry`, which is a spec, `[spec, options]` or `{package, options}`. */
function findSpecNode(entry: Node): Node | undefined {
  if (entry.type === "array") return entry.children?.[0]
  if (entry.type !== "object") return entry
  return entry.children?.find(({ children }) => children?.[0]?.value === "package")?.children?.[1]
}

function resolveSpecPath(spec: string, configPath: string): string {
  return spec.startsWith("file:///") ? fileURLToPath(spec) : resolve(dirname(configPath), spec.replace(/^file:/, ""))
}

function isCodeforgeSpec(spec: unknown, configPath: string): boolean {
  if (typeof spec !== "string") return false
  const manifest = readTextIfExists(join(resolveSpecPath(spec, configPath), "package.json"))
  return manifest === undefined ? PACKAGE_SPEC.test(spec) : parse(manifest)?.name === PACKAGE_NAME
}

/** Returns the first entry for any copy of Codeforge under one of `keys` in `file`, and the node of its spec. */
function findCodeforgeEntry(file: ConfigFile, keys: readonly string[]): { entry: Node; spec: Node } | undefined {
  for (const entry of keys.flatMap((key) => findArray(file, key)?.children ?? [])) {
    const spec = findSpecNode(entry)
    if (spec && isCodeforgeSpec(getNodeValue(spec), file.path)) return { entry, spec }
  }
  return undefined
}

function readExistingFiles(fileNames: readonly string[]): ConfigFile[] {
  const paths = fileNames.map((name) => join(getOpencodeConfigDirectory(), name))
  return paths.filter((path) => statIfExists(path)).map(readConfigFile)
}

/** Returns the text of `file` with `entryText` added to the array `key`, which is created if necessary. */
function appendEntry(file: ConfigFile, key: string, entryText: string): string {
  const array = findArray(file, key)
  if (array) return appendChild(file.text, array, entryText)
  const property = `"${key}": [${entryText}]`
  const root = parseConfigFile(file)
  if (root) return appendChild(file.text, root, property)
  return `${file.text}${file.text.trim() && "\n"}{\n  ${property}\n}\n`
}

function planEntryAddition({ fileNames, defaultFileName, keys }: PluginConfig): ConfigEdit {
  const files = readExistingFiles(fileNames)
  // In opencode 1, a later file's list replaces an earlier one's, so a new list there would drop the user's plugins.
  const file =
    files.findLast((candidate) => keys.some((key) => findArray(candidate, key))) ??
    files.at(-1) ??
    readConfigFile(join(getOpencodeConfigDirectory(), defaultFileName))
  const { path, text } = file
  const entryText = JSON.stringify(getPackageDirectory())
  const { spec } = findCodeforgeEntry(file, keys) ?? {}
  if (!spec) return { path, text: appendEntry(file, keys[0], entryText), action: "added" }
  if (resolveSpecPath(spec.value, path) === getPackageDirectory()) return { path, text, action: "unchanged" }
  return { path, text: replaceNode(text, spec, entryText), action: "replaced" }
}

/** Returns the config files with which opencode of `generation` loads this package and its sidebar. Writes nothing. */
export function planInstallation(generation: OpencodeGeneration): ConfigEdit[] {
  return PLUGIN_CONFIGS[generation].map(planEntryAddition)
}

function removeCodeforgeEntries(file: ConfigFile): string {
  const { entry } = findCodeforgeEntry(file, ["plugin", "plugins"]) ?? {}
  return entry ? removeCodeforgeEntries({ ...file, text: removeElement(file.text, entry) }) : file.text
}

/** Returns the global config files, of either generation, that name Codeforge, without its entries. Writes nothing. */
export function planUninstallation(): ConfigEdit[] {
  const fileNames = Object.values(PLUGIN_CONFIGS).flatMap((configs) => configs.flatMap((config) => config.fileNames))
  return readExistingFiles([...new Set(fileNames), MIGRATED_TERMINAL_CONFIG]).flatMap((file) => {
    const text = removeCodeforgeEntries(file)
    return text === file.text ? [] : [{ path: file.path, text, action: "removed" }]
  })
}
