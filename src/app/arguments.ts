// Parses the argument text of slash commands.

import { join, resolve } from "node:path"
import { type ParseArgsConfig, parseArgs } from "node:util"
import { split } from "shlex"
import type { Session } from "../session/index.ts"
import { CodeforgeError, getErrorCode, getErrorMessage, lstatIfExists } from "../util/index.ts"

type OptionsConfig = NonNullable<ParseArgsConfig["options"]>
type ParsedArguments<T extends OptionsConfig> = ReturnType<
  typeof parseArgs<{ options: T; allowPositionals: true; tokens: true }>
>

export interface CommandInput {
  /** What the user typed after the command's name. */
  readonly text: string
  /** The command's synopsis, for error messages. */
  readonly usage: string
}

/** Returns the error for invalid arguments. `reason` is a sentence that starts in lower case. */
export function createUsageError(reason: string, usage: string, cause?: unknown): CodeforgeError {
  return new CodeforgeError("INVALID_ARGUMENT", `Nothing was done: ${reason}`, { hint: `Usage: ${usage}`, cause })
}

function formatParseError(error: unknown): string {
  // Only parseArgs sets a code. shlex throws for an unclosed quotation mark.
  if (!getErrorCode(error)) return "a quotation mark is not closed."
  // The later sentences of Node's message explain `--`, which does not help in a chat.
  const [firstSentence] = getErrorMessage(error).split(/\.\s/)
  return `${firstSentence}.`
}

/** Splits `text` as a shell would, but with no expansion, and parses `options` and at most `maxPositionals` others. */
export function parseArguments<T extends OptionsConfig>(
  { text, usage }: CommandInput,
  options: T,
  maxPositionals = 0,
): ParsedArguments<T> {
  let parsed: ParsedArguments<T>
  try {
    parsed = parseArgs({ args: split(text), options, allowPositionals: true, tokens: true })
  } catch (error) {
    throw createUsageError(formatParseError(error), usage, error)
  }
  const unexpected = parsed.positionals[maxPositionals]
  if (unexpected !== undefined) throw createUsageError(`"${unexpected}" was not expected.`, usage)
  // An empty argument would select this chat's change, or every path.
  if (parsed.positionals.includes("")) throw createUsageError("an argument is empty.", usage)
  return parsed
}

/** Converts the path `argument`, which is absolute or relative to `directory`, to one relative to the project's root. */
export function resolveProjectPath(session: Session, directory: string, argument: string): string {
  // opencode's file picker prefixes a path with "@".
  const isMention = argument.startsWith("@") && !lstatIfExists(join(directory, argument))
  return session.toProjectPath(resolve(directory, isMention ? argument.slice(1) : argument))
}

/**
 * Returns the positional arguments in `tokens`, grouped by the latest of the flags `flagNames` that precedes each.
 * Those that precede all of the flags are under the key "".
 */
export function groupPositionals(
  tokens: ParsedArguments<OptionsConfig>["tokens"],
  flagNames: readonly string[],
): Map<string, string[]> {
  const groups = new Map<string, string[]>()
  let currentFlag = ""
  for (const token of tokens) {
    if (token.kind === "option" && flagNames.includes(token.name)) currentFlag = token.name
    if (token.kind === "positional") groups.set(currentFlag, [...(groups.get(currentFlag) ?? []), token.value])
  }
  return groups
}
