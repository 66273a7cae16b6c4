import { setTimeout as sleep } from "node:timers/promises"
import { request } from "@octokit/request"
import { z } from "zod"
import { CodeforgeError, getErrorMessage, logInfo, toSingleLine } from "../util/index.ts"
import { ForgeHttpError, getRetryAfterSeconds, type HttpResponse, hasHttpStatus, suggestRemedy } from "./http-error.ts"
import type { Token } from "./token.ts"

/** An HTTP method and a path under the base URL, such as `GET /pulls/7`. */
type Route = `${"GET" | "POST" | "PUT" | "PATCH"} ${string}`

const TIMEOUT_MS = 30_000
const MAX_PAGE_COUNT = 500
const MAX_MESSAGE_LENGTH = 500
const MAX_RETRY_DELAY_SECONDS = 10

/** A handler for `Promise.catch` that turns a 404 response into `undefined` and rethrows every other error. */
export function ignoreNotFound(error: unknown): undefined {
  if (hasHttpStatus(error, 404)) return undefined
  throw error
}

/** Escapes non-ASCII characters, because Gitea 1.25 corrupts a multi-byte character that spans two of its reads. */
function serializeAsciiJson(body: object): string {
  return JSON.stringify(body).replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)
}

/** GitLab's `message` may be an object of per-field errors, which Octokit does not serialize. */
function extractForgeMessage(error: unknown, response: HttpResponse | undefined): string {
  const message = (response?.data as { message?: unknown } | undefined)?.message
  return message && typeof message === "object" ? JSON.stringify(message) : getErrorMessage(error)
}

/** Returns the delay after which a request that a rate limit rejected with `error` may be repeated, if it is short. */
function getShortRetryDelaySeconds(error: unknown): number | undefined {
  const { response } = error as { response?: HttpResponse }
  if (response?.status !== 403 && response?.status !== 429) return undefined
  const seconds = getRetryAfterSeconds(response.headers)
  return seconds !== undefined && seconds <= MAX_RETRY_DELAY_SECONDS ? seconds : undefined
}

/**
 * A client for one repository's REST API. GitHub, GitLab and Gitea all use bearer tokens, JSON and `Link` pagination.
 * It retries only after a rate limit, because a write that failed in any other way may have succeeded.
 */
export class RestClient {
  // A `#` field is omitted by `util.inspect`, so logging a client cannot leak the token.
  readonly #token: Token

  constructor(
    private readonly baseUrl: string,
    token: Token,
  ) {
    this.#token = token
  }

  /** Sends `body` as JSON to `route` and returns the response body, validated against `schema`. */
  async requestJson<T>(route: Route, schema: z.ZodType<T>, body?: object): Promise<T> {
    return this.parseBody(await this.sendRequest(route, body), schema)
  }

  /** Returns the items of all pages. It does not follow `Link` URLs, which could send the token to another host. */
  async listItems<T>(path: string, itemSchema: z.ZodType<T>, query: Record<string, string> = {}): Promise<T[]> {
    const items: T[] = []
    for (let page = 1; page <= MAX_PAGE_COUNT; page++) {
      const searchParams = new URLSearchParams({ per_page: "100", ...query, page: String(page) })
      const response = await this.sendRequest(`GET ${path}?${searchParams}`)
      items.push(...this.parseBody(response, z.array(itemSchema)))
      const { link, "x-total-count": totalCount } = response.headers
      // Gitea, whose page size is `limit`, sends only the total count for a pull request's reviews.
      const hasNextPage = String(link).includes('rel="next"') || page * Number(query.limit) < Number(totalCount)
      if (!hasNextPage) return items
    }
    throw new CodeforgeError("LIMIT_EXCEEDED", `${this.baseUrl}${path} has more than ${MAX_PAGE_COUNT} pages.`, {
      hint: "Use a new pull request.",
    })
  }

  private async sendRequest(route: Route, body?: object, isRetry = false): Promise<HttpResponse> {
    const [method = ""] = route.split(" ", 1)
    const url = this.baseUrl + route.slice(method.length + 1)
    const parameters = {
      method,
      url,
      headers: { accept: "application/json", authorization: `Bearer ${this.#token.value}` },
      // Octokit's default logger would print deprecation warnings into the host's terminal UI.
      request: { signal: AbortSignal.timeout(TIMEOUT_MS), log: { warn() {} } },
    }
    try {
      return await request(body ? { ...parameters, data: serializeAsciiJson(body) } : parameters)
    } catch (error) {
      const delaySeconds = isRetry ? undefined : getShortRetryDelaySeconds(error)
      if (delaySeconds === undefined) throw this.convertError(error, `${method} ${url}`)
      logInfo(`Repeating ${method} ${url} after a rate limit of ${delaySeconds} s.`)
      await sleep(delaySeconds * 1000)
      return this.sendRequest(route, body, true)
    }
  }

  /** Octokit's `error` is not attached as the cause, because the response in it may echo the token. */
  private convertError(error: unknown, requestLine: string): CodeforgeError {
    const { response } = error as { response?: HttpResponse }
    const message = toSingleLine(extractForgeMessage(error, response).replaceAll(this.#token.value, "[token]"))
    const details = [requestLine, message.replace(/^Unknown error: /, "").slice(0, MAX_MESSAGE_LENGTH)]
    if (!response) {
      return new CodeforgeError("FORGE_UNREACHABLE", "Could not reach the forge.", {
        hint: "Check the network and that URL, then try again.",
        details,
      })
    }
    const hint = `${suggestRemedy(response, message, this.#token.source)}, then try again.`
    return new ForgeHttpError(response.status, { hint, details })
  }

  private parseBody<T>({ data }: HttpResponse, schema: z.ZodType<T>): T {
    const result = schema.safeParse(data)
    if (result.success) return result.data
    throw new CodeforgeError("FORGE_INVALID_RESPONSE", `${this.baseUrl} sent an unexpected response.`, {
      hint: "Check that the git remote has the repository's current URL and that the `forge` setting is correct.",
      details: [z.prettifyError(result.error)],
      cause: result.error,
    })
  }
}
