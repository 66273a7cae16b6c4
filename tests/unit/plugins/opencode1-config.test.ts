import { expect, test } from "vitest"
import { registerAgents, registerCommands } from "../../../plugins/opencode1/config.ts"
import { loadAgents, loadCommands } from "../../../plugins/shared/catalog.ts"
import { SLASH_COMMANDS } from "../../../src/app/slash-commands.ts"

const SYMLINK = ".git/codeforge/0123abcd"
const repository = { symlinkDirectory: "/shop/.git/codeforge", dataDirectory: "/data" }

/** Returns `userConfig` as the plugin extends it, and asserts that none of its nested objects was mutated. */
function extendConfig(userConfig) {
  const config = { ...userConfig }
  const original = structuredClone(userConfig)
  registerAgents(config, { agents: loadAgents(), repository, projectRoot: "/shop" })
  registerCommands(config, loadCommands())
  expect(userConfig).toEqual(original)
  return config
}

function matchesWildcard(wildcard, text) {
  return new RegExp(`^${wildcard.replaceAll(".", "\\.").replaceAll("*", ".*").replaceAll("?", ".")}$`).test(text)
}

/** Evaluates a permission as opencode does: the global rules, then the agent's, and the last match wins. */
function evaluatePermission(config, { agent, permission, path = "*" }) {
  const [, action] = [{ "*": "allow" }, config.permission, config.agent[agent].permission]
    .flatMap(Object.entries)
    .filter(([name]) => matchesWildcard(name, permission))
    .flatMap(([, rules]) => Object.entries(typeof rules === "string" ? { "*": rules } : rules))
    .findLast(([pattern]) => matchesWildcard(pattern, path))
  return action
}

function isAllowed(config, agent, permission) {
  return evaluatePermission(config, { agent, permission }) === "allow"
}

test("registers every slash command", () => {
  expect(Object.keys(extendConfig({}).command).sort()).toEqual(Object.keys(SLASH_COMMANDS).sort())
})

test("gives each path the same permission in a worktree as in the checkout", () => {
  const config = extendConfig({
    permission: { edit: { "*": "ask", "src/*": "allow", ".*": "deny" }, read: { "vault/*": "deny" } },
    agent: {
      build: { permission: { edit: { "src/gen/*": "deny" } } },
      custom: { permission: { "*": { "x/*": "ask" } } },
    },
  })
  const evaluateInWorktree = (agent, permission, path) =>
    evaluatePermission(config, { agent, permission, path: `${SYMLINK}/${path}` })
  for (const agent of ["build", "coder", "custom", "docs-reviewer", "reviewer"]) {
    for (const permission of ["read", "edit"]) {
      for (const path of ["a.txt", "src/a.ts", "src/gen/a.ts", ".npmrc", "vault/key", "x/y"]) {
        const expected = evaluatePermission(config, { agent, permission, path })
        expect(evaluateInWorktree(agent, permission, path), `${agent} ${permission} ${path}`).toBe(expected)
      }
    }
  }
  expect(evaluateInWorktree("build", "edit", "src/gen/a.ts")).toBe("deny")
  expect(evaluateInWorktree("reviewer", "read", "vault/key")).toBe("deny")
})

test("keeps the user's reviewer model, but not permissions beyond the reviewer's role", () => {
  const allowAll = { "*": "allow", bash: "allow" }
  const config = extendConfig({ permission: allowAll, agent: { reviewer: { model: "a/b", permission: allowAll } } })
  const tools = ["read", "review_approval", "edit", "bash", "task", "mcp_tool", "session_merge"]
  expect(config.agent.reviewer).toMatchObject({ model: "a/b", mode: "subagent" })
  expect(tools.filter((tool) => isAllowed(config, "reviewer", tool))).toEqual(["read", "review_approval"])
})

test("allows a tool by role, unless the user denies it by name", () => {
  const config = extendConfig({ agent: { custom: {}, restricted: { permission: { session_merge: "deny" } } } })
  const listAllowedAgents = (tool) => Object.keys(config.agent).filter((agent) => isAllowed(config, agent, tool))
  expect(listAllowedAgents("session_merge").sort()).toEqual(["build", "codeforge", "custom", "plan"])
  expect(listAllowedAgents("review_approval")).toEqual(["reviewer"])
})
