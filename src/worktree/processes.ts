// Finds the processes that a session's commands left running, by the variables that they inherited.
import { basename } from "node:path"
import {
  AGENT_ENV_VARIABLE,
  CAN_LIST_PROCESSES,
  CodeforgeError,
  filterConnectedProcesses,
  formatMessage,
  isWithin,
  listProcesses,
  type RunningProcess,
  redactSecrets,
  toSingleLine,
  WORKTREE_ENV_VARIABLE,
} from "../util/index.ts"

const MAX_COMMAND_LENGTH = 100

function isStartedFrom(worktree: string, { environment }: RunningProcess): boolean {
  return environment.includes(`${WORKTREE_ENV_VARIABLE}=${worktree}`)
}

function formatProcess({ pid, commandLine }: RunningProcess): string {
  return `${pid} ${toSingleLine(redactSecrets(commandLine)).slice(0, MAX_COMMAND_LENGTH)}`
}

/** Whether a process could still write to the files of `worktree` after a rename. True if that cannot be known. */
export function mayBeInUse(worktree: string): boolean {
  if (!CAN_LIST_PROCESSES) return true
  return listProcesses().some((running) => isWithin(worktree, running.cwd) || isStartedFrom(worktree, running))
}

/** Returns a notice that names the running processes that commands in `worktree` started, if there are any. */
export function describeLeftoverProcesses(worktree: string): string | undefined {
  const leftovers = listProcesses().filter(
    (running) => isStartedFrom(worktree, running) && basename(running.commandLine.split(" ")[0] ?? "") !== "bwrap",
  )
  if (leftovers.length === 0) return undefined
  return formatMessage(
    "This session left these processes running:",
    leftovers.map(formatProcess),
    `To stop them: kill ${leftovers.map(({ pid }) => pid).join(" ")}`,
  )
}

/**
 * Throws if a process that an agent started is connected to this process's server, and so may have sent the slash
 * command `commandName`. opencode does not identify a command's sender.
 */
export function assertNoAgentClient(commandName: string): void {
  const agentProcesses = listProcesses().filter(({ environment }) => environment.includes(`${AGENT_ENV_VARIABLE}=1`))
  const clients = filterConnectedProcesses(agentProcesses)
  if (clients.length === 0) return
  const summary = `Not run: /${commandName} is for the user, and a process that an agent started is connected to opencode.`
  throw new CodeforgeError("COMMAND_SENDER_UNVERIFIED", summary, {
    hint: "If you typed it, stop that process and type it again.",
    details: clients.map(formatProcess),
  })
}
