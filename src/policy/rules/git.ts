// A session has its own refs, stash, config and hooks, and its pre-push hook decides pushes. These rules cover only
// what neither can: git commands that are aimed at another directory, skip the hook, or change the global config.
import { CodeforgeError } from "../../util/index.ts"
import { joinWithoutNormalizing } from "../paths.ts"
import { createNameSet, type Invocation, toNativePath } from "../shell/invocation.ts"
import { getValues, isKnown, type MappedText } from "../shell/mapped-text.ts"
import { ParsedArguments } from "../shell/options.ts"
import type { CommandEffects, PolicyContext, RepositoryQueries } from "../types.ts"
import { createPullRequestMergeError } from "./forge-merges.ts"
import { assertWriteAllowed } from "./protected-paths.ts"

const GLOBAL_VALUE_OPTIONS = "-C -c --git-dir --work-tree --namespace --config-env --super-prefix"
const READ_ONLY_SUBCOMMANDS = createNameSet(`
  annotate archive blame cat-file check-attr check-ignore check-ref-format cherry count-objects describe diff diff-files
  diff-index diff-tree for-each-ref format-patch fsck grep hash-object help log ls-files ls-remote ls-tree merge-base
  merge-tree name-rev patch-id range-diff rev-list rev-parse shortlog show show-branch show-ref status var
  verify-commit verify-tag version whatchanged`)
/** Subcommands that never replace a file with a committed version. Any other, such as an alias, may. */
const FILE_PRESERVING_SUBCOMMANDS = createNameSet(`
  add apply branch clone commit commit-tree config fetch gc init mv notes push reflog remote rm stage symbolic-ref tag
  update-index update-ref worktree write-tree`)
/** These push without running the pre-push hook. */
const PUSH_PLUMBING_SUBCOMMANDS = createNameSet("http-push send-pack")
/** The options of `git branch` and `git tag` that make the operands patterns or commits, instead of refs to create. */
const REF_FILTER_OPTIONS = "-l --list -n --contains --no-contains --merged --no-merged --points-at"
/** All options that these two subcommands take when they list refs. */
const REF_LIST_OPTION =
  /^-([ailrv]+|n\d*)$|^--(all|remotes|verbose|list|show-current|ignore-case|omit-empty|points-at|sort|format|(no-)?(contains|merged|color|column|abbrev))(=|$)/
const REFLOG_WRITE_ACTIONS = createNameSet("expire delete drop write")
const CONFIG_VALUE_OPTIONS = "-f --file --type --default --blob --comment --value"
const CONFIG_WRITE_OPTIONS = "--add --replace-all --unset --unset-all --rename-section --remove-section -e --edit"
const CONFIG_WRITE_ACTION = /^(set|unset|rename-section|remove-section|edit)$/
/** The config sections that decide what a landing runs or contains, whose name it has, or where pushes go. */
const PROTECTED_CONFIG_KEY =
  /^(alias|author|commit|committer|credential|filter|gpg|hook|include|includeif|merge|push|remote|url|user)(\.|$)|^core($|\.(hookspath|fsmonitor|sshcommand|attributesfile|excludesfile))/i

interface GitCommand {
  /** The options before the subcommand. */
  readonly globalOptions: ParsedArguments
  readonly subcommand: string
  /** The arguments after the subcommand. */
  readonly args: readonly MappedText[]
  /** The real working directory, after `-C`. */
  readonly directory: string
  readonly variables: Invocation["variables"]
}

function resolvePath(directory: string, path: string, queries: RepositoryQueries): string {
  return queries.resolveRealPath(joinWithoutNormalizing(directory, toNativePath(path)))
}

function parseGitCommand(invocation: Invocation, queries: RepositoryQueries): GitCommand {
  const globalOptions = new ParsedArguments(invocation.args, GLOBAL_VALUE_OPTIONS, { stopAtOperand: true })
  const [subcommand, ...args] = globalOptions.operands
  let directory = queries.resolveRealPath(invocation.directory)
  for (const path of globalOptions.getValues("-C")) directory = resolvePath(directory, path, queries)
  return { globalOptions, subcommand: subcommand?.value ?? "help", args, directory, variables: invocation.variables }
}

function isConfigWrite(options: ParsedArguments): boolean {
  const [action = "", value] = options.operandValues
  if (options.has(CONFIG_WRITE_OPTIONS) || CONFIG_WRITE_ACTION.test(action)) return true
  return value !== undefined && action !== "get" && !options.has("--get --get-all --get-regexp --get-urlmatch")
}

/** Whether `git branch` or `git tag` with `args` only lists refs. */
function isRefListing(args: readonly MappedText[]): boolean {
  const options = new ParsedArguments(args, "--sort --format")
  const sortKeys = options.getValues("--sort")
  const optionWords = getValues(args).filter((value) => value.startsWith("-") && !sortKeys.includes(value))
  const hasOnlyListOptions = optionWords.every((word) => REF_LIST_OPTION.test(word))
  return hasOnlyListOptions && (options.operands.length === 0 || options.has(REF_FILTER_OPTIONS))
}

function isReadOnly({ subcommand, args }: GitCommand): boolean {
  const values = getValues(args)
  if (values.join() === "--help") return true
  switch (subcommand) {
    case "config":
      return !isConfigWrite(new ParsedArguments(args, CONFIG_VALUE_OPTIONS))
    case "symbolic-ref":
      return new ParsedArguments(args).operands.length < 2 && !new ParsedArguments(args).has("-d --delete")
    case "stash":
    case "submodule":
    case "worktree":
      return /^(list|show|status)$/.test(values[0] ?? "")
    case "branch":
    case "tag":
      return isRefListing(args)
    case "remote":
      return /^(show|get-url)$/.test(new ParsedArguments(args).operandValues[0] ?? "show")
    case "reflog":
      return isKnown(values[0] ?? "") && !values.some((value) => REFLOG_WRITE_ACTIONS.has(value))
    default:
      return READ_ONLY_SUBCOMMANDS.has(subcommand)
  }
}

/** Returns the files that an option tells git to write. */
function listOutputPaths({ subcommand, args }: GitCommand): string[] {
  const optionNames = /^(archive|format-patch)$/.test(subcommand) ? "-o --output --output-directory" : "--output"
  return new ParsedArguments(args, optionNames).getValues(optionNames)
}

/** Returns the paths that a command that is not read-only may change, some of them relative to its directory. */
function listChangedPaths({ globalOptions, subcommand, args, variables }: GitCommand): string[] {
  const options = new ParsedArguments(args, "-b -B --branch -o --origin -c --config --depth --file -f --reference")
  const [firstOperand, secondOperand] = options.operandValues
  if (subcommand === "init") return [firstOperand ?? "."]
  if (subcommand === "clone") return [secondOperand ?? "."]
  const locations = ["GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"].map((name) => variables.get(name))
  const paths = [".", ...globalOptions.getValues("--git-dir --work-tree"), ...locations]
  if (subcommand === "config") paths.push(...options.getValues("-f --file"))
  if (subcommand === "worktree" && firstOperand === "add") paths.push(secondOperand)
  return paths.flatMap((path) => path || [])
}

/** Throws if `command` pushes without the pre-push hook, or asks the forge to merge what it pushes. */
function assertPushIsChecked({ globalOptions, subcommand, args, variables }: GitCommand): void {
  const options = new ParsedArguments(args, "-o --push-option --repo --receive-pack --exec")
  const isPush = subcommand === "push" || (subcommand === "subtree" && getValues(args).includes("push"))
  const configOverrides = [
    ...globalOptions.getValues("-c --config-env"),
    ...[...variables].flatMap(([name, value]) => (name.startsWith("GIT_CONFIG_") ? [value] : [])),
  ]
  const overridesHook = configOverrides.some((override) => /core\.hookspath/i.test(override))
  if (PUSH_PLUMBING_SUBCOMMANDS.has(subcommand) || (isPush && (overridesHook || options.has("--no-verify")))) {
    throw new CodeforgeError("PUSH_DENIED", "Refused: this would push without the pre-push hook.", {
      hint: "Use a plain `git push`. If a hook of the project fails, fix the cause or tell the user.",
    })
  }
  const pushOptions = isPush ? options.getValues("-o --push-option") : []
  if (pushOptions.some((option) => /merge_when_pipeline_succeeds|auto_merge/.test(option))) {
    throw createPullRequestMergeError()
  }
}

/** Throws if `command`, which is not read-only, changes a key that landing relies on outside the session's config. */
function assertGlobalConfigUnchanged({ subcommand, args }: GitCommand): void {
  const options = new ParsedArguments(args, CONFIG_VALUE_OPTIONS)
  if (subcommand !== "config" || !options.has("--global --system")) return
  const [key] = options.operandValues.filter((operand) => !CONFIG_WRITE_ACTION.test(operand))
  if (key !== undefined && isKnown(key) && !PROTECTED_CONFIG_KEY.test(key)) return
  const summary = "Refused: the user's own commits depend on this global git config."
  throw new CodeforgeError("GIT_CONFIG_PROTECTED", summary, {
    hint: "Omit --global to set it for this chat, or ask the user to change it.",
  })
}

/** Returns the effects of the git `invocation`. Throws if it is denied. */
export function evaluateGitCommand(
  invocation: Invocation,
  context: PolicyContext,
  queries: RepositoryQueries,
): CommandEffects {
  const command = parseGitCommand(invocation, queries)
  const { subcommand, args, directory } = command
  const isReadOnlyCommand = isReadOnly(command)
  for (const path of [...listOutputPaths(command), ...(isReadOnlyCommand ? [] : listChangedPaths(command))]) {
    assertWriteAllowed(resolvePath(directory, path, queries), context, queries)
  }
  if (isReadOnlyCommand) return { hasUnknownEffects: false, mayOverwriteFiles: false }
  if (context.session) {
    assertPushIsChecked(command)
    assertGlobalConfigUnchanged(command)
  }
  const onlyCreatesBranch = /^(checkout|switch) -q?[bBcC] \S+$/.test([subcommand, ...getValues(args)].join(" "))
  return {
    // Whatever moves a ref or a file may run the repository's hooks.
    hasUnknownEffects: subcommand !== "add" && subcommand !== "config",
    mayOverwriteFiles: !onlyCreatesBranch && !FILE_PRESERVING_SUBCOMMANDS.has(subcommand),
  }
}
