// Runs git's plumbing, with full control of environment, standard input and binary output. See also `client.ts`.

import { existsSync } from "node:fs"
import { delimiter, join } from "node:path"
import {
  type CapturedOutput,
  type ErrorCode,
  type ProcessExit,
  type ProcessOptions,
  runAndCapture,
  runProcess,
} from "../util/index.ts"
import { getCommonDir, getGitDir, getObjectStoreOfGitDir } from "./directories.ts"

export interface GitOptions extends Omit<ProcessOptions, "cwd"> {
  /**
   * Whether git reads and writes objects in Codeforge's object store, if `cwd` is the root of a working tree that has
   * one. Default: true. If false, git sees only the repository's own objects and those that it borrows.
   */
  readonly useObjectStore?: boolean
}

export interface GitResult extends ProcessExit {
  readonly stdout: Buffer
  readonly stderr: string
}

/** A git command exited with an unexpected code. */
export class GitError extends Error {
  override readonly name: string = "GitError"
  readonly code: ErrorCode = "GIT_FAILED"

  constructor(
    args: readonly string[],
    readonly stderr: string,
  ) {
    const subcommand = args.find((arg) => /^[a-z][a-z-]*$/.test(arg))
    super(`git ${subcommand} failed: ${stderr.trim()}`)
  }
}

const ENVIRONMENT_OVERRIDES: NodeJS.ProcessEnv = {
  // If inherited from a hook or an alias, these would select another repository or index.
  GIT_DIR: undefined,
  GIT_WORK_TREE: undefined,
  GIT_INDEX_FILE: undefined,
  GIT_COMMON_DIR: undefined,
  GIT_OBJECT_DIRECTORY: undefined,
  // These change how pathspecs match, which configuration and attributes are read, or what is printed where.
  GIT_LITERAL_PATHSPECS: undefined,
  GIT_GLOB_PATHSPECS: undefined,
  GIT_NOGLOB_PATHSPECS: undefined,
  GIT_ICASE_PATHSPECS: undefined,
  GIT_CONFIG: undefined,
  GIT_ATTR_SOURCE: undefined,
  GIT_DIFF_OPTS: undefined,
  GIT_REDIRECT_STDOUT: undefined,
  GIT_REDIRECT_STDERR: undefined,
  // Some failures can only be identified by their English message.
  LANGUAGE: "en",
  // With a replace ref, the reviewer could be shown one blob while another is committed.
  GIT_NO_REPLACE_OBJECTS: "1",
  GIT_TERMINAL_PROMPT: "0",
}

/** A relative order file may not exist in a session's worktree, and `git status` fails without it. */
const CONFIG_OVERRIDES = ["-c", "diff.orderFile=/dev/null"]

/** Returns the environment variable that lets git read the objects in `objectDirectory` too. */
export function formatAlternatesVariable(objectDirectory: string): NodeJS.ProcessEnv {
  const value = objectDirectory.includes(delimiter) ? JSON.stringify(objectDirectory) : objectDirectory
  return { GIT_ALTERNATE_OBJECT_DIRECTORIES: value }
}

/** Returns the arguments and process options that run `git <args>` in `cwd`. */
function createInvocation(cwd: string, args: readonly string[], options: GitOptions): [string[], ProcessOptions] {
  const { useObjectStore = true, ...processOptions } = options
  const env = { ...ENVIRONMENT_OVERRIDES, ...options.env }
  const gitDir = env.GIT_DIR ?? getGitDir(cwd)
  const store = getObjectStoreOfGitDir(gitDir)
  if (!useObjectStore || !existsSync(join(store, "HEAD"))) {
    // Naming a bare repository, such as the object store itself, satisfies `safe.bareRepository`.
    if (!existsSync(gitDir) && existsSync(join(cwd, "objects", "info", "alternates"))) env.GIT_DIR = cwd
    return [[...CONFIG_OVERRIDES, ...args], { ...processOptions, cwd, env }]
  }
  // A partial clone's fetch of a missing object would start `git gc`, which does not know the store's refs.
  const storeConfig = toConfigArgs({ "lfs.storage": join(store, "lfs"), "gc.auto": "0", "maintenance.auto": false })
  const storeEnv = {
    GIT_OBJECT_DIRECTORY: join(store, "objects"),
    ...formatAlternatesVariable(join(getCommonDir(gitDir), "objects")),
  }
  return [[...CONFIG_OVERRIDES, ...storeConfig, ...args], { ...processOptions, cwd, env: { ...env, ...storeEnv } }]
}

/** Returns the `-c key=value` arguments that override `config` for one git command. */
export function toConfigArgs(config: Readonly<Record<string, string | boolean>>): string[] {
  return Object.entries(config).flatMap(([key, value]) => ["-c", `${key}=${value}`])
}

/** Runs git in `cwd` and returns its exit code and output. Does not throw on a non-zero exit code. */
export async function spawnGit(cwd: string, args: readonly string[], options: GitOptions = {}): Promise<GitResult> {
  const chunks: Record<"stdout" | "stderr", Buffer[]> = { stdout: [], stderr: [] }
  const [gitArgs, processOptions] = createInvocation(cwd, args, options)
  const exit = await runProcess("git", gitArgs, {
    ...processOptions,
    onOutput: (chunk, stream) => chunks[stream].push(chunk),
  })
  return { ...exit, stdout: Buffer.concat(chunks.stdout), stderr: Buffer.concat(chunks.stderr).toString() }
}

/** Returns git's standard output as bytes. Throws a `GitError` on a non-zero exit code. */
export async function runGitForBuffer(cwd: string, args: readonly string[], options?: GitOptions): Promise<Buffer> {
  const { code, stdout, stderr } = await spawnGit(cwd, args, options)
  if (code !== 0) throw new GitError(args, stderr)
  return stdout
}

function decodeOutput(stdout: Buffer): string {
  return stdout.toString().replace(/\n$/, "")
}

/** Returns git's standard output without the final newline. Throws a `GitError` on a non-zero exit code. */
export async function runGit(cwd: string, args: readonly string[], options?: GitOptions): Promise<string> {
  return decodeOutput(await runGitForBuffer(cwd, args, options))
}

/** Like `runGit`, but returns the non-empty lines of the output. */
export async function runGitForLines(cwd: string, args: readonly string[], options?: GitOptions): Promise<string[]> {
  return (await runGit(cwd, args, options)).split("\n").filter(Boolean)
}

/** Like `runGit`, but returns `undefined` on a non-zero exit code, by which git reports an unset key or unknown ref. */
export async function queryGit(
  cwd: string,
  args: readonly string[],
  options?: GitOptions,
): Promise<string | undefined> {
  const { code, stdout } = await spawnGit(cwd, args, options)
  return code === 0 ? decodeOutput(stdout) : undefined
}

/** Passes git's standard output to `onChunk`. If that returns "stop", git is killed and the promise resolves. */
export async function streamGit(
  cwd: string,
  args: readonly string[],
  onChunk: (chunk: Buffer) => "continue" | "stop",
): Promise<void> {
  const controller = new AbortController()
  const { signal } = controller
  let stderr = ""
  function handleOutput(chunk: Buffer, stream: "stdout" | "stderr"): void {
    if (stream === "stderr") stderr += chunk
    else if (!signal.aborted && onChunk(chunk) === "stop") controller.abort()
  }
  try {
    const [gitArgs, processOptions] = createInvocation(cwd, args, { signal })
    const { code } = await runProcess("git", gitArgs, { ...processOptions, onOutput: handleOutput })
    if (code !== 0) throw new GitError(args, stderr)
  } catch (error) {
    if (!signal.aborted) throw error
  }
}

/**
 * Runs a git command that may run hooks, and collects its output for display. Does not throw on a non-zero exit code.
 * By default it does not use the object store, because a hook would pass that on to other repositories.
 */
export function runGitAndCapture(cwd: string, args: readonly string[], options: GitOptions): Promise<CapturedOutput> {
  return runAndCapture("git", ...createInvocation(cwd, args, { useObjectStore: false, ...options }))
}

/** Splits `-z` output into fields. They are decoded as Latin-1, which preserves every byte of a path (a "raw path"). */
export function splitNulFields(output: Buffer): string[] {
  return output.toString("latin1").split("\0").slice(0, -1)
}

/** The inverse of `splitNulFields`: encodes Latin-1 `fields` as input for `-z --stdin`. */
export function joinNulFields(fields: readonly string[]): Buffer {
  return Buffer.from(fields.map((field) => `${field}\0`).join(""), "latin1")
}

/** Decodes the bytes of a Latin-1 `rawPath` as UTF-8. */
export function decodeRawPath(rawPath: string): string {
  return Buffer.from(rawPath, "latin1").toString()
}
