import { describe, expect, test } from "vitest"
import { createHarness, createHarnessWithChange, runInSequence, submitVerdict } from "../../helpers/harness.ts"
import { createRepo, createSettingsFile } from "../../helpers/repo.ts"
import { addRemote, createHarnessWithUserEdits } from "../../helpers/session/fixtures.ts"

describe("commits outside the change", () => {
  test("a check that needs another branch's commits is not sent to the coder", async () => {
    const harness = await createHarness(
      createRepo(createSettingsFile({ checks: { test: "test ! -e b.txt || test -e t.txt" } })),
    )
    const [chat, repo] = [harness.createChat(), harness.repo]
    repo.runShell("git switch -qc theirs; echo t > t.txt; git add t.txt; git commit -qm Theirs; git switch -q main")
    await chat.runShell("git switch -q --detach theirs && echo new > b.txt")
    expect((await chat.runCommand("/merge")).text).toContain("pull or merge them")
    expect(harness.coderPrompts).toEqual([])
    repo.git("merge", "-q", "theirs")
    expect((await chat.runCommand("/merge")).status).toBe("merged")
    expect(repo.listChangedFiles()).toEqual(["b.txt"])
  })

  test("a landing names the tags on squashed commits", async () => {
    const { chat, repo } = await createHarnessWithUserEdits({})
    repo.git("tag", "v0")
    await chat.runShell("echo new > b.txt; git add b.txt; git commit -qm Release; git tag -am One v1")
    expect((await chat.runCommand("/merge")).text).toMatch(/kept for 14 days:\n {2}tags\/v1, as \S+\nTo get one/)
  })

  test("a change to another branch's lines is refused until that branch is merged", async () => {
    const { chat, repo } = await createHarnessWithUserEdits({})
    repo.runShell(
      "git switch -qc theirs; echo theirs > t.txt; git add t.txt; git commit -qm Theirs; git switch -q main",
    )
    await chat.runShell("git switch -q --detach theirs && echo edited > t.txt")
    expect((await chat.runCommand("/merge")).text).toMatch(/builds on commits that main lacks.*\n {2}t.txt/)
    repo.git("merge", "-q", "theirs")
    await chat.runCommand("/merge")
    expect(repo.listChangedFiles()).toEqual(["t.txt"])
    expect(repo.read("t.txt")).toBe("edited\n")
  })

  test("the agent's commits land when it ends its turn on a detached HEAD", async () => {
    const { chat, repo } = await createHarnessWithUserEdits({})
    await chat.runShell("echo new > b.txt; git add b.txt; git commit -qm Work; git checkout -q --detach main")
    await chat.runCommand("/merge")
    expect(repo.listChangedFiles()).toEqual(["b.txt"])
  })

  test.each([
    ["pulled from upstream", "git push -q origin wip:main", "git pull -q origin main"],
    ["on a branch that the agent checked out", "true", "git switch -q wip"],
  ])("commits %s are not squashed into the change", async (_, userCommand, agentCommand) => {
    const { chat, repo } = await createHarnessWithUserEdits({})
    addRemote(repo)
    repo.runShell(
      `git switch -qc wip; echo x > theirs.txt; git add .; git commit -qm Theirs; git switch -q main; ${userCommand}`,
    )
    await chat.runShell(`${agentCommand}; echo new > b.txt`)
    expect((await chat.runCommand("/merge")).text).toContain("left out of the change")
    expect(repo.listChangedFiles()).toEqual(["b.txt"])
  })

  test("--no-squash lands the agent's commits without the foreign commits below them", async () => {
    const { chat, repo } = await createHarnessWithUserEdits({})
    repo.runShell("git switch -qc wip; echo x > theirs.txt; git add .; git commit -qm Theirs; git switch -q main")
    await chat.runShell("git switch -q wip; for f in b c; do echo $f > $f.txt; git add .; git commit -qm Add-$f; done")
    await chat.runCommand("/merge --no-squash")
    expect(repo.git("log", "-2", "--format=%s", "--name-only")).toBe("Add-c\n\nc.txt\nAdd-b\n\nb.txt")
    expect(repo.read("theirs.txt")).toBeUndefined()
  })

  test("a paused merge is cleared when the user commits the whole change", async () => {
    const { harness, chat, repo } = await createHarnessWithChange()
    harness.reviewer = runInSequence(submitVerdict("BLOCK"), submitVerdict("APPROVE"))
    await chat.runCommand("/merge")
    await chat.runCommand("/apply")
    repo.runShell("git add -A; git commit -qm Mine")
    await chat.write({ "c.txt": "next\n" })
    expect(await chat.callTool("session_merge", { action: "merge" })).toMatch(/codeforge: approved$/)
  })
})
