import { describe, expect, test } from "vitest"
import { createHarness, createHarnessWithChange } from "../../helpers/harness.ts"
import { createRepo, createSettingsFile } from "../../helpers/repo.ts"
import { createHarnessWithUserEdits, createLines, listChangedPaths } from "../../helpers/session/fixtures.ts"

describe("the agent's git commands", () => {
  test.each([
    ["commits everything", "echo new > b.txt; git add -A; git commit -qm work"],
    ["works on another branch", "git switch -qc topic; echo new > b.txt; git add b.txt; git commit -qm work"],
    ["detaches at an older commit", "git reset -q --hard; git clean -fdq; git checkout -q HEAD~1; echo new > b.txt"],
    ["resets and cleans", "git reset -q --hard; git clean -fdq; echo new > b.txt"],
    ["undoes a commit softly", "git reset -q --soft HEAD~1; echo new > b.txt"],
    ["stashes and pops", "echo new > b.txt; git stash -qu; git stash pop -q"],
    [
      "hides its edit from git",
      "echo old > b.txt; git add b.txt; git update-index --assume-unchanged b.txt; echo new > b.txt",
    ],
    [
      "stops halfway through a rebase",
      "git reset -q --hard; echo old > b.txt; git add b.txt; git commit -qm 1; echo new > b.txt; git commit -qam 2; GIT_SEQUENCE_EDITOR='sed -i.bak 1s/pick/edit/' git rebase -qi HEAD~2",
    ],
  ])("the change holds only the agent's edits when it %s", async (_, command) => {
    const harness = await createHarness()
    const { repo } = harness
    repo.commit({ "second.txt": "2\n" })
    repo.runShell("echo mine > a.txt; echo mine > untracked.txt")
    const chat = harness.createChat()
    await chat.runShell(command)
    expect(listChangedPaths(chat)).toEqual(["b.txt"])
    expect((await chat.runCommand("/merge")).status).toBe("merged")
    expect(repo.listChangedFiles()).toEqual(["b.txt"])
    expect(repo.read("b.txt")).toBe("new\n")
    expect(repo.getStatus()).toBe(" M a.txt\n?? untracked.txt")
  })

  test("the change excludes the target's newer commits when the agent merges them and edits their files", async () => {
    const harness = await createHarness()
    const chat = harness.createChat()
    await chat.runTurn(async (model) => {
      harness.repo.commit({ "a.txt": "user\n", "u.txt": "u\n" })
      await model.runShell(`git merge -q ${harness.repo.git("rev-parse", "main")}; echo agent > a.txt`)
    })
    await chat.runCommand("/merge")
    expect(harness.coderPrompts).toEqual([])
    expect(harness.repo.listChangedFiles()).toEqual(["a.txt"])
    expect(harness.repo.read("a.txt")).toBe("agent\n")
  })

  test("the agent's commits and force-added files survive a new commit by the user", async () => {
    const { chat, repo } = await createHarnessWithChange({}, { ".gitignore": "*.gen\n" })
    await chat.runShell(
      "echo new > b.txt; git add b.txt; git commit -qm 'By the agent'; echo x > c.gen; git add -f c.gen",
    )
    repo.commit({ "u.txt": "u\n" })
    expect(await chat.runShell("git log --format=%s")).toMatch(/By the agent/)
    await chat.runCommand("/merge")
    expect(repo.listChangedFiles()).toEqual(["b.txt", "c.gen"])
  })

  test("ignoring one of the user's untracked files does not delete it", async () => {
    const harness = await createHarness()
    harness.repo.write({ "debug.log": "x\n" })
    const chat = harness.createChat()
    await chat.write({ ".gitignore": "*.log\n" })
    await chat.runCommand("/merge")
    expect(harness.repo.listChangedFiles()).toEqual([".gitignore"])
    expect(harness.repo.read("debug.log")).toBe("x\n")
  })

  test("a script that writes to the checkout is reported and audited without the sandbox", async () => {
    const harness = await createHarness(createRepo(createSettingsFile({ sandbox: "off" })))
    const chat = harness.createChat()
    await chat.write({
      "write-outside.sh": `#!/bin/sh\necho x > ${harness.repo.resolvePath("external.txt")}\ngit -C ${harness.repo.path} commit -qm External --allow-empty\n`,
    })
    const output = await chat.runTurn(async (model) => {
      harness.repo.runShell("echo earlier > a.txt")
      return model.runShell("sh write-outside.sh")
    })
    expect(output).toMatch(/command ran:\n {2}main moved from \w+ to \w+\n {2}external.txt\nIf/)
    expect(harness.warnings).toHaveLength(1)
    expect(harness.readAuditLog()[0].event).toBe("external-write")
  })
})

describe("when the agent's git commands remove the user's uncommitted edits", () => {
  test("an edit next to the user's becomes a conflict instead of reverting theirs", async () => {
    const { chat, repo } = await createHarnessWithUserEdits({ "a.txt": createLines({ 2: "user", 8: "user too" }) })
    await chat.runShell("git checkout -- a.txt; sed -i.bak '3s/.*/agent/' a.txt; rm a.txt.bak")
    expect((await chat.runCommand("/apply")).text).toContain("conflict in a.txt")
    expect(chat.worktree.read("a.txt")).toMatch(/agent.*user\n.*user too/s)
    expect(repo.read("a.txt")).toBe(createLines({ 2: "user", 8: "user too" }))
  })

  test("the agent's own edits to the user's files are kept", async () => {
    const { chat } = await createHarnessWithUserEdits({ "old.txt": "x\n", "a.txt": createLines({ 2: "user" }) })
    await chat.runTurn(async (model) => {
      await model.runShell("git checkout -b topic; mv old.txt new.txt")
      await model.write("a.txt", createLines({ 2: "user, improved" }))
      await model.runShell("git stash; git stash pop")
    })
    expect(await chat.runShell("ls; sed -n 2p a.txt")).toBe("a.txt\nnew.txt\nuser, improved")
  })

  test("a stash that contains the user's edits can be popped in a later turn", async () => {
    const { chat } = await createHarnessWithUserEdits({ "a.txt": createLines({ 2: "user" }), "notes.txt": "x\n" })
    await chat.runShell("echo agent > c.txt; git stash -u")
    await chat.runShell("git stash pop")
    expect(chat.session.state.change.files.map(({ path }) => path)).toEqual(["c.txt"])
    expect(chat.worktree.read("a.txt")).toBe(createLines({ 2: "user" }))
    expect(chat.worktree.read("notes.txt")).toBe("x\n")
  })
})
