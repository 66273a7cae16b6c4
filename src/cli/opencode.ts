// Runs the opencode on PATH.

import { assertSupportedOpencode, CodeforgeError, runProcess } from "../util/index.ts"

/** A first start may have to install the plugin. */
export const OPENCODE_TIMEOUT_MS = 120_000

/** opencode's major version. */
export type OpencodeGeneration = 1 | 2

interface OpencodeOutput {
  readonly stdout: string
  readonly stderr: string
  readonly timedOut: boolean
}

/** Runs opencode with the shell words `args` in `cwd`, and returns its output whatever its exit code. */
export async function runOpencode(cwd: string, args: string): Promise<OpencodeOutput> {
  const output = { stdout: "", stderr: "" }
  const options = { cwd, env: { PWD: cwd }, timeoutMs: OPENCODE_TIMEOUT_MS }
  // Through a shell, since on Windows npm installs it as opencode.cmd.
  const { timedOut } = await runProcess(`opencode ${args}`, undefined, {
    ...options,
    onOutput: (chunk, name) => {
      output[name] += chunk
    },
  })
  return { ...output, timedOut }
}

/** Returns the lines of opencode's `log` that report a problem. */
export function extractLogProblems(log: string): string[] {
  return log.split(/\r?\n/).filter((line) => line.trim() && !/level=(INFO|DEBUG)|Agent reviewer not found/.test(line))
}

/** Returns the version of the opencode on PATH. Throws if it does not run, or is not supported. */
export async function detectOpencode(cwd: string): Promise<{ version: string; generation: OpencodeGeneration }> {
  const { stdout, stderr } = await runOpencode(cwd, "--version")
  const [version, majorVersion] = /(\d+)\.\d+\.\d+/.exec(stdout) ?? []
  if (!version) {
    throw new CodeforgeError("OPENCODE_NOT_FOUND", "opencode does not run.", {
      hint: "Install opencode, or put it on PATH.",
      details: extractLogProblems(stdout + stderr),
    })
  }
  assertSupportedOpencode(version)
  const generation = Number(majorVersion)
  if (generation === 1 || generation === 2) return { version, generation }
  throw new CodeforgeError("OPENCODE_NOT_FOUND", `Codeforge does not support opencode ${version}.`, {
    hint: "Install opencode 1 or 2.",
  })
}
