import { basename, dirname } from "node:path"
import { expect, test, vi } from "vitest"
import { recordAnswer } from "../../../src/merge/answers.ts"
import { createHarness, createHarnessWithChange, submitVerdict } from "../../helpers/harness.ts"
import { createRepo } from "../../helpers/repo.ts"
import { getChatStatus } from "../../helpers/session/fixtures.ts"

test("the status shows the agent's edits before the turn ends", async () => {
  const harness = await createHarness()
  const chat = harness.createChat()
  await chat.runTurn(async (model) => {
    await model.write("b.txt", "new\n")
    await expect.poll(() => getChatStatus(harness, chat)?.files, { timeout: 20_000 }).toMatchObject([{ path: "b.txt" }])
  })
})

test("the status shows the stage of a merge that a crash interrupted", async () => {
  const { harness, chat } = await createHarnessWithChange()
  chat.session.update({ merge: { stage: "Landing" } })
  expect(getChatStatus(harness, chat).stopped).toContain("opencode stopped during the merge (Landing)")
})

test("a relative path from the checkout's parent directory resolves to the worktree", async () => {
  const { chat, repo } = await createHarnessWithChange({ "a.txt": "the agent's\n" })
  const name = basename(repo.path)
  expect(await chat.runShell(`cd ${dirname(repo.path)} && cat ./${name}/a.txt && echo ${name}/a.txt`)).toBe(
    `the agent's\n${name}/a.txt`,
  )
})

test("a message sent during a merge starts its turn after the merge, and can be undone", async () => {
  const { harness, chat, repo } = await createHarnessWithChange()
  const caller = { hostSessionId: chat.id, agent: "build" }
  let notice: string
  harness.reviewer = async (reviewer) => {
    notice ??= (await harness.codeforge.handlePrompt({ ...caller, text: "And this.", messageId: "msg_9" })).notice
    return submitVerdict("APPROVE")(reviewer)
  }
  await chat.runCommand("/merge")
  await harness.codeforge.beforeToolCall(caller, { kind: "write", path: "c.txt" })
  chat.worktree.write({ "c.txt": "later\n" })
  await harness.codeforge.handleTurnEnd(chat.id)
  expect(notice).toContain("during a merge")
  expect(chat.session.state.conversation.userPrompts.slice(1)).toEqual([{ text: "And this.", messageId: "msg_9" }])
  await harness.codeforge.handleUndo(chat.id, "msg_9")
  await chat.runCommand("/merge")
  expect(repo.listChangedFiles()).toEqual(["b.txt"])
})

test("the status shows why a model's merge failed, until the change is edited", async () => {
  const { harness, chat, repo } = await createHarnessWithChange(
    { "my file": "1\n2\n3\nagent\n" },
    { "my file": "1\n2\n3\n4\n" },
  )
  repo.write({ "my file": "user\n2\n3\n4\n", "unrelated.txt": "x\n" })
  await chat.callTool("session_merge", { action: "merge" })
  const reason = expect.stringMatching(/^Not merged: your uncommitted edits overlap.*--with-mine 'my file' to/s)
  expect(harness.warnings).toEqual([reason])
  expect(getChatStatus(harness, chat).stopped).toEqual(reason)
  await chat.write({ "c.txt": "x\n" })
  expect(getChatStatus(harness, chat).stopped).toBeUndefined()
  expect((await chat.runCommand("/merge --with-mine 'my file'")).text).toContain(
    "your uncommitted edits to:\n  my file\n\n",
  )
})

test("a message with an option answers the model's question, but not a paused merge's", async () => {
  const harness = await createHarness(createRepo())
  const chat = harness.createChat(undefined, "codeforge")
  await chat.callTool("request_decision", { question: "Which?", options: ["red", "blue"] })
  await chat.runTurn(undefined, "What is the difference?")
  expect(chat.notice).toContain("stays open")
  await chat.runTurn((model) => model.write("b.txt", "blue\n"), "2")
  expect(chat.notice).toContain("blue")
  expect(chat.session.state.question).toBeUndefined()

  harness.reviewer = submitVerdict("BLOCK")
  await chat.runCommand("/merge")
  await chat.runTurn(undefined, "force")
  expect(chat.notice).toContain("/decide force")
  expect(harness.repo.countCommits()).toBe(1)
})

test("an answer from the command line shows in the status, and reaches the reviewer before the next turn", async () => {
  const harness = await createHarness()
  const chat = harness.createChat(undefined, "codeforge")
  await chat.write({ "b.txt": "red\n" })
  await chat.callTool("request_decision", { question: "Which?", options: ["red", "blue"] })
  recordAnswer(chat.session, { text: "2", via: "command line", from: "a tracker" })
  expect(getChatStatus(harness, chat).decision.answer).toBe("blue")
  await chat.runCommand("/merge")
  expect(harness.reviewerPrompts[0]).toContain("> Which?\n> blue")
})

test("reading an ignored file that was not copied suggests .worktreeinclude", async () => {
  const { harness, chat, repo } = await createHarnessWithChange(undefined, { ".gitignore": "logs/\n" })
  repo.write({ "logs/build.log": "error\n", ".worktreeinclude": "!logs/\n" })
  expect(await chat.runTurn((model) => model.read("logs/build.log"))).toContain(".worktreeinclude")
  expect(harness.denials).toMatchObject([{ code: "IGNORED_FILE_NOT_COPIED" }])
})

test("@reviewer in a model's answered question does not dismiss a rejection", async () => {
  const harness = await createHarness()
  const chat = harness.createChat(undefined, "codeforge")
  await chat.runTurn((model) =>
    model.delegate("reviewer", "review_target=decision_only Drop it?", submitVerdict("BLOCK")),
  )
  await chat.callTool("request_decision", { question: "Ask @reviewer again?", options: ["yes", "no"] })
  await chat.runTurn(undefined, (await chat.runCommand("/decide no")).text)
  expect(chat.session.state.review.records.map(({ dismissed }) => dismissed)).toEqual([undefined])
})

/** Sends a prompt while the end of the previous turn, which wrote b.txt, is being handled. */
async function sendQueuedPrompt({ beforePrompt = (_chat, _repo) => {}, afterTurnEnd = (_chat, _repo) => {} }) {
  const { harness, chat, repo } = await createHarnessWithChange()
  const caller = { hostSessionId: chat.id, agent: "build" }
  await harness.codeforge.handlePrompt({ ...caller, text: "First.", messageId: "msg_8" })
  chat.worktree.write({ "b.txt": "first\n" })
  const turnEnd = harness.codeforge.handleTurnEnd(chat.id)
  await vi.waitUntil(() => chat.session.isLocked, { interval: 1 })
  beforePrompt(chat, repo)
  harness.codeforge.announcePrompt(chat.id)
  await turnEnd
  afterTurnEnd(chat, repo)
  await harness.codeforge.handlePrompt({ ...caller, text: "Second.", messageId: "msg_9" })
  return { harness, chat, repo }
}

test("a queued prompt has its own undo checkpoint, and later prompts read the checkout again", async () => {
  const { harness, chat, repo } = await sendQueuedPrompt({})
  chat.worktree.write({ "b.txt": "second\n" })
  await harness.codeforge.handleTurnEnd(chat.id)
  await harness.codeforge.handleUndo(chat.id, "msg_9")
  expect(chat.worktree.read("b.txt")).toBe("first\n")
  repo.write({ "a.txt": "the user's\n" })
  expect(await chat.runShell("cat a.txt")).toBe("the user's")
})

test("a queued prompt receives the user's edits, without overwriting a late edit in the worktree", async () => {
  const { chat } = await sendQueuedPrompt({
    beforePrompt: (_chat, repo) => repo.write({ "a.txt": "the user's\n" }),
    afterTurnEnd: (chat) => chat.worktree.write({ "b.txt": "late\n" }),
  })
  expect(["a.txt", "b.txt"].map(chat.worktree.read)).toEqual(["the user's\n", "late\n"])
})
