import { delimiter, join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { diffTrees } from "../git/index.ts"
import {
  type LockedSession,
  type RevertedWrites,
  runSessionCommand,
  type Session,
  withTreeCheckedOut,
} from "../session/index.ts"
import type { Settings } from "../storage/index.ts"
import {
  type CapturedOutput,
  computeSha256,
  type DiffEntry,
  lstatIfExists,
  type ObjectId,
  runShell,
} from "../util/index.ts"
import { getWorktreeEnvironment } from "../worktree/index.ts"
import { PRE_COMMIT_CHECK, runPreCommitHook } from "./commit-hook.ts"
import { runConcurrently, runExclusively } from "./concurrency.ts"
import { VENV_NAMES } from "./detect/python.ts"
import { createOutputExcerpt, MAX_CAPTURED_BYTES } from "./output.ts"
import type { CheckResult } from "./result.ts"

/** File timestamps come from a coarser clock than `Date.now()`, which may lag by this much. */
const FILE_CLOCK_LAG_MS = 20

/** A configured or detected check. */
export interface Check {
  readonly name: string
  /** The shell command. */
  readonly run: string
  /** Globs. If given, the check runs only when a changed path matches. */
  readonly paths?: readonly string[]
}

export interface CheckContext {
  readonly session: LockedSession
  readonly settings: Settings
  readonly signal?: AbortSignal
  /** The checks that the user waived with `--skip-check`. */
  readonly skippedNames?: readonly string[]
  /** Whether the change is about to be committed, so that the pre-commit hook is one of its checks. */
  readonly includesCommitHook?: boolean
  /** Collects messages for the user other than the results. */
  readonly notes?: string[]
  /** Called with a check's name before its command starts. */
  onStart?(name: string): void
  /** Called once before the first check command, with the results so far, and each command as "running". */
  onCommandsStart?(results: readonly CheckResult[]): void
  /** Called as soon as a command has failed, timed out or edited tracked files. */
  onFailure?(): void
}

/** One execution of a check's command. */
export interface CommandRun {
  readonly check: Check
  readonly result: CheckResult
  /** The command's edits to tracked files. They have been reverted in the worktree. */
  readonly edits: readonly DiffEntry[]
  /** Tells the user which files were reverted, and how to see them. */
  readonly revertNotice?: string
}

/** Returns `path` with the programs of the virtual environment in `root` first, whichever one is activated. */
export function getVirtualEnvironmentPath(root: string, path: string | undefined): string | undefined {
  const binDirectory = VENV_NAMES.flatMap((venv) => ["bin", "Scripts"].map((name) => join(root, venv, name))).find(
    (directory) => lstatIfExists(directory),
  )
  return binDirectory ? [binDirectory, path].join(delimiter) : path
}

function getCheckEnvironment(session: Session): NodeJS.ProcessEnv {
  const env = getWorktreeEnvironment(session)
  return { ...env, CI: "1", PATH: getVirtualEnvironmentPath(session.worktree, env.PATH ?? process.env.PATH) }
}

function waitForNextSecond(): Promise<void> {
  return sleep(1000 - (Date.now() % 1000) + FILE_CLOCK_LAG_MS)
}

export function createPassResult({ name, run }: Check): CheckResult {
  return { name, run, outcome: "passed", output: "" }
}

/** Runs the command of `check` once, with the worktree's tracked files set to `tree`, then restores them. */
export async function executeCommand(
  { session, settings, signal }: CheckContext,
  { run }: Check,
  tree: ObjectId,
): Promise<CapturedOutput & RevertedWrites> {
  const options = {
    cwd: session.worktree,
    env: getCheckEnvironment(session),
    timeoutMs: settings.check_timeout_ms,
    signal,
  }
  // A cache outside the worktree may identify a file by its size and its mtime in whole seconds.
  const swapsFiles = tree !== session.revisions.workTree
  if (swapsFiles) await waitForNextSecond()
  return withTreeCheckedOut(session, tree, async () => {
    const nextSecond = swapsFiles ? waitForNextSecond() : undefined
    const runCheck = (checkOptions: typeof options): Promise<CapturedOutput> =>
      run === PRE_COMMIT_CHECK.run
        ? runPreCommitHook(session, tree, checkOptions)
        : runShell(run, checkOptions, MAX_CAPTURED_BYTES)
    return runSessionCommand(session, options, runCheck).finally(() => nextSecond)
  })
}

/** Runs `check` on `tree`. If it fails beside another session's check, which may hold its port, runs it again alone. */
export async function runCommand(context: CheckContext, check: Check, tree: ObjectId): Promise<CommandRun> {
  const { session, signal } = context
  const { name, run } = check
  context.onStart?.(name)
  const execute = () => executeCommand(context, check, tree)
  const { result: firstRun, wasAlone } = await runConcurrently(session.repository, execute, signal)
  const isFinal = wasAlone || firstRun.code === 0 || firstRun.timedOut
  const { code, timedOut, output, endTree, revertNotice } = isFinal
    ? firstRun
    : await runExclusively(session.repository, execute, signal)
  const edits = (await diffTrees(session.checkout, tree, endTree)).filter(({ before }) => before)
  if (timedOut || code !== 0 || edits.length > 0) context.onFailure?.()
  if (!timedOut && code === 0) return { check, result: createPassResult(check), edits, revertNotice }
  const logFile = join(session.gitDir, "checks", `${computeSha256(`${tree} ${run}`).slice(0, 8)}.log`)
  const outcome = timedOut ? "timed out" : "failed"
  const result: CheckResult = { name, run, outcome, output: createOutputExcerpt(output, logFile) }
  return { check, result, edits, revertNotice }
}
