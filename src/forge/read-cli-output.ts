import { homedir } from "node:os"
import { getErrorCode, logError, runProcess } from "../util/index.ts"

const TIMEOUT_MS = 10_000

/** Runs an optional CLI, such as `gh`, and returns its trimmed stdout. Returns "" if it fails or is not installed. */
export async function readCliOutput(
  program: string,
  args: readonly string[],
  options: { readonly env?: NodeJS.ProcessEnv; readonly input?: string } = {},
): Promise<string> {
  const chunks: Buffer[] = []
  try {
    // It runs in the home directory so that no configuration file in the repository affects the result.
    const exit = await runProcess(program, args, {
      ...options,
      cwd: homedir(),
      timeoutMs: TIMEOUT_MS,
      onOutput: (chunk, stream) => {
        if (stream === "stdout") chunks.push(chunk)
      },
    })
    return exit.code === 0 ? Buffer.concat(chunks).toString().trim() : ""
  } catch (error) {
    if (getErrorCode(error) !== "ENOENT") logError(`run ${program}`, error)
    return ""
  }
}
