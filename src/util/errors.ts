import type { ErrorCode } from "./error-codes.ts"

/** Command output keeps more of its end, where the error usually is. */
const MAX_LINES_PER_DETAIL = { head: 20, tail: 60 }
const MAX_DETAILS = { head: 20, tail: 20 }

export interface CodeforgeErrorOptions {
  /** The next step for the user or the model. */
  readonly hint: string
  /** Evidence, such as paths or command output. Each item may have several lines. */
  readonly details?: readonly string[]
  readonly cause?: unknown
}

/** An operation that Codeforge denied or could not complete. `message` joins `summary`, `details`, `hint` and `code`. */
export class CodeforgeError extends Error {
  override readonly name: string = "CodeforgeError"
  readonly details: readonly string[]
  readonly hint: string

  constructor(
    readonly code: ErrorCode,
    readonly summary: string,
    { hint, details = [], cause }: CodeforgeErrorOptions,
  ) {
    super(`${formatMessage(summary, details, hint)}\nError code: ${code}`, { cause })
    this.details = details
    this.hint = hint
  }
}

/** Returns a message in Codeforge's standard layout: `summary`, the indented `details`, and the next step `hint`. */
export function formatMessage(summary: string, details: readonly string[], hint?: string): string {
  const lines = [summary, ...indentDetails(details)]
  if (hint) lines.push(hint)
  return lines.join("\n")
}

/** Returns the first `head` and last `tail` of `lines`, with the number of omitted lines between them. */
function omitMiddleLines(lines: readonly string[], { head, tail }: { head: number; tail: number }): readonly string[] {
  const omittedCount = lines.length - head - tail
  if (omittedCount <= 1) return lines
  return [...lines.slice(0, head), `… ${omittedCount} more …`, ...lines.slice(-tail)]
}

/** Returns the indented lines of `details`. A long list, and each long item in it, loses its middle and never its end. */
export function indentDetails(details: readonly string[]): string[] {
  return omitMiddleLines(details, MAX_DETAILS)
    .flatMap((detail) => omitMiddleLines(detail.split("\n"), MAX_LINES_PER_DETAIL))
    .map((line) => `  ${line}`)
}

export function getErrorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error)
}

/** Returns the `code` of a Node.js, git or Codeforge error, such as "ENOENT". */
export function getErrorCode(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code
}

function classifyError(error: unknown): ErrorCode {
  if (/ENOSPC|No space left/.test(getErrorMessage(error))) return "DISK_FULL"
  return getErrorCode(error) === "GIT_FAILED" ? "GIT_FAILED" : "INTERNAL_ERROR"
}

/** Returns `error` if it is a `CodeforgeError`, and otherwise wraps it in one that has a generic hint. */
export function toCodeforgeError(error: unknown): CodeforgeError {
  if (error instanceof CodeforgeError) return error
  const code = classifyError(error)
  const action = code === "DISK_FULL" ? "Free some disk space" : "Fix the cause (`codeforge doctor` helps)"
  return new CodeforgeError(code, "Codeforge could not finish. The work is kept.", {
    hint: `${action}, then try again.`,
    details: [getErrorMessage(error)],
    cause: error,
  })
}

/** Returns the message to show a user or a model for any thrown value. It has a next step and an error code. */
export function formatError(error: unknown): string {
  return toCodeforgeError(error).message
}
