// A temporary home directory, so that opencode neither reads nor changes the developer's settings, sessions and keys.
import { mkdirSync, mkdtempSync, realpathSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"

// The variables that programs need to start and to render in a terminal.
const INHERITED_VARIABLES =
  /^(path|pathext|systemroot|comspec|tmpdir|temp|tmp|lang|term|colorterm|node_extra_ca_certs)$/i

export function writeJson(path: string, value: unknown): void {
  mkdirSync(dirname(path), { recursive: true })
  writeFileSync(path, JSON.stringify(value, null, 2))
}

/** Creates a home directory with a git identity, and returns its path. */
export function createHome(): string {
  const home = realpathSync(mkdtempSync(join(process.env.CODEFORGE_TEST_ROOT ?? tmpdir(), "opencode-home-")))
  writeFileSync(join(home, ".gitconfig"), "[user]\n\tname = Test User\n\temail = test@example.com\n")
  return home
}

/** Returns a minimal environment in which `home` is the home directory and opencode does not fetch updates. */
export function createHomeEnvironment(home: string): NodeJS.ProcessEnv {
  const inherited = Object.entries(process.env).filter(([name]) => INHERITED_VARIABLES.test(name))
  const platformVariables =
    process.platform === "win32"
      ? { USERPROFILE: home, APPDATA: join(home, "AppData/Roaming"), LOCALAPPDATA: join(home, "AppData/Local") }
      : { SHELL: "/bin/bash" }
  return {
    ...Object.fromEntries(inherited),
    ...platformVariables,
    HOME: home,
    GIT_CONFIG_NOSYSTEM: "1",
    OPENCODE_DISABLE_AUTOUPDATE: "1",
    OPENCODE_DISABLE_MODELS_FETCH: "1",
  }
}
