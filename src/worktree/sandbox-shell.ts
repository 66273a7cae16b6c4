// opencode starts the agent's shell itself, and checks the command against the user's permission rules. So the command
// stays as it is, and the shell is replaced by a script that starts the real one in the sandbox.
import { basename, join } from "node:path"
import { join as joinShellWords, quote } from "shlex"
import which from "which"
import { AGENT_ENV_VARIABLE, computeSha256, getUserStateDirectory, writeFileIfChanged } from "../util/index.ts"

/** Passes the launcher, as quoted shell words, to the wrapper. */
const LAUNCHER_VARIABLE = "CODEFORGE_SANDBOX"

export interface WrappedShells {
  /** Runs the agent's commands. */
  readonly agentShell: string
  /** Runs all other commands, outside the sandbox. Defaults to `agentShell`. */
  readonly userShell?: string
}

/** Returns the variables that make a wrapper start its shell with `launcher`; none if that is undefined. */
export function toLauncherEnvironment(launcher: readonly string[] | undefined): Record<string, string> {
  return launcher ? { [LAUNCHER_VARIABLE]: joinShellWords([...launcher]) } : {}
}

/** Whether `environment` asks a wrapper for the sandbox. */
export function hasLauncher(environment: Readonly<Record<string, string>>): boolean {
  return LAUNCHER_VARIABLE in environment
}

function buildWrapperScript({ agentShell, userShell = agentShell }: WrappedShells): string {
  // Unlike dash, bash passes on exported functions. With -p it does not read $BASH_ENV.
  const bashPath = which.sync("bash", { nothrow: true })
  return `#!${bashPath && !/\s/.test(bashPath) ? `${bashPath} -p` : "/bin/sh"}
[ -n "$${AGENT_ENV_VARIABLE}" ] || exec ${quote(userShell)} "$@"
set -- ${quote(agentShell)} "$@"
eval "set -- $${LAUNCHER_VARIABLE}" '"$@"'
unset ${LAUNCHER_VARIABLE}
exec "$@"
`
}

/**
 * Writes the wrapper for `shells` if it is missing, and returns its path. opencode chooses a shell's arguments by its
 * file name, so the wrapper is named like the shell, or "sh" if it stands for two different ones.
 */
export function ensureShellWrapper(shells: WrappedShells): string {
  const { agentShell, userShell = agentShell } = shells
  const script = buildWrapperScript(shells)
  const name = userShell === agentShell ? basename(agentShell) : "sh"
  const path = join(getUserStateDirectory(), "shells", computeSha256(script).slice(0, 16), name)
  writeFileIfChanged(path, script, 0o755)
  return path
}
