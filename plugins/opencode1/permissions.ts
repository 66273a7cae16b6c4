// Builds opencode 1 permission rules that apply the user's path rules inside worktrees and enforce the agents' roles.
import { isToolOffered, ROLES, type Role, TOOL_ACCESS } from "../../src/policy/index.ts"
import { CONFIRMATION_PREFIX } from "../shared/opencode.ts"
import type { PermissionAction, Permissions } from "./types.ts"
import { BUILT_IN_AGENTS, DEFAULT_PERMISSIONS } from "./workarounds/built-in-config.ts"

type Rule = readonly [pattern: string, action: PermissionAction]

/** Patterns that match the worktrees in opencode's rule syntax. */
export interface WorktreePatterns {
  /** Matches any worktree's symlink. Relative to the project root, like `read` and `edit` patterns. */
  readonly symlink: string
  /** Absolute patterns for the directories that would otherwise trigger an `external_directory` prompt. */
  readonly externalDirectories: readonly string[]
}

export interface ConfiguredAgent {
  readonly name: string
  readonly isPrimary: boolean
  /** The rules that the user configured for this agent. */
  readonly permissions: Permissions
}

const READ_ONLY_PERMISSIONS = ["read", "glob", "grep", "list", "lsp", "external_directory"]

function matchesWildcard(wildcard: string, name: string): boolean {
  const escaped = wildcard.replace(/[.+^${}()|[\]\\]/g, "\\$&")
  return new RegExp(`^${escaped.replaceAll("*", ".*").replaceAll("?", ".")}$`).test(name)
}

/** Returns the rules in `layers` that apply to the permission `name`, in ascending order of precedence. */
function collectRules(name: string, layers: readonly Permissions[]): Rule[] {
  return layers
    .flatMap((layer) => Object.entries(layer))
    .filter(([wildcard]) => matchesWildcard(wildcard, name))
    .flatMap(([, rules]): Rule[] => (typeof rules === "string" ? [["*", rules]] : Object.entries(rules)))
}

/** Like `Object.fromEntries`, but a repeated key takes the position of its last entry, which decides precedence. */
function createOrderedRecord<Value>(entries: readonly (readonly [string, Value])[]): Record<string, Value> {
  const record = new Map<string, Value>()
  for (const [key, value] of entries) {
    record.delete(key)
    record.set(key, value)
  }
  return Object.fromEntries(record)
}

/** Returns `permissions` with `name` set to `value` at the highest precedence. */
function overridePermission(permissions: Permissions, name: string, value: Permissions[string]): Permissions {
  return createOrderedRecord([...Object.entries(permissions), [name, value]])
}

/** Returns `permissions` with `rules` added to those for `name`, at the highest precedence. */
function appendRules(permissions: Permissions, name: string, rules: readonly Rule[]): Permissions {
  if (rules.length === 0) return permissions
  return overridePermission(permissions, name, createOrderedRecord([...collectRules(name, [permissions]), ...rules]))
}

/**
 * Returns a copy of each effective rule for `name` (the last catch-all and those after it), prefixed with `symlink`.
 * So `secrets/*` also applies to the worktree's copy, and a rule such as `.git/*` does not match the whole worktree.
 */
function mirrorRules(name: string, symlink: string, layers: readonly Permissions[]): Rule[] {
  const [lastPattern = "*"] = collectRules(name, layers).at(-1) ?? []
  if (lastPattern === "*") return []
  const rules = collectRules(name, [DEFAULT_PERMISSIONS, ...layers])
  const effectiveRules = rules.slice(rules.findLastIndex(([pattern]) => pattern === "*"))
  return effectiveRules.map(([pattern, action]) => [`${symlink}/${pattern}`, action])
}

/** Allows access to the worktrees, and mirrors there the path rules of `inherited` and `permissions`. */
function extendToWorktrees(
  permissions: Permissions,
  inherited: Permissions[],
  patterns: WorktreePatterns,
): Permissions {
  const directoryRules = patterns.externalDirectories.map((pattern): Rule => [pattern, "allow"])
  let extended = appendRules(permissions, "external_directory", directoryRules)
  for (const name of ["read", "edit"]) {
    extended = appendRules(extended, name, mirrorRules(name, patterns.symlink, [...inherited, permissions]))
  }
  return extended
}

/** Denies what `role` may not do. The user's rules still apply to everything else. */
function restrictToRole(permissions: Permissions, globalPermissions: Permissions, role: Role): Permissions {
  const capabilities = Object.entries({
    edit: role.edits !== "nothing",
    bash: role.canRunCommands,
    task: role.canDelegate,
  })
  if (role.canUseOtherTools) {
    const deniedNames = capabilities.filter(([, isAllowed]) => !isAllowed).map(([name]) => name)
    return deniedNames.reduce((restricted, name) => overridePermission(restricted, name, "deny"), permissions)
  }
  const allowedNames = capabilities.filter(([, isAllowed]) => isAllowed).map(([name]) => name)
  const restricted: Permissions = { "*": "deny" }
  for (const name of [...READ_ONLY_PERMISSIONS, ...allowedNames]) {
    restricted[name] = createOrderedRecord(collectRules(name, [DEFAULT_PERMISSIONS, globalPermissions, permissions]))
  }
  return restricted
}

/** Allows or denies each Codeforge tool. opencode omits a denied tool's schema from the agent's requests. */
function setToolPermissions(permissions: Permissions, isAllowed: (toolName: string) => boolean): Permissions {
  return Object.keys(TOOL_ACCESS).reduce(
    (result, toolName) => overridePermission(result, toolName, isAllowed(toolName) ? "allow" : "deny"),
    permissions,
  )
}

/** Returns the global rules, which deny Codeforge's tools. They also cover agents that another plugin adds later. */
export function buildGlobalPermissions(globalPermissions: Permissions, patterns: WorktreePatterns): Permissions {
  return setToolPermissions(extendToWorktrees(globalPermissions, [], patterns), () => false)
}

/** Returns the rules for `agent`: the user's, restricted to its role, extended to the worktrees, plus its tools. */
export function buildAgentPermissions(
  { name, isPrimary, permissions }: ConfiguredAgent,
  globalPermissions: Permissions,
  patterns: WorktreePatterns,
): Permissions {
  function isToolAllowed(toolName: string): boolean {
    const isDeniedByUser = (permissions[toolName] ?? globalPermissions[toolName]) === "deny"
    return isToolOffered(toolName, name, isPrimary) && !isDeniedByUser
  }
  const role = ROLES[name]
  const restricted = role ? restrictToRole(permissions, globalPermissions, role) : permissions
  const extended = extendToWorktrees(restricted, [BUILT_IN_AGENTS[name]?.permission ?? {}, globalPermissions], patterns)
  return overridePermission(setToolPermissions(extended, isToolAllowed), `${CONFIRMATION_PREFIX}*`, "ask")
}
