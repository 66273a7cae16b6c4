import { existsSync, readdirSync } from "node:fs"
import { describe, expect, test } from "vitest"
import { hasPendingWrite } from "../../../src/merge/land/transaction.ts"
import { collectGarbage } from "../../../src/session/garbage-collection.ts"
import { createHarnessWithChange, submitVerdict } from "../../helpers/harness.ts"
import { createSettingsFile } from "../../helpers/repo.ts"
import { pruneObjects } from "../../helpers/session/fixtures.ts"

const PROJECT = { "a.txt": "one\n", ".gitignore": ".env\nnode_modules/\n" }

describe.each([false, true])("when the host changes the session's cwd: %s", (changesSessionCwd) => {
  test("a restored change has its ignored files and is rebased onto the user's new commits", async () => {
    const { chat, repo } = await createHarnessWithChange({ "b.txt": "new\n", ".env": "KEY=1\n" }, PROJECT, {
      changesSessionCwd,
    })
    expect((await chat.runCommand("/discard-session")).text).toContain("for 14 days")
    expect(repo.git("branch", "--format=%(refname:short)")).toBe("main")
    expect(await chat.runShell("ls -A")).toBe(".git\n.gitignore\na.txt")
    repo.commit({ "u.txt": "u\n" })
    pruneObjects(repo)
    await chat.runCommand("/restore-session")
    expect(await chat.runShell("cat b.txt .env u.txt")).toBe("new\nKEY=1\nu")
  })

  test("an edit to a copied ignored file survives a discard, a restore and the next sync", async () => {
    const { chat, repo } = await createHarnessWithChange(undefined, PROJECT, { changesSessionCwd })
    repo.write({ ".env": "A=1\n" })
    await chat.runShell("echo B=2 >> .env")
    await chat.runCommand("/discard-session")
    await chat.runCommand("/restore-session")
    expect(await chat.runShell("cat .env")).toBe("A=1\nB=2")
    expect((await chat.runCommand("/discard-session")).text, "the next id").toContain(`${chat.session.id}-2`)
  })

  test("a merge removes the dependencies that the agent installed", async () => {
    const { chat, repo } = await createHarnessWithChange(undefined, PROJECT, { changesSessionCwd })
    repo.write({ "node_modules/users.js": "x\n" })
    await chat.runShell("touch node_modules/agents.js")
    await chat.runCommand("/merge")
    expect(await chat.runShell("ls node_modules")).toBe("users.js")
  })

  test("an idle worktree is evicted, and is recreated with its commits and ignored files", async () => {
    const { harness, chat, repo } = await createHarnessWithChange({ "b.txt": "new\n", ".env": "KEY=1\n" }, PROJECT, {
      changesSessionCwd,
    })
    await chat.runShell("git add b.txt; git commit -qm 'By the agent'; echo more > c.txt")
    expect((await collectGarbage(harness.repository)).reclaimed).toEqual([])
    chat.session.update({ identity: { lastActiveAt: 0 } })
    await harness.codeforge.maintenance.run()
    expect(changesSessionCwd ? readdirSync(chat.worktree.path) : existsSync(chat.worktree.path)).toEqual(
      changesSessionCwd ? [] : false,
    )
    expect((await chat.runCommand("/sessions")).text).toContain("2 files")
    pruneObjects(repo)
    expect(await chat.runShell("cat b.txt c.txt .env; git log -1 --format=%s")).toBe("new\nmore\nKEY=1\nBy the agent")
  })
})

test("a rejection still blocks a change that is restored into another chat", async () => {
  const { harness, chat } = await createHarnessWithChange()
  harness.reviewer = submitVerdict("BLOCK")
  await chat.callTool("session_merge", { action: "merge" })
  await chat.runCommand("/discard-session")
  harness.reviewer = submitVerdict("APPROVE")
  const other = harness.createChat()
  await other.runCommand(`/restore-session ${chat.id}`)
  expect(await other.callTool("session_merge", { action: "merge" })).toContain("the reviewer blocked this change")
  expect(harness.reviewerPrompts).toHaveLength(1)
})

test("a discarded change expires, and a deleted chat's change does not", async () => {
  const { harness, chat, repo } = await createHarnessWithChange(undefined, createSettingsFile({ retention_days: 0 }))
  const deleted = harness.createChat()
  await deleted.write({ "d.txt": "kept\n" })
  await chat.runCommand("/discard-session")
  await harness.codeforge.handleDeletion(deleted.id)
  expect((await collectGarbage(harness.repository)).expired).toEqual([`${chat.session.id}-1`])
  pruneObjects(repo)
  await chat.runCommand(`/restore-session ${deleted.session.id}-1`)
  expect(await chat.runShell("cat d.txt")).toBe("kept")
  expect(deleted.session.exists).toBe(false)
})

test("deleting a chat finalizes its interrupted write, whose record would prevent all pruning", async () => {
  const { harness, chat, repo } = await createHarnessWithChange()
  const { baseTree: from, workTree: to } = chat.session.revisions
  const write = { hostSessionId: chat.id, startedAt: 0, from, to, event: "applied", summary: "b.txt", completed: true }
  repo.write({ [`.git/codeforge/store/pending-writes/${chat.session.id}.json`]: JSON.stringify(write) })
  expect(hasPendingWrite(chat.session), "before the deletion").toBe(true)
  await harness.codeforge.handleDeletion(chat.id)
  expect(hasPendingWrite(chat.session), "after the deletion").toBe(false)
  expect(chat.session.exists).toBe(false)
})

test("--purge deletes the change only with --yes", async () => {
  const { chat, repo } = await createHarnessWithChange({ "b.txt": "new\n", ".env": "KEY=1\n" }, PROJECT)
  expect((await chat.runCommand("/discard-session --purge")).text).toMatch(/ignored.*--purge --yes/s)
  expect(chat.session.hasChange).toBe(true)
  expect((await chat.runCommand("/discard-session --purge --yes")).text).toContain(".env")
  expect((await chat.runCommand("/restore-session")).status).toBe("failed")
  expect(repo.git("for-each-ref", "refs/codeforge")).toBe("")
})

test("a model's discard takes effect only if the user confirms it", async () => {
  const { harness, chat } = await createHarnessWithChange()
  harness.confirmsDialogs = false
  await chat.callTool("session_merge", { action: "discard" })
  expect(chat.session.hasChange).toBe(true)
  harness.confirmsDialogs = true
  await chat.callTool("session_merge", { action: "discard" })
  expect(chat.session.hasChange).toBe(false)
})

test("a fork gets a copy of the change, and /sessions names the files that both sessions change", async () => {
  const { harness, chat } = await createHarnessWithChange()
  const fork = harness.createChat()
  await harness.codeforge.handleFork(fork.id, chat.id)
  await fork.runShell("echo forked >> b.txt")
  expect(chat.worktree.read("b.txt")).toBe("new\n")
  expect(fork.worktree.read("b.txt")).toBe("new\nforked\n")
  expect((await chat.runCommand("/sessions")).text).toMatch(/more than one session:\n {2}b.txt \(\w{8}, \w{8}\)/)
  expect((await fork.runCommand("/session-diff")).text).toMatch(
    new RegExp(`Worktree: ${fork.worktree.path}.*\\+forked`, "s"),
  )
})

test("/restore-session with a live session's id moves its change to this chat", async () => {
  const { harness, chat, repo } = await createHarnessWithChange()
  const next = harness.createChat()
  await next.runCommand(`/restore-session ${chat.session.id}`)
  await next.runCommand("/merge")
  expect(repo.listChangedFiles()).toEqual(["b.txt"])
  expect(chat.session.hasChange).toBe(false)
})
