import { execFileSync } from "node:child_process"
import { basename } from "node:path"
import { expect, test } from "vitest"
import { installShellWrapper } from "../../../plugins/opencode1/workarounds/shell-wrapper.ts"
import { readSshIncludes } from "../../../src/worktree/sandbox-ssh.ts"
import { createTempDirectory, openDirectory } from "../../helpers/repo.ts"

test("finds the files that ssh's configuration includes through globs, nesting and cycles", () => {
  const directory = openDirectory(createTempDirectory())
  directory.write({
    ssh_config: `Include ${directory.path}/ssh_config.d/*.conf\n# Include unused\n`,
    "ssh_config.d/a.conf": "Match final all\n  include policy missing\n",
    policy: "Include ssh_config.d/a.conf\n",
    unused: "",
  })
  const paths = [...readSshIncludes(directory.resolvePath("ssh_config")).keys()]
  expect(paths).toEqual(["ssh_config.d/a.conf", "policy"].map(directory.resolvePath))
})

test.runIf(process.platform === "linux").each([
  ["zsh", { name: "zsh", user: "zsh", agent: "zsh" }],
  ["fish", { name: "sh", user: "fish", agent: "default" }],
])("with %s configured, opencode 1's wrapper starts the shells that opencode would", (shellName, expected) => {
  const directory = openDirectory(createTempDirectory("with space-"))
  directory.write({ [shellName]: `#!/bin/sh\nprintf ${shellName}\n` })
  const config = { shell: directory.resolvePath(shellName) }
  installShellWrapper(config)
  const runWrapper = (env) =>
    execFileSync(config.shell, ["-c", "printf default"], { env, encoding: "utf8", stdio: ["ignore"] })
  const actual = { name: basename(config.shell), user: runWrapper({}), agent: runWrapper({ CODEFORGE_AGENT: "1" }) }
  expect(actual).toEqual(expected)
})
