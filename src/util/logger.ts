import { appendFileSync, mkdirSync, renameSync, statSync } from "node:fs"
import { homedir } from "node:os"
import { dirname, join } from "node:path"

/** The log is rotated at this size. One previous file is kept. */
const MAX_LOG_BYTES = 1024 * 1024
const MAX_ENTRY_LENGTH = 2000
const MAX_CAUSE_DEPTH = 4

const SECRET_VARIABLE_NAME = /TOKEN|SECRET|PASSW|CREDENTIAL|_KEY$/i
const MIN_SECRET_LENGTH = 8
const SECRET_PATTERNS = [
  /(?<=:\/\/)[^\s/@]+(?=@)/g,
  /(?<=\b(?:Bearer|Basic|Authorization: token) )[\w.~+/=-]{8,}/g,
  /(?<=(?:token|secret|password|(?:api|access|private)[_-]?key)["']?\s?[=:]\s?["']?)[^\s"'&]+/gi,
  /\b(?:gh[pousr]_|github_pat_|glpat-|sk-|xox[abprs]-|npm_|AKIA)[\w-]{12,}/g,
  /-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?=-----END|$)/gs,
]

/** Returns the directory for the files that all of a user's Codeforge processes share, whatever the repository. */
export function getUserStateDirectory(): string {
  const { XDG_STATE_HOME, LOCALAPPDATA } = process.env
  return join(XDG_STATE_HOME || LOCALAPPDATA || join(homedir(), ".local", "state"), "codeforge")
}

/** Returns the path of the diagnostic log. */
export function getLogPath(): string {
  return join(getUserStateDirectory(), "codeforge.log")
}

/** Replaces URL credentials, known token formats and the values of secret environment variables in `text`. */
export function redactSecrets(text: string): string {
  const secretValues = Object.entries(process.env).flatMap(([name, value = ""]) =>
    SECRET_VARIABLE_NAME.test(name) && value.length >= MIN_SECRET_LENGTH ? [value] : [],
  )
  let redacted = text
  for (const secret of [...secretValues, ...SECRET_PATTERNS]) redacted = redacted.replaceAll(secret, "[redacted]")
  return redacted
}

function formatErrorChain(error: unknown, depth = 0): string {
  if (!(error instanceof Error)) return String(error)
  const label = "code" in error ? String(error.code) : error.name
  const hasCause = error.cause !== undefined && depth < MAX_CAUSE_DEPTH
  return `${label}: ${error.message}${hasCause ? ` <- ${formatErrorChain(error.cause, depth + 1)}` : ""}`
}

function appendEntry(level: "info" | "error", text: string): void {
  const path = getLogPath()
  const entry = redactSecrets(text).replace(/\s+/g, " ").slice(0, MAX_ENTRY_LENGTH)
  try {
    mkdirSync(dirname(path), { recursive: true })
    if ((statSync(path, { throwIfNoEntry: false })?.size ?? 0) >= MAX_LOG_BYTES) renameSync(path, `${path}.1`)
    appendFileSync(path, `${new Date().toISOString()} ${process.pid} ${level} ${entry}\n`, { mode: 0o600 })
  } catch {
    // A full disk or a read-only home directory must not fail the operation that is being logged.
  }
}

/** Writes `message` to the diagnostic log. Never throws. */
export function logInfo(message: string): void {
  appendEntry("info", message)
}

/** Logs that `operation` (an infinitive phrase, such as "refill the pool") failed with `error`. Never throws. */
export function logError(operation: string, error: unknown): void {
  appendEntry("error", `Failed to ${operation}. ${formatErrorChain(error)}`)
}

/** Returns a handler for `Promise.catch` that logs the failure of `operation` and resolves to `undefined`. */
export function logAndIgnore(operation: string): (error: unknown) => undefined {
  return (error) => void logError(operation, error)
}
