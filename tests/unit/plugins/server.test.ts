import { expect, test, vi } from "vitest"
import plugin from "../../../plugins/server.ts"

// Fails every module that a missing dependency would fail, so a static import of one in server.ts fails this file.
vi.mock("zod", () => Promise.reject(new Error("Cannot find package 'zod'")))

const WRITING_TOOLS = ["write", "edit", "bash", "shell", "task", "mcp_tool"]

test("opencode 1 gets hooks that allow only reads, and one toast, when a dependency is missing", async () => {
  const showToast = vi.fn()
  const hooks = await plugin.server({ client: { tui: { showToast } } })
  await hooks["chat.message"]()
  await hooks["chat.message"]()
  expect(showToast).toHaveBeenCalledOnce()
  await expect(hooks["tool.execute.before"]({ tool: "read" })).resolves.toBeUndefined()
  for (const tool of WRITING_TOOLS)
    await expect(hooks["tool.execute.before"]({ tool })).rejects.toThrow("could not start")
})

test("opencode 2 gets a hook that allows only reads when a dependency is missing", async () => {
  const hooks = {}
  const registerHook = async (name, handler) => Object.assign(hooks, { [name]: handler })
  await plugin.setup({ tool: { hook: registerHook }, session: {} })
  expect(() => hooks["execute.before"]({ tool: "read" })).not.toThrow()
  for (const tool of WRITING_TOOLS) expect(() => hooks["execute.before"]({ tool })).toThrow("could not start")
})
