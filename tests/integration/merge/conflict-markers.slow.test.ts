import { expect, test } from "vitest"
import { createHarness, createHarnessWithChange } from "../../helpers/harness.ts"
import { createRepo } from "../../helpers/repo.ts"

const createFixture = (label) => `<<<<<<< HEAD\nours\n=======\ntheirs\n>>>>>>> ${label}\n`

test.each([
  ["a new file", "fixture.txt", createFixture("topic")],
  ["an existing file, with the name of a real branch", "a.txt", `one\n${createFixture("main")}`],
])("lands marker text in %s as written", async (_name, path, content) => {
  const { harness, chat, repo } = await createHarnessWithChange({ [path]: content })
  await chat.runShell("git add -A && git commit -qm 'Add a fixture'")
  expect((await chat.runCommand("/merge")).status).toBe("merged")
  expect(repo.read(path)).toBe(content)
  expect(harness.coderPrompts).toEqual([])
})

test("lands marker text in a file once its real conflict is resolved", async () => {
  const content = `agent\n${createFixture("topic")}`
  const { harness, chat, repo } = await createHarnessWithChange({ "a.txt": content })
  repo.commit({ "a.txt": "user\n" })
  harness.coder = (coder) => coder.write("a.txt", `user\n${content}`)
  expect((await chat.runCommand("/merge")).status).toBe("merged")
  expect(repo.read("a.txt")).toBe(`user\n${content}`)
  expect(harness.coderPrompts).toHaveLength(1)
})

test.each([
  ["moves the file", "mv a.txt moved.txt"],
  ["removes only the opening marker", "grep -v '^<' a.txt > b.txt; mv b.txt a.txt"],
])("blocks a conflict with the user's commit when the agent %s", async (_name, command) => {
  const { chat, repo } = await createHarnessWithChange({ "a.txt": "agent\n" })
  repo.commit({ "a.txt": "user\n" })
  await chat.runShell(command)
  expect((await chat.runCommand("/merge --force")).errorCode).toBe("UNRESOLVED_CONFLICT")
})

test.each([
  ["leaves it unmerged", "git cherry-pick topic"],
  ["edits between the markers and commits", "git cherry-pick topic; sed -i.bak s/^other/x/ a.txt; git commit -qam x"],
  ["commits it and resets the index", "git cherry-pick topic; git commit -qam x; git read-tree HEAD"],
])("blocks a conflict from the agent's own git command when the agent %s", async (_name, command) => {
  const repo = createRepo()
  repo.runShell("git switch -qc topic && echo other > a.txt && git commit -qam other && git switch -q main")
  const chat = (await createHarness(repo)).createChat()
  await chat.runShell(`echo agent > a.txt; git commit -qam agent; ${command}`)
  expect((await chat.runCommand("/merge --force")).errorCode).toBe("UNRESOLVED_CONFLICT")
})
