import { expect, test } from "vitest"
import { getSessionStatus } from "../../../src/app/status.ts"
import { createHarnessWithChange, createMajorFinding, runInSequence, submitVerdict } from "../../helpers/harness.ts"

test("a round's findings reach the chat and the status before the coder runs, and the result has the coder's diff", async () => {
  const { harness, chat } = await createHarnessWithChange()
  const findings = [createMajorFinding("b.txt", "The wording is wrong.")]
  harness.reviewer = runInSequence(submitVerdict("REQUEST_CHANGES", { findings }), submitVerdict("APPROVE"))
  let seenByUser: { messages: string[]; findings: unknown }
  harness.coder = (coder) => {
    seenByUser = {
      messages: [...harness.chatMessages],
      findings: getSessionStatus(harness.repository, chat.id).findings,
    }
    return coder.write("b.txt", "fixed\n")
  }
  const { text } = await chat.runCommand("/merge")
  expect(seenByUser).toMatchObject({
    messages: [expect.stringMatching(/^Round 1 of 3.*F1 \[major\] b\.txt: The wording is wrong\./s)],
    findings: [{ id: "F1" }],
  })
  expect(text, "the result").toContain("```diff\n--- a/b.txt\n+++ b/b.txt\n@@ -1 +1 @@\n-new\n+fixed\n```")
})

test("the result omits the diff of a fix that removed a secret", async () => {
  const token = ["ghp", "wWPw5k4aXcaT4fNP0UcnZwJUVFk6LO0pINUx"].join("_")
  const { harness, chat } = await createHarnessWithChange({ "b.txt": `token = ${token}\n` })
  harness.coder = (coder) => coder.write("b.txt", "token = from the environment\n")
  const { status, text } = await chat.runCommand("/merge")
  expect(status).toBe("merged")
  expect(text).toContain("b.txt (diff omitted")
  expect([text, ...harness.chatMessages].join()).not.toContain(token)
})

test("the result omits the diff of a fix that added a secret, which the next fix removed", async () => {
  const token = ["ghp", "wWPw5k4aXcaT4fNP0UcnZwJUVFk6LO0pINUx"].join("_")
  const { harness, chat } = await createHarnessWithChange()
  harness.reviewer = runInSequence(submitVerdict("REQUEST_CHANGES"), submitVerdict("APPROVE"))
  harness.coder = runInSequence(
    (coder) => coder.write("b.txt", `token = ${token}\n`),
    (coder) => coder.write("b.txt", "token = from the environment\n"),
  )
  const { status, text } = await chat.runCommand("/merge")
  expect(status).toBe("merged")
  expect([text, ...harness.chatMessages].join()).not.toContain(token)
})

test("a delegated review's report reaches the chat although no model repeats it", async () => {
  const { harness, chat } = await createHarnessWithChange()
  async function reviewSilently(reviewer) {
    await submitVerdict("REQUEST_CHANGES", { findings: [createMajorFinding("b.txt", "Marker 7.")] })(reviewer)
  }
  await chat.runTurn((model) => model.delegate("reviewer", "Review it.", reviewSilently), "@reviewer")
  expect(harness.chatMessages).toEqual([expect.stringMatching(/^REQUEST_CHANGES: .*## Review Summary.*Marker 7\./s)])
})

test("/session-diff shows only whole files, and names the omitted ones and the command for the rest", async () => {
  const files = { "b.txt": "first\n", "c.txt": "long\n".repeat(1500), "d.txt": "last\n" }
  const { chat } = await createHarnessWithChange(files)
  const { text } = await chat.runCommand("/session-diff")
  expect(text, "diffstat").toMatch(/b\.txt \(added, \+1 -0\) +\+\n {2}c\.txt \(added, \+1500 -0\) +\+{12}\n/)
  expect(text, "diff").toMatch(/\+first\n--- \/dev\/null\n\+\+\+ b\/d\.txt\n.*\n\+last\n```/)
  expect(text, "omitted files").toMatch(new RegExp(`Not shown.*\n  c\\.txt\n.*codeforge diff ${chat.session.id}$`))
})

test("a conflict with new commits on the target is reported once at a turn's end, and by /sessions", async () => {
  const { harness, chat, repo } = await createHarnessWithChange({ "a.txt": "the agent's\n", "b.txt": "new\n" })
  await chat.runTurn(async () => {
    repo.write({ "a.txt": "the user's\n" })
    repo.git("commit", "-qam", "Edit a.txt")
  })
  await harness.codeforge.handleTurnEnd(chat.id)
  expect(harness.warnings).toEqual([
    expect.stringMatching(/conflicts with new commits on main in:\n {2}a\.txt\n\/merge/),
  ])
  expect((await chat.runCommand("/sessions")).text).toContain(`resolve:\n  a.txt (${chat.session.id})`)
  expect(chat.worktree.read("a.txt"), "the worktree is unchanged").toBe("the agent's\n")
})

test("the first prompt after a restart mentions a waiting decision, and later prompts do not", async () => {
  const { harness, chat } = await createHarnessWithChange()
  harness.reviewer = submitVerdict("BLOCK")
  await chat.runCommand("/merge")
  expect(harness.warnings, "before the restart").toEqual([])
  harness.restart()
  await harness.createChat().runTurn()
  await chat.runTurn()
  expect(harness.warnings).toEqual([expect.stringContaining("A chat's title: waiting for /decide")])
})
