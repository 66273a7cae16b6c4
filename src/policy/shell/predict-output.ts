import { tmpdir } from "node:os"
import { join } from "node:path"
import type { RepositoryQueries } from "../types.ts"
import type { Invocation } from "./invocation.ts"
import { createUnmappedText, getValues, joinTexts, type MappedText, UNKNOWN } from "./mapped-text.ts"

function predictGitOutput({ args, directory }: Invocation, queries: RepositoryQueries): string | undefined {
  const command = getValues(args).join(" ")
  if (command === "rev-parse --show-toplevel") return queries.findRepository(directory)?.topLevel
  // In a session, the common directory is the git directory.
  if (/^rev-parse --(git-dir|absolute-git-dir|git-common-dir)$/.test(command)) {
    return queries.findRepository(directory)?.gitDir
  }
  return undefined
}

function predictPrintfOutput([format, ...values]: readonly MappedText[]): MappedText | undefined {
  if (!format || /^%s(\\n)?$/.test(format.value)) return joinTexts(values)
  if (format.value.includes("%")) return undefined
  // The replacement has the same length as the escape, so the source mapping stays valid.
  return { ...format, value: format.value.replaceAll("\\n", " \n") }
}

/** Returns the stdout of the few programs that are commonly used to build commands, and otherwise `undefined`. */
export function predictOutput(invocation: Invocation, queries: RepositoryQueries): MappedText | undefined {
  const { program, args, directory, stdin } = invocation
  switch (program) {
    case "echo":
      return joinTexts(args.filter(({ value }, index) => index > 0 || !/^-[neE]+$/.test(value)))
    case "printf":
      return predictPrintfOutput(args)
    case "cat":
      return args.length === 0 ? stdin : undefined
    case "pwd":
      return createUnmappedText(directory)
    case "which":
    case "command":
      return args.at(-1)
    case "mktemp":
      return createUnmappedText(join(tmpdir(), `tmp.${UNKNOWN}`))
    case "git":
      return createUnmappedText(predictGitOutput(invocation, queries) ?? UNKNOWN)
    default:
      return undefined
  }
}
