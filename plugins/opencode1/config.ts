// opencode shares a config's nested objects between the projects of one server, so these functions replace them and
// never mutate them.
import { join, relative } from "node:path"
import type { Repository } from "../../src/session/index.ts"
import type { AgentEntry, CommandEntry } from "../shared/catalog.ts"
import { buildAgentPermissions, buildGlobalPermissions, type WorktreePatterns } from "./permissions.ts"
import type { AgentConfig, Config } from "./types.ts"
import { BUILT_IN_AGENTS } from "./workarounds/built-in-config.ts"
import { EMPTY_COMMAND_TEMPLATE } from "./workarounds/command-template.ts"

export interface AgentRegistration {
  /** Codeforge's agents. The user's settings for an agent of the same name take precedence. */
  readonly agents: readonly AgentEntry[]
  readonly repository: Repository
  /** The directory to which opencode's `read` and `edit` patterns are relative. */
  readonly projectRoot: string
}

/** Matches the name of any worktree's symlink. `*` would also match slashes. */
const SYMLINK_NAME_PATTERN = "????????"

/** Adds `commands` to `config`. The user may override a command's description, but not its template. */
export function registerCommands(config: Config, commands: readonly CommandEntry[]): void {
  const entries = commands.map(({ name, description }) => [
    name,
    { description, ...config.command?.[name], template: EMPTY_COMMAND_TEMPLATE, subtask: false },
  ])
  config.command = { ...config.command, ...Object.fromEntries(entries) }
}

function getWorktreePatterns(repository: Repository, projectRoot: string): WorktreePatterns {
  return {
    symlink: join(relative(projectRoot, repository.symlinkDirectory), SYMLINK_NAME_PATTERN).replaceAll("\\", "/"),
    externalDirectories: [repository.dataDirectory, repository.symlinkDirectory].map((directory) =>
      join(directory, "*"),
    ),
  }
}

/** Adds Codeforge's agents to `config`, extends every agent's permissions to the worktrees, and disables snapshots. */
export function registerAgents(config: Config, { agents, repository, projectRoot }: AgentRegistration): void {
  const patterns = getWorktreePatterns(repository, projectRoot)
  const globalPermissions = config.permission ?? {}
  const builtInConfigs = Object.fromEntries(Object.keys(BUILT_IN_AGENTS).map((name) => [name, {}]))
  const agentConfigs: Record<string, AgentConfig> = { ...builtInConfigs, ...config.agent }
  for (const { name, ...defaults } of agents) agentConfigs[name] = { ...defaults, ...agentConfigs[name] }
  for (const [name, agentConfig] of Object.entries(agentConfigs)) {
    const isPrimary = (agentConfig.mode ?? BUILT_IN_AGENTS[name]?.mode) !== "subagent"
    const agent = { name, isPrimary, permissions: agentConfig.permission ?? {} }
    agentConfigs[name] = { ...agentConfig, permission: buildAgentPermissions(agent, globalPermissions, patterns) }
  }
  config.agent = agentConfigs
  config.permission = buildGlobalPermissions(globalPermissions, patterns)
  // opencode's snapshots cover the checkout, so its /undo would revert the user's files and keep the agent's.
  config.snapshot = false
}
