import { CodeforgeError, type CodeforgeErrorOptions, formatCount } from "../util/index.ts"

type HttpHeaders = Readonly<Record<string, string | number | undefined>>

export interface HttpResponse {
  readonly status: number
  readonly headers: HttpHeaders
  readonly data: unknown
}

/** The forge responded with an HTTP error status. */
export class ForgeHttpError extends CodeforgeError {
  constructor(
    readonly status: number,
    options: CodeforgeErrorOptions,
  ) {
    super("FORGE_REQUEST_FAILED", `The forge rejected the request with status ${status}.`, options)
  }
}

export function hasHttpStatus(error: unknown, status: number): error is ForgeHttpError {
  return error instanceof ForgeHttpError && error.status === status
}

function isQuotaExhausted(headers: HttpHeaders): boolean {
  return (headers["x-ratelimit-remaining"] ?? headers["ratelimit-remaining"]) === "0"
}

/** Returns the delay in a `Retry-After` header, which holds a number of seconds or an HTTP date. */
export function getRetryAfterSeconds(headers: HttpHeaders): number | undefined {
  const value = String(headers["retry-after"] ?? "")
  const seconds = /^\d+$/.test(value) ? Number(value) : Math.ceil((Date.parse(value) - Date.now()) / 1000)
  return Number.isNaN(seconds) ? undefined : Math.max(seconds, 0)
}

/** Returns the text that follows "Wait" in the hint for a rate limit. */
function formatRetryDelay(headers: HttpHeaders): string {
  const delaySeconds = getRetryAfterSeconds(headers)
  if (delaySeconds) return formatCount(delaySeconds, "second")
  // The reset header describes the primary quota. Responses to secondary limits carry it too, but it does not apply.
  const resetSeconds = Number(headers["x-ratelimit-reset"] ?? headers["ratelimit-reset"])
  const resetTime = new Date(resetSeconds * 1000).toJSON()
  return resetTime && isQuotaExhausted(headers) ? `until ${resetTime}` : "a minute"
}

/**
 * Returns what the user should do about an error response, as a clause without final punctuation.
 * `message` is the forge's error message; `tokenSource` names the variable or CLI that supplied the token.
 */
export function suggestRemedy({ status, headers }: HttpResponse, message: string, tokenSource: string): string {
  const hasRateLimitSign = isQuotaExhausted(headers) || "retry-after" in headers || /rate limit/i.test(message)
  const isRateLimited = status === 429 || (status === 403 && hasRateLimitSign)
  if (isRateLimited) return `This is a rate limit. Wait ${formatRetryDelay(headers)}`
  if (status === 401) return `Renew the token from ${tokenSource}`
  if (status === 403) return `Grant the token from ${tokenSource} the missing permission`
  if (status === 404) {
    return `Check the number and the git remote, and that the token from ${tokenSource} can access the repository`
  }
  return status < 500 ? "Fix the problem that the forge reports" : "Wait until the forge has recovered"
}
