import { isAbsolute } from "node:path"
import { fileURLToPath, pathToFileURL } from "node:url"
import { CodeforgeError } from "../../util/index.ts"
import { remapPath, resolveToolPath } from "../paths.ts"
import type { PolicyContext, RepositoryQueries, ToolCall } from "../types.ts"
import { createPullRequestMergeError } from "./forge-merges.ts"
import { assertWriteAllowed } from "./protected-paths.ts"

type OtherToolCall = Extract<ToolCall, { kind: "other" }>

const WORKTREE_TOOL_NAME = /session[_.]move$|worktree[_.]remove$/
const MERGE_TOOL_NAME =
  /(^|[_.-])(merge|accept)[_-]?(pull[_-]?request|merge[_-]?request|pr|mr)$|pull[_-]?request[_-]merge$/i
const READ_ONLY_TOOL_NAME = /(^|[_.-])(read|get|list|search|find|view|show|stat|tree|diff|log|status|lsp)([_.-]|$)/i
/** Arguments that hold content to write, which must not be rewritten even if it looks like a path. */
const CONTENT_ARGUMENT_NAME = /^(content|text|body|message|(old|new)_?(string|text))$/i

/** Applies `transform` to every string in the JSON `value`, except under keys that match `CONTENT_ARGUMENT_NAME`. */
function mapStrings(value: unknown, transform: (text: string) => string): unknown {
  if (typeof value === "string") return transform(value)
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, transform))
  if (typeof value !== "object" || value === null) return value
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [
      key,
      CONTENT_ARGUMENT_NAME.test(key) ? item : mapStrings(item, transform),
    ]),
  )
}

/** Returns the path of the file URL `text`, and its query and fragment as `suffix`; `undefined` for any other text. */
function parseFileUrl(text: string): { path: string; suffix: string } | undefined {
  if (!/^file:\/\/\/.*$/.test(text)) return undefined
  try {
    const url = new URL(text)
    return { path: fileURLToPath(url), suffix: url.search + url.hash }
  } catch {
    // `text` has an invalid percent-encoding.
    return undefined
  }
}

/**
 * Evaluates a call to a tool that is known only by name, such as an MCP tool, and returns it with absolute paths,
 * `~/` paths and file URLs rewritten to the worktree. The tool is assumed to write to those paths unless its name
 * indicates that it only reads.
 */
export function evaluateOtherTool(
  call: OtherToolCall,
  context: PolicyContext,
  queries: RepositoryQueries,
): OtherToolCall {
  const { name } = call
  if (context.session && MERGE_TOOL_NAME.test(name)) throw createPullRequestMergeError()
  if (WORKTREE_TOOL_NAME.test(name) && (context.session || name.includes("worktree"))) {
    throw new CodeforgeError("WORKTREE_PROTECTED", "Refused: Codeforge manages the sessions' worktrees.", {
      hint: "Stay in this directory. The user can run /merge, /discard-session or /isolate off.",
    })
  }

  function rewriteIfPath(text: string): string {
    if (!(isAbsolute(text) || text.startsWith("~/")) || /[\n\0]/.test(text)) return text
    const path = resolveToolPath(text, context, queries)
    const sessionPath = remapPath(path, context, context.session?.accessPath)
    if (!READ_ONLY_TOOL_NAME.test(name)) assertWriteAllowed(sessionPath, context, queries)
    return sessionPath === path ? text : sessionPath
  }

  function rewriteArgument(text: string): string {
    const fileUrl = parseFileUrl(text)
    if (!fileUrl) return rewriteIfPath(text)
    const sessionPath = rewriteIfPath(fileUrl.path)
    return sessionPath === fileUrl.path ? text : pathToFileURL(sessionPath).href + fileUrl.suffix
  }

  return { ...call, args: mapStrings(call.args, rewriteArgument) as OtherToolCall["args"] }
}
