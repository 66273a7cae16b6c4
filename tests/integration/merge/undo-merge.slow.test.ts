import { expect, test } from "vitest"
import { createHarnessWithChange } from "../../helpers/harness.ts"
import { createTempDirectory } from "../../helpers/repo.ts"

const listChangedPaths = ({ session }) => session.state.change.files.map(({ path }) => path)

test("moves the target back, keeps the user's edits, and joins the landed change with later work", async () => {
  const { harness, chat, repo } = await createHarnessWithChange({ "b.txt": "new\n" })
  expect((await chat.runCommand("/undo-merge")).errorCode, "before a landing").toBe("NOTHING_TO_UNDO")
  repo.write({ "mine.txt": "mine\n" })
  await chat.runCommand("/merge --with-mine")
  await chat.write({ "c.txt": "later\n" })
  repo.runShell("echo staged > a.txt; git add a.txt; echo edited > b.txt")
  expect((await chat.runCommand("/undo-merge")).errorCode).toBe("UNCOMMITTED_EDITS_OVERLAP")
  repo.git("checkout", "b.txt")

  expect((await chat.runCommand("/undo-merge")).status).toBe("done")
  expect(repo.countCommits()).toBe(1)
  expect(repo.getStatus()).toBe("M  a.txt\n?? mine.txt")
  expect(harness.readAuditLog().at(-1).event).toBe("undone")
  expect((await chat.runCommand("/undo-merge")).errorCode, "a second time").toBe("NOTHING_TO_UNDO")
  await chat.runTurn()
  await chat.runCommand("/merge")
  expect(repo.listChangedFiles()).toEqual(["b.txt", "c.txt", "mine.txt"])
})

test("moves back a target that is not checked out", async () => {
  const { chat, repo } = await createHarnessWithChange()
  repo.git("branch", "release")
  await chat.runCommand("/merge --into release")
  await chat.runCommand("/undo-merge")
  expect(repo.countCommits("release")).toBe(1)
  expect(chat.session.state.change).toMatchObject({ target: "release", files: [{ path: "b.txt" }] })
})

test.each([
  ["the target has moved", "git commit -q --allow-empty -m Later"],
  ["a remote-tracking branch has it", "git push -q origin main"],
  ["only the remote has it", "git push -q origin main; git update-ref -d refs/remotes/origin/main"],
])("makes the revert the session's change if %s", async (_condition, script) => {
  const { chat, repo } = await createHarnessWithChange()
  const remote = createTempDirectory()
  repo.runShell(`git init -q --bare ${remote}; git remote add origin ${remote}`)
  await chat.runCommand("/merge")
  repo.runShell(script)
  const tip = repo.git("rev-parse", "main")
  expect((await chat.runCommand("/undo-merge")).status).toBe("done")
  expect(repo.git("rev-parse", "main"), "tip").toBe(tip)
  expect(listChangedPaths(chat)).toEqual(["b.txt"])
  expect((await chat.runCommand("/undo-merge")).errorCode, "with a change").toBe("SESSION_HAS_CHANGE")
  await chat.runCommand("/merge")
  expect(repo.read("b.txt")).toBeUndefined()
})
