import { relative } from "node:path"
import { describe, expect, onTestFinished, test, vi } from "vitest"
import { createHarness, createHarnessWithChange } from "../../helpers/harness.ts"
import { createRepo, createSettingsFile, openDirectory } from "../../helpers/repo.ts"
import { isCommandAvailable } from "../../helpers/session/fixtures.ts"

describe("provisioning a worktree", () => {
  const PROJECT = { ".gitignore": ".env*\nnode_modules/\n.venv/\ndata/\nopencode.json\n*.log\n" }

  test("copies .env files, opencode's config, dependencies and .worktreeinclude entries instead of linking them", async () => {
    const repo = createRepo({ ...PROJECT, ".worktreeinclude": "!data/\ndata/seed.db\n", "pkg/a.txt": "a\n" })
    const files = [".env.local", "opencode.json", "node_modules/x/i.js", "pkg/node_modules/y/i.js", "data/seed.db"]
    repo.write(Object.fromEntries([...files, "data/huge.db", "debug.log"].map((file) => [file, "user\n"])))
    const chat = (await createHarness(repo)).createChat()
    expect(
      await chat.runShell(
        `cat ${files.join(" ")} | wc -l; ls data debug.log 2>/dev/null; for f in ${files.join(" ")}; do echo agent > $f; done`,
      ),
    ).toMatch(/5\ndata:\nseed.db$/)
    expect(files.map(repo.read)).toEqual(files.map(() => "user\n"))
  })

  test("does not place the worktree below a hidden XDG_DATA_HOME", async () => {
    vi.stubEnv("XDG_DATA_HOME", `${process.env.HOME}/.local/share`)
    onTestFinished(() => vi.unstubAllEnvs())
    const { chat } = await createHarnessWithChange()
    expect(relative(process.env.HOME, chat.worktree.path)).toMatch(/^codeforge-worktrees\/[^.]+$/)
  })

  test("updates the copies of ignored files, except those that the session edited", async () => {
    const harness = await createHarness(createRepo(PROJECT))
    harness.repo.write({ "node_modules/x/i.js": "1\n", ".env": "A=1\n" })
    const chat = harness.createChat()
    await chat.runShell("echo A=agent > .env")
    harness.repo.write({ "node_modules/y/i.js": "2\n", ".env": "A=22\n" })
    expect(await chat.runShell("cat node_modules/y/i.js .env")).toBe("2\nA=agent")
  })

  test.each([
    ["relative", () => "../packages/lib"],
    ["absolute", (repo) => repo.resolvePath("packages/lib")],
  ])("points a workspace's %s symlink at the worktree's code", async (_, target) => {
    const repo = createRepo({ ...PROJECT, "packages/lib/index.js": "module.exports = 'user'\n" })
    repo.runShell(`mkdir node_modules; ln -s ${target(repo)} node_modules/lib`)
    const harness = await createHarness(repo)
    await harness.codeforge.maintenance.run()
    expect(
      await harness
        .createChat()
        .runShell(`echo "module.exports = 'agent'" > packages/lib/index.js; node -p "require('lib')"`),
    ).toBe("agent")
  })

  test.skipIf(!isCommandAvailable("python3", "-m", "venv", "-h"))(
    "points an editable Python install at the worktree's code",
    async () => {
      const repo = createRepo({ ...PROJECT, "lib/pkg/__init__.py": "who = 'user'\n" })
      repo.runShell(
        `python3 -m venv --without-pip .venv; echo "$PWD/lib" > "$(echo .venv/lib/*/site-packages)/__editable__.pkg.pth"`,
      )
      repo.write({ ".venv/bin/tool": `#!${repo.resolvePath(".venv/bin/python")}\nimport pkg\nprint(pkg.who)\n` })
      expect(
        await (await createHarness(repo))
          .createChat()
          .runShell(`echo "who = 'agent'" > lib/pkg/__init__.py; .venv/bin/tool`),
      ).toBe("agent")
    },
  )

  test("runs setup in a new worktree and after a lockfile change, and a landing names lockfiles and ignored files", async () => {
    const setup = 'echo run >> "$HOME/setups"; echo output > output.txt'
    const { chat, repo } = await createHarnessWithChange(
      { "b.txt": "x\n" },
      { ...PROJECT, ...createSettingsFile({ setup }) },
    )
    await chat.write({ "package-lock.json": "{}\n", ".env": "KEY=1\n" })
    const { text } = await chat.runCommand("/merge")
    expect(repo.runShell("cat ~/setups")).toBe("run\nrun")
    expect(repo.listChangedFiles()).toEqual(["b.txt", "package-lock.json"])
    expect(text).toMatch(/may need installing.*package-lock.json.*ignored files.*\.env/s)
    expect(openDirectory(/moved to (.*)/.exec(text)[1]).read(".env")).toBe("KEY=1\n")
  })
})
