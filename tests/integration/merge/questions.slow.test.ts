import { describe, expect, test } from "vitest"
import { recordAnswer } from "../../../src/merge/answers.ts"
import { createHarnessWithChange, runInSequence, submitVerdict } from "../../helpers/harness.ts"
import { createSettingsFile } from "../../helpers/repo.ts"

describe("pending questions", () => {
  async function createPausedMerge(settings = {}) {
    const fixture = await createHarnessWithChange(undefined, createSettingsFile(settings))
    fixture.harness.reviewer = submitVerdict("BLOCK", { notes: "No $(touch pwned)." })
    await fixture.chat.runCommand('/merge -m "My words"')
    fixture.harness.restart().reviewer = submitVerdict("APPROVE")
    return fixture
  }

  test.each([
    ["1", "merged", /My words.*approved/s],
    ["Force", "merged", /My words.*forced/s],
    ["discard", "done", /^Start/],
    ["4", "failed", /^Start/],
    ["", "awaiting", /^Start/],
  ])("/decide %s after a restart ends as %s", async (text, status, message) => {
    const { chat, repo } = await createPausedMerge()
    expect((await chat.runCommand(`/decide ${text}`)).status).toBe(status)
    expect(repo.git("log", "-1", "--format=%B")).toMatch(message)
  })

  test("skips a --with-mine path that the user commits during the pause or the review, and includes no other", async () => {
    const { harness, chat, repo } = await createHarnessWithChange()
    repo.write({ "first.txt": "1\n", "second.txt": "2\n", "private.txt": "3\n" })
    const commitPath = (path) => repo.runShell(`git add ${path}; git commit -qm Mine`)
    harness.reviewer = submitVerdict("BLOCK")
    await chat.runCommand("/merge --with-mine first.txt second.txt")
    commitPath("first.txt")
    harness.reviewer = runInSequence((reviewer) => {
      commitPath("second.txt")
      return submitVerdict("APPROVE")(reviewer)
    }, submitVerdict("APPROVE"))
    expect(await chat.runCommand("/decide retry")).toMatchObject({ status: "merged" })
    expect(repo.listChangedFiles("HEAD")).toEqual(["b.txt"])
    expect(repo.getStatus()).toBe("?? private.txt")
  })

  test("passes a free-text answer to the model, and keeps the rejection", async () => {
    const { harness, chat, repo } = await createPausedMerge()
    expect(await chat.runCommand("/decide no, do not merge this")).toMatchObject({ resumesModel: true })
    expect(await chat.callTool("session_merge", { action: "merge" })).toContain("blocked this change")
    expect(harness.reviewerPrompts).toHaveLength(1)
    expect(repo.countCommits()).toBe(1)
  })

  test("lands on a command-line retry only if the user authorized the merge and the change is unedited", async () => {
    const answerRetry = ({ chat }) =>
      recordAnswer(chat.session, { text: "retry", via: "command line", from: "a tracker" })
    const mergeAsModel = ({ chat }) => chat.callTool("session_merge", { action: "merge" })
    const typed = await createPausedMerge()
    const edited = await createPausedMerge()
    const byModel = await createHarnessWithChange()
    byModel.harness.reviewer = runInSequence(submitVerdict("BLOCK"), submitVerdict("APPROVE"))
    await mergeAsModel(byModel)
    for (const fixture of [typed, edited, byModel]) answerRetry(fixture)
    await edited.chat.write({ "c.txt": "more\n" })
    expect(await mergeAsModel(typed)).toMatch(/codeforge: merged$/)
    expect(await mergeAsModel(edited)).toMatch(/codeforge: awaiting$/)
    expect(await mergeAsModel(byModel)).toMatch(/codeforge: approved$/)
  })

  test("keeps the question and the rejection when a merge fails its preconditions", async () => {
    const { harness, chat } = await createPausedMerge()
    await chat.runCommand("/merge --into mian")
    expect(await chat.runTurn((model) => model.delegate("reviewer", "[Session Merge Review]"))).toContain(
      "does not overturn",
    )
    expect(chat.session.state.question.options).toHaveLength(3)
    expect(harness.reviewerPrompts).toHaveLength(2)
  })

  test("passes the question to decision_command once, as plain text", async () => {
    const { chat, repo } = await createPausedMerge({ decision_command: "cat >> .git/asked" })
    await chat.callTool("session_merge", { action: "merge" })
    expect(repo.read(".git/asked").match(/No \$\(touch pwned\)|\d\. \w+/g)).toEqual([
      "No $(touch pwned)",
      "1. retry",
      "2. discard",
      "3. force",
    ])
    expect(repo.getStatus()).toBe("")
  })

  test("rejects an answer to an outdated question", async () => {
    const { chat, repo } = await createPausedMerge()
    expect(() =>
      recordAnswer(chat.session, { text: "retry", via: "command line", from: "a tracker", questionId: "older" }),
    ).toThrow(expect.objectContaining({ code: "QUESTION_OUTDATED" }))
    await chat.write({ "b.txt": "edited\n" })
    expect((await chat.runCommand("/decide force")).errorCode).toBe("QUESTION_OUTDATED")
    expect(repo.countCommits()).toBe(1)
  })

  test("returns the answer to request_decision to the model, without merging", async () => {
    const { harness, repo } = await createHarnessWithChange()
    const chat = harness.createChat(undefined, "codeforge")
    await chat.write({ "c.txt": "x\n" })
    const requestDecision = () => chat.callTool("request_decision", { question: "Which?", options: ["force", "wait"] })
    expect(await requestDecision()).toMatch(/Which\?\n\n1\. force\n2\. wait.*codeforge: awaiting$/s)
    expect(await chat.runCommand("/decide 1")).toMatchObject({
      resumesModel: true,
      text: expect.stringContaining("force"),
    })

    await requestDecision()
    recordAnswer(chat.session, { text: "2", via: "command line", from: "a tracker" })
    await chat.runTurn()
    expect(chat.notice).toContain("wait")
    expect(chat.session.state.question).toBeUndefined()
    expect(repo.countCommits()).toBe(1)
  })
})
