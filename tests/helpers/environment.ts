// Gives each test file a home of its own, so that no test reads or writes the developer's.
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { afterAll, vi } from "vitest"

const root = realpathSync(mkdtempSync(join(tmpdir(), "codeforge-test-")))
const home = join(root, "home")
mkdirSync(home)
writeFileSync(join(home, ".gitconfig"), "[user]\n\tname = Test User\n\temail = test@example.com\n")

for (const name of Object.keys(process.env)) {
  if (/^(GIT_|GITHUB_|GITLAB_|GH_|XDG_|OPENCODE|CODEFORGE_(AGENT|ISOLATION|WORKTREE))/.test(name))
    delete process.env[name]
}
process.env.CODEFORGE_TEST_REAL_HOME ??= process.env.HOME
Object.assign(process.env, { HOME: home, GIT_CONFIG_NOSYSTEM: "1", CODEFORGE_TEST_ROOT: root })

// The files of one worker share a process.
afterAll(() => {
  vi.unstubAllEnvs().unstubAllGlobals().restoreAllMocks()
  rmSync(root, { recursive: true, force: true, maxRetries: 10 })
})
