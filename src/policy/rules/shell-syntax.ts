import { CodeforgeError } from "../../util/index.ts"
import type { Invocation } from "../shell/invocation.ts"
import { getValues } from "../shell/mapped-text.ts"
import type { PolicyContext } from "../types.ts"

const RESTRICTED_WORD = /(?<![\w.-])(git|gh|glab|tea|opencode|codeforge)(?![\w./-])|CODEFORGE_/

/** Throws if `script`, which could not be parsed, mentions a program, variable or directory that a rule restricts. */
export function assertUnparsedScriptAllowed(script: string, context: PolicyContext): void {
  const { session } = context
  const protectedDirectories = [context.gitCommonDir, context.dataDirectory]
  if (session) protectedDirectories.push(context.checkout)
  // The worktree is inside the data directory, but the agent may write to it.
  const text = session ? script.replaceAll(session.worktree, "") : script
  if (!RESTRICTED_WORD.test(text) && !protectedDirectories.some((directory) => text.includes(directory))) return
  const summary = "Refused: Codeforge cannot parse this command, so it cannot tell what it would change."
  throw new CodeforgeError("COMMAND_NOT_ANALYZABLE", summary, {
    hint: "Check its quotes and brackets, and write it as plain bash, with paths relative to the project.",
  })
}

/**
 * Throws if word splitting breaks the `worktree` path into two arguments, which would name other files.
 * Rewriting can cause this when the worktree's path contains whitespace and the checkout's does not.
 */
export function assertWorktreePathNotSplit({ program, args }: Invocation, worktree: string): void {
  const [firstPart = "", secondPart] = worktree.split(/\s+/)
  if (!secondPart || program === "echo") return
  const words = getValues(args)
  if (!words.some((word, index) => word.endsWith(firstPart) && words[index + 1]?.startsWith(secondPart))) return
  throw new CodeforgeError("UNQUOTED_WORKTREE_PATH", "Refused: the shell would split the worktree's path at a space.", {
    hint: "Quote it, or use a relative path.",
  })
}
