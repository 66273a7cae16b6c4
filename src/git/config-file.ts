// Reads git's configuration with the origin of each entry, and writes configuration files.
import { resolve } from "node:path"
import { runGit } from "./run.ts"

export interface ConfigEntry {
  /** `section.name` or `section.subsection.name`. Git prints the section and the name in lower case. */
  readonly key: string
  /** Undefined for a key without "=", which means true. */
  readonly value: string | undefined
}

export interface ConfigEntryWithOrigin extends ConfigEntry {
  /** The absolute path of the file that sets the entry. */
  readonly file: string
}

/** Returns the entries that configuration files set for `cwd`, by increasing precedence. `file` restricts it to one. */
export async function listConfigEntries(cwd: string, file?: string): Promise<ConfigEntryWithOrigin[]> {
  const fileArgs = file ? ["--file", file] : []
  const output = await runGit(cwd, ["config", ...fileArgs, "--list", "-z", "--show-origin"])
  return [...output.matchAll(/([^\0]*)\0([^\0\n]*)(?:\n([^\0]*))?\0/g)].flatMap(([, origin = "", key = "", value]) =>
    origin.startsWith("file:") ? { key, value, file: resolve(cwd, origin.slice("file:".length)) } : [],
  )
}

function quoteConfigValue(text: string): string {
  return `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`
}

/** Returns the text of a configuration file that sets `entries`, in order. */
export function formatConfigFile(entries: readonly ConfigEntry[]): string {
  const lines: string[] = []
  let currentHeader: string | undefined
  for (const { key, value } of entries) {
    const [section, ...subsectionParts] = key.split(".")
    const name = subsectionParts.pop()
    const header =
      subsectionParts.length > 0 ? `[${section} ${quoteConfigValue(subsectionParts.join("."))}]` : `[${section}]`
    if (header !== currentHeader) lines.push(header)
    currentHeader = header
    lines.push(value === undefined ? `\t${name}` : `\t${name} = ${quoteConfigValue(value)}`)
  }
  return `${lines.join("\n")}\n`
}

/** Returns one entry for each property of `config`. */
export function toConfigEntries(config: Readonly<Record<string, string>>): ConfigEntry[] {
  return Object.entries(config).map(([key, value]) => ({ key, value }))
}
