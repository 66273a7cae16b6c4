// opencode silently skips a plugin that throws while loading, and its agents would then run with no gate. So this file
// statically imports nothing that needs a package, and any failure installs hooks that deny all but read-only tools.
import type { Hooks, PluginInput } from "@opencode-ai/plugin"
import type { PluginContext } from "./opencode2/types.ts"
import { createFailClosedHooks, installFailClosedHook } from "./shared/fail-closed.ts"

function importAdapters() {
  return import("./adapters.ts")
}

/** The entry point that opencode 1 calls. */
async function server(input: PluginInput): Promise<Hooks> {
  try {
    const { createOpencode1Hooks } = await importAdapters()
    return await createOpencode1Hooks(input)
  } catch (error) {
    return createFailClosedHooks(input.client, error)
  }
}

/** The entry point that opencode 2 calls, once per directory. Returns the function that unloads the plugin. */
async function setup(context: PluginContext): Promise<(() => void) | undefined> {
  // opencode 1.19 calls this too, with a context that has neither property.
  if (!context.tool || !context.session) return undefined
  const lifetime = new AbortController()
  try {
    const { setUpOpencode2 } = await importAdapters()
    await setUpOpencode2(context, lifetime.signal)
  } catch (error) {
    await installFailClosedHook(context, error)
  }
  return () => lifetime.abort()
}

export default { id: "codeforge", server, setup }
