import { relative, resolve, sep } from "node:path"
import { isWithin } from "../../util/index.ts"
import { getPathScope, type PathScope } from "../paths.ts"
import type { PolicyContext } from "../types.ts"
import { createNameSet, type Invocation, toNativePath } from "./invocation.ts"
import type { MappedText } from "./mapped-text.ts"
import { ParsedArguments } from "./options.ts"

/**
 * How a path is delimited in a single argument, in a list such as PATH, and in source code. `before` and `after`
 * must match the text on either side of the root directory; `remainder` matches the rest of the path.
 * In an argument, a colon must follow another path, as in a class path, because `host:/path` is on another machine.
 */
const PATH_SYNTAXES = {
  argument: {
    before: /(^|^-[A-Za-z]|^@|=@?|^file:(\/\/)?|,|(^\.|\/[^/:]*):)$/,
    after: /^($|[\\/:,])/,
    remainder: /^[^:,]*/,
  },
  list: { before: /(^|[\s:=]|(^|\s)-[A-Za-z])$/, after: /^($|[\\/:\s])/, remainder: /^[^:\s]*/ },
  code: { before: /(["'`]|file:\/\/)$/, after: /^["'`\\/]/, remainder: /^[^"'`\n]*/ },
}
type PathSyntax = keyof typeof PATH_SYNTAXES

const LOOKBEHIND_LENGTH = 256
const LOOKAHEAD_LENGTH = 1024

const INTERPRETER_PROGRAM = /^(node|bun|deno|tsx|python[\d.]*|ruby|perl|php)$/
/** None of their arguments is a local path. */
const TEXT_ONLY_PROGRAMS = createNameSet("echo printf ssh")
const GREP_VALUE_OPTIONS = "-e --regexp -f --file -A -B -C -m --include --exclude --exclude-dir"
/** Programs whose first operand is a pattern or a script, unless an option supplies one, each with its value options. */
const PATTERN_PROGRAMS = new Map(
  Object.entries({
    ag: "-A -B -C -m -G",
    awk: "-f -F -v",
    egrep: GREP_VALUE_OPTIONS,
    fgrep: GREP_VALUE_OPTIONS,
    gawk: "-e -f --file -F -v",
    grep: GREP_VALUE_OPTIONS,
    jq: "-f",
    rg: `${GREP_VALUE_OPTIONS} -g --glob -t --type`,
    sed: "-e --expression -f --file",
  }),
)
const FORGE_PROGRAMS = createNameSet("gh glab tea")
const FORGE_TEXT_OPTIONS = "-m --message -t --title -b --body --description --notes"
const GIT_TEXT_OPTIONS = "--message --grep -S -G"
/** Their `-m` takes no message, and may be followed by a path. */
const GIT_SUBCOMMANDS_WITHOUT_MESSAGE = createNameSet("checkout log ls-files restore show")

/** Returns the forms in which a command may write `directory`; on Windows, `C:\a`, `C:/a` and `/c/a`. */
function listPathForms(directory: string): string[] {
  if (sep === "/") return [directory]
  const withSlashes = directory.replaceAll(sep, "/")
  return [directory, withSlashes, withSlashes.replace(/^([a-z]):/i, (_, drive: string) => `/${drive.toLowerCase()}`)]
}

/** Yields the offset and the full path of each occurrence of `root` in `value` that starts a path in `syntax`. */
function* findPathsUnderRoot(
  value: string,
  root: string,
  syntax: PathSyntax,
): Generator<{ start: number; path: string }> {
  const { before, after, remainder } = PATH_SYNTAXES[syntax]
  for (let start = value.indexOf(root); start >= 0; start = value.indexOf(root, start + root.length)) {
    const end = start + root.length
    const precedingText = value.slice(Math.max(0, start - LOOKBEHIND_LENGTH), start)
    const followingText = value.slice(end, end + LOOKAHEAD_LENGTH)
    if (before.test(precedingText) && after.test(followingText)) {
      yield { start, path: resolve(toNativePath(root + remainder.exec(followingText)?.[0])) }
    }
  }
}

/** Edits each absolute path in `text` that is in the checkout, or under the worktree's symlink, to the worktree's. */
export function rewritePaths(text: MappedText, context: PolicyContext, syntax: PathSyntax = "argument"): void {
  if (!context.session) return
  const { accessPath, worktree } = context.session

  function replaceRoot(root: string, expectedScope: PathScope): void {
    for (const rootForm of listPathForms(root)) {
      for (const { start, path } of findPathsUnderRoot(text.value, rootForm, syntax)) {
        // A path that starts with `root` has another scope if it continues with `..` or `.git`.
        if (getPathScope(path, context) !== expectedScope) continue
        text.replace(start, start + rootForm.length, worktree.replaceAll(sep, "/"))
      }
    }
  }

  replaceRoot(context.checkout, "checkout")
  if (accessPath !== worktree) replaceRoot(accessPath, "worktree")
}

/** Edits `text` to the worktree's path if it is a relative path from `directory`, above the checkout, into it. */
function rewriteRelativePath(text: MappedText, directory: string, context: PolicyContext): void {
  const { checkout, session } = context
  if (!session || directory === checkout || !isWithin(directory, checkout)) return
  const relativeCheckout = relative(directory, checkout).replaceAll(sep, "/")
  const prefix = [relativeCheckout, `./${relativeCheckout}`].find((form) => text.value.startsWith(`${form}/`))
  if (prefix && getPathScope(resolve(directory, text.value), context) === "checkout") {
    text.replace(0, prefix.length, session.worktree.replaceAll(sep, "/"))
  }
}

/** Returns the names of the options whose value is a message or a search term, if `program` is git or a forge's CLI. */
function getTextOptions({ program, args }: Invocation): string | undefined {
  if (program !== "git") return FORGE_PROGRAMS.has(program) ? FORGE_TEXT_OPTIONS : undefined
  const takesMessage = !args.some(({ value }) => GIT_SUBCOMMANDS_WITHOUT_MESSAGE.has(value))
  return takesMessage ? `${GIT_TEXT_OPTIONS} -m` : GIT_TEXT_OPTIONS
}

/** Returns the arguments that are output text, messages or patterns, and so must not be rewritten. */
function findTextArguments(invocation: Invocation): readonly MappedText[] {
  const { program, args } = invocation
  if (TEXT_ONLY_PROGRAMS.has(program)) return args
  const textOptions = getTextOptions(invocation)
  if (textOptions) {
    const messages = new Set(new ParsedArguments(args, textOptions).getTexts(textOptions))
    return args.filter((arg) => messages.has(arg) || /^(-a?m|--(message|title|body)=)/.test(arg.value))
  }
  const valueOptions = PATTERN_PROGRAMS.get(program)
  if (!valueOptions) return []
  const options = new ParsedArguments(args, valueOptions)
  if (program === "rg" && options.has("--files")) return []
  if (options.has("-e --regexp --expression -f --file")) return options.getTexts("-e --regexp --expression")
  return options.operands.slice(0, 1)
}

/** Rewrites checkout paths to the worktree in the invocation's path arguments and in an interpreter's inline code. */
export function rewriteArgumentPaths(invocation: Invocation, context: PolicyContext): void {
  const { program, args, directory, stdin } = invocation
  const textArgs = new Set(findTextArguments(invocation))
  const pathArgs = args.filter((arg) => !textArgs.has(arg))
  for (const arg of pathArgs) {
    rewritePaths(arg, context)
    rewriteRelativePath(arg, directory, context)
  }
  if (!INTERPRETER_PROGRAM.test(program)) return
  for (const arg of pathArgs) rewritePaths(arg, context, "code")
  // Without a script operand, an interpreter executes its standard input.
  const [scriptPath = "-"] = new ParsedArguments(args).operandValues
  if (stdin && scriptPath === "-") rewritePaths(stdin, context, "code")
}
