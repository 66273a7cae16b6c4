import { openRepository, type Repository } from "../../src/session/index.ts"
import { assertSupportedOpencode, logAndIgnore } from "../../src/util/index.ts"
import { createEngine } from "../shared/engine.ts"
import { Opencode2Adapter } from "./adapter.ts"
import { Opencode2Host } from "./host.ts"
import { HostSessions } from "./host-sessions.ts"
import type { PluginContext } from "./types.ts"
import { AgentShells } from "./workarounds/agent-shells.ts"
import { getOrCreateSingleton } from "./workarounds/process-state.ts"
import { findProxyCheckout } from "./workarounds/proxy-directory.ts"

/** Returns the repository of `context`, if there is one. Throws if opencode is too old to isolate sessions in it. */
async function openSupportedRepository({
  location: { directory },
  app,
}: PluginContext): Promise<Repository | undefined> {
  const repository = await openRepository(findProxyCheckout(directory) ?? directory)
  if (repository) assertSupportedOpencode(app?.version)
  return repository
}

/** Returns the adapter that the checkout of `context` shares with its worktrees, or a new one outside a repository. */
async function getOrCreateAdapter(context: PluginContext): Promise<Opencode2Adapter> {
  const repositoryLookup = openSupportedRepository(context)
  // `createEngine` awaits the lookup again, and reports a failure to the user.
  const repository = await repositoryLookup.catch(logAndIgnore("locate the repository"))
  const checkout = repository?.checkout ?? context.location.directory

  async function createAdapter(): Promise<Opencode2Adapter> {
    const host = new Opencode2Host(new HostSessions(context, checkout, repository?.dataDirectory))
    const shells = getOrCreateSingleton("shells", () => new AgentShells())
    return new Opencode2Adapter(await createEngine(host, repositoryLookup), host, shells)
  }
  if (!repository) return createAdapter()

  const adaptersByCheckout = getOrCreateSingleton("adapters", () => new Map<string, Promise<Opencode2Adapter>>())
  const pendingAdapter = adaptersByCheckout.get(checkout) ?? createAdapter()
  adaptersByCheckout.set(checkout, pendingAdapter)
  let hasStarted = false
  try {
    const adapter = await pendingAdapter
    hasStarted = adapter.engine.repository !== undefined
    return adapter
  } finally {
    // A failed start is not kept, so that `opencode reload` retries it.
    if (!hasStarted) adaptersByCheckout.delete(checkout)
  }
}

/** Starts Codeforge in the directory of `context`. `unloadSignal` is aborted when opencode unloads the plugin there. */
export async function setUpOpencode2(context: PluginContext, unloadSignal: AbortSignal): Promise<void> {
  const adapter = await getOrCreateAdapter(context)
  await adapter.attachContext(context, unloadSignal)
}
