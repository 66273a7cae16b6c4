import { chmodSync } from "node:fs"
import { join } from "node:path"
import { expect, test, vi } from "vitest"
import { Session } from "../../../src/session/session.ts"
import { createHarnessWithChange, submitVerdict } from "../../helpers/harness.ts"

const countCommits = (repo) => Number(repo.git("rev-list", "--count", "main"))

test("a message during the review keeps the approval, and not even auto_merge lands it before the next /merge", async () => {
  const settings = { ".codeforge/merge-loop.json": '{ "auto_merge": true }' }
  const { harness, chat, repo } = await createHarnessWithChange(undefined, settings)
  harness.reviewer = async (reviewer) => {
    await chat.runTurn(undefined, "Do not land this.")
    return submitVerdict("APPROVE")(reviewer)
  }
  expect((await chat.runCommand("/merge")).status, "the interrupted merge").toBe("approved")
  harness.restart()
  expect((await chat.runCommand("/merge --dry-run")).status, "a dry run").toBe("approved")
  expect(await chat.callTool("session_merge", { action: "merge" }), "a model's merge").toMatch(/codeforge: approved/)
  expect(countCommits(repo), "commits before the second /merge").toBe(1)

  expect((await chat.runCommand("/merge")).status, "the second /merge").toBe("merged")
  expect(harness.reviewerPrompts, "reviews").toHaveLength(1)
})

test("a message between a typed /merge and the model's session_merge call holds the landing", async () => {
  const { harness, chat, repo } = await createHarnessWithChange()
  await harness.codeforge.runCommandOrAuthorizeMerge(chat.id, "merge", "")
  const output = await chat.runTurn(async (model) => {
    const prompt = { hostSessionId: chat.id, agent: "build", messageId: "msg_9", text: "Wait.", joinsRunningTurn: true }
    await harness.codeforge.handlePrompt(prompt)
    return model.callTool("session_merge", { action: "merge" })
  })
  expect(output).toMatch(/codeforge: approved/)
  expect(countCommits(repo)).toBe(1)
})

test.each([
  ["a message", (chat) => chat.runTurn(undefined, "Wait.")],
  ["/merge --cancel", (chat) => chat.runCommand("/merge --cancel")],
])("%s while a commit hook runs stops even a forced merge", async (_name, interrupt) => {
  const { chat, repo } = await createHarnessWithChange()
  // The hook waits until the test has interrupted the merge.
  const flagPath = join(repo.path, ".git", "interrupted")
  repo.write({ ".git/hooks/pre-commit": `#!/bin/sh\nuntil [ -e "${flagPath}" ]; do sleep 0.02; done\n` })
  chmodSync(join(repo.path, ".git/hooks/pre-commit"), 0o755)
  const merge = chat.runCommand("/merge --force")
  await expect.poll(() => chat.session.state.merge.stage, { timeout: 20_000 }).toBe("Landing")
  await interrupt(chat)
  repo.write({ ".git/interrupted": "" })
  expect(await merge).toMatchObject({ status: "failed", errorCode: "MERGE_CANCELLED" })
  expect(countCommits(repo)).toBe(1)
  expect(chat.session.hasChange, "the change is kept").toBe(true)
})

test("finishes a landing of applied files whose update of the session failed", async () => {
  const { chat, repo } = await createHarnessWithChange()
  await chat.runCommand("/apply")
  const { update } = Session.prototype
  const updateSpy = vi.spyOn(Session.prototype, "update").mockImplementation(function (...patches) {
    if (patches.some(({ landing }) => landing)) throw new Error("ENOSPC")
    update.apply(this, patches)
  })
  await chat.runCommand("/merge --force").finally(() => updateSpy.mockRestore())
  await chat.runCommand("/undo-merge")
  expect(countCommits(repo)).toBe(1)
})
