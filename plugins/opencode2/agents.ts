import { ROLES } from "../../src/policy/index.ts"
import type { AgentEntry } from "../shared/catalog.ts"
import type { Agent } from "./types.ts"

/** Copies a catalog entry into opencode's `agent` object. opencode applies the user's settings for it afterwards. */
export function configureAgent(agent: Agent, { name, prompt, description, mode }: AgentEntry): void {
  Object.assign(agent, { system: prompt, description, mode })
  // The policy denies `execute` and `skill` anyway. A rule also removes their catalogs from the system prompt.
  const deniedActions = ROLES[name]?.canUseOtherTools ? ["browser"] : ["execute", "skill", "browser"]
  if (mode === "subagent") deniedActions.push("question")
  for (const action of deniedActions) agent.permissions.push({ action, resource: "*", effect: "deny" })
}
