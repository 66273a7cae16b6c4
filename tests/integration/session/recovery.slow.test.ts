import { existsSync } from "node:fs"
import { describe, expect, test } from "vitest"
import { collectGarbage } from "../../../src/session/garbage-collection.ts"
import { refillWorktreePool } from "../../../src/worktree/pool.ts"
import { createHarness, createHarnessWithChange } from "../../helpers/harness.ts"
import { pruneObjects } from "../../helpers/session/fixtures.ts"

test.each([
  ["index", ({ gitDir }) => `echo corrupt > ${gitDir}/index`],
  ["record", ({ id }) => `for file in .git/codeforge/store/sessions/${id}.*; do echo corrupt > $file; done`],
])("garbage collection reports a session with a corrupt %s, and still evicts the others", async (_, createScript) => {
  const { harness, chat: brokenChat, repo } = await createHarnessWithChange()
  const idleChat = harness.createChat()
  await idleChat.write({ "c.txt": "new\n" })
  brokenChat.session.update({ identity: { lastActiveAt: 1 } })
  idleChat.session.update({ identity: { lastActiveAt: 0 } })
  repo.runShell(createScript(brokenChat.session))
  const { reclaimed, failures } = await collectGarbage(harness.repository)
  expect(reclaimed).toEqual([idleChat.session.id])
  expect(failures).toEqual([expect.stringContaining(brokenChat.session.id)])
  expect(brokenChat.worktree.read("b.txt")).toBe("new\n")
})

test("a deleted worktree whose directory holds only a .DS_Store is rebuilt with its change", async () => {
  const { harness, chat, repo } = await createHarnessWithChange()
  await refillWorktreePool(harness.repository)
  repo.runShell(`rm -rf ${chat.worktree.path}; mkdir ${chat.worktree.path}; touch ${chat.worktree.path}/.DS_Store`)
  await chat.runCommand("/merge")
  expect(repo.listChangedFiles()).toEqual(["b.txt"])
})

test("git gc between turns does not break a session without a change", async () => {
  const harness = await createHarness()
  const chat = harness.createChat()
  for (const draft of ["first", "second"]) {
    harness.repo.runShell(`echo ${draft} > mine.txt; sleep 0.1`)
    await chat.runShell("sleep 0.1")
    pruneObjects(harness.repo)
  }
  await chat.write({ "b.txt": "new\n" })
  await chat.runCommand("/merge")
  expect(harness.warnings).toEqual([])
  expect(harness.repo.listChangedFiles()).toEqual(["b.txt"])
})

describe("damaged state", () => {
  test.each([
    ["the worktree deleted by hand", (chat) => `rm -rf ${chat.worktree.path}`],
    ["the worktree and its git directory deleted", (chat) => `rm -rf ${chat.worktree.path} ${chat.session.gitDir}`],
    ["its git directory deleted", (chat) => `rm -rf ${chat.session.gitDir}`],
    [
      "the worktree deleted and partly written again",
      (chat) => `rm -rf ${chat.worktree.path}/{.git,a.txt,b.txt} ${chat.session.gitDir}`,
    ],
    ["the whole data directory deleted", (chat) => `rm -rf ${chat.session.repository.worktreesDirectory}`],
    [
      "a truncated state file",
      (chat) => `printf '{"format":2,"id' > .git/codeforge/store/sessions/${chat.session.id}.json`,
    ],
    ["a truncated audit log", () => `printf '{"format":2,"at' >> .git/codeforge/store/audit.jsonl`],
    [
      "stale locks",
      ({ session }) =>
        `cd .git; mkdir -p codeforge/store/queue/{turn,tickets/1-dead}.lock codeforge/store/locks/${session.id}.lock; touch ${session.gitDir}/index.lock packed-refs.lock ${session.refPrefix}/base.lock codeforge/objects.git/${session.refPrefix}/trees.lock; find . -name '*.lock' -exec touch -t 202001010000 {} +`,
    ],
  ])("the whole change lands despite %s", async (_, script) => {
    const { harness, chat, repo } = await createHarnessWithChange({ "b.txt": "new\n", "c.txt": "new\n" })
    repo.runShell(script(chat))
    harness.restart()
    expect((await chat.runCommand("/merge")).status).toBe("merged")
    expect(repo.listChangedFiles()).toEqual(["b.txt", "c.txt"])
    expect(harness.readAuditLog().at(-1).event).toBe("merged")
  })

  test("writes are denied when a newer version wrote the session's state", async () => {
    const { harness, chat, repo } = await createHarnessWithChange()
    repo.runShell(`sed -i.bak 's/"format":2/"format":99/' .git/codeforge/store/sessions/${chat.session.id}.json`)
    harness.restart()
    await chat.runTurn((model) => model.write("c.txt", "x\n"))
    expect(harness.denials).toMatchObject([{ code: "NEWER_STORAGE_FORMAT" }])
    expect(repo.getStatus()).toBe("")
  })

  test("a merge names the user's index.lock and does not remove it", async () => {
    const { chat, repo } = await createHarnessWithChange()
    repo.runShell("touch -t 202001010000 .git/index.lock")
    expect((await chat.runCommand("/merge")).text).toContain(repo.resolvePath(".git/index.lock"))
    expect(existsSync(repo.resolvePath(".git/index.lock"))).toBe(true)
    expect(repo.countCommits()).toBe(1)
  })
})
