// /merge --only and /discard-session --only.
import { setImmediate } from "node:timers/promises"
import { describe, expect, test } from "vitest"
import { runProgram } from "../../../src/cli/program.ts"
import { evictWorktree } from "../../../src/session/eviction.ts"
import { markNeedsCheckout } from "../../../src/session/revisions.ts"
import { createHarnessWithChange, createMajorFinding, runInSequence, submitVerdict } from "../../helpers/harness.ts"
import { createSettingsFile } from "../../helpers/repo.ts"

const FILES = { "a.txt": "two\n", "src/b.txt": "b\n", "c.txt": "c\n" }
const createChange = (settings = {}) =>
  createHarnessWithChange(FILES, { "a.txt": "one\n", "old.txt": "moved\n", ...createSettingsFile(settings) })
const listChangedPaths = ({ session }) => session.state.change.files.map(({ path }) => path)

describe("/merge --only", () => {
  test("shows the checks, the reviewer and the coder only the selected paths, and keeps the rest", async () => {
    const { harness, chat, repo } = await createChange({ checks: { test: "test ! -e c.txt" } })
    await chat.runShell("mv old.txt new.txt")
    harness.reviewer = runInSequence(
      submitVerdict("REQUEST_CHANGES", { findings: [createMajorFinding("src/b.txt")] }),
      submitVerdict("APPROVE"),
    )
    harness.coder = (coder) => coder.runShell("cat a.txt > src/b.txt; echo d > d.txt")
    expect((await chat.runCommand("/merge --only missing.txt")).errorCode).toBe("INVALID_ARGUMENT")
    expect((await chat.runCommand("/merge --only src new.txt")).status).toBe("merged")
    expect(repo.listChangedFiles(), "landed").toEqual(["new.txt", "old.txt", "src/b.txt"])
    expect(repo.read("src/b.txt"), "the coder's view of a.txt").toBe("one\n")
    expect(harness.reviewerPrompts.join(), "review requests").not.toMatch(/^- (a|c|d)\.txt/m)
    expect(listChangedPaths(chat), "rest").toEqual(["a.txt", "c.txt", "d.txt"])
    expect(chat.worktree.read("a.txt")).toBe("two\n")
    expect(repo.getStatus()).toBe("")
  })

  test("leaves applied files and overlapping edits of the user's outside the selection as they are", async () => {
    const { chat, repo } = await createChange()
    await chat.runCommand("/apply c.txt")
    repo.write({ "a.txt": "the user's\n", "mine.txt": "mine\n" })
    expect((await chat.runCommand("/merge --only src --with-mine mine.txt")).status).toBe("merged")
    expect(repo.listChangedFiles()).toEqual(["mine.txt", "src/b.txt"])
    expect(repo.getStatus()).toBe(" M a.txt\n?? c.txt")
    repo.git("checkout", "a.txt")
    expect((await chat.runCommand("/merge")).status).toBe("merged")
    expect(repo.listChangedFiles()).toEqual(["a.txt", "c.txt"])
    expect(repo.read("a.txt")).toBe("two\n")
  })

  test("stops without a fix round if a check needs the rest, and a retry after a pause keeps the selection", async () => {
    const { harness, chat, repo } = await createChange({ checks: { test: "test ! -e src || test -e c.txt" } })
    expect((await chat.runCommand("/merge --only src")).errorCode).toBe("CHECK_NEEDS_EXCLUDED_PATHS")
    expect(harness.coderPrompts).toHaveLength(0)
    expect(listChangedPaths(chat)).toHaveLength(3)

    harness.reviewer = submitVerdict("BLOCK")
    expect((await chat.runCommand("/merge --only c.txt")).status).toBe("awaiting")
    expect((await chat.runCommand("/decide force")).status).toBe("merged")
    expect(repo.listChangedFiles()).toEqual(["c.txt"])
  })

  test("a retry and the hint of a pause accept a selected rename that the coder has undone", async () => {
    const { harness, chat, repo } = await createChange({ max_review_loops: 2 })
    await chat.runShell("mv old.txt new.txt")
    harness.reviewer = submitVerdict("REQUEST_CHANGES", { findings: [createMajorFinding("c.txt")] })
    harness.coder = (coder) => coder.runShell("mv new.txt old.txt; echo fixed > c.txt")
    expect((await chat.runCommand("/merge --only c.txt new.txt")).text).toContain("/merge --only c.txt --dismiss")
    harness.reviewer = submitVerdict("APPROVE")
    expect((await chat.runCommand("/decide retry")).status).toBe("merged")
    expect(repo.listChangedFiles()).toEqual(["c.txt"])
  })

  test("a selection that the coder reverts is reported as reverted, and the rest is kept", async () => {
    const { harness, chat } = await createChange()
    harness.reviewer = submitVerdict("REQUEST_CHANGES", { findings: [createMajorFinding("c.txt")] })
    harness.coder = (coder) => coder.runShell("rm c.txt")
    expect((await chat.runCommand("/merge --only c.txt")).errorCode).toBe("CHANGE_REVERTED")
    expect(listChangedPaths(chat)).toEqual(["a.txt", "src/b.txt"])
  })
})

describe("/discard-session", () => {
  test("--only removes the paths from the change and its commits, and they can be restored", async () => {
    const { harness, chat } = await createChange()
    await chat.runShell("git add -A && git commit -qm 'Add everything'")
    await chat.runCommand("/discard-session --only src a.txt")
    expect(listChangedPaths(chat)).toEqual(["c.txt"])
    expect(await chat.runShell("cat a.txt; git show --format=%s --name-only")).toBe("one\nAdd everything\n\nc.txt")
    const otherChat = harness.createChat()
    await otherChat.runCommand(`/restore-session ${chat.session.id}-1`)
    expect(listChangedPaths(otherChat)).toEqual(["a.txt", "src/b.txt"])
  })

  test("a restore into a chat whose worktree was evicted also brings back that chat's ignored files", async () => {
    const { chat } = await createHarnessWithChange(undefined, { ".gitignore": "notes.txt\n" })
    await chat.runCommand("/discard-session")
    await chat.write({ "notes.txt": "notes\n" })
    await chat.session.withLock(evictWorktree)
    await chat.runCommand("/restore-session")
    expect(chat.worktree.read("notes.txt")).toBe("notes\n")
  })

  test("an id selects another session or a discarded change, in the chat and on the command line", async () => {
    const { harness, chat, repo } = await createChange()
    const { id } = chat.session
    const otherChat = harness.createChat()
    expect((await otherChat.runCommand(`/session-diff ${id}`)).text).toContain("+two")
    expect((await runProgram(["discard", "--only", "c.txt"], repo.path)).exitCode).toBe(0)
    expect(listChangedPaths(chat)).toEqual(["a.txt", "src/b.txt"])
    await otherChat.runCommand(`/discard-session ${chat.id}`)
    expect(chat.session.hasChange).toBe(false)

    expect((await otherChat.runCommand(`/discard-session ${id}-2`)).errorCode).toBe("NOTHING_TO_DISCARD")
    await otherChat.runCommand(`/discard-session ${id}-2 --purge`)
    expect((await otherChat.runCommand(`/session-diff ${id}-2`)).text, "unconfirmed purge").toContain("+two")
    await otherChat.runCommand(`/discard-session ${id}-2 --purge --yes`)
    expect((await otherChat.runCommand(`/session-diff ${id}-2`)).errorCode).toBe("SESSION_NOT_FOUND")
    expect((await otherChat.runCommand(`/session-diff ${id}-1`)).text, "other discarded change").toContain("c.txt")
  })
})

test("/sessions and /session-diff do not wait for a check that holds the session's lock", async () => {
  const { chat } = await createChange()
  await chat.session.withLock(async (session) => {
    markNeedsCheckout(session)
    expect((await chat.runCommand("/sessions")).text).toContain(session.id)
    expect((await chat.runCommand("/session-diff")).text).toContain("+two")
  })
})

test("/session-diff with an id waits for a session that has yet to capture its edits", async () => {
  const { harness, chat } = await createChange()
  const otherChat = harness.createChat()
  chat.worktree.write({ "a.txt": "uncaptured\n" })
  const { pendingResult } = await chat.session.withLock(async () => {
    const pendingResult = otherChat.runCommand(`/session-diff ${chat.session.id}`)
    await setImmediate()
    return { pendingResult }
  })
  expect((await pendingResult).text).toContain("+uncaptured")
})
