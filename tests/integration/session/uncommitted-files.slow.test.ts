import { describe, expect, test } from "vitest"
import { collectGarbage } from "../../../src/session/garbage-collection.ts"
import { createHarness, createHarnessWithChange, runInSequence, submitVerdict } from "../../helpers/harness.ts"
import { createRepo } from "../../helpers/repo.ts"
import { addRemote, createHarnessWithUserEdits, createLines, listChangedPaths } from "../../helpers/session/fixtures.ts"

describe("the user's uncommitted files", () => {
  test("a merge leaves staged, unstaged, untracked and ignored files unchanged", async () => {
    const harness = await createHarness(createRepo({ "a.txt": "one\n", "s.txt": "1\n", ".gitignore": "*.log\n" }))
    const { repo } = harness
    repo.runShell(
      "echo 2 > s.txt; git add s.txt; echo 3 > s.txt; echo u > u.txt; echo i > i.log; echo n > n.txt; git add -N n.txt",
    )
    repo.runShell("git config merge.autoStash true; git config branch.main.mergeOptions --squash")
    const readCheckoutState = () => repo.runShell("git status --porcelain --ignored; git diff; git diff --cached")
    const before = readCheckoutState()
    const chat = harness.createChat()
    await chat.write({ "a.txt": "two\n" })
    await chat.runCommand("/merge")
    expect(repo.listChangedFiles()).toEqual(["a.txt"])
    expect(readCheckoutState()).toEqual(before)
  })

  test.each([
    ["an edit of the same file", "echo mine >> a.txt", { "a.txt": "two\n" }, /overlap.*a.txt.*--with-mine/s],
    ["a file where a directory is needed", "echo mine > lib", { "lib/x.txt": "x\n" }, /overlap.*lib/s],
  ])("a forced merge fails instead of overwriting %s", async (_, script, files, message) => {
    const { harness, chat, repo } = await createHarnessWithChange(files)
    repo.runShell(script)
    const before = repo.runShell("grep -r mine --exclude-dir=.git .")
    expect(await chat.runCommand("/merge --force")).toMatchObject({
      status: "failed",
      text: expect.stringMatching(message),
    })
    expect(repo.countCommits()).toBe(1)
    expect(repo.runShell("grep -r mine --exclude-dir=.git .")).toEqual(before)
    expect(harness.coderPrompts).toEqual([])
  })

  test("a merge fails instead of overwriting an ignored file that the agent un-ignores", async () => {
    const { chat, repo } = await createHarnessWithChange({}, { ".gitignore": "local.txt\n" })
    await chat.write({ ".gitignore": "", "local.txt": "agent\n" })
    repo.write({ "local.txt": "mine\n" })
    expect((await chat.runCommand("/merge --with-mine")).text).toMatch(/would overwrite ignored files.*local.txt/s)
    expect(repo.read("local.txt")).toBe("mine\n")
  })

  test("the copy of an ignored file does not land when the agent un-ignores it", async () => {
    const { chat, repo } = await createHarnessWithChange({}, { ".gitignore": "local.txt\n" })
    repo.write({ "local.txt": "mine\n" })
    await chat.write({ ".gitignore": "", "local.txt": "agent\n" })
    expect((await chat.runCommand("/merge")).text).toMatch(/do not land:\s+local.txt/)
    expect(repo.listChangedFiles()).toEqual([".gitignore"])
    expect(repo.read("local.txt")).toBe("mine\n")
  })

  test("a merge and an apply fail instead of overwriting an edit hidden by skip-worktree", async () => {
    const { chat, repo } = await createHarnessWithChange({ "a.txt": "two\n" })
    repo.runShell("git update-index --skip-worktree a.txt; echo mine > a.txt")
    expect((await chat.runCommand("/merge")).status).toBe("failed")
    expect((await chat.runCommand("/apply")).status).toBe("failed")
    expect(repo.read("a.txt")).toBe("mine\n")
    expect(repo.countCommits()).toBe(1)
  })

  test("--with-mine reviews and commits both sides' edits, including a fix to the user's lines", async () => {
    const { harness, chat, repo } = await createHarnessWithChange(
      { "a.txt": createLines({ 1: "agent" }) },
      { "a.txt": createLines() },
    )
    repo.write({ "a.txt": createLines({ 12: "user" }), "new.txt": "mine\n" })
    harness.reviewer = submitVerdict("REQUEST_CHANGES")
    harness.coder = async (coder) => {
      await coder.write("a.txt", createLines({ 1: "agent", 12: "user, fixed" }))
      harness.reviewer = submitVerdict("APPROVE")
    }
    await chat.runCommand("/merge --with-mine")
    expect(harness.reviewerPrompts[0]).toMatch(/\+ agent.*\+ user.*\+ mine/s)
    expect(repo.read("a.txt")).toBe(createLines({ 1: "agent", 12: "user, fixed" }))
    expect(repo.listChangedFiles()).toEqual(["a.txt", "new.txt"])
    expect(repo.getStatus()).toBe("")
  })

  test("/apply copies files without committing, and the next /merge includes the user's edits to them", async () => {
    const { harness, chat, repo } = await createHarnessWithChange({ "a.txt": "two\n", "src/b.txt": "new\n" })
    await chat.runCommand("/apply src")
    expect(repo.getStatus()).toBe("?? src/b.txt")
    expect(harness.readAuditLog()[0].event).toBe("applied")
    repo.write({ "src/b.txt": "touched\n", "other.txt": "x\n" })
    await chat.runCommand("/merge")
    expect(repo.listChangedFiles()).toEqual(["a.txt", "src/b.txt"])
    expect(repo.git("show", "main:src/b.txt")).toBe("touched")
    expect(repo.getStatus()).toBe("?? other.txt")
  })

  test("/isolate off lets the agent commit in the checkout, and is audited", async () => {
    const harness = await createHarness()
    const chat = harness.createChat()
    await chat.runShell("ls")
    await chat.runCommand("/isolate off")
    await chat.runShell("echo x > b.txt; git add b.txt; git commit -qm Direct")
    await chat.runCommand("/isolate on")
    await chat.write({ "c.txt": "x\n" })
    expect(harness.repo.countCommits()).toBe(2)
    expect(harness.repo.getStatus()).toBe("")
    expect(listChangedPaths(chat)).toEqual(["c.txt"])
    expect(harness.readAuditLog().map(({ summary }) => summary)).toEqual(["off", "on"])
  })
})

describe("when the user reverts or stashes an uncommitted edit", () => {
  test("an agent commit that contains it can neither be pushed nor restore it", async () => {
    const { chat, repo } = await createHarnessWithUserEdits({ "notes.txt": "private\n" })
    addRemote(repo)
    await chat.runShell("git switch -c topic; echo new > b.txt; git add -A; git commit -qm All")
    repo.git("stash", "-u")
    expect(await chat.runShell("git push origin topic")).toMatch(/the user's uncommitted work.\n {2}notes.txt/)
    expect(chat.notice).toContain("from topic back to codeforge/")
    await chat.runShell("git add -A; git commit -qm Again; git reset --hard")
    await chat.runCommand("/merge")
    expect(repo.listChangedFiles()).toEqual(["b.txt"])
  })

  test("a conflict with it disappears", async () => {
    const { harness, chat, repo } = await createHarnessWithChange(
      { "a.txt": createLines({ 2: "agent" }) },
      { "a.txt": createLines() },
    )
    repo.write({ "a.txt": createLines({ 3: "DEBUG" }) })
    await chat.runTurn()
    repo.git("checkout", "a.txt")
    await chat.runCommand("/merge")
    expect(harness.coderPrompts).toEqual([])
    expect(repo.read("a.txt")).toBe(createLines({ 2: "agent" }))
  })

  test("an applied file returns to the session's change", async () => {
    const { chat, repo } = await createHarnessWithChange({ "a.txt": "two\n", "b.txt": "new\n" })
    await chat.runCommand("/apply")
    repo.runShell("git checkout -q .; git clean -fq")
    await chat.runTurn()
    await chat.runCommand("/merge")
    expect(repo.listChangedFiles()).toEqual(["a.txt", "b.txt"])
  })
})

describe("--with-mine", () => {
  test("keeps a user's file that the coder deletes, and backs up one that the coder edits", async () => {
    const { harness, chat, repo } = await createHarnessWithUserEdits({ "notes.txt": "private\n", "a.txt": "draft\n" })
    await chat.write({ "b.txt": "new\n" })
    harness.reviewer = runInSequence(submitVerdict("REQUEST_CHANGES"), submitVerdict("APPROVE"))
    harness.coder = (coder) => coder.runShell("rm notes.txt; echo polished > a.txt")
    const { text } = await chat.runCommand("/merge --with-mine")
    expect(repo.listChangedFiles()).toEqual(["a.txt", "b.txt"])
    expect(repo.getStatus()).toBe("?? notes.txt")
    expect(repo.read("a.txt")).toBe("polished\n")
    await collectGarbage(harness.repository)
    expect(repo.runShell(`git gc -q --prune=now; ${/git \S+ show \w+:/.exec(text)[0]}a.txt`)).toBe("draft")
  })

  test("/session-diff names only the user's files that are still in the change", async () => {
    const { harness, chat } = await createHarnessWithUserEdits({ "notes.txt": "private\n", "draft.txt": "draft\n" })
    await chat.write({ "b.txt": "new\n" })
    harness.reviewer = runInSequence(submitVerdict("REQUEST_CHANGES"), submitVerdict("BLOCK"))
    harness.coder = (coder) => coder.runShell("rm notes.txt")
    await chat.runCommand("/merge --with-mine")
    expect((await chat.runCommand("/session-diff")).text).toContain("files too:\n  draft.txt\nA /merge")
  })

  test.each([
    ["/merge", ["b.txt"]],
    ["/decide retry", ["b.txt", "notes.txt"]],
  ])("applies to one command only: a later %s lands %j", async (line, expectedPaths) => {
    const { harness, chat, repo } = await createHarnessWithUserEdits({ "notes.txt": "private\n" })
    await chat.write({ "b.txt": "new\n" })
    harness.reviewer = runInSequence(submitVerdict("BLOCK"), submitVerdict("APPROVE"))
    await chat.runCommand("/merge --with-mine")
    await chat.runTurn()
    expect((await chat.runCommand("/session-diff")).text).toMatch(
      /your own uncommitted edits.*\n {2}notes.txt\n.*leaves them out/,
    )
    await chat.runCommand(line)
    expect(repo.listChangedFiles()).toEqual(expectedPaths)
    expect(repo.read("notes.txt")).toBe("private\n")
  })
})
