import { spawnSync } from "node:child_process"
import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { delimiter, join } from "node:path"
import { parse } from "jsonc-parser"
import { ensureHostBinary, HOST_VERSIONS } from "../tests/helpers/hosts/binary.ts"
import { LOCAL_PLUGIN_SPEC } from "../tests/helpers/hosts/harness.ts"
import { writeJson } from "../tests/helpers/hosts/home.ts"

function removeBinDirectories(searchPath: string): string {
  const directories = searchPath.split(delimiter)
  return directories.filter((directory) => !/node_modules.\.bin$/.test(directory)).join(delimiter)
}

/**
 * Returns the environment without npm's additions, which would affect the project's own npm and expose this package's
 * tools.
 */
function getUserEnvironment(): NodeJS.ProcessEnv {
  const environment: NodeJS.ProcessEnv = {}
  for (const [name, value = ""] of Object.entries(process.env)) {
    if (/^npm_(package|lifecycle|config_local_prefix)/.test(name)) continue
    environment[name] = /^path$/i.test(name) ? removeBinDirectories(value) : value
  }
  return environment
}

/**
 * Runs opencode's terminal in `directory`, and returns its exit code. The plugin is added through environment variables
 * only.
 */
export function openTerminal(directory: string, opencodeArguments: readonly string[]): number {
  console.error(`Starting opencode ${HOST_VERSIONS[1]} with Codeforge. The first run downloads it.`)
  const binary = ensureHostBinary(1)
  const inlineConfig = parse(process.env.OPENCODE_CONFIG_CONTENT || "{}")
  const tempDirectory = mkdtempSync(join(tmpdir(), "codeforge-start-"))
  const tuiConfigPath = join(tempDirectory, "tui.json")
  writeJson(tuiConfigPath, { plugin: [LOCAL_PLUGIN_SPEC] })
  const env = {
    OPENCODE_TUI_CONFIG: tuiConfigPath,
    ...getUserEnvironment(),
    OPENCODE_CONFIG_CONTENT: JSON.stringify({
      ...inlineConfig,
      plugin: [...(inlineConfig.plugin ?? []), LOCAL_PLUGIN_SPEC],
    }),
    OPENCODE_DISABLE_AUTOUPDATE: "1",
    // opencode prefers this to its actual working directory.
    PWD: directory,
  }
  const { status, error } = spawnSync(binary, opencodeArguments, { cwd: directory, env, stdio: "inherit" })
  rmSync(tempDirectory, { recursive: true })
  if (error) throw error
  return status ?? 1
}
