import { existsSync, readdirSync, truncateSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, test } from "vitest"
import { collectGarbage } from "../../../src/session/garbage-collection.ts"
import { getBackupDirectory, MAX_BACKUP_BYTES } from "../../../src/worktree/backup-store.ts"
import { createHarnessWithChange } from "../../helpers/harness.ts"
import { createSettingsFile, openDirectory } from "../../helpers/repo.ts"
import { createHarnessWithUserEdits } from "../../helpers/session/fixtures.ts"

const PROJECT = { "a.txt": "one\n", ".gitignore": "build/\n" }
const CHANGE = { "b.txt": "new\n", "build/release.sh": "echo release\n" }

const findBackupDirectory = (text) => /moved to (.*)/.exec(text)[1]

describe("when the ignore rules change", () => {
  test("copies of the user's ignored files do not land", async () => {
    const { chat, repo } = await createHarnessWithUserEdits({
      ".gitignore": ".env\nnode_modules/\n",
      ".env": "A=1\n",
      "node_modules/x/i.js": "x\n",
    })
    repo.commit(createSettingsFile({ checks: { one: "true", two: "test -e node_modules/x/i.js" } }))
    await chat.write({ "b.txt": "new\n" })
    await chat.runCommand("/merge")
    expect(repo.listChangedFiles()).toEqual(["b.txt"])
  })

  test("an edit to the user's untracked file is kept after the agent ignores it", async () => {
    const { chat, repo } = await createHarnessWithUserEdits({ "local.json": "mine\n" })
    await chat.runShell("echo edited > local.json; echo local.json > .gitignore")
    expect((await chat.runCommand("/merge")).text).toMatch(/overlap.*\n {2}local.json/)
    expect(await chat.runShell("cat local.json")).toBe("edited")
    expect(repo.read("local.json")).toBe("mine\n")
  })

  test("the session's ignored file is backed up when the user commits a file at its path", async () => {
    const { harness, chat, repo } = await createHarnessWithChange(
      { "out.txt": "the agent's\n" },
      { ".gitignore": "out.txt\n" },
    )
    repo.runShell("echo users > out.txt; git add -f out.txt; git commit -qm Out")
    expect(await chat.runShell("cat out.txt")).toBe("users")
    const backupDirectory = /kept in (.*)/.exec(harness.readAuditLog().at(-1).summary)[1]
    expect(repo.runShell(`cat ${backupDirectory}/out.txt`)).toBe("the agent's")
  })

  test("a file that the change untracks is restored after a check on the base tree", async () => {
    const project = {
      "conf.json": "old\n",
      ...createSettingsFile({ checks: { test: "test ! -e .gitignore" }, max_review_loops: 1 }),
    }
    const { chat } = await createHarnessWithChange({ ".gitignore": "conf.json\n" }, project)
    await chat.runShell("git rm -q --cached conf.json; echo new > conf.json")
    expect((await chat.runCommand("/merge")).status).toBe("awaiting")
    expect(chat.worktree.read("conf.json")).toBe("new\n")
  })

  test("the session's ignored files survive a check on the base tree", async () => {
    const files = { ".gitignore": "data/\n", "data/x.db": "rows\n", "bad.txt": "x\n" }
    const { chat } = await createHarnessWithChange(
      files,
      createSettingsFile({ checks: { test: "test ! -e bad.txt" }, max_review_loops: 1 }),
    )
    expect((await chat.runCommand("/merge")).status).toBe("awaiting")
    expect(chat.worktree.read("data/x.db")).toBe("rows\n")
  })
})

describe.each([false, true])("an ignored build directory, when the host changes the cwd: %s", (changesSessionCwd) => {
  test("is named by a discard and comes back with a restore", async () => {
    const { chat } = await createHarnessWithChange(CHANGE, PROJECT, { changesSessionCwd })
    expect((await chat.runCommand("/discard-session")).text).toContain("\n  build\n")
    await chat.runCommand("/restore-session")
    expect(await chat.runShell("cat build/release.sh")).toBe("echo release")
  })

  test("is named by a merge and kept within retention_days", async () => {
    const { harness, chat } = await createHarnessWithChange(CHANGE, PROJECT, { changesSessionCwd })
    const { text } = await chat.runCommand("/merge")
    await collectGarbage(harness.repository)
    expect(text).toContain("\n  build\nThey are kept for 14 days")
    expect(openDirectory(findBackupDirectory(text)).read("build/release.sh")).toBe("echo release\n")
  })
})

test("a merged change's backup expires after retention_days, and an unmerged change's does not", async () => {
  const { harness, chat } = await createHarnessWithChange(CHANGE, {
    ...PROJECT,
    ...createSettingsFile({ retention_days: 0 }),
  })
  const idleChat = harness.createChat()
  await idleChat.write({ "c.txt": "new\n", "build/idle.sh": "echo idle\n" })
  idleChat.session.update({ identity: { lastActiveAt: 0 } })
  const backupDirectory = findBackupDirectory((await chat.runCommand("/merge")).text)
  const { notices } = await collectGarbage(harness.repository)
  await collectGarbage(harness.repository)
  expect(notices[0]).toContain("\n  build\n")
  expect(existsSync(backupDirectory)).toBe(false)
  expect(await idleChat.runShell("cat build/idle.sh")).toBe("echo idle")
})

test("the backup of an idle session without a change expires after retention_days", async () => {
  const project = { ...PROJECT, ...createSettingsFile({ retention_days: 0 }) }
  const { harness, chat } = await createHarnessWithChange({ "build/release.sh": "echo release\n" }, project)
  chat.session.update({ identity: { lastActiveAt: 0 } })
  expect((await collectGarbage(harness.repository)).notices[0]).toContain("\n  build\n")
  await collectGarbage(harness.repository)
  expect(readdirSync(getBackupDirectory(harness.repository))).toEqual([])
})

test("above the size limit, the largest file is deleted and named, and the rest is kept", async () => {
  const { chat } = await createHarnessWithChange({ ...CHANGE, "build/image.bin": "" }, PROJECT)
  truncateSync(chat.worktree.resolvePath("build/image.bin"), MAX_BACKUP_BYTES)
  const { text } = await chat.runCommand("/discard-session")
  expect(text).toContain("limited to 1 GiB:\n  build/image.bin")
  expect(readdirSync(join(findBackupDirectory(text), "build"))).toEqual(["release.sh"])
})
