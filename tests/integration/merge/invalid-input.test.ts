import { describe, expect, test } from "vitest"
import { createHarness, createHarnessWithChange } from "../../helpers/harness.ts"

describe("invalid input", () => {
  test.each([
    ["/merge --froce", "INVALID_ARGUMENT", /Unknown option '--froce'\.\nUsage: \/merge/],
    ["/merge plan-1", "INVALID_ARGUMENT", /"plan-1" is not a plan id/],
    ["/merge plan-20260101-000000-001", "PLAN_NOT_FOUND", /plan-20260101-000000-001/],
    ['/merge -m "open', "INVALID_ARGUMENT", /quotation mark is not closed/],
    ["/merge -m", "INVALID_ARGUMENT", /argument missing/],
    ["/merge --into nowhere", "INVALID_TARGET", /no branch named nowhere/],
    ["/merge --into main~1", "INVALID_TARGET", /no branch named main~1/],
    ["/merge --with-mine nothing.txt", "INVALID_ARGUMENT", /not uncommitted files of yours/],
    ["/merge --pr --with-mine", "INVALID_ARGUMENT", /never carries your uncommitted files/],
    ["/apply other.txt", "INVALID_ARGUMENT", /not changed by this session/],
    ["/isolate maybe", "INVALID_ARGUMENT", /Usage: \/isolate on\|off/],
    ["/isolate off", "SESSION_HAS_CHANGE", /this chat has a change/],
    ["/restore-session", "SESSION_HAS_CHANGE", /already has a change/],
    ["/discard-session it now", "INVALID_ARGUMENT", /"now" was not expected/],
    ["/decide 1", "NO_OPEN_QUESTION", /No decision is open/],
  ])("rejects %s and keeps the change", async (line, errorCode, message) => {
    const { harness, chat, repo } = await createHarnessWithChange()
    expect(await chat.runCommand(line)).toMatchObject({
      status: "failed",
      errorCode,
      text: expect.stringMatching(message),
    })
    expect(harness.reviewerPrompts).toEqual([])
    expect(repo.countCommits()).toBe(1)
    expect(repo.getStatus()).toBe("")
    expect(chat.worktree.read("b.txt")).toBe("new\n")
  })

  test.each([
    ['{"max_review_loops": 0}', /max_review_loops: .*>=1/],
    ['{"automerge": true}', /automerge: unknown key; allowed are max_review_loops/],
    ['{\n"checks": {"test": 5}}', /checks.test: expected a shell command/],
    ['{\n"checks": }', /line 2: value expected at "}"/],
    ['{"auto_merge": false, "auto_merge": true}', /auto_merge is given twice/],
    ['{"__proto__": {"auto_merge": true}}', /__proto__ is not allowed/],
  ])("refuses to merge with settings %s, and keeps isolation on", async (text, message) => {
    const { chat, repo } = await createHarnessWithChange(undefined, { ".codeforge/merge-loop.json": text })
    expect(await chat.runCommand("/merge")).toMatchObject({
      errorCode: "INVALID_SETTINGS",
      text: expect.stringMatching(message),
    })
    expect(repo.countCommits()).toBe(1)
    expect(repo.getStatus()).toBe("")
  })

  test("accepts settings with a BOM, CRLF, comments and trailing commas", async () => {
    const { chat, repo } = await createHarnessWithChange(undefined, {
      ".codeforge/merge-loop.json": '\ufeff{\r\n// why\r\n"auto_merge": true,\r\n}\r\n',
    })
    await chat.callTool("session_merge", { action: "merge" })
    expect(repo.countCommits()).toBe(2)
  })

  test("rejects an unknown session_merge action", async () => {
    const { chat } = await createHarnessWithChange()
    expect(await chat.callTool("session_merge", { action: "land" })).toMatch(
      /bad arguments.*action: .*"merge"\|"status"\|"discard"/s,
    )
  })

  test("refuses to merge without calling a model when the session has no change", async () => {
    const harness = await createHarness()
    const chat = harness.createChat()
    expect((await chat.runCommand("/merge")).errorCode).toBe("NOTHING_TO_MERGE")
    await chat.runShell("ls")
    expect((await harness.codeforge.runCommandOrAuthorizeMerge(chat.id, "merge", "")).errorCode).toBe(
      "NOTHING_TO_MERGE",
    )
  })
})
