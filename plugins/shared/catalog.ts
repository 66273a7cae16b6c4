// The agents and slash commands that the package defines in agents/*.md and commands/*.md.
import { basename } from "node:path"
import { listDirectory, parseMarkdown, readTextIfExists, resolvePackagePath } from "../../src/util/index.ts"

interface CatalogEntry {
  /** The file name without its extension. */
  readonly name: string
  readonly description: string
  /** The Markdown body, which is sent to the model. Empty for a command that runs without a model. */
  readonly prompt: string
}

export type CommandEntry = CatalogEntry

export interface AgentEntry extends CatalogEntry {
  readonly mode: "primary" | "subagent" | "all"
}

function loadEntries<Entry extends CatalogEntry>(directory: string): Entry[] {
  const fileNames = listDirectory(resolvePackagePath(directory)).filter((fileName) => fileName.endsWith(".md"))
  return fileNames.map((fileName) => {
    const { data, body } = parseMarkdown(readTextIfExists(resolvePackagePath(directory, fileName)) ?? "")
    return { ...data, name: basename(fileName, ".md"), prompt: body } as Entry
  })
}

export function loadAgents(): AgentEntry[] {
  return loadEntries("agents")
}

export function loadCommands(): CommandEntry[] {
  return loadEntries("commands")
}
