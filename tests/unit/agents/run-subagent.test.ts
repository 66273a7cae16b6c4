import { once } from "node:events"
import { expect, test, vi } from "vitest"
import { runSubagent } from "../../../src/agents/run-subagent.ts"

const USAGE = { requests: 1, tokens: 10, cost: 0 }

/** Runs a coder with two fallback models. `getOutcome` receives each request to the host. */
async function runWithFallbacks(getOutcome, options = {}) {
  const models = []
  const host = {
    showNotification: vi.fn(),
    async runSubagent(request) {
      models.push(request.model)
      return { outcome: await getOutcome(request), text: "", usage: USAGE }
    },
  }
  const defaults = { agent: "coder", timeoutMs: 60_000, fallbackModels: ["a/one", "b/two"] }
  const result = await runSubagent(host, { ...defaults, signal: new AbortController().signal, ...options })
  return { ...result, models }
}

test("stops at the first fallback model that finishes, and adds up the usage", async () => {
  const result = await runWithFallbacks(({ model }) => (model ? "finished" : "failed"))
  expect(result).toMatchObject({
    outcome: "finished",
    models: [undefined, "a/one"],
    usage: { requests: 2, tokens: 20 },
  })
})

test("fails when the provider of every model fails", async () => {
  expect(await runWithFallbacks(() => "failed")).toMatchObject({
    outcome: "failed",
    models: [undefined, "a/one", "b/two"],
  })
})

test("tries no fallback model after a timeout", async () => {
  const result = await runWithFallbacks(({ signal }) => once(signal, "abort").then(() => "failed"), { timeoutMs: 1 })
  expect(result).toMatchObject({ outcome: "timed out", models: [undefined] })
})

test("starts no subagent when the signal is already aborted", async () => {
  const result = await runWithFallbacks(() => "finished", { signal: AbortSignal.abort() })
  expect(result).toMatchObject({ outcome: "interrupted", models: [] })
})
