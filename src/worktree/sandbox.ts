// Builds the bubblewrap command that makes some directories read-only, and leaves the rest of the system as it is.
import which from "which"
import { getErrorMessage, runAndCapture } from "../util/index.ts"
import { prepareSshConfigMounts } from "./sandbox-ssh.ts"

const PROBE_TIMEOUT_MS = 10_000
const SHARE_FILE_SYSTEM = ["--dev-bind", "/", "/"]

/** Why the sandbox cannot be used, and how the user can get it. */
export interface SandboxUnavailable {
  readonly reason: string
  readonly hint: string
  readonly details?: readonly string[]
}

export type SandboxSupport = { readonly bwrapPath: string } | SandboxUnavailable

export interface SandboxMounts {
  readonly readOnly: readonly string[]
  /** Exceptions below the `readOnly` directories. One that does not exist is skipped. */
  readonly writable: readonly string[]
}

const probesByPath = new Map<string, Promise<SandboxSupport>>()

async function runProbe(bwrapPath: string): Promise<SandboxSupport> {
  const options = { cwd: "/", timeoutMs: PROBE_TIMEOUT_MS }
  const { code, output } = await runAndCapture(bwrapPath, [...SHARE_FILE_SYSTEM, "true"], options).catch((error) => ({
    code: -1,
    output: getErrorMessage(error),
  }))
  if (code === 0) return { bwrapPath }
  return {
    reason: "bubblewrap is installed, but cannot create a sandbox",
    hint: "Allow it to create user namespaces (in AppArmor, sysctl or the container's options), and restart opencode.",
    details: [output],
  }
}

/** Returns whether bubblewrap works on this system. It is run once per process to find out. */
export async function probeSandbox(): Promise<SandboxSupport> {
  if (process.platform !== "linux") {
    return { reason: "it needs Linux", hint: "Run opencode on Linux, for example in a virtual machine or WSL 2." }
  }
  const bwrapPath = which.sync("bwrap", { nothrow: true })
  if (!bwrapPath) {
    return { reason: "bubblewrap is not installed", hint: "Install it, as with `sudo apt install bubblewrap`." }
  }
  const probe = probesByPath.get(bwrapPath) ?? runProbe(bwrapPath)
  probesByPath.set(bwrapPath, probe)
  return probe
}

/**
 * Returns the words to put before a command so that it runs with `mounts`. It shares the network and the process ids
 * with the host, so servers are reachable and background jobs outlive the command.
 */
export function buildSandboxLauncher(bwrapPath: string, { readOnly, writable }: SandboxMounts): string[] {
  return [
    bwrapPath,
    ...SHARE_FILE_SYSTEM,
    ...readOnly.flatMap((directory) => ["--ro-bind-try", directory, directory]),
    ...writable.flatMap((directory) => ["--bind-try", directory, directory]),
    ...prepareSshConfigMounts(),
    "--",
  ]
}
