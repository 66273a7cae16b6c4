// Tested on opencode 1.19.5. It passes the same client object to every plugin of a project.
import type { Client } from "../types.ts"

const CLAIMED = Symbol.for("codeforge")

/** Returns false if another copy of Codeforge has claimed `client`. Two copies would each run every command. */
export function tryClaimClient(client: Client): boolean {
  if (CLAIMED in client) return false
  Object.assign(client, { [CLAIMED]: true })
  return true
}
