// Diffs and searches that include the whole function around each line, as git's diff drivers delimit it.
import { type Change, getPaths, type ObjectId, resolvePackagePath } from "../util/index.ts"
import { DIFF_TREE_ARGS } from "./diff.ts"
import { PatchParser } from "./patch-parser.ts"
import { GitError, streamGit, toConfigArgs } from "./run.ts"

const MAX_OUTPUT_BYTES = 8 * 1024 * 1024

/** git has no driver for JavaScript. An indented `function` or arrow is a closure, so it starts no function here. */
const SCRIPT_FUNCTION_LINES = [
  "!^[ \t]*(if|else|for|while|switch|catch|with|return|function)[ \t]*\\(",
  "^([A-Za-z_$].*)$",
  "^[ \t]+(([a-z]+ )*[#*]?[A-Za-z0-9_$]+(<.*>)?\\(([^()]*\\)(:.*)? *\\{))$",
  "^[ \t]+((public|private|protected|static|async) [a-z ]*[#*]?[A-Za-z0-9_$]+(<.*>)?\\(.*)$",
  "^[ \t]+([A-Za-z0-9_$]+: *(async )?function.*)$",
]

const DRIVER_ARGS = toConfigArgs({
  "core.attributesFile": resolvePackagePath("assets", "function-context.gitattributes"),
  "diff.script.xfuncname": SCRIPT_FUNCTION_LINES.join("\n"),
  "diff.swift.xfuncname": "^[ \t]*(([@a-z]+ )*(func|init|class|struct|enum|extension|protocol)[ (].*)$",
})

/**
 * Returns the hunks of `entries` by path, each extended to whole functions and by at least `contextLineCount` lines.
 * The entries must be modified regular files, in git's order. Returns no hunks if they exceed `MAX_OUTPUT_BYTES`.
 */
export async function readFunctionHunks(
  cwd: string,
  { from, to, entries }: Omit<Change, "digest">,
  contextLineCount: number,
): Promise<Map<string, string>> {
  if (entries.length === 0) return new Map()
  const paths = getPaths(entries)
  const options = ["--patch", "--text", "--function-context", `--unified=${contextLineCount}`]
  const args = ["--literal-pathspecs", ...DRIVER_ARGS, ...DIFF_TREE_ARGS, ...options, from, to, "--", ...paths]
  const parser = new PatchParser(MAX_OUTPUT_BYTES)
  await streamGit(cwd, args, (chunk) => {
    parser.write(chunk)
    return parser.isOverLimit ? "stop" : "continue"
  })
  const hunks = parser.end()
  if (parser.isOverLimit || hunks.length !== paths.length) return new Map()
  return new Map(paths.map((path, index) => [path, hunks[index] ?? ""]))
}

export interface SourceLine {
  readonly path: string
  /** The line number, from 1. */
  readonly line: number
  readonly text: string
}

export interface WordQuery {
  readonly tree: ObjectId
  /** Whole words, made of letters, digits, `_` and `-`. */
  readonly words: readonly string[]
  readonly pathspecs: readonly string[]
  /** Also returns the other lines of the function around each match. */
  readonly includesFunctions?: boolean
}

export interface WordMatches {
  readonly lines: SourceLine[]
  /** The output exceeded `MAX_OUTPUT_BYTES`, so later files were not searched. */
  readonly isTruncated: boolean
}

/** Returns the lines of the text files in `query.tree` that contain one of `query.words`. */
export function searchWords(cwd: string, query: WordQuery): Promise<WordMatches> {
  // PCRE takes a third less time, but git can be built without it.
  return runGrep(cwd, query, "--perl-regexp").catch((error) => {
    if (!(error instanceof GitError && error.stderr.includes("USE_LIBPCRE"))) throw error
    return runGrep(cwd, query, "--extended-regexp")
  })
}

async function runGrep(
  cwd: string,
  { tree, words, pathspecs, includesFunctions }: WordQuery,
  syntaxFlag: string,
): Promise<WordMatches> {
  if (words.length === 0 || pathspecs.length === 0) return { lines: [], isTruncated: false }
  const format = ["-I", "-z", "--line-number", "--no-column", "--no-color", "--full-name", "--no-recurse-submodules"]
  const pattern = ["--word-regexp", syntaxFlag, "-e", `(${words.join("|")})`]
  const context = includesFunctions ? ["--function-context"] : []
  const args = [...DRIVER_ARGS, "grep", ...format, ...context, ...pattern, tree, "--", ...pathspecs]
  const chunks: Buffer[] = []
  let byteCount = 0
  await streamGit(cwd, args, (chunk) => {
    chunks.push(chunk)
    byteCount += chunk.length
    return byteCount > MAX_OUTPUT_BYTES ? "stop" : "continue"
  }).catch((error) => {
    // git grep exits with 1, and prints nothing, if there is no match.
    if (!(error instanceof GitError) || error.stderr.includes("fatal:")) throw error
  })
  const lines: SourceLine[] = []
  for (const record of Buffer.concat(chunks).toString().split("\n")) {
    const [name = "", line, text] = record.split("\0")
    if (text === undefined || !name.startsWith(`${tree}:`)) continue
    lines.push({ path: name.slice(tree.length + 1), line: Number(line), text })
  }
  return { lines, isTruncated: byteCount > MAX_OUTPUT_BYTES }
}
