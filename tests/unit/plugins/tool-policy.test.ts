import { expect, test, vi } from "vitest"
import { createReadOnlyEvents } from "../../../plugins/shared/engine.ts"
import { applyToolPolicy } from "../../../plugins/tool-policy.ts"

const caller = { hostSessionId: "session", agent: "build" }
const MAPPINGS = {
  view: { kind: "read", path: "file" },
  save: { kind: "write", path: "file" },
  run: { kind: "shell", command: "line", workdir: "cwd" },
}

/** Returns events whose policy allows every call and overwrites its fields with `overrides`. */
function createRewritingEvents(overrides) {
  return { beforeToolCall: async (_caller, call) => ({ call: { ...call, ...overrides } }) }
}

function callTool(events, toolName, args) {
  return applyToolPolicy(events, MAPPINGS, { caller, toolName, args })
}

test("writes rewritten fields back under the host's argument names, and keeps other arguments", async () => {
  const args = { line: "ls", cwd: null, timeout: 5 }
  await callTool(createRewritingEvents({ workdir: "/worktree" }), "run", args)
  expect(args).toEqual({ line: "ls", cwd: "/worktree", timeout: 5 })
})

test("passes an unmapped tool to the policy with its name and all its arguments", async () => {
  const args = { location: "/checkout" }
  const { call } = await callTool(createRewritingEvents({ args: { location: "/worktree" } }), "toString", args)
  expect(call).toMatchObject({ kind: "other", name: "toString" })
  expect(args).toEqual({ location: "/worktree" })
})

test.each([{}, { file: ["a.txt"] }])("rejects a write whose path is not a string: %j", async (args) => {
  await expect(callTool(createRewritingEvents({}), "save", args)).rejects.toMatchObject({
    code: "INVALID_ARGUMENT",
    message: expect.stringContaining('"file"'),
  })
})

test("allows only reads after a failed start, and notifies the user once", async () => {
  const notify = vi.fn()
  const events = createReadOnlyEvents({ showNotification: notify }, new Error("no git"))
  await events.handlePrompt(caller)
  await events.handlePrompt(caller)
  expect(notify).toHaveBeenCalledExactlyOnceWith("session", expect.stringContaining("no git"), "warning")
  await expect(callTool(events, "view", { file: "a.txt" })).resolves.toMatchObject({ call: { kind: "read" } })
  for (const toolName of ["save", "run", "mcp_tool"]) {
    await expect(callTool(events, toolName, { file: "a.txt", line: "ls" })).rejects.toMatchObject({
      code: "PLUGIN_START_FAILED",
      details: ["no git"],
    })
  }
})
