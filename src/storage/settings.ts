import { join } from "node:path"
import { type JSONVisitor, parse, printParseErrorCode, visit } from "jsonc-parser"
import { z } from "zod"
import { CodeforgeError, formatCount, logError, readTextIfExists } from "../util/index.ts"

export const SETTINGS_FILE = ".codeforge/merge-loop.json"

const JSONC_OPTIONS = { allowTrailingComma: true, allowEmptyContent: true }
const MAX_EXCERPT_LENGTH = 40

/** Checks that Codeforge runs itself. */
export const BUILT_IN_CHECKS = ["secrets", "adr", "merge-loop"] as const

const commandSchema = z.string().trim().min(1)
// A timer cannot wait longer than 2^31 ms.
const timeoutSchema = z.number().int().min(1).max(2_147_483_647)

const checkNameSchema = z
  .string()
  .regex(/^[^\p{Cc},]+$/u)
  .refine((name) => !BUILT_IN_CHECKS.some((builtIn) => builtIn === name))
const checkSchema = z.union(
  [commandSchema, z.strictObject({ run: commandSchema, paths: z.array(z.string().min(1)).min(1).optional() })],
  {
    error: 'expected a shell command, or {"run": command, "paths": [globs]}',
  },
)
const checksSchema = z.record(checkNameSchema, checkSchema, {
  error: (issue) =>
    issue.code === "invalid_key"
      ? `a check's name has no comma, and is not ${BUILT_IN_CHECKS.join(" or ")}`
      : undefined,
})

export const settingsSchema = z.strictObject({
  $schema: z.string().optional(),
  max_review_loops: z.number().int().min(1).max(100).default(3).describe("Rounds before a pause"),
  auto_coder_on_request_changes: z.boolean().default(true).describe("false: pause instead of calling the coder"),
  auto_merge: z.boolean().default(false).describe("true: a merge that a model started lands once approved"),
  block_always_pause: z.boolean().default(true).describe("false: BLOCK goes to the coder like REQUEST_CHANGES"),
  review_timeout_ms: timeoutSchema.default(600_000).describe("Time for one reviewer"),
  coder_timeout_ms: timeoutSchema.default(1_800_000).describe("Time for one fix"),
  check_timeout_ms: timeoutSchema
    .default(600_000)
    .describe("Time for one check, for setup, and for the commit's hooks"),
  abort_dirty_strategy: z
    .enum(["checkpoint", "rollback"])
    .default("checkpoint")
    .describe("An interrupted coder's edits are kept; rollback sets them aside and returns to the round's start"),
  checks: checksSchema.optional().describe("Name to shell command. By default the project's own; {} for none"),
  setup: commandSchema.optional().describe("Runs in a new worktree, and again when a lockfile changes"),
  isolation: z.boolean().default(true).describe("false: new chats work in the checkout"),
  sandbox: z
    .enum(["auto", "required", "off"])
    .default("auto")
    .describe("Makes the checkout read-only for a session's commands. auto: where it works; required: or refuse them"),
  reviewer_read: z.enum(["repository", "strict"]).default("repository").describe("What the reviewer may read"),
  fallback_models: z
    .array(z.string().regex(/^[^/]+\/.+/, 'expected "provider/model"'))
    .default([])
    .describe("Tried in order when a subagent's provider fails"),
  decision_command: commandSchema.optional().describe("Gets each new decision on standard input"),
  forge: z.enum(["github", "gitlab", "gitea"]).optional().describe("By default detected from the remote"),
  retention_days: z.number().min(0).default(14).describe("How long discarded work stays restorable"),
})
export type Settings = z.infer<typeof settingsSchema>

function formatIssue(issue: z.core.$ZodIssue): string {
  if (issue.code !== "unrecognized_keys" || issue.path.length > 0) {
    return `${issue.path.join(".") || "the file"}: ${issue.message}`
  }
  const allowed = Object.keys(settingsSchema.shape).filter((key) => key !== "$schema")
  return `${issue.keys.join(", ")}: unknown key; allowed are ${allowed.join(", ")}`
}

function createInvalidSettingsError(problems: readonly string[]): CodeforgeError {
  return new CodeforgeError("INVALID_SETTINGS", `${SETTINGS_FILE} is not valid, so nothing can merge.`, {
    hint: "Correct it in your checkout.",
    details: problems,
  })
}

/** Throws for what `parse` would silently accept: syntax errors, duplicate keys and `__proto__`. */
function assertWellFormed(text: string): void {
  const keysOfOpenObjects: Set<string>[] = []
  const encodingHint = text.includes("\0") ? "; save the file as UTF-8" : ""
  const visitor: JSONVisitor = {
    onObjectBegin: () => void keysOfOpenObjects.push(new Set()),
    onObjectEnd: () => void keysOfOpenObjects.pop(),
    onObjectProperty(key, _offset, _length, line) {
      if (key === "__proto__") throw createInvalidSettingsError([`line ${line + 1}: ${key} is not allowed as a key`])
      if (keysOfOpenObjects.at(-1)?.has(key))
        throw createInvalidSettingsError([`line ${line + 1}: ${key} is given twice; keep one`])
      keysOfOpenObjects.at(-1)?.add(key)
    },
    onError(error, offset, length, line) {
      const problem = printParseErrorCode(error)
        .replace(/\B[A-Z]/g, " $&")
        .toLowerCase()
      const excerpt = JSON.stringify(text.slice(offset, offset + Math.min(length, MAX_EXCERPT_LENGTH)))
      throw createInvalidSettingsError([`line ${line + 1}: ${problem} at ${excerpt}${encodingHint}`])
    },
  }
  visit(text, visitor, JSONC_OPTIONS)
}

/** Parses the content of the settings file, and fills in defaults. Throws an error that lists each invalid value. */
export function parseSettings(text: string): Settings {
  assertWellFormed(text)
  const json: unknown = parse(text, [], JSONC_OPTIONS)
  const parsed = settingsSchema.safeParse(json === undefined ? {} : json)
  if (!parsed.success) throw createInvalidSettingsError(parsed.error.issues.map(formatIssue))
  return parsed.data
}

/** Returns the settings of the user's `checkout`, or the defaults if it has no settings file. Throws if it is invalid. */
export function readSettings(checkout: string): Settings {
  return parseSettings(readTextIfExists(join(checkout, SETTINGS_FILE)) ?? "")
}

/** Like `readSettings`, but returns `undefined` for an invalid file. For features that must keep working, such as isolation. */
export function readSettingsIfValid(checkout: string): Settings | undefined {
  try {
    return readSettings(checkout)
  } catch (error) {
    if (!(error instanceof CodeforgeError)) throw error
    logError("read the settings", error)
    return undefined
  }
}

/** Returns true if `CODEFORGE_ISOLATION=off`, which has the effect of `"isolation": false`. */
export function isIsolationDisabledByEnvironment(): boolean {
  return process.env.CODEFORGE_ISOLATION?.toLowerCase() === "off"
}

/** Returns `retention_days` as text, such as "14 days", or `undefined` while the settings of `checkout` are invalid. */
export function formatRetentionPeriod(checkout: string): string | undefined {
  const settings = readSettingsIfValid(checkout)
  return settings && formatCount(settings.retention_days, "day")
}
