// Runs `opencode serve` on loopback.
import { spawn, spawnSync } from "node:child_process"
import { once } from "node:events"
import { type AddressInfo, createServer } from "node:net"
import type { HttpRequester } from "./driver.ts"

export interface HostServer {
  readonly url: string
  readonly pid: number
  readonly sendRequest: HttpRequester
  /** Returns everything that the server has printed so far. */
  getLog(): string
  /** Kills the server and its children with SIGKILL, which simulates a crash. */
  kill(): Promise<void>
}

const IS_WINDOWS = process.platform === "win32"

async function findUnusedPort(): Promise<number> {
  const probe = createServer().listen(0, "127.0.0.1")
  await once(probe, "listening")
  const { port } = probe.address() as AddressInfo
  await once(probe.close(), "close")
  return port
}

function createRequester(url: string, password: string): HttpRequester {
  const authorization = `Basic ${btoa(`opencode:${password}`)}`
  return async (method, path, body, headers) => {
    const response = await fetch(url + path, {
      method,
      headers: { authorization, "content-type": "application/json", ...headers },
      body: body === undefined ? undefined : JSON.stringify(body),
    })
    const responseText = await response.text()
    if (!response.ok) throw new Error(`${method} ${path} returned HTTP ${response.status}: ${responseText}`)
    return responseText ? JSON.parse(responseText) : undefined
  }
}

/** Starts `binary serve` on an unused port, and resolves once it is listening. `env` must set `password`. */
export async function startHostServer(binary: string, env: NodeJS.ProcessEnv, password: string): Promise<HostServer> {
  const port = await findUnusedPort()
  const url = `http://127.0.0.1:${port}`
  const args = ["serve", "--hostname", "127.0.0.1", "--port", String(port), "--print-logs"]
  const child = spawn(binary, args, { cwd: env.HOME, env, detached: !IS_WINDOWS, stdio: ["ignore", "pipe", "pipe"] })
  const exited = once(child, "exit")
  const pid = child.pid as number

  function killProcessTree(): void {
    if (child.exitCode !== null || child.signalCode !== null) return
    if (IS_WINDOWS) spawnSync("taskkill", ["/pid", String(pid), "/t", "/f"])
    else process.kill(-pid, "SIGKILL")
  }
  process.on("exit", killProcessTree)

  let log = ""
  await new Promise<void>((resolve, reject) => {
    child.stderr.on("data", (chunk) => {
      log += chunk
    })
    child.stdout.on("data", (chunk) => {
      log += chunk
      if (String(chunk).includes(url)) resolve()
    })
    exited.then(() => reject(new Error(`opencode exited during start-up:\n${log}`)), reject)
  })
  return {
    url,
    pid,
    sendRequest: createRequester(url, password),
    getLog: () => log,
    async kill() {
      process.off("exit", killProcessTree)
      killProcessTree()
      await exited
    },
  }
}
