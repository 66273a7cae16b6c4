// Tested on opencode 1.19.5. It reads `config.shell` whenever it starts a shell: for the agent, for the user's
// `!command` and for a terminal. So the wrapper must select the shell that opencode would have selected for each.
import { basename } from "node:path"
import which from "which"
import { ensureShellWrapper, type WrappedShells } from "../../../src/worktree/index.ts"
import type { Config } from "../types.ts"

/** opencode runs the user's commands in these shells, but never an agent's. */
const USER_ONLY_SHELLS = ["fish", "nu"]

function findProgram(name: string | undefined): string | undefined {
  return (name && which.sync(name, { nothrow: true })) || undefined
}

/** Returns the shells that opencode selects if its config names `configuredShell`. */
function selectShells(configuredShell: string | undefined): Required<WrappedShells> {
  const defaultShell = findProgram("bash") ?? "/bin/sh"
  const userShell = findProgram(configuredShell || process.env.SHELL) ?? defaultShell
  const isUserOnly = USER_ONLY_SHELLS.includes(basename(userShell).toLowerCase())
  return { userShell, agentShell: isUserOnly ? defaultShell : userShell }
}

/** Makes `config.shell` the sandbox's wrapper around the user's shell, including one that a later plugin assigns. */
export function installShellWrapper(config: Config): void {
  if (process.platform !== "linux") return
  let shells = selectShells(config.shell)
  ensureShellWrapper(shells)
  Object.defineProperty(config, "shell", {
    enumerable: true,
    configurable: true,
    // opencode silently ignores a shell that does not exist, so a deleted wrapper is written again.
    get: () => ensureShellWrapper(shells),
    set(shell: string | undefined) {
      shells = selectShells(shell)
    },
  })
}
