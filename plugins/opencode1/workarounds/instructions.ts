// Tested on opencode 1.19.5. Relies on the wording of its system prompt, tool descriptions and read output.
import { dirname } from "node:path"
import type { HookOutput } from "../types.ts"

/** Whether `system` belongs to an agent's step. Requests for a title or a summary have no environment section. */
export function isAgentSystemPrompt(system: readonly string[]): boolean {
  return system[0]?.includes("<env>") === true
}

/**
 * Removes the worktree's root AGENTS.md from the output of a read. opencode treats it as a nested instruction file and
 * appends it last, although the system prompt already contains it. `symlinkDirectory` holds the links to worktrees.
 */
export function removeRootInstructions(result: HookOutput<"tool.execute.after">, symlinkDirectory: string): void {
  const loadedPaths: string[] = result.metadata?.loaded ?? []
  const rootPath = loadedPaths.find((path) => dirname(dirname(path)) === symlinkDirectory)
  if (!rootPath) return
  const startIndex = result.output.lastIndexOf(`Instructions from: ${rootPath}\n`)
  if (startIndex < 0) return
  const output = result.output.slice(0, startIndex).trimEnd()
  const hasNestedInstructions = loadedPaths.length > 1
  result.output = hasNestedInstructions ? `${output}\n</system-reminder>` : output.replace(/\s*<system-reminder>$/, "")
}

/** Makes the search tools' advice to use Task or Bash conditional. All agents share one description, and some lack both. */
export function qualifyToolReferences(toolName: string, definition: HookOutput<"tool.definition">): void {
  if (toolName !== "grep" && toolName !== "glob") return
  definition.description = definition.description.replace(
    /^- (.*use the (Task|Bash) tool)/gm,
    "- Only if you have $2: $1",
  )
}
