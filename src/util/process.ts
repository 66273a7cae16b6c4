import { type ChildProcess, spawn } from "node:child_process"
import { stripVTControlCharacters } from "node:util"
import { getErrorCode } from "./errors.ts"
import { logAndIgnore, logError } from "./logger.ts"

export interface ProcessOptions {
  readonly cwd: string
  /** Added to this process's environment. A value of `undefined` removes the variable. */
  readonly env?: NodeJS.ProcessEnv
  /** A program and its arguments, such as the sandbox, that runs the command given after them. */
  readonly launcher?: readonly string[]
  /** Written to standard input. */
  readonly input?: string | Uint8Array
  /** After this time the process is killed, and the result has `timedOut` set. */
  readonly timeoutMs?: number
  /** When aborted, the process is killed and the promise rejects with the signal's reason. */
  readonly signal?: AbortSignal
}

export interface ProcessExit {
  /** The exit code, or -1 if a signal ended the process. */
  readonly code: number
  readonly timedOut: boolean
}

export type OutputListener = (chunk: Buffer, stream: "stdout" | "stderr") => void

/** Set in agents' shells and wherever a session's code runs. User-only commands are denied while it is set. */
export const AGENT_ENV_VARIABLE = "CODEFORGE_AGENT"
/** Set to the worktree's path wherever a session's code runs. It identifies the processes that a session started. */
export const WORKTREE_ENV_VARIABLE = "CODEFORGE_WORKTREE"

/** While this is "off", a session's pre-push hook allows every push. Set for the user's own pushes. */
export const PUSH_CHECK_VARIABLE = "CODEFORGE_PUSH_CHECK"

export const IS_WINDOWS = process.platform === "win32"
/** How long to wait for a process to exit after SIGTERM, and for its pipes to close after it has exited. */
const GRACE_PERIOD_MS = 2000

/** Sends `signal` to `child` and its descendants. */
function killProcessGroup(child: ChildProcess, signal: NodeJS.Signals): void {
  if (child.pid === undefined) return
  if (IS_WINDOWS) {
    // Windows has no process groups, and may reuse the id of an exited process at once.
    if (child.exitCode !== null || child.signalCode !== null) return
    const taskkill = spawn("taskkill", ["/pid", String(child.pid), "/t", "/f"], { windowsHide: true, stdio: "ignore" })
    taskkill.on("error", logAndIgnore("run taskkill"))
    return
  }
  try {
    process.kill(-child.pid, signal)
  } catch (error) {
    if (getErrorCode(error) !== "ESRCH") logError(`send ${signal} to process group ${child.pid}`, error)
  }
}

/**
 * Runs `program` and passes its output to `onOutput`. If `args` is undefined, `program` is a shell command.
 * The process leads its own group, so a timeout or an abort also kills its children, and killing the host does not
 * interrupt it.
 */
export function runProcess(
  program: string,
  args: readonly string[] | undefined,
  { cwd, env, launcher, input, timeoutMs, signal, onOutput }: ProcessOptions & { readonly onOutput: OutputListener },
): Promise<ProcessExit> {
  const isShellCommand = args === undefined
  const command = isShellCommand ? ["/bin/sh", "-c", program] : [program, ...args]
  const [executable = program, ...executableArgs] = launcher ? [...launcher, ...command] : [program, ...(args ?? [])]
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted()
    const child = spawn(executable, executableArgs, {
      cwd,
      env: { ...process.env, ...env },
      shell: isShellCommand && !launcher,
      detached: !IS_WINDOWS,
      windowsHide: true,
      stdio: [input === undefined ? "ignore" : "pipe", "pipe", "pipe"],
    })
    const timers: NodeJS.Timeout[] = []
    let timedOut = false

    function settleResult(code: number | null): void {
      for (const timer of timers) clearTimeout(timer)
      signal?.removeEventListener("abort", terminateProcess)
      if (timedOut || signal?.aborted || isShellCommand) killProcessGroup(child, "SIGKILL")
      if (signal?.aborted) reject(signal.reason)
      else resolve({ code: code ?? -1, timedOut })
    }
    function settleAfterGracePeriod(code: number | null): void {
      // After a blocked event loop, timers run before pending output is read. An immediate runs after it.
      timers.push(setTimeout(() => setImmediate(settleResult, code), GRACE_PERIOD_MS).unref())
    }
    function terminateProcess(): void {
      // SIGTERM before SIGKILL lets git remove its lock files.
      killProcessGroup(child, "SIGTERM")
      timers.push(setTimeout(() => settleResult(null), GRACE_PERIOD_MS))
    }
    function handleTimeout(): void {
      timedOut = true
      terminateProcess()
    }

    if (timeoutMs !== undefined) timers.push(setTimeout(handleTimeout, timeoutMs))
    signal?.addEventListener("abort", terminateProcess, { once: true })
    child.stdout?.on("data", (chunk: Buffer) => onOutput(chunk, "stdout"))
    child.stderr?.on("data", (chunk: Buffer) => onOutput(chunk, "stderr"))
    child.stdin?.on("error", (error) => {
      // EPIPE only means that the program exited without reading its input.
      if (getErrorCode(error) !== "EPIPE") logError("write to the standard input of a process", error)
    })
    child.stdin?.end(input)
    child.on("error", reject)
    child.on("close", settleResult)
    // "close" never fires if a daemon that the program started keeps the pipes open.
    child.on("exit", settleAfterGracePeriod)
  })
}

/** How many bytes to keep from the start and from the end of a program's output. */
export interface OutputLimit {
  readonly head: number
  readonly tail: number
}

const DEFAULT_OUTPUT_LIMIT: OutputLimit = { head: 4000, tail: 12_000 }

/** Keeps the start and the end of a byte stream in constant memory. */
class TruncatingBuffer {
  private readonly buffer: Buffer
  private length = 0
  private totalBytes = 0

  constructor(private readonly limit: OutputLimit) {
    this.buffer = Buffer.allocUnsafeSlow(limit.head + 2 * limit.tail)
  }

  append(chunk: Buffer): void {
    const { buffer, limit } = this
    this.totalBytes += chunk.length
    for (let offset = 0; offset < chunk.length; ) {
      // When the buffer is full, the newer half of the tail overwrites the older half.
      if (this.length === buffer.length) {
        this.length = limit.head + buffer.copy(buffer, limit.head, this.length - limit.tail)
      }
      const copiedBytes = chunk.copy(buffer, this.length, offset)
      this.length += copiedBytes
      offset += copiedBytes
    }
  }

  toString(): string {
    const head = this.buffer.subarray(0, Math.min(this.length, this.limit.head))
    const tail = this.buffer.subarray(head.length, this.length).subarray(-this.limit.tail)
    const omittedBytes = this.totalBytes - head.length - tail.length
    const marker = Buffer.from(omittedBytes > 0 ? `\n[… ${omittedBytes} bytes left out …]\n` : "")
    return Buffer.concat([head, marker, tail]).toString()
  }
}

export interface CapturedOutput extends ProcessExit {
  /** Standard output and standard error interleaved, without terminal escapes, and truncated in the middle if long. */
  readonly output: string
}

/** Like `runProcess`, but collects the output for a person or a model to read. */
export async function runAndCapture(
  program: string,
  args: readonly string[] | undefined,
  { outputLimit = DEFAULT_OUTPUT_LIMIT, ...options }: ProcessOptions & { readonly outputLimit?: OutputLimit },
): Promise<CapturedOutput> {
  const buffer = new TruncatingBuffer(outputLimit)
  const exit = await runProcess(program, args, { ...options, onOutput: (chunk) => buffer.append(chunk) })
  return { ...exit, output: stripVTControlCharacters(buffer.toString()).trim() }
}

/** Runs `command` in the platform's shell and collects its output. Background processes are killed when it exits. */
export function runShell(command: string, options: ProcessOptions, outputLimit?: OutputLimit): Promise<CapturedOutput> {
  return runAndCapture(command, undefined, { ...options, outputLimit })
}
