// Decides whether a session's commands run in the sandbox, and which directories they may write to.
import { homedir } from "node:os"
import { basename, dirname } from "node:path"
import { readSettingsIfValid, SETTINGS_FILE } from "../storage/index.ts"
import {
  type CapturedOutput,
  CodeforgeError,
  isWithin,
  joinParagraphs,
  type ProcessOptions,
  WORKTREE_ENV_VARIABLE,
} from "../util/index.ts"
import { buildSandboxLauncher, probeSandbox, type SandboxSupport } from "../worktree/index.ts"
import { watchCheckout } from "./external-writes.ts"
import { queueNotice } from "./notices.ts"
import type { Session } from "./session.ts"

const BLOCKED_WRITE_PATTERN = /read-only file ?system|\bEROFS\b/i
/** What sudo, rootless containers and snaps print when they cannot gain privileges. */
const BLOCKED_PRIVILEGES_PATTERN = /"no new privileges" flag|sudo.* owned by uid|newuidmap|snap-confine/

interface SessionCommandOptions extends Pick<ProcessOptions, "env" | "launcher"> {
  /** Directories that the command needs to write to, besides the session's own. */
  readonly writableDirectories?: readonly string[]
}

export type SandboxStatus = SandboxSupport & { readonly mode: "auto" | "required" | "off" }

/** Returns the `sandbox` setting of `checkout`, and either bubblewrap's path or why the sandbox is not active. */
export async function getSandboxStatus(checkout: string): Promise<SandboxStatus> {
  const mode = readSettingsIfValid(checkout)?.sandbox ?? "auto"
  if (mode === "off") {
    return { mode, reason: "the settings turn it off", hint: `Remove "sandbox": "off" from ${SETTINGS_FILE}.` }
  }
  if (isWithin(checkout, homedir())) {
    const reason = "the checkout contains your home directory, which programs must be able to write to"
    return { mode, reason, hint: "Work in a clone of the repository instead." }
  }
  return { mode, ...(await probeSandbox()) }
}

/**
 * Returns the words that start a command of `session` in the sandbox, or `undefined` if it is not active. Throws if
 * the settings require it and it is unavailable. The worktree, its git directory and `writableDirectories` are writable.
 */
export async function getSandboxLauncher(
  session: Session,
  writableDirectories: readonly string[] = [],
): Promise<string[] | undefined> {
  const { checkout, worktree, gitDir, repository } = session
  const status = await getSandboxStatus(checkout)
  if ("bwrapPath" in status) {
    const { gitCommonDir, dataDirectory } = repository
    // If the checkout is a linked worktree, this also covers the main one.
    const isMainWorktreeProtected = basename(gitCommonDir) === ".git" && !isWithin(dirname(gitCommonDir), homedir())
    const repositoryRoot = isMainWorktreeProtected ? dirname(gitCommonDir) : gitCommonDir
    const readOnly = [...new Set([repositoryRoot, checkout, dataDirectory])]
    return buildSandboxLauncher(status.bwrapPath, { readOnly, writable: [worktree, gitDir, ...writableDirectories] })
  }
  if (status.mode !== "required") return undefined
  throw new CodeforgeError("SANDBOX_UNAVAILABLE", `Refused: the settings require the sandbox, but ${status.reason}.`, {
    hint: `${status.hint} Or the user can set "sandbox" to "auto" in ${SETTINGS_FILE}.`,
    details: status.details,
  })
}

/** Returns what to do instead if the `output` of a sandboxed command shows that the sandbox blocked it. */
export function explainSandboxFailure({ checkout, worktree }: Session, output: string): string | undefined {
  if (BLOCKED_WRITE_PATTERN.test(output)) {
    return `[Codeforge] The user's checkout (${checkout}), its git directory and other sessions are read-only here. Write to the same path under ${worktree} instead, or to a temporary directory. In scripts, use paths relative to the project.`
  }
  if (!BLOCKED_PRIVILEGES_PATTERN.test(output)) return undefined
  return `[Codeforge] A program cannot gain privileges in the sandbox. The user can run this command with ! or in their terminal, or set "sandbox": "off" in ${SETTINGS_FILE}.`
}

/**
 * Calls `run` with `options` extended for a command that runs the session's code: a check, `setup`, or git with its
 * hooks. Without the sandbox, its writes to the checkout are detected, and queued as a notice.
 */
export async function runSessionCommand<Options extends SessionCommandOptions>(
  session: Session,
  options: Options,
  run: (options: Options) => Promise<CapturedOutput>,
): Promise<CapturedOutput> {
  const launcher = await getSandboxLauncher(session, options.writableDirectories)
  const sessionOptions = { ...options, launcher, env: { ...options.env, [WORKTREE_ENV_VARIABLE]: session.worktree } }
  if (launcher) {
    const result = await run(sessionOptions)
    if (result.code === 0) return result
    return { ...result, output: joinParagraphs(result.output, explainSandboxFailure(session, result.output)) }
  }
  const detectWrites = await watchCheckout(session, "a check, a hook or setup")
  try {
    return await run(sessionOptions)
  } finally {
    queueNotice(session, await detectWrites())
  }
}
