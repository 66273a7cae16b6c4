import { spawn } from "node:child_process"
import { EventEmitter } from "node:events"
import { afterEach, expect, onTestFinished, test, vi } from "vitest"

vi.mock("node:child_process", () => ({ spawn: vi.fn() }))
afterEach(() => vi.restoreAllMocks())

/** Starts a shell command as on Windows, with a fake child process. */
async function startOnWindows(signal = undefined) {
  vi.spyOn(process, "platform", "get").mockReturnValue("win32")
  const { runShell } = await import("../../../src/util/process.ts")
  const child = Object.assign(new EventEmitter(), { pid: 1234, exitCode: null, signalCode: null })
  vi.mocked(spawn).mockReset().mockReturnValueOnce(child).mockReturnValue(new EventEmitter())
  const result = runShell("build", { cwd: ".", signal })
  function exit(exitCode) {
    child.exitCode = exitCode
    child.emit("close", exitCode)
    return result
  }
  return { exit, listPrograms: () => vi.mocked(spawn).mock.calls.map(([program]) => program) }
}

test("on Windows, taskkill does not run after the process has exited", async () => {
  const { exit, listPrograms } = await startOnWindows()
  await exit(0)
  expect(listPrograms()).toEqual(["build"])
})

test("on Windows, an abort runs taskkill once, while the process is running", async () => {
  const controller = new AbortController()
  const { exit, listPrograms } = await startOnWindows(controller.signal)
  controller.abort()
  await expect(exit(1)).rejects.toMatchObject({ name: "AbortError" })
  expect(listPrograms()).toEqual(["build", "taskkill"])
})

test("output that is still in the pipe is read when the event loop was blocked for the whole grace period", async () => {
  vi.useFakeTimers()
  onTestFinished(() => vi.useRealTimers())
  const { runAndCapture } = await import("../../../src/util/process.ts")
  const child = Object.assign(new EventEmitter(), { stdout: new EventEmitter() })
  vi.mocked(spawn).mockReset().mockReturnValueOnce(child)
  const result = runAndCapture("git", ["status"], { cwd: "." })
  child.emit("exit", 0)
  // The event loop runs expired timers, and their microtasks, before it polls for input.
  vi.advanceTimersToNextTimer()
  await Promise.resolve()
  child.stdout.emit("data", Buffer.from("modified"))
  child.emit("close", 0)
  expect(await result).toMatchObject({ code: 0, output: "modified" })
})
