import { readFileSync } from "node:fs"
import { join } from "node:path"
import which from "which"
import { BoundedMap, runAndCapture, statIfExists } from "../util/index.ts"
import { rewriteEnvFile } from "./path-mapping.ts"
import type { SessionPaths } from "./paths.ts"

const TIMEOUT_MS = 5000
/** In `direnv status`, an allowed file is "true" before version 2.33 and "0" since. */
const ALLOWED_STATUS = /^Found RC allowed (true|0)$/m

/** The content of each worktree's .envrc when this process allowed it. */
const allowedContents = new BoundedMap<string, string>(100)

function readEnvrc(directory: string): string | undefined {
  const file = join(directory, ".envrc")
  return statIfExists(file)?.isFile() ? readFileSync(file, "utf8") : undefined
}

/** Allows the worktree's .envrc in direnv, if the user has allowed the checkout's and the session has not changed it. */
export async function copyDirenvTrust(paths: SessionPaths): Promise<void> {
  const { checkout, worktree } = paths
  const content = readEnvrc(worktree)
  if (content === undefined || allowedContents.get(worktree) === content) return
  const original = readEnvrc(checkout)
  if (original === undefined || (content !== original && content !== rewriteEnvFile(paths, original))) return
  const direnv = await which("direnv", { nothrow: true })
  if (!direnv) return
  const status = await runAndCapture(direnv, ["status"], { cwd: checkout, timeoutMs: TIMEOUT_MS })
  if (!ALLOWED_STATUS.test(status.output)) return
  const { code, output } = await runAndCapture(direnv, ["allow", "."], { cwd: worktree, timeoutMs: TIMEOUT_MS })
  if (code !== 0) throw new Error(`direnv allow exited with code ${code}: ${output}`)
  allowedContents.set(worktree, content)
}
