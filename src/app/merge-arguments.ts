// Parses the arguments of /merge.

import { isPlanId } from "../knowledge/index.ts"
import type { MergeRequest } from "../merge/index.ts"
import type { FindingDismissal } from "../review/index.ts"
import { type CommandInput, createUsageError, groupPositionals, parseArguments } from "./arguments.ts"
import type { ArgumentHelp } from "./command-help.ts"

const MERGE_OPTIONS = {
  message: { type: "string", short: "m" },
  force: { type: "boolean" },
  "skip-check": { type: "string", multiple: true },
  "dry-run": { type: "boolean" },
  dismiss: { type: "string", multiple: true },
  reason: { type: "string", multiple: true },
  only: { type: "boolean" },
  "no-squash": { type: "boolean" },
  into: { type: "string" },
  "with-mine": { type: "boolean" },
  pr: { type: "boolean" },
  draft: { type: "boolean" },
  branch: { type: "string" },
  cancel: { type: "boolean" },
} as const

type MergeFlag = keyof typeof MERGE_OPTIONS

const MERGE_FLAG_HELP: Readonly<Record<MergeFlag, ArgumentHelp>> = {
  message: ['-m "message"', "Set the commit message"],
  "dry-run": ["--dry-run", "Check and review once; fix and land nothing"],
  dismiss: ["--dismiss <id>", "Overrule a finding, on record; repeatable"],
  reason: ['--reason "text"', "Say why; required with --dismiss"],
  only: ["--only <paths>", "Merge these paths, and keep the rest"],
  "no-squash": ["--no-squash", "Land the agent's commits one by one"],
  into: ["--into <branch>", "Choose the target branch"],
  "with-mine": ["--with-mine [paths]", "Include your own uncommitted edits"],
  "skip-check": ["--skip-check <name>", "Waive a check, on record; repeatable"],
  force: ["--force", "Land without checks or review, on record"],
  pr: ["--pr", "Open or update a pull request instead"],
  draft: ["--draft", "With --pr: open it as a draft"],
  branch: ["--branch <name>", "With --pr: name its branch"],
  cancel: ["--cancel", "Stop the running merge"],
}

export const MERGE_ARGUMENT_HELP: readonly ArgumentHelp[] = [
  ["plan_id", "Review the change against this plan"],
  ...Object.values(MERGE_FLAG_HELP),
]

/** The pairs of flags that cannot be combined, each with the reason. */
const EXCLUSIVE_FLAGS: readonly (readonly [MergeFlag, MergeFlag, reason: string])[] = [
  ["pr", "with-mine", "a pull request never carries your uncommitted files"],
  ["force", "dry-run", "a forced merge has no checks or review to show"],
  ["force", "dismiss", "a forced merge ignores every finding"],
]

/** Pairs each of `ids` with the reason in the same position, or with the only reason. */
function parseDismissals(ids: readonly string[], reasons: readonly string[], usage: string): FindingDismissal[] {
  if (ids.length === 0 && reasons.length > 0) throw createUsageError("--reason belongs to --dismiss.", usage)
  const hasValidCount = reasons.length === 1 || reasons.length === ids.length
  if (!hasValidCount || reasons.some((reason) => reason.trim() === "")) {
    throw createUsageError('--dismiss needs --reason "text": one for each finding, or one for all.', usage)
  }
  return ids.map((id, index) => ({ id: id.toUpperCase(), reason: reasons[index] ?? reasons[0] ?? "" }))
}

/** Returns why `argument` is not valid outside the paths of `--only` and `--with-mine`. */
function formatUnexpectedArgument(argument: string, hasTextOption: boolean): string {
  const hint = hasTextOption
    ? "; a message of several words needs quotes"
    : ", which looks like plan-20260131-093000-001"
  return `"${argument}" is not a plan id${hint}.`
}

/** Parses the arguments of /merge. `resolvePath` converts each path argument. Returns "cancel" for `--cancel`. */
export function parseMergeArguments(
  input: CommandInput,
  resolvePath: (argument: string) => string,
): MergeRequest | "cancel" {
  const { usage } = input
  const { values, positionals, tokens } = parseArguments(input, MERGE_OPTIONS, Number.POSITIVE_INFINITY)
  const { message, force, into, pr, draft, branch, dismiss = [], reason = [] } = values
  if (values.cancel) return "cancel"
  for (const [first, second, cause] of EXCLUSIVE_FLAGS) {
    if (values[first] && values[second]) throw createUsageError(`${cause}, so --${first} rules out --${second}.`, usage)
  }
  if (message?.trim() === "") throw createUsageError("the message is empty.", usage)
  if (!pr && (draft || branch !== undefined)) throw createUsageError("--draft and --branch belong to --pr.", usage)

  const planId = positionals.find(isPlanId)
  const groups = groupPositionals(tokens, ["only", "with-mine"])
  const getArguments = (flag: string): string[] => (groups.get(flag) ?? []).filter((argument) => argument !== planId)
  const leadingPaths = getArguments("")
  if (leadingPaths[0] !== undefined && (values.only || !values["with-mine"])) {
    throw createUsageError(formatUnexpectedArgument(leadingPaths[0], Boolean(message) || reason.length > 0), usage)
  }
  const only = values.only ? getArguments("only").map(resolvePath) : undefined
  if (only?.length === 0) throw createUsageError("--only needs at least one path.", usage)
  return {
    userAuthorized: true,
    resetReviewState: true,
    planId,
    message,
    force,
    into,
    pr,
    draft,
    branch,
    only,
    skipChecks: values["skip-check"],
    noSquash: values["no-squash"],
    dryRun: values["dry-run"],
    dismissals: parseDismissals(dismiss, reason, usage),
    withMine: values["with-mine"] ? [...leadingPaths, ...getArguments("with-mine")].map(resolvePath) : undefined,
  }
}
