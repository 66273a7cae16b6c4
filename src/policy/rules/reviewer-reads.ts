import { isAbsolute } from "node:path"
import { CodeforgeError, isWithin } from "../../util/index.ts"
import { isCredential } from "../file-kinds.ts"
import { getProjectRelativePath } from "../paths.ts"
import type { PolicyContext, RepositoryQueries, ToolCall } from "../types.ts"

/** What the reviewer may read when `reviewer_read` is `strict`. */
const STRICT_MODE_PATHS = /^((review-profiles|docs\/agent-templates)(\/|$)|\.codeforge\/specs\/[^/]+\/handoff\.yaml$)/
const ADR_PATHS = /^docs\/adr(\/|$)/
const GIT_DIRECTORY_PATHS = /(^|\/)\.git(\/|$)/i
const GREP_MATCH_LINE = /^ {2}Line \d+: /
const TRUNCATION_NOTICE = /^\(Results (are )?truncated/

/** Returns why the reviewer may not read `path`, which resolves to `realPath`, judging by those names alone. */
function findDenialReason(path: string, realPath: string, context: PolicyContext): string | undefined {
  const relativePath = getProjectRelativePath(realPath, context)
  if (relativePath === undefined || GIT_DIRECTORY_PATHS.test(relativePath)) {
    return "it is not one of this session's files"
  }
  const unresolvedRelativePath = getProjectRelativePath(path, context) ?? ""
  const mayHoldCredentials = (name: string): boolean => isCredential(name) && !context.scannedPaths?.has(name)
  if (mayHoldCredentials(relativePath) || mayHoldCredentials(unresolvedRelativePath)) return "it may hold credentials"
  if (context.reviewerRead === "repository" || STRICT_MODE_PATHS.test(relativePath)) return undefined
  if (context.reviewerRead === "adr" && ADR_PATHS.test(relativePath)) return undefined
  return 'this project sets "reviewer_read" to "strict"'
}

/** Returns those of the absolute `paths` that the reviewer may not read, each mapped to the reason. */
async function findDeniedPaths(
  paths: readonly string[],
  context: PolicyContext,
  queries: RepositoryQueries,
): Promise<Map<string, string>> {
  const reasonsByPath = new Map<string, string>()
  const remainingRealPaths = new Map<string, string>()
  for (const path of paths) {
    const realPath = queries.resolveRealPath(path)
    const reason = findDenialReason(path, realPath, context)
    if (reason) reasonsByPath.set(path, reason)
    else remainingRealPaths.set(path, realPath)
  }
  const ignoredPaths = await queries.findIgnoredPaths([...remainingRealPaths.values()])
  for (const [path, realPath] of remainingRealPaths) {
    if (ignoredPaths.has(realPath)) reasonsByPath.set(path, "git ignores it")
  }
  return reasonsByPath
}

/** Throws unless the reviewer may read or search the absolute `path`. */
export async function assertReviewerMayRead(
  { kind, path }: { kind: "read" | "search"; path: string },
  context: PolicyContext,
  queries: RepositoryQueries,
): Promise<void> {
  // Strict mode does not restrict where a search starts, because the search's output is filtered.
  const effectiveContext: PolicyContext = kind === "search" ? { ...context, reviewerRead: "repository" } : context
  const reason = (await findDeniedPaths([path], effectiveContext, queries)).get(path)
  if (!reason) return
  throw new CodeforgeError("REVIEWER_READ_DENIED", `Refused: the reviewer may not read this, because ${reason}.`, {
    hint: "Use the review request and the files that you may read, and say what you could not verify.",
    details: [path],
  })
}

/** The lines of a search's output that belong to one file. */
interface FileResult {
  readonly path: string
  readonly lines: string[]
}

/** On both hosts, glob prints one absolute path per line, and grep prints `path:` followed by that file's matches. */
function parseSearchOutput(lines: readonly string[]): FileResult[] {
  const results: FileResult[] = []
  for (const [index, line] of lines.entries()) {
    if (GREP_MATCH_LINE.test(line)) {
      results.at(-1)?.lines.push(line)
    } else {
      const isGrepHeader = GREP_MATCH_LINE.test(lines[index + 1] ?? "")
      results.push({ path: isGrepHeader ? line.replace(/:$/, "") : line, lines: [line] })
    }
  }
  return results
}

/**
 * If `call` is a reviewer's search, returns only the lines of `output` that belong to files that it may read.
 * The host's match count is removed too, because it would confirm a guessed secret. Other output is unchanged.
 */
export async function filterReviewerSearchOutput(
  { call, output }: { call: ToolCall; output: string },
  context: PolicyContext,
  queries: RepositoryQueries,
): Promise<string> {
  if (context.agent !== "reviewer" || call.kind !== "search") return output
  const lines = output.split(/\r?\n/).filter((line) => line !== "")
  // Given a file, opencode 1's grep searches the file's whole directory.
  const searchedPath = queries.resolveRealPath(call.path ?? "/")
  const results = parseSearchOutput(lines).filter(
    ({ path }) => isAbsolute(path) && queries.pathExists(path) && isWithin(searchedPath, queries.resolveRealPath(path)),
  )
  const resultPaths = results.map(({ path }) => path)
  const deniedPaths = await findDeniedPaths(resultPaths, context, queries)
  const visibleLines = results.filter(({ path }) => !deniedPaths.has(path)).flatMap((result) => result.lines)
  if (visibleLines.length === 0) return "Nothing found in the files that the reviewer may read."
  if (lines.some((line) => TRUNCATION_NOTICE.test(line))) {
    visibleLines.push("", "(There are more results. Narrow the path or the pattern.)")
  }
  return visibleLines.join("\n")
}
