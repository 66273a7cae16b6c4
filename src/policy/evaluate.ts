import { CodeforgeError } from "../util/index.ts"
import { evaluateCommand } from "./evaluate-command.ts"
import { isDocumentation } from "./file-kinds.ts"
import { getProjectRelativePath, remapPath, resolveToolPath } from "./paths.ts"
import { assertRoleAllows, isCodeforgeTool, ROLES } from "./roles.ts"
import { evaluateOtherTool } from "./rules/other-tools.ts"
import { assertWriteAllowed } from "./rules/protected-paths.ts"
import { assertReviewerMayRead } from "./rules/reviewer-reads.ts"
import type { PolicyContext, PolicyDecision, RepositoryQueries, ToolCall } from "./types.ts"

/** Captures a patch's file header and its path. Accepts extra whitespace, to match every header that a host accepts. */
const PATCH_HEADER = /^([^\S\n]*\*\*\* (?:(?:Add|Update|Delete) File|Move to):)([^\n]*)/gm

/** Returns the absolute path that the host's file tools must use for the model's `path`. */
function resolveSessionPath(path: string, context: PolicyContext, queries: RepositoryQueries): string {
  return remapPath(resolveToolPath(path, context, queries), context, context.session?.accessPath)
}

/** Like `resolveSessionPath`, but throws unless the agent may write to the result. */
function resolveWritablePath(path: string, context: PolicyContext, queries: RepositoryQueries): string {
  const sessionPath = resolveSessionPath(path, context, queries)
  assertWriteAllowed(sessionPath, context, queries)
  if (ROLES[context.agent]?.edits !== "documentation") return sessionPath
  const relativePath = getProjectRelativePath(queries.resolveRealPath(sessionPath), context)
  if (relativePath !== undefined && isDocumentation(relativePath)) return sessionPath
  const summary = `Refused: the ${context.agent} agent may edit only this project's documentation.`
  throw new CodeforgeError("DOCUMENTATION_ONLY", summary, {
    hint: "Say in your answer what should change in this file.",
    details: [path],
  })
}

function rewritePatchPaths(patch: string, context: PolicyContext, queries: RepositoryQueries): string {
  return patch.replace(PATCH_HEADER, (_, header: string, path: string) => {
    const carriageReturn = path.endsWith("\r") ? "\r" : ""
    return `${header} ${resolveWritablePath(path.trim(), context, queries)}${carriageReturn}`
  })
}

/**
 * Throws if `path` is missing from the worktree only because git ignores it. On the host's plain "not found" error,
 * the model would tell the user that their file does not exist.
 */
async function assertNotUncopiedIgnoredFile(
  path: string,
  context: PolicyContext,
  queries: RepositoryQueries,
): Promise<void> {
  const checkoutPath = remapPath(path, context, context.checkout)
  if (queries.pathExists(path) || !queries.pathExists(checkoutPath)) return
  const ignoredPaths = await queries.findIgnoredPaths([queries.resolveRealPath(path)])
  if (ignoredPaths.size === 0) return
  const summary = "The user has this file, but git ignores it, so this chat's worktree has no copy."
  throw new CodeforgeError("IGNORED_FILE_NOT_COPIED", summary, {
    hint: "Ask the user to paste it, or to name it in .worktreeinclude, which copies it with their next message.",
    details: [checkoutPath],
  })
}

async function evaluateNonShellCall(
  call: Exclude<ToolCall, { kind: "shell" }>,
  context: PolicyContext,
  queries: RepositoryQueries,
): Promise<ToolCall> {
  switch (call.kind) {
    case "read":
    case "search": {
      const path = resolveSessionPath(call.path ?? ".", context, queries)
      if (context.agent === "reviewer") await assertReviewerMayRead({ kind: call.kind, path }, context, queries)
      else if (call.kind === "read") await assertNotUncopiedIgnoredFile(path, context, queries)
      return { ...call, path }
    }
    case "write":
      return { ...call, path: resolveWritablePath(call.path, context, queries) }
    case "patch":
      return { ...call, text: rewritePatchPaths(call.text, context, queries) }
    case "delegate":
      return call
    case "other":
      return isCodeforgeTool(call.name) ? call : evaluateOtherTool(call, context, queries)
  }
}

/** Returns `call` with its paths rewritten to the session's worktree. Throws a `CodeforgeError` if it is denied. */
export async function evaluateToolCall(
  call: ToolCall,
  context: PolicyContext,
  queries: RepositoryQueries,
): Promise<PolicyDecision> {
  assertRoleAllows(call, context)
  if (call.kind === "shell") return evaluateCommand(call, context, queries)
  return {
    call: await evaluateNonShellCall(call, context, queries),
    hasUnknownEffects: false,
    mayOverwriteFiles: false,
  }
}
