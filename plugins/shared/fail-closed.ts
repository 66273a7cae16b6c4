// Hooks for when the adapters cannot load, for example because a dependency is missing.
// This file must have no run-time imports: any of them could be the cause of the failure.
import type { Hooks, PluginInput } from "@opencode-ai/plugin"
import type { PluginContext } from "../opencode2/types.ts"

export const STARTUP_FAILURE_SUMMARY = "Codeforge could not start, so nothing may be changed or run."
export const STARTUP_FAILURE_HINT = "Fix the cause and restart opencode, or remove the plugin from opencode's config."

const READ_ONLY_TOOLS = ["read", "lsp", "glob", "grep"]
const TOAST_DURATION_MS = 15_000

function formatStartupFailure(cause: unknown): string {
  return `${STARTUP_FAILURE_SUMMARY}\n  ${String(cause)}\n${STARTUP_FAILURE_HINT}\nError code: PLUGIN_START_FAILED`
}

function assertToolIsReadOnly(toolName: string, cause: unknown): void {
  if (!READ_ONLY_TOOLS.includes(toolName)) throw new Error(formatStartupFailure(cause), { cause })
}

/** Returns opencode 1 hooks that deny all but read-only tools, and show `cause` to the user at their first prompt. */
export function createFailClosedHooks(client: PluginInput["client"], cause: unknown): Hooks {
  let hasNotifiedUser = false
  return {
    "tool.execute.before": async ({ tool }) => assertToolIsReadOnly(tool, cause),
    async "chat.message"() {
      if (hasNotifiedUser) return
      hasNotifiedUser = true
      const message = formatStartupFailure(cause)
      await client.tui.showToast({
        body: { title: "Codeforge", message, variant: "warning", duration: TOAST_DURATION_MS },
      })
    },
  }
}

/** Registers an opencode 2 hook that denies all but read-only tools, with a message that names `cause`. */
export async function installFailClosedHook(context: PluginContext, cause: unknown): Promise<void> {
  await context.tool.hook("execute.before", ({ tool }) => assertToolIsReadOnly(tool, cause))
}
