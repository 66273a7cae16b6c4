import { CodeforgeError } from "../../util/index.ts"
import type { Invocation } from "../shell/invocation.ts"
import { getValues } from "../shell/mapped-text.ts"
import { ParsedArguments } from "../shell/options.ts"

const MERGE_COMMAND = /^(gh pr merge|glab mr (merge|accept)|tea (pr|pulls?) (merge|m))$/
const MERGE_ENDPOINT = /(^|\/)(pulls|merge_requests|pull-?requests)\/[^/]+\/merge\b|(^|\/)repos\/[^/]+\/[^/]+\/merges\b/
const MERGE_MUTATION =
  /\b(mergePullRequest|enablePullRequestAutoMerge|enqueuePullRequest|mergeBranch|mergeRequestAccept)\s*\(/
const COMMON_VALUE_OPTIONS = "-R --repo --hostname -X --method --request -H --header"
/** For each HTTP client, the options that send a request body and so change the default method to POST. */
const BODY_OPTIONS = new Map([
  ["gh", "-f -F --field --raw-field --input"],
  ["glab", "-f -F --field --raw-field --input"],
  ["tea", "-f -F --field -d --data"],
  ["curl", "-d --data --data-raw --data-binary --json -F --form -T"],
  ["wget", "--post-data --post-file --body-data"],
])

export function createPullRequestMergeError(): CodeforgeError {
  return new CodeforgeError("PULL_REQUEST_MERGE_DENIED", "Refused: merging a pull request is the user's decision.", {
    hint: "Tell the user that it is ready: they merge it on the forge, or land this chat's change with /merge.",
  })
}

function isApiWriteRequest(program: string, options: ParsedArguments, bodyOptions: string): boolean {
  const isApiRequest = program === "curl" || program === "wget" || options.operandValues[0] === "api"
  const defaultMethod = options.has(bodyOptions) ? "POST" : "GET"
  const method = options.getValues("-X --method --request").at(-1) ?? defaultMethod
  return isApiRequest && method.toUpperCase() !== "GET"
}

/** Throws if the invocation, through a forge's CLI or API, merges a pull request or moves `targetBranch`. */
export function assertNoForgeMerge({ program, args, stdin }: Invocation, targetBranch: string | undefined): void {
  const bodyOptions = BODY_OPTIONS.get(program)
  if (!bodyOptions) return
  const valueOptions = program === "curl" ? `${COMMON_VALUE_OPTIONS} ${bodyOptions}` : COMMON_VALUE_OPTIONS
  const options = new ParsedArguments(args, valueOptions)
  if (options.has("--help --disable-auto")) return

  const command = [program, ...options.operandValues.slice(0, 2)].join(" ")
  const argsAndStdin = stdin ? [...args, stdin] : args
  const requestTexts = isApiWriteRequest(program, options, bodyOptions) ? getValues(argsAndStdin) : []
  const isCliMerge = MERGE_COMMAND.test(command) || (program === "glab" && options.has("--auto-merge"))
  const isApiMerge = requestTexts.some((text) => MERGE_ENDPOINT.test(text) || MERGE_MUTATION.test(text))
  if (isCliMerge || isApiMerge) throw createPullRequestMergeError()

  if (command === "gh repo sync" || requestTexts.some((text) => text.endsWith(`/git/refs/heads/${targetBranch}`))) {
    const summary = `Refused: this could move ${targetBranch ?? "the target branch"}, where only reviewed work lands.`
    throw new CodeforgeError("BRANCH_PROTECTED", summary, { hint: "Ask the user to do it." })
  }
}
