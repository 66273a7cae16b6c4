// Opens a store that the last format-1 release wrote. tests/fixtures/format-1/generate.ts describes its sessions.

import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, onTestFinished, test, vi } from "vitest"
import { listDiscardedChanges } from "../../../src/session/discard.ts"
import { openRepository } from "../../../src/session/repository.ts"
import { deriveSessionId, Session } from "../../../src/session/session.ts"
import { openAuditLog } from "../../../src/storage/audit-log.ts"
import { acquireFifoLock, acquireLock } from "../../../src/storage/locks.ts"
import { extractFixture, readEntries } from "../../fixtures/format-1/archive.ts"
import { createHarness, createHarnessWithChange } from "../../helpers/harness.ts"
import { createTempDirectory, openDirectory } from "../../helpers/repo.ts"
import { pruneObjects } from "../../helpers/session/fixtures.ts"

const readJson = (...segments) => JSON.parse(readFileSync(join(...segments), "utf8"))
const getSessionPath = (stateDirectory, id) => join(stateDirectory, "sessions", `${deriveSessionId(id)}.json`)

async function openFixture() {
  const fixture = extractFixture(createTempDirectory())
  const repo = openDirectory(fixture.checkout)
  return { ...fixture, repo, harness: await createHarness(repo) }
}

function readPlanStatuses(stateDirectory) {
  const plans = readdirSync(join(stateDirectory, "plans")).map((name) => readJson(stateDirectory, "plans", name))
  return Object.fromEntries(plans.map(({ title, status }) => [title, status]))
}

test("converts every record and directory, and the schemas drop no converted field", async () => {
  const { stateDirectory, worktreesDirectory, harness } = await openFixture()
  expect(harness.repository.worktreesDirectory).toBe(worktreesDirectory)
  const files = { ...readEntries(stateDirectory, "."), ...readEntries(worktreesDirectory, ".") }
  expect(JSON.stringify(files)).not.toMatch(/format\\":1|\/(kept|spares|passes)\/|journal|data-folder/)

  const sessions = Session.listAll(harness.repository)
  expect(sessions).toHaveLength(10)
  for (const { hostSessionId, state } of sessions) {
    expect({ format: 2, ...state }).toEqual(readJson(getSessionPath(stateDirectory, hostSessionId)))
  }
  const [discardedChange] = listDiscardedChanges(harness.repository)
  const storedChange = readJson(stateDirectory, "discarded", `${discardedChange.name}.json`)
  expect({ format: 2, ...discardedChange }).toEqual(storedChange)
})

test("leaves only refs to the user's own commits, and their git gc loses nothing", async () => {
  const { checkout, worktreesDirectory } = extractFixture(createTempDirectory())
  const repo = openDirectory(checkout)
  const id = deriveSessionId("ses_approved")
  const stashCommit = openDirectory(join(worktreesDirectory, id)).runShell("git add -A; git stash create; git reset -q")
  repo.git("update-ref", "--create-reflog", "-m", "An agent's entry", `refs/codeforge/${id}/stash`, stashCommit)
  const harness = await createHarness(repo)
  expect(repo.git("for-each-ref", "--format=%(refname)").replace(/^refs\/codeforge\/.*\/base\n/gm, "")).toBe(
    "refs/heads/main",
  )
  expect(repo.git("rev-list", "--objects", "--all")).toBe(repo.git("rev-list", "--objects", "main"))
  expect(repo.git("worktree", "list").split("\n")).toHaveLength(1)

  pruneObjects(repo)
  expect(await harness.createChat("ses_approved").runShell("git stash list; git show stash:approved.txt")).toBe(
    "stash@{0}: An agent's entry\napproved",
  )
  expect(await harness.createChat("ses_live").runShell("git log --format=%s -- live.txt")).toBe("Agent commit")
  const discardedChat = harness.createChat("ses_discarded")
  await discardedChat.runCommand("/restore-session")
  expect(discardedChat.worktree.read("discarded.txt")).toBe("discarded\n")
  expect((await harness.createChat("ses_landing").runCommand("/merge")).status).toBe("merged")
  expect(repo.read("landing-3.txt")).toBe("3\n")
})

test("keeps the audit log, the plans and the lessons", async () => {
  const { stateDirectory, harness } = await openFixture()
  const events = openAuditLog(stateDirectory).read()
  expect(events.map(({ event }) => event).join(" ")).toBe(
    "review merged applied review question review discarded external-write isolation review",
  )
  expect(events[0]).toMatchObject({ sessionId: deriveSessionId("ses_merged"), timestamp: expect.stringMatching(/Z$/) })
  expect(readPlanStatuses(stateDirectory)).toEqual({
    "merged plan": "merged",
    "open plan": "open",
    "discarded plan": "discarded",
  })
  const chat = harness.createChat(undefined, "codeforge")
  expect(await chat.callTool("smart_search", { query: "passwords" })).toContain("Never log passwords.")
  expect(await chat.callTool("smart_search", { query: "open plan" })).toContain("Steps of the open plan.")
})

test("finishes the interrupted landing", async () => {
  const { repo, harness } = await openFixture()
  expect(repo.read("landing-3.txt")).toBeUndefined()
  expect((await harness.createChat("ses_landing").runCommand("/merge")).status).toBe("merged")
  expect(repo.git("show", "--format=", "--name-only")).toBe("landing-1.txt\nlanding-2.txt\nlanding-3.txt")
  expect(repo.read("landing-3.txt")).toBe("3\n")
  expect(harness.reviewerPrompts).toEqual([])
})

test("a live session keeps its commit, applied file, ignored file and undone turn", async () => {
  const { repo, harness } = await openFixture()
  const chat = harness.createChat("ses_live")
  expect(chat.worktree.read("undone.txt")).toBeUndefined()
  await harness.codeforge.handleUndo(chat.id, undefined)
  expect(await chat.runShell("cat undone.txt live.local; git log --format=%s -- live.txt")).toBe(
    "undone\nsecret\nAgent commit",
  )
  expect((await chat.runCommand("/merge")).status).toBe("merged")
  expect(repo.git("show", "--format=", "--name-status", "--find-renames").split("\n")).toEqual([
    "A\tapplied.txt",
    "A\tlive.txt",
    "R100\tmerged.txt\trenamed.txt",
    "A\tundone.txt",
  ])
})

test("a paused merge stays blocked, and resumes with its arguments and its plan", async () => {
  const { repo, harness, stateDirectory } = await openFixture()
  const chat = harness.createChat("ses_paused")
  expect(await chat.callTool("session_merge", { action: "merge" })).toContain("codeforge: awaiting")
  expect((await chat.runCommand("/decide retry")).status).toBe("merged")
  expect(repo.git("log", "-1", "--format=%s")).toBe("Resumed after the upgrade")
  expect(readPlanStatuses(stateDirectory)["open plan"]).toBe("merged")
})

test("an approved change lands without a second review", async () => {
  const { repo, harness } = await openFixture()
  expect((await harness.createChat("ses_approved").runCommand("/merge")).status).toBe("merged")
  expect(repo.read("approved.txt")).toBe("approved\n")
  expect(harness.reviewerPrompts).toEqual([])
})

test("an unresolved conflict still blocks a forced merge", async () => {
  const { repo, harness } = await openFixture()
  const result = await harness.createChat("ses_conflicted").runCommand("/merge --force")
  expect(result).toMatchObject({ status: "failed", text: expect.stringContaining("shared.txt") })
  expect(repo.read("shared.txt")).toBe("user\n")
})

test("a discarded change and an evicted worktree come back with their ignored files", async () => {
  const { harness } = await openFixture()
  const discardedChat = harness.createChat("ses_discarded")
  await discardedChat.runCommand("/restore-session")
  expect(await discardedChat.runShell("cat discarded.*")).toBe("ignored file of a discarded change\ndiscarded")
  expect(await harness.createChat("ses_evicted").runShell("cat evicted.*")).toBe(
    "ignored file of an evicted worktree\nevicted",
  )
})

test("an inactive session reopens without a change, and an unisolated one stays unisolated", async () => {
  const { harness } = await openFixture()
  const inactiveChat = harness.createChat("ses_inactive")
  expect(await inactiveChat.runShell("git branch --show-current")).toBe(inactiveChat.session.branch)
  expect(inactiveChat.session.hasChange).toBe(false)
  expect(harness.createChat("ses_unisolated").session.state.identity.isolated).toBe(false)
})

test("converts the mirror of a damaged record", async () => {
  const { checkout, stateDirectory } = extractFixture(createTempDirectory())
  writeFileSync(getSessionPath(stateDirectory, "ses_approved"), '{"format":1,"fi')
  const session = new Session(await openRepository(checkout), "ses_approved")
  expect(session.state.review.records).toMatchObject([{ verdict: "APPROVE" }])
})

test("reads a format-1 session state that was written after the migration", async () => {
  const { checkout, stateDirectory, harness } = await openFixture()
  const record = { format: 1, id: deriveSessionId("ses_new"), chatId: "ses_new", checkout, title: "Old" }
  writeFileSync(getSessionPath(stateDirectory, "ses_new"), JSON.stringify(record))
  expect(harness.createChat("ses_new").session.state.identity.title).toBe("Old")
})

test("both a migrated and a new store have the files at which format-1 processes stop", async () => {
  const { chat } = await createHarnessWithChange()
  for (const { stateDirectory } of [await openFixture(), chat.session.repository]) {
    expect(readJson(stateDirectory, "deliveries/.format.json")).toEqual({ format: 2 })
    expect(readJson(stateDirectory, "sessions/.format.json")).toEqual({ format: 2 })
  }
})

test.each([
  ["a session's lock", (directory) => acquireLock(join(directory, "locks", deriveSessionId("ses_live")))],
  ["the merge lock", (directory) => acquireFifoLock(join(directory, "queue"))],
])("changes nothing while a format-1 process holds %s", async (_name, acquire) => {
  const { checkout, stateDirectory } = extractFixture(createTempDirectory())
  const filesBefore = readEntries(stateDirectory, ".")
  const release = await acquire(stateDirectory)
  const timeoutSpy = vi.spyOn(AbortSignal, "timeout").mockReturnValueOnce(AbortSignal.abort())
  onTestFinished(() => timeoutSpy.mockRestore())
  await expect(openRepository(checkout)).rejects.toMatchObject({ code: "MIGRATION_BLOCKED" })
  expect(readEntries(stateDirectory, ".")).toEqual(filesBefore)

  await release()
  await Promise.all([openRepository(checkout), openRepository(checkout)])
  expect(existsSync(join(stateDirectory, "format.json"))).toBe(true)
})

test("refuses a store that a later version has migrated", async () => {
  const { checkout, stateDirectory } = extractFixture(createTempDirectory())
  writeFileSync(join(stateDirectory, "format.json"), '{"format":3}')
  await expect(openRepository(checkout)).rejects.toMatchObject({ code: "NEWER_STORAGE_FORMAT" })
})
