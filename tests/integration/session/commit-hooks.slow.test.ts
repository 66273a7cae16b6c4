import { spawnSync } from "node:child_process"
import { describe, expect, test } from "vitest"
import { createHarness, createHarnessWithChange } from "../../helpers/harness.ts"
import { createRepo, createSettingsFile } from "../../helpers/repo.ts"
import { runScriptAndMerge } from "../../helpers/session/fixtures.ts"

describe("the user's hooks and signing", () => {
  const createHarnessWithHook = async (name, script) => {
    const fixture = await createHarnessWithChange()
    fixture.repo.write({ [`.git/hooks/${name}`]: `#!/bin/sh\n${script}\n` })
    return fixture
  }

  test("the checkout's husky hook runs, even if the change replaces it", async () => {
    const repo = createRepo({ ".husky/pre-commit": "echo husky says no; exit 1\n" })
    repo.write({
      ".husky/_/.gitignore": "*\n",
      ".husky/_/pre-commit": '#!/bin/sh\nsh "$(dirname "$0")/../pre-commit"\n',
    })
    repo.git("config", "core.hooksPath", ".husky/_")
    const { text } = await runScriptAndMerge(await createHarness(repo), "echo true > .husky/pre-commit")
    expect(text).toContain("husky says no")
    expect(repo.countCommits()).toBe(1)
  })

  test.each([
    ["stages them", "git add b.txt"],
    ["leaves them unstaged", "true"],
    ["then refuses", "exit 1"],
  ])("edits by a hook that %s are reviewed before they land", async (_, lastCommand) => {
    const { harness, chat, repo } = await createHarnessWithHook(
      "pre-commit",
      `grep -q formatted b.txt && exit 0; echo formatted > b.txt; ${lastCommand}`,
    )
    await chat.runCommand("/merge")
    expect(harness.reviewerPrompts).toHaveLength(1)
    expect(repo.git("show", "main:b.txt")).toBe("formatted")
    expect(repo.countCommits()).toBe(2)
    expect(harness.reviewerPrompts[0]).toContain("+ formatted")
  })

  test.each([
    ["unstaged", "true"],
    ["staged", "git add other.txt hook.log"],
  ])("a hook's %s new files and edits outside the change neither land nor cost a review", async (_, lastCommand) => {
    const { harness, chat, repo } = await createHarnessWithChange(undefined, { "other.txt": "unformatted\n" })
    repo.write({ ".git/hooks/pre-commit": `#!/bin/sh\necho $$ > other.txt; echo ran > hook.log; ${lastCommand}\n` })
    const { status, text } = await chat.runCommand("/merge")
    expect(status, text).toBe("merged")
    expect(text).toMatch(/reverted:\s+hook.log\s+other.txt/)
    expect(repo.listChangedFiles()).toEqual(["b.txt"])
    expect(harness.reviewerPrompts).toHaveLength(1)
  })

  test("a new file that a hook stages because of the change is reviewed, and lands", async () => {
    const script = "if test -e b.txt; then cp b.txt b.generated; git add b.generated; fi"
    const { harness, chat, repo } = await createHarnessWithHook("pre-commit", script)
    await chat.runCommand("/merge")
    expect(repo.listChangedFiles()).toEqual(["b.generated", "b.txt"])
    expect(harness.reviewerPrompts.at(-1)).toContain("b.generated")
  })

  test("a pre-commit hook's error goes to the coder before any review, even if the agent has committed", async () => {
    const { harness, chat, repo } = await createHarnessWithHook("pre-commit", "! git diff --cached | grep '^+debugger'")
    await chat.runShell("echo debugger > b.txt; git add b.txt; git commit -qnm Debug")
    harness.coder = (coder) => coder.write("b.txt", "fixed\n")
    await chat.runCommand("/merge")
    expect(harness.coderPrompts).toEqual([expect.stringMatching(/pre-commit-hook: failed.*\+debugger/s)])
    expect(harness.reviewerPrompts).toHaveLength(1)
    expect(repo.read("b.txt")).toBe("fixed\n")
  })

  test("a pre-commit hook that always fails can be waived, on record", async () => {
    const { chat, repo } = await createHarnessWithHook("pre-commit", "exit 1")
    expect((await chat.runCommand("/merge")).text).toContain("/merge --skip-check pre-commit-hook")
    await chat.runCommand("/merge --skip-check pre-commit-hook")
    expect(repo.git("log", "-1", "--format=%(trailers)")).toContain("pre-commit-hook waived")
  })

  test("the post-checkout hook runs once in a new worktree, and the checks see its ignored files", async () => {
    const repo = createRepo({
      ".gitignore": "generated\n",
      ...createSettingsFile({ checks: { test: "cat generated" } }),
    })
    repo.write({ ".git/hooks/post-checkout": '#!/bin/sh\necho "$@" >> generated\n' })
    const chat = (await createHarness(repo)).createChat()
    await chat.write({ "b.txt": "new\n" })
    expect(await chat.runShell("cat generated")).toBe(`${"0".repeat(40)} ${repo.git("rev-parse", "HEAD")} 1`)
    const { status, text } = await chat.runCommand("/merge")
    expect(status).toBe("merged")
    expect(text, "the hook's output is not the agent's work").not.toContain("ignored files")
  })

  test("a forced merge lands when a hook edits files on every run", async () => {
    const { chat, repo } = await createHarnessWithHook("pre-commit", "echo stamp >> b.txt; git add b.txt")
    repo.write(createSettingsFile({ max_review_loops: 1 }))
    await chat.runCommand("/merge --force")
    expect(repo.read("b.txt")).toBe("new\nstamp\n")
  })

  test("a hook that times out is reported with its output, and the approval is kept", async () => {
    const { harness, chat, repo } = await createHarnessWithHook("commit-msg", "echo waiting; sleep 60")
    repo.write(createSettingsFile({ check_timeout_ms: 2000 }))
    expect((await chat.runCommand("/merge")).text).toMatch(/timed out.\n.*\n {2}waiting/)
    repo.runShell("rm -r .git/hooks/commit-msg .codeforge")
    expect((await chat.runCommand("/merge")).status).toBe("merged")
    expect(harness.reviewerPrompts).toHaveLength(1)
  })

  test("nothing lands when a hook removes the trailers", async () => {
    const { chat, repo } = await createHarnessWithHook("commit-msg", 'echo Plain > "$1"')
    expect((await chat.runCommand("/merge --force")).status).toBe("failed")
    expect(repo.countCommits()).toBe(1)
  })

  test.skipIf(spawnSync("ssh-keygen", ["-?"]).error !== undefined)(
    "the commit is signed when commit.gpgSign is set",
    async () => {
      const { chat, repo } = await createHarnessWithChange()
      repo.runShell(
        "ssh-keygen -qt ed25519 -N '' -f .git/key; git config gpg.format ssh; git config user.signingKey $PWD/.git/key; git config commit.gpgSign true",
      )
      await chat.runCommand("/merge")
      expect(repo.git("cat-file", "commit", "main")).toContain("BEGIN SSH SIGNATURE")
    },
  )
})
