import { describe, expect, test } from "vitest"
import { createHarness, createHarnessWithChange } from "../../helpers/harness.ts"
import { createRepo } from "../../helpers/repo.ts"
import { createLines } from "../../helpers/session/fixtures.ts"

describe("undo", () => {
  test.each([true, false])(
    "reverts and reapplies the agent's turns and keeps the user's edits (isolated: %s)",
    async (isolated) => {
      const harness = await createHarness(createRepo({ "a.txt": createLines() }))
      const chat = harness.createChat()
      const files = isolated ? chat.worktree : harness.repo
      if (!isolated) await chat.runCommand("/isolate off")
      await chat.runShell("sed -i.bak '1s/.*/first/' a.txt; rm a.txt.bak")
      harness.repo.runShell("sed -i.bak '12s/.*/user/' a.txt; mv a.txt.bak mine.txt")
      await chat.write({ "b.txt": "second\n" })

      await harness.codeforge.handleUndo(chat.id, chat.messageIds[1])
      expect(files.read("a.txt")).toBe(createLines({ 1: "first", 12: "user" }))
      expect(files.read("b.txt")).toBeUndefined()
      await harness.codeforge.handleUndo(chat.id, chat.messageIds[0])
      expect(files.read("a.txt")).toBe(createLines({ 12: "user" }))
      expect(files.read("mine.txt")).toBeDefined()
      await harness.codeforge.handleUndo(chat.id, undefined)
      expect(files.read("a.txt")).toBe(createLines({ 1: "first", 12: "user" }))
      expect(files.read("b.txt")).toBe("second\n")
    },
  )

  test("reverts only the turns after the last landing", async () => {
    const { harness, chat, repo } = await createHarnessWithChange()
    await chat.runCommand("/merge")
    await chat.write({ "c.txt": "more\n" })
    await harness.codeforge.handleUndo(chat.id, chat.messageIds[0])
    expect(chat.session.hasChange).toBe(false)
    expect(chat.worktree.read("b.txt")).toBe("new\n")
    expect(repo.read("b.txt")).toBe("new\n")
  })
})

test("an undo past a landing keeps the commit and suggests /undo-merge", async () => {
  const { harness, chat, repo } = await createHarnessWithChange()
  await chat.runCommand("/merge")
  await harness.codeforge.handleUndo(chat.id, chat.messageIds[0])
  expect(harness.warnings).toEqual([expect.stringContaining("/undo-merge")])
  expect(repo.countCommits()).toBe(2)
  expect(chat.session.hasChange).toBe(false)
})
