// Uncommitted edits that leave the checkout: the user's own, and those that /apply copied there.
import { expect, test, vi } from "vitest"
import { JsonStore } from "../../../src/storage/index.ts"
import { createHarnessWithChange } from "../../helpers/harness.ts"
import { addRemote, createHarnessWithUserEdits } from "../../helpers/session/fixtures.ts"

const LINES = "1\n2\n3\n4\n5\n"

test.each([
  ["the user has committed it", (_chat, repo) => repo.runShell("git stash pop -q; git commit -qam Mine")],
  ["the change has ended", (chat) => chat.runCommand("/discard-session")],
])("a stashed edit in a commit of the agent's blocks its pushes until %s", async (_, releaseEdit) => {
  const { chat, repo } = await createHarnessWithUserEdits({})
  addRemote(repo)
  repo.write({ "a.txt": "mine\n" })
  await chat.runShell("echo b > b.txt; git add .; git commit -qm All; git branch all")
  repo.git("stash", "-q")
  expect(await chat.runShell("git push -q origin all")).toContain("uncommitted work")
  await releaseEdit(chat, repo)
  const command = "printf 'mine\\nmore\\n' > a.txt; git commit -qam More; git push -q origin HEAD:refs/heads/more"
  expect(await chat.runShell(command)).toContain("refs/remotes/origin/more")
})

test.each([
  ["reverts it and commits another edit", "1\n2\n3\n4\nfive\n", "agent\n2\n3\n4\nfive\n"],
  ["rewrites it and commits that", "user\n2\n3\n4\n5\n", "user\n2\n3\n4\n5\n"],
])("the session has the expected file after an apply, when the user %s", async (_, committed, expected) => {
  const { chat, repo } = await createHarnessWithChange({ "a.txt": LINES.replace("1", "agent") }, { "a.txt": LINES })
  await chat.runCommand("/apply")
  repo.write({ "a.txt": committed })
  repo.git("commit", "-qam", "Mine")
  await chat.runTurn()
  expect(chat.worktree.read("a.txt")).toBe(expected)
})

test("the user's edit of an applied file does not join the change when they revert that file", async () => {
  const { chat, repo } = await createHarnessWithChange({ "a.txt": LINES.replace("1", "agent") }, { "a.txt": LINES })
  await chat.runCommand("/apply")
  repo.write({ "a.txt": "agent\n2\n3\n4\nmine\n" })
  await chat.runTurn()
  repo.git("stash", "-q")
  await chat.runTurn()
  expect(chat.worktree.read("a.txt")).toBe(LINES.replace("1", "agent"))
})

test("only the agent's edits stay in the change when the user stashes a file that had their edits at each apply", async () => {
  const committedText = "1\n2\n3\n4\n5\n6\n7\n8\n9\n"
  const { chat, repo } = await createHarnessWithChange(undefined, { "a.txt": committedText })
  repo.write({ "a.txt": committedText.replace("1", "before") })
  for (const [agentLine, userLine] of [
    ["3", "5"],
    ["7", "9"],
  ]) {
    await chat.runShell(`sed -i.bak s/${agentLine}/agent/ a.txt; rm a.txt.bak`)
    await chat.runCommand("/apply")
    repo.write({ "a.txt": repo.read("a.txt").replace(userLine, "later") })
  }
  await chat.runTurn()
  repo.git("stash", "-qu")
  await chat.runTurn()
  expect(chat.worktree.read("a.txt")).toBe(committedText.replace(/[37]/g, "agent"))
  expect(chat.worktree.read("b.txt")).toBe("new\n")
})

test("the change does not revert what the user committed to an applied file before they revert that file", async () => {
  const { chat, repo } = await createHarnessWithChange({ "a.txt": LINES.replace("1", "agent") }, { "a.txt": LINES })
  await chat.runCommand("/apply")
  repo.commit({ "a.txt": "1\n2\n3\n4\nfive\n" })
  repo.write({ "a.txt": "agent\n2\n3\n4\nfive\n" })
  await chat.runTurn()
  repo.git("checkout", "a.txt")
  await chat.runTurn()
  expect(chat.worktree.read("a.txt")).toBe("agent\n2\n3\n4\nfive\n")
})

test("only the agent's edits stay in the change when the user stashes the files that /undo-merge left", async () => {
  const files = { "a.txt": LINES, "b.txt": LINES, "c.txt": LINES, "d.txt": LINES }
  const agentText = LINES.replace("1", "agent")
  const { chat, repo } = await createHarnessWithChange({ "a.txt": agentText, "b.txt": agentText }, files)
  await chat.runCommand("/apply a.txt")
  repo.runShell("sed -i.bak s/5/mine/ a.txt b.txt c.txt; rm *.bak d.txt")
  await chat.runCommand("/merge --with-mine")
  expect((await chat.runCommand("/undo-merge")).status).toBe("done")
  repo.git("stash", "-q")
  await chat.runTurn()
  expect(Object.keys(files).map((path) => chat.worktree.read(path))).toEqual([agentText, agentText, LINES, LINES])
})

test("only the agent's edits stay in the change when the user stashes a file after an interrupted apply", async () => {
  const agentText = LINES.replace("1", "agent")
  const { chat, repo } = await createHarnessWithChange({ "a.txt": agentText }, { "a.txt": LINES })
  repo.write({ "a.txt": LINES.replace("5", "mine") })
  // The record of the write stays, so the next turn updates the session a second time.
  const removeSpy = vi.spyOn(JsonStore.prototype, "remove").mockImplementation(() => {})
  await chat.runCommand("/apply").finally(() => removeSpy.mockRestore())
  await chat.runTurn()
  repo.git("stash", "-q")
  await chat.runTurn()
  expect(chat.worktree.read("a.txt")).toBe(agentText)
})
