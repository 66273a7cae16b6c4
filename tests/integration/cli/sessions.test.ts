import { existsSync, readdirSync } from "node:fs"
import { expect, test } from "vitest"
import { deleteSession } from "../../../src/session/index.ts"
import { runCli } from "../../helpers/cli/support.ts"
import { createHarnessWithChange, createMajorFinding, runInSequence, submitVerdict } from "../../helpers/harness.ts"
import { createRepo, createSettingsFile } from "../../helpers/repo.ts"

test("infers an omitted id only from the working directory or a single matching session", async () => {
  const { harness, chat, repo } = await createHarnessWithChange()
  chat.worktree.write({ "b.txt": "edited by hand\n" })
  expect((await runCli(repo, "diff")).text).toMatch(
    /^diff --git a\/b.txt b\/b.txt\nnew file mode 100644\nindex .*\n--- \/dev\/null\n\+\+\+ b\/b.txt\n@@ -0,0 \+1 @@\n\+edited by hand\n$/,
  )

  const other = harness.createChat()
  await other.write({ "b.txt": "another\n" })
  expect(await runCli(repo, "diff", "--json")).toMatchObject({
    exitCode: 3,
    json: { code: "AMBIGUOUS_SESSION", error: expect.stringContaining(other.session.id) },
  })
  expect((await runCli(other.worktree, "diff")).text).toContain("+another")
  expect((await runCli(repo, "diff", chat.id)).text).toContain("+edited")
  expect((await runCli(repo, "sessions", "--json")).json.sharedFiles).toMatchObject([{ path: "b.txt" }])

  const unchanged = harness.createChat()
  await unchanged.runShell("ls")
  expect((await runCli(unchanged.worktree, "path")).text.trim()).toBe(unchanged.worktree.path)
})

test("clean removes an idle worktree, and path recreates it", async () => {
  const { harness, chat, repo } = await createHarnessWithChange()
  const recent = harness.createChat()
  await recent.write({ "c.txt": "busy\n" })
  chat.session.update({ identity: { lastActiveAt: Date.now() - 3_600_000 } })
  expect((await runCli(repo, "clean", "--json")).json).toEqual({
    reclaimed: [chat.session.id],
    expired: [],
    failures: [],
  })
  expect(existsSync(chat.worktree.path)).toBe(false)

  expect((await runCli(repo, "path", chat.session.id)).text).toBe(`${chat.worktree.path}\n`)
  expect(chat.worktree.read("b.txt")).toBe("new\n")
  expect(recent.worktree.read("c.txt")).toBe("busy\n")
})

test("clean exits with 3 when a step fails", async () => {
  const repo = createRepo()
  await runCli(repo, "sessions")
  repo.write({ ".git/codeforge/store/sessions/0123abcd.json": "{" })
  expect(await runCli(repo, "clean", "--json")).toMatchObject({
    exitCode: 3,
    json: { failures: [expect.stringContaining("0123abcd")] },
  })
})

test("clean empties a worktree that is a host session's working directory, and the next turn restores it", async () => {
  const { chat, repo } = await createHarnessWithChange(undefined, undefined, { changesSessionCwd: true })
  chat.session.update({ identity: { lastActiveAt: Date.now() - 3_600_000 } })
  expect((await runCli(repo, "clean", "--json")).json.reclaimed).toEqual([chat.session.id])
  expect(readdirSync(chat.worktree.path)).toEqual([])
  expect(await chat.runShell("cat b.txt")).toBe("new")
})

test("diff and log accept discarded work, and restore returns it to its chat", async () => {
  const { chat, repo } = await createHarnessWithChange()
  await chat.runCommand("/discard-session")
  expect((await runCli(repo, "diff", `${chat.session.id}-1`)).text).toContain("+new")
  expect((await runCli(repo, "log", `${chat.session.id}-1`)).text).toContain("discarded")
  await chat.session.withLock(deleteSession)
  expect((await runCli(repo, "restore")).text, "after garbage collection").toContain("back in the chat")
  expect((await chat.runCommand("/merge")).status).toBe("merged")
  expect(repo.read("b.txt")).toBe("new\n")
})

test("restore turns a deleted chat's work into a session that another chat can take over", async () => {
  const { harness, chat, repo } = await createHarnessWithChange()
  await harness.codeforge.handleDeletion(chat.id)
  const { text } = await runCli(repo, "restore", chat.id)
  expect(text).toContain(chat.worktree.path)
  chat.worktree.write({ "c.txt": "by hand\n" })

  const newChat = harness.createChat()
  await newChat.runCommand(/\/restore-session \w+/.exec(text)[0])
  await newChat.runCommand("/merge")
  expect(repo.listChangedFiles()).toEqual(["b.txt", "c.txt"])
})

test("decide stores an answer, and refuses force, discard and an outdated question", async () => {
  const { harness, chat, repo } = await createHarnessWithChange()
  harness.reviewer = runInSequence(submitVerdict("BLOCK"), submitVerdict("APPROVE"))
  await chat.runCommand("/merge")
  const { id, state } = chat.session
  expect((await runCli(repo, "sessions")).text).toContain(`--question ${state.question.id}`)
  for (const args of [["force"], [id, "2"], [id], ["9"], ["typo", "1"], ["1", "--question", "other"]])
    expect((await runCli(repo, "decide", ...args)).exitCode, args.join(" ")).toBe(3)
  chat.worktree.write({ "b.txt": "edited\n" })
  expect((await runCli(repo, "decide", "1")).text).toContain("outdated")
  chat.worktree.write({ "b.txt": "new\n" })

  expect((await runCli(repo, "decide", id, "1", "--question", state.question.id)).exitCode).toBe(0)
  expect(repo.countCommits()).toBe(1)
  await chat.runTurn()
  expect(chat.notice).toContain("tried again")
})

test("log shows each round's report and usage, and their totals", async () => {
  const { harness, chat, repo } = await createHarnessWithChange(undefined, createSettingsFile({ checks: {} }))
  harness.reviewer = runInSequence(
    submitVerdict("REQUEST_CHANGES", { findings: [createMajorFinding("b.txt", "Too new.")] }),
    submitVerdict("APPROVE"),
  )
  harness.coder = (coder) => coder.write("b.txt", "old\n")
  await chat.runCommand("/merge")

  expect((await runCli(repo, "log", chat.id)).text).toMatch(/round 1[\s\S]*Too new\.[\s\S]*round 2[\s\S]*Total: 2/)
  expect((await runCli(repo, "log", "--short")).text).not.toContain("Too new.")
  const { totals } = (await runCli(repo, "log", "--json")).json
  expect(totals).toMatchObject({ reviews: 2, fixes: 1, merges: 1, forced: 0, requests: 3 })
  expect(totals.tokens).toBe([...harness.reviewerPrompts, ...harness.coderPrompts].join("").length)
  expect(await runCli(repo, "log", "ffffffff", "--json")).toMatchObject({
    exitCode: 3,
    json: { code: "SESSION_NOT_FOUND" },
  })
})

test("adr-check checks the working tree that it runs in", async () => {
  expect((await runCli(createRepo(), "adr-check", "--json")).json).toMatchObject({ ok: true, checked: false })
  const { chat, repo } = await createHarnessWithChange({ "docs/adr/use-git.md": "# No front matter\n" })
  await chat.runCommand("/adr-init")
  expect(await runCli(chat.worktree, "adr-check")).toMatchObject({
    exitCode: 1,
    text: expect.stringContaining("docs/adr/use-git.md"),
  })
  expect((await runCli(repo, "adr-check")).exitCode).toBe(0)
})
