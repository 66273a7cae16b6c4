import { expect, test } from "vitest"
import { applyUnreviewedChanges } from "../../../src/merge/apply.ts"
import { acquireMergeLock } from "../../../src/merge/land/transaction.ts"
import { createHarnessWithChange } from "../../helpers/harness.ts"

test("does not mark a file as applied when the user saves it during the apply", async () => {
  const { harness, chat, repo } = await createHarnessWithChange({ "a.txt": "agent\n" })
  const release = await acquireMergeLock(harness.repository)
  const applying = applyUnreviewedChanges(chat.session, [])
  await expect
    .poll(() => repo.runShell(`ls ${harness.repository.stateDirectory}/queue/tickets`).split("\n"), { timeout: 20_000 })
    .toHaveLength(2)
  repo.runShell("echo draft > a.txt")
  await release()

  await expect(applying).rejects.toMatchObject({ code: "CHECKOUT_CHANGED", details: ["a.txt"] })
  expect(chat.session.state.change.includedUncommittedPaths).toEqual({})
  expect((await chat.runCommand("/merge")).errorCode).toBe("UNCOMMITTED_EDITS_OVERLAP")
  expect(repo.countCommits()).toBe(1)
  expect(repo.read("a.txt")).toBe("draft\n")
})
