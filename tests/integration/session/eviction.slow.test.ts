import { readdirSync } from "node:fs"
import { expect, test } from "vitest"
import { collectGarbage } from "../../../src/session/garbage-collection.ts"
import { createHarness } from "../../helpers/harness.ts"
import { createRepo, createSettingsFile } from "../../helpers/repo.ts"

const PROJECT = { "src/a.txt": "one\n", ".gitignore": "node_modules/\n" }

test.skipIf(process.platform !== "linux")(
  "beyond four worktrees with dependencies, only a reproducible one is evicted, and its merge has the dependencies",
  async () => {
    const settings = createSettingsFile({ checks: { test: "test -f node_modules/x/deep/i.js" } })
    const harness = await createHarness(createRepo({ ...PROJECT, ...settings }))
    harness.repo.write({ "node_modules/x/deep/i.js": "1\n" })
    const [idleChat, patchedChat, busyChat] = [harness.createChat(), harness.createChat(), harness.createChat()]
    await idleChat.write({ "b.txt": "new\n" })
    await patchedChat.runShell("sleep 0.02; echo 2 > node_modules/x/deep/i.js; touch c.txt")
    await busyChat.runTurn(async () => {
      for (let index = 0; index < 4; index++) await harness.createChat().write({ "d.txt": "new\n" })
      expect((await collectGarbage(harness.repository)).reclaimed).toEqual([idleChat.session.id])
    })
    expect((await idleChat.runCommand("/merge")).status).toBe("merged")
  },
)

test.each([
  ["at the root", "", {}, true],
  ["in a subdirectory", "src", {}, false],
  ["in a project with an opencode.json", "", { "opencode.json": "{}" }, false],
])("without the host, the worktree of a landed chat %s is emptied only if the chat can continue", async (...row) => {
  const [, subdirectory, files, isEmptied] = row
  const repo = createRepo({ ...PROJECT, ...files })
  const directory = subdirectory ? repo.resolvePath(subdirectory) : repo.path
  const chat = (await createHarness(repo, { directory, changesSessionCwd: true })).createChat()
  await chat.write({ "b.txt": "new\n" })
  await chat.runCommand("/merge --force")
  await collectGarbage(chat.session.repository, { eager: true })
  expect(readdirSync(chat.worktree.path).length === 0, "is empty").toBe(isEmptied)
  expect(await chat.runShell("cat b.txt")).toBe("new")
})
