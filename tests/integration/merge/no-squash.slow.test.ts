import { expect, test } from "vitest"
import { runProgram } from "../../../src/cli/program.ts"
import { createHarness } from "../../helpers/harness.ts"

const commitFile = (name) => `echo ${name} > ${name}.txt; git add -A; git commit -qm "Add ${name}" -m "About ${name}."`
const readLog = (repo, count) => repo.git("log", `-${count}`, "--reverse", "--format=%s", "--name-only").split(/\n+/)

async function verifyCommits(repo, range) {
  const { output } = await runProgram(["verify", range], repo.path)
  return output.json.commits.map(({ status }) => status)
}

test("lands the agent's commits without the user's uncommitted or amended work, and verify accepts the range", async () => {
  const harness = await createHarness()
  const { repo } = harness
  const chat = harness.createChat()
  repo.commit({ "draft.txt": "amended away\n" })
  repo.write({ "a.txt": "private\n", "notes.txt": "private\n" })
  await chat.runShell(`${commitFile("b")}; git rm -q --cached notes.txt; git commit -qm "Untrack the notes"`)
  repo.runShell("git mv draft.txt final.txt; git commit -q --amend --no-edit")
  await chat.runShell(`${commitFile("c")}; echo d > d.txt`)
  expect((await chat.runCommand("/merge --no-squash --dry-run")).text, "dry run").toMatch(/Add b.*Add c/s)

  expect((await chat.runCommand('/merge --no-squash -m "Add d"')).status).toBe("merged")
  expect(readLog(repo, 3)).toEqual(["Add b", "b.txt", "Add c", "c.txt", "Add d", "d.txt"])
  expect(repo.countCommits()).toBe(5)
  expect(repo.git("log", "-1", "--format=%b", "HEAD~2"), "body").toBe("About b.")
  expect(repo.getStatus()).toBe(" M a.txt\n?? notes.txt")
  expect(await verifyCommits(repo, "HEAD~3..HEAD")).toEqual(["approved", "approved", "approved"])
  expect(await verifyCommits(repo, "HEAD~3..HEAD~1"), "without the last commit").toEqual(["unreviewed", "unreviewed"])

  repo.runShell("git checkout -q --detach; git commit -qa --amend --no-edit")
  expect(await verifyCommits(repo, "HEAD~3..HEAD"), "after an amend").toEqual(["altered", "altered", "altered"])
})

test("stops at a secret that a later commit removes, and --only and /undo-merge keep the other commits", async () => {
  const harness = await createHarness()
  const { repo } = harness
  const chat = harness.createChat()
  const token = ["ghp", "R7kP2mX9vQ4tL8nB3wZ6yC1dF5hJ0sA2eG4u"].join("_")
  await chat.runShell(`echo "token = ${token}" > key.txt; ${commitFile("b")}; rm key.txt; ${commitFile("c")}`)
  expect((await chat.runCommand("/merge --no-squash")).errorCode).toBe("COMMIT_HAS_SECRET")
  expect(harness.reviewerPrompts).toHaveLength(0)

  for (const attempt of ["first landing", "landing after /undo-merge"]) {
    expect((await chat.runCommand("/merge --no-squash --only b.txt c.txt")).status, attempt).toBe("merged")
    expect(readLog(repo, 2), attempt).toEqual(["Add b", "b.txt", "Add c", "c.txt"])
    expect(repo.git("log", "--format=%B").match(/Codeforge-Review/g), attempt).toHaveLength(1)
    await chat.runCommand("/undo-merge")
    expect(repo.countCommits(), attempt).toBe(1)
  }
})
