// Parses the arguments of /discard-session.

import { type CommandInput, createUsageError, groupPositionals, parseArguments } from "./arguments.ts"
import type { DiscardOptions } from "./discard.ts"

const DISCARD_OPTIONS = { only: { type: "boolean" }, purge: { type: "boolean" }, yes: { type: "boolean" } } as const

/** Parses the arguments of /discard-session. `resolvePath` converts each path after `--only`. */
export function parseDiscardArguments(
  input: CommandInput,
  resolvePath: (argument: string) => string,
): DiscardOptions & { readonly id?: string } {
  const { values, tokens } = parseArguments(input, DISCARD_OPTIONS, Number.POSITIVE_INFINITY)
  const groups = groupPositionals(tokens, ["only"])
  const [id, unexpected] = groups.get("") ?? []
  if (unexpected !== undefined) throw createUsageError(`"${unexpected}" was not expected.`, input.usage)
  const only = groups.get("only")?.map(resolvePath)
  if (values.only && !only) throw createUsageError("--only needs at least one path.", input.usage)
  const confirmation = {
    isConfirmed: values.yes === true,
    confirmCommand: `/discard-session ${input.text.trim()} --yes`,
  }
  return { id, only, purge: values.purge ? confirmation : undefined }
}
