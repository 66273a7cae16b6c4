// Runs one operation and injects `fault` at its nth step. A step is a spawned process or a file system mutation.
import childProcess from "node:child_process"
import fs from "node:fs"
import { syncBuiltinESMExports } from "node:module"

const [path, operation, fault, step, delayMs] = process.argv.slice(2)
const { writeSync } = fs
const printLine = (line) => writeSync(1, `${line}\n`)
let stepCount = 0
let isArmed = false

const advanceStep = () => isArmed && ++stepCount >= Number(step)
const killSelf = () => process.kill(process.pid, "SIGKILL")
const runningChildren = new Set()

/** A power cut also kills the running git commands, `delayMs` after the step. */
function injectFault() {
  if (fault === "power cut") {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, Number(delayMs))
    for (const child of runningChildren) child.kill("SIGKILL")
  }
  killSelf()
}

const WRITE_METHODS = ["writeFile", "appendFile", "copyFile", "mkdir", "symlink", "write"]
const OTHER_MUTATING_METHODS = ["rename", "rm", "rmdir", "unlink"]
for (const name of [...WRITE_METHODS, ...OTHER_MUTATING_METHODS]) {
  for (const [owner, key] of [
    [fs, `${name}Sync`],
    [fs.promises, name],
  ]) {
    const original = owner[key]
    if (!original) continue
    owner[key] = (...args) => {
      if (!advanceStep()) return original(...args)
      if (fault !== "full disk") return injectFault()
      if (!WRITE_METHODS.includes(name) || (name === "mkdir" && fs.existsSync(args[0]))) return original(...args)
      const error = Object.assign(new Error("ENOSPC: no space left on device"), { code: "ENOSPC" })
      if (owner === fs) throw error
      return Promise.reject(error)
    }
  }
}

const { spawn } = childProcess
childProcess.spawn = (program, args, options) => {
  const isFaulty = advanceStep()
  // With a limit on file size, git's writes really fail partway.
  const limit = `trap "" XFSZ; ulimit -f ${Number(delayMs) < 3 ? 0 : 4}; exec "$0" "$@"`
  const child =
    isFaulty && fault === "full disk"
      ? spawn("sh", ["-c", limit, program, ...args], options)
      : spawn(program, args, options)
  printLine(`pid ${child.pid}`)
  runningChildren.add(child.on("exit", () => runningChildren.delete(child)))
  if (isFaulty && fault !== "full disk") setImmediate(injectFault)
  return child
}
syncBuiltinESMExports()

if (operation === "migration") {
  const { openRepository } = await import("../../src/session/repository.ts")
  isArmed = true
  await openRepository(path)
} else {
  const { openDirectory } = await import("../helpers/repo.ts")
  const { createHarness } = await import("../helpers/harness.ts")
  const { HOST_SESSION_ID, OPERATIONS } = await import("./operations.ts")
  const harness = await createHarness(openDirectory(path))
  isArmed = true
  await OPERATIONS[operation].run(harness.createChat(HOST_SESSION_ID))
}
printLine(`steps ${stepCount}`)
