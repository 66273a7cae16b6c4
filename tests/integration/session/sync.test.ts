import { describe, expect, test } from "vitest"
import { captureWorktreeState } from "../../../src/session/capture.ts"
import { createHarness, createHarnessWithChange } from "../../helpers/harness.ts"
import { createTempDirectory } from "../../helpers/repo.ts"
import { createLines, getChatStatus, listChangedPaths } from "../../helpers/session/fixtures.ts"

describe("syncing from the checkout", () => {
  test("brings in the user's edits, new files, deletions and commits before the next turn, outside the change", async () => {
    const { chat, repo } = await createHarnessWithChange(
      { "a.txt": createLines({ 1: "agent" }) },
      { "a.txt": createLines(), "gone.txt": "x\n" },
    )
    repo.commit({ "a.txt": createLines({ 12: "user" }) })
    repo.runShell("echo draft > draft.txt; rm gone.txt")
    expect(await chat.runShell("git status --short; git log -1 --format=%s")).toBe(
      " M a.txt\n D gone.txt\n?? draft.txt\nA commit by the user",
    )
    expect(chat.worktree.read("a.txt")).toBe(createLines({ 1: "agent", 12: "user" }))
    expect(listChangedPaths(chat)).toEqual(["a.txt"])
  })

  test("on a conflict, notifies the user and the agent, keeps both sides, and lands only after it is resolved", async () => {
    const { harness, chat, repo } = await createHarnessWithChange({ "a.txt": "agent\n" })
    repo.commit({ "a.txt": "user\n" })
    await chat.runTurn()
    expect(chat.notice).toContain("a.txt")
    expect(harness.warnings[0]).toContain("conflicts with")
    expect(chat.worktree.read("a.txt")).toMatch(/^<{7} .*\nagent\n={7}\nuser\n>{7} /)
    expect((await chat.runCommand("/merge --force")).text).toContain("never lands a conflict")
    expect((await chat.runCommand("/apply")).text).toContain("conflict in a.txt")

    harness.coder = (coder) => coder.write("a.txt", "both\n")
    await chat.runCommand("/merge")
    expect(repo.read("a.txt")).toBe("both\n")
    expect(harness.coderPrompts[0]).toContain("Conflicts to resolve")
  })

  test("sends a conflict without markers to the coder", async () => {
    const { harness, chat, repo } = await createHarnessWithChange(
      { "a.txt": "agent\n" },
      { "a.txt": "one\n", "z.txt": "z\n" },
    )
    repo.runShell("git rm -q a.txt && git commit -qm Remove")
    await chat.runCommand("/merge")
    expect(harness.coderPrompts).toHaveLength(1)
    expect(repo.read("a.txt")).toBe("agent\n")
  })

  test("without a change, leaves no refs and takes the checkout's new branch as the target", async () => {
    const harness = await createHarness()
    const chat = harness.createChat()
    await chat.runShell("ls")
    expect(harness.repo.runShell("git for-each-ref --format='%(refname)'; git worktree list | wc -l")).toBe(
      "refs/heads/main\n1",
    )
    expect((await chat.runCommand("/sessions")).text).toBe("No session has a change.")
    harness.repo.git("switch", "-qc", "topic")
    harness.repo.commit({ "t.txt": "t\n" })
    await chat.write({ "b.txt": "new\n" })
    await chat.runCommand("/merge")
    expect(harness.repo.countCommits("topic")).toBe(3)
    expect(harness.repo.countCommits("main")).toBe(1)
  })

  test.each([
    ["main", "not checked out"],
    ["topic", "checked out"],
  ])("with a change, stops syncing after a branch switch and lands with --into %s (%s)", async (branch) => {
    const { chat, repo } = await createHarnessWithChange()
    repo.git("switch", "-qc", "topic")
    repo.commit({ "t.txt": "t\n" })
    expect(await chat.runShell("ls")).toBe("a.txt\nb.txt")
    expect((await chat.runCommand("/merge")).text).toMatch(
      /for main, and your checkout is on topic.*--into main or \/merge --into topic/s,
    )
    await chat.runCommand(`/merge --into ${branch}`)
    expect(repo.listChangedFiles(branch)).toEqual(["b.txt"])
    expect(repo.getStatus()).toBe("")
    expect(repo.read("b.txt")).toEqual(branch === "topic" ? "new\n" : undefined)
  })

  test("updates the user's linked worktree when --into names its branch", async () => {
    const { chat, repo } = await createHarnessWithChange()
    const other = `${createTempDirectory()}/release`
    repo.git("worktree", "add", "-qb", "release", other)
    await chat.runCommand("/merge --into release")
    expect(repo.runShell(`cd ${other}; cat b.txt; git status --short`)).toBe("new")
  })
})

test("a chat is told to use /isolate off while a merge is in progress in the checkout", async () => {
  const harness = await createHarness()
  harness.repo.runShell(
    "git switch -qc other; git commit -q --allow-empty -m Other; git switch -q main; git merge -q --no-ff --no-commit other",
  )
  const chat = harness.createChat()
  await chat.runTurn()
  expect(chat.notice).toMatch(/middle of a merge.*\/isolate off/)
})

test("the user and the agent are notified once when the checkout switches branch", async () => {
  const { harness, chat, repo } = await createHarnessWithChange()
  repo.git("switch", "-qc", "hotfix")
  await chat.runTurn()
  expect(chat.notice).toContain("now on hotfix, but this chat's change is for main")
  await chat.runTurn()
  expect(chat.notice).toBeUndefined()
  expect(harness.warnings).toHaveLength(1)
})

test("conflict markers name both sides, and the status lists the conflict until it is resolved", async () => {
  const { harness, chat, repo } = await createHarnessWithChange({ "a.txt": "agent\n" })
  repo.commit({ "a.txt": "user\n" })
  expect(await chat.runShell("cat a.txt")).toMatch(/^<{7} session-.*\nagent\n={7}\nuser\n>{7} user-/)
  await chat.runTurn()
  expect(chat.notice).toContain("a.txt")
  expect(getChatStatus(harness, chat).conflicts).toEqual(["a.txt"])
  await chat.write({ "a.txt": "both\n" })
  expect(getChatStatus(harness, chat).conflicts).toBeUndefined()
})

test("after the agent resets HEAD, the sync restores the user's commit and suggests git revert", async () => {
  const { chat, repo } = await createHarnessWithChange()
  repo.commit({ "u.txt": "u\n" })
  await chat.runShell("git reset -q --hard HEAD~1")
  expect(await chat.runShell("cat u.txt")).toBe("u")
  expect(chat.notice).toContain("git revert")
})

test("a capture keeps the review records that are stored while it runs", async () => {
  const { chat } = await createHarnessWithChange()
  const { session } = chat
  chat.worktree.write({ "c.txt": "c\n" })
  const emptyFields = { fileIds: [], rejectedFileIds: [], profiles: [], findings: [], notes: "", report: "" }
  const record = { ...emptyFields, targetKey: "change", digest: "", verdict: "BLOCK" }
  let recordCount = 0
  const timer = setInterval(() => {
    recordCount++
    session.update({ review: { records: [...session.state.review.records, record] } })
  }, 5)
  await session.withLock(captureWorktreeState).finally(() => clearInterval(timer))
  expect(session.state.review.records).toHaveLength(recordCount)
})
