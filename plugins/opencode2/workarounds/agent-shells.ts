// Tested on opencode 2.2.5. Its `create.before` shell hook has no session id, so a shell is matched to the tool call
// that started it by its command text and working directory.

import { resolve } from "node:path"
import { PUSH_CHECK_VARIABLE } from "../../../src/util/index.ts"
import { ensureShellWrapper, hasLauncher } from "../../../src/worktree/index.ts"
import type { ShellCreateEvent, ShellInfo } from "../types.ts"
import { replaceProxyPaths } from "./proxy-directory.ts"

interface ShellCall {
  readonly hostSessionId: string
  readonly command: string
  readonly workdir: string | undefined
  /** The variables to add to the shell's environment. */
  readonly environment: Readonly<Record<string, string>>
  hasStarted?: true
}

interface ShellProcess {
  readonly hostSessionId: string
  /** Aborted when opencode unloads the shell's directory, which ends its shells. */
  readonly unloadSignal: AbortSignal
}

/** With these, a shell could call opencode's API as the user. */
const SERVER_PASSWORD_VARIABLES = ["OPENCODE_PASSWORD", "OPENCODE_SERVER_PASSWORD"]

/** Tracks the shells that agents run in this opencode process, across all repositories. */
export class AgentShells {
  readonly #calls = new Map<string, ShellCall>()
  readonly #processes = new Map<string, ShellProcess>()

  addCall(callKey: string, call: ShellCall): void {
    this.#calls.set(callKey, call)
  }

  removeCall(callKey: string): void {
    this.#calls.delete(callKey)
  }

  /** Records a started shell, unless it is the user's own `!command`. */
  addProcess({ id, metadata }: ShellInfo, unloadSignal: AbortSignal): void {
    if (!metadata.sessionID || metadata.background) return
    this.#processes.set(id, { hostSessionId: metadata.sessionID, unloadSignal })
  }

  removeProcess(shellId: string): void {
    this.#processes.delete(shellId)
  }

  /**
   * Gives a shell that is about to start the matching call's variables and sandbox, and removes the server's password.
   * Falls back on the oldest call that has not started, since a later plugin may have changed the command.
   */
  configureShell(event: ShellCreateEvent): void {
    // The user's own `!command` starts in the session's directory.
    event.cwd = replaceProxyPaths(event.cwd)
    const { command, cwd, env } = event
    const pendingCalls = [...this.#calls.values()].filter(({ hasStarted }) => !hasStarted)
    const callsInDirectory = pendingCalls.filter(({ workdir }) => workdir !== undefined && resolve(workdir) === cwd)
    const candidates = [...callsInDirectory, ...pendingCalls]
    const exactMatch = candidates.find((candidate) => candidate.command === command)
    const call = exactMatch ?? candidates[0]
    if (!call) {
      // This is the user's own `!command`.
      env[PUSH_CHECK_VARIABLE] = "off"
      return
    }
    if (exactMatch) exactMatch.hasStarted = true
    Object.assign(env, call.environment)
    if (hasLauncher(call.environment)) event.shell = ensureShellWrapper({ agentShell: event.shell })
    for (const name of SERVER_PASSWORD_VARIABLES) delete env[name]
  }

  /** Returns the ids of the sessions whose agent is waiting for a shell call to return. */
  listSessionsAwaitingShell(): string[] {
    return [...this.#calls.values()].map(({ hostSessionId }) => hostSessionId)
  }

  /** Returns the ids of the sessions whose agent has any shell running, including in the background. */
  listSessionsRunningShell(): string[] {
    const liveProcesses = [...this.#processes.values()].filter(({ unloadSignal }) => !unloadSignal.aborted)
    return [...this.listSessionsAwaitingShell(), ...liveProcesses.map(({ hostSessionId }) => hostSessionId)]
  }
}
