// Queries the running processes through Linux's /proc. On other systems there appear to be none.
import { readdirSync, readFileSync, readlinkSync } from "node:fs"
import { getErrorCode } from "./errors.ts"
import { logError } from "./logger.ts"

export const CAN_LIST_PROCESSES = process.platform === "linux"

/** A process has exited or belongs to another user, or the kernel lacks IPv6. */
const EXPECTED_ERROR_CODES = ["ENOENT", "ESRCH", "EACCES", "EPERM"]

export interface RunningProcess {
  readonly pid: number
  readonly cwd: string
  /** The environment that it was started with, as "NAME=value" items. */
  readonly environment: readonly string[]
  readonly commandLine: string
}

function readIfAccessible<T>(read: () => T): T | undefined {
  try {
    return read()
  } catch (error) {
    if (!EXPECTED_ERROR_CODES.includes(getErrorCode(error) ?? "")) logError("read /proc", error)
    return undefined
  }
}

function readProcess(pid: number): RunningProcess {
  const readText = (name: string) => readFileSync(`/proc/${pid}/${name}`, "utf8")
  return {
    pid,
    cwd: readlinkSync(`/proc/${pid}/cwd`),
    environment: readText("environ").split("\0"),
    commandLine: readText("cmdline").replaceAll("\0", " ").trim(),
  }
}

/** Returns the user's processes other than this one. */
export function listProcesses(): RunningProcess[] {
  if (!CAN_LIST_PROCESSES) return []
  const pids = (readIfAccessible(() => readdirSync("/proc")) ?? []).map(Number)
  return pids
    .filter((pid) => Number.isInteger(pid) && pid !== process.pid)
    .flatMap((pid) => readIfAccessible(() => readProcess(pid)) ?? [])
}

function listSocketInodes(pid: number): string[] {
  const descriptors = readIfAccessible(() => readdirSync(`/proc/${pid}/fd`)) ?? []
  return descriptors.flatMap((descriptor) => {
    const target = readIfAccessible(() => readlinkSync(`/proc/${pid}/fd/${descriptor}`)) ?? ""
    return /^socket:\[(\d+)\]$/.exec(target)?.[1] ?? []
  })
}

/** Returns the local and remote port and the inode of each TCP socket. */
function listTcpSockets(): { localPort?: string; remotePort?: string; inode?: string }[] {
  const tables = ["tcp", "tcp6"].map((name) => readIfAccessible(() => readFileSync(`/proc/net/${name}`, "utf8")) ?? "")
  const rows = tables.flatMap((table) => table.trim().split("\n").slice(1)).map((row) => row.trim().split(/\s+/))
  return rows.map((row) => ({ localPort: row[1]?.slice(-4), remotePort: row[2]?.slice(-4), inode: row[9] }))
}

/** Returns those of `candidates` that have an open TCP connection to a port on which this process listens. */
export function filterConnectedProcesses(candidates: readonly RunningProcess[]): RunningProcess[] {
  if (candidates.length === 0) return []
  const sockets = listTcpSockets()
  const ownInodes = new Set(listSocketInodes(process.pid))
  const ownSockets = sockets.filter(({ inode = "" }) => ownInodes.has(inode))
  const listeningPorts = ownSockets.filter(({ remotePort }) => remotePort === "0000").map(({ localPort }) => localPort)
  const clientPorts = ownSockets
    .filter(({ localPort, remotePort }) => listeningPorts.includes(localPort) && remotePort !== "0000")
    .map(({ localPort, remotePort }) => `${remotePort} ${localPort}`)
  const clientSockets = sockets.filter(({ localPort, remotePort }) =>
    clientPorts.includes(`${localPort} ${remotePort}`),
  )
  const clientInodes = new Set(clientSockets.map(({ inode }) => inode))
  return candidates.filter(({ pid }) => listSocketInodes(pid).some((inode) => clientInodes.has(inode)))
}
