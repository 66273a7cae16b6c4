// Tested on opencode 1.19.5. Copies of its built-in configuration, which hooks cannot read.
import type { Permissions } from "../types.ts"

/** The rules that opencode applies before the user's. */
export const DEFAULT_PERMISSIONS: Permissions = {
  "*": "allow",
  external_directory: "ask",
  read: { "*.env": "ask", "*.env.*": "ask", "*.env.example": "allow" },
}

/** opencode's own agents, by name. */
export const BUILT_IN_AGENTS: Readonly<Record<string, { readonly mode: string; readonly permission?: Permissions }>> = {
  build: { mode: "primary" },
  plan: { mode: "primary", permission: { edit: { "*": "deny", ".opencode/plans/*.md": "allow" } } },
  general: { mode: "subagent" },
  explore: { mode: "subagent", permission: { edit: "deny" } },
}
