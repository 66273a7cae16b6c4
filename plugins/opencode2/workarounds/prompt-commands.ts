// Tested on opencode 2.2.5. `opencode run` cannot send a command: it sends its arguments as a prompt, with quotes
// around each one that contains a space.
import type { CommandInvocation } from "../command-invocation.ts"

function removeQuotes(promptText: string): string {
  const quotedCommand = /^"(\/(?:[^"\\]|\\.)*)"$/s.exec(promptText)?.[1]
  return quotedCommand?.replaceAll('\\"', '"') ?? promptText
}

/** Parses a prompt of the form `/name arguments`. Returns `undefined` for any other prompt. */
export function parsePromptAsCommand(hostSessionId: string, promptText: string): CommandInvocation | undefined {
  const [, name, argumentText = ""] = /^\/(\S+)\s*(.*)$/s.exec(removeQuotes(promptText.trim())) ?? []
  return name === undefined ? undefined : { hostSessionId, name, argumentText }
}
