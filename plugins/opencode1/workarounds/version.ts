// Tested on opencode 1.19.5. A plugin is not told opencode's version, and its client has no method for the endpoint that
// reports it. `engines.opencode` is no alternative: opencode would skip the plugin, and run agents with no gate.
import { logAndIgnore } from "../../../src/util/index.ts"
import type { Client } from "../types.ts"

interface HttpClient {
  get(request: { url: string }): Promise<{ data?: { version?: string } }>
}

/** Returns opencode's version, or `undefined` if the request fails. Awaiting it during start-up would hang. */
export async function fetchOpencodeVersion(client: Client): Promise<string | undefined> {
  const httpClient: HttpClient | undefined = Reflect.get(client, "_client")
  const response = await httpClient?.get({ url: "/global/health" }).catch(logAndIgnore("fetch opencode's version"))
  return response?.data?.version
}
