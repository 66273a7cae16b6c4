export type ReviewMode = "plan" | "decision" | "session" | "pull" | "pending"

/** What the prompt that started a reviewer asks for. */
export interface ReviewDirective {
  readonly mode: ReviewMode
  /** The value of `review_target`, not validated. */
  readonly profileSelector: string | undefined
  readonly planId: string | undefined
  readonly pullNumber: number | undefined
  /** The path of the repository of `pullNumber`, if the prompt has that pull request's URL. */
  readonly pullRepository: string | undefined
  readonly pendingIds: readonly string[]
  /** The whole prompt. */
  readonly text: string
}

const PULL_NUMBER_PARAMETER = /\bpr_number=["'`]?#?(\d+)/
const PULL_REQUEST_MENTION =
  /\b(?:(?:PR|MR|(?:pull|merge) request)\s*(?:number\s*)?[#!]?|(?:pulls?|merge_requests)\/)(\d+)\b/i
const PULL_REQUEST_URL = /\bhttps?:\/\/[^\s/]+\/([\w./-]+?)(?:\/-)?\/(?:pulls?|merge_requests)\/(\d+)\b/i
const PENDING_CHANGE_ID = /\bpc-[0-9a-f]+\b/g

/** Returns the value of `key=value` in `text`, without surrounding quotes, Markdown emphasis or trailing punctuation. */
function parseParameter(text: string, key: string): string | undefined {
  const value = new RegExp(`\\b${key}=["'\`]?([^\\s"'\`*,;)\\]]*)`).exec(text)?.[1]
  return value?.replace(/[.:!?]+$/, "") || undefined
}

function parsePullNumber(text: string): number | undefined {
  const match = PULL_NUMBER_PARAMETER.exec(text) ?? PULL_REQUEST_MENTION.exec(text)
  return match ? Number(match[1]) : undefined
}

/** Returns the repository's path, in lower case, if the first pull request URL in `text` has the given `number`. */
export function parsePullRepository(text: string, number: number | undefined): string | undefined {
  const [, repository, urlNumber] = PULL_REQUEST_URL.exec(text) ?? []
  return Number(urlNumber) === number ? repository?.toLowerCase() : undefined
}

function selectMode({ profileSelector, pullNumber, text }: Omit<ReviewDirective, "mode">): ReviewMode {
  if (profileSelector === "plan_only") return "plan"
  if (profileSelector === "decision_only") return "decision"
  if (text.includes("[Session Merge Review]")) return "session"
  return pullNumber === undefined ? "pending" : "pull"
}

export function hasReviewerMention(text: string): boolean {
  return /(^|\s)@reviewer\b/.test(text)
}

/** Parses the review mode and its parameters from `text`, the prompt that started a reviewer. */
export function parseReviewDirective(text: string): ReviewDirective {
  const pullNumber = parsePullNumber(text)
  const parameters = {
    profileSelector: parseParameter(text, "review_target"),
    planId: parseParameter(text, "plan_id"),
    pullNumber,
    pullRepository: parsePullRepository(text, pullNumber),
    pendingIds: [...new Set(text.match(PENDING_CHANGE_ID))],
    text,
  }
  return { ...parameters, mode: selectMode(parameters) }
}
