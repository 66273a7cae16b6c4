import { expect, onTestFinished, test, vi } from "vitest"
import { SLASH_COMMANDS } from "../../../src/app/slash-commands.ts"
import { createHarness, createHarnessWithChange } from "../../helpers/harness.ts"

test.each([
  ["/merge --cancel", "MERGE_NOT_RUNNING"],
  ["/merge --unknown", "INVALID_ARGUMENT"],
  ['/merge -m "unclosed', "INVALID_ARGUMENT"],
  ["/isolate maybe", "INVALID_ARGUMENT"],
  ["/sessions extra", "INVALID_ARGUMENT"],
  ['/apply ""', "INVALID_ARGUMENT"],
  ["/discard-session", "NOTHING_TO_DISCARD"],
  ["/discard-session --purge --yes", "NOTHING_TO_DISCARD"],
  ["/restore-session", "SESSION_NOT_FOUND"],
  ["/unknown", "UNKNOWN_COMMAND"],
])("%s in a session without a change fails with %s", async (line, errorCode) => {
  const chat = (await createHarness()).createChat()
  expect(await chat.runCommand(line)).toMatchObject({ status: "failed", errorCode })
})

test("/isolate off and /restore-session fail while the session has a change", async () => {
  const { chat } = await createHarnessWithChange()
  for (const line of ["/isolate off", "/restore-session"]) {
    expect(await chat.runCommand(line), line).toMatchObject({ status: "failed", errorCode: "SESSION_HAS_CHANGE" })
  }
})

test("every command is denied in a process that an agent started, and only /merge and /decide print a status line", async () => {
  const chat = (await createHarness()).createChat()
  vi.stubEnv("CODEFORGE_AGENT", "1")
  onTestFinished(() => vi.unstubAllEnvs())
  for (const name of Object.keys(SLASH_COMMANDS)) {
    const { errorCode, text } = await chat.runCommand(`/${name}`)
    expect(errorCode, name).toBe("USER_ONLY_COMMAND")
    expect(text.endsWith("\ncodeforge: failed"), name).toBe(name === "merge" || name === "decide")
  }
})

test("--help prints every command's description and usage, and does not run the command", async () => {
  const { chat } = await createHarnessWithChange()
  for (const [name, { usage, arguments: rows = [] }] of Object.entries(SLASH_COMMANDS)) {
    const { status, text } = await chat.runCommand(`/${name} --help`)
    expect(status, name).toBe("done")
    expect(text, name).toMatch(/^[A-Z].+\.\n\n```\nUsage: /)
    for (const expected of [usage, ...rows.flat()]) expect(text, name).toContain(expected)
    const longLines = text
      .split("\n")
      .slice(1)
      .filter((line) => line.length > 72)
    expect(longLines, `${name}: lines that would wrap in 80 columns`).toEqual([])
  }
  expect(chat.session.hasChange, "the change is kept").toBe(true)
})

test("/merge --cancel before the model calls session_merge holds the landing, even with auto_merge", async () => {
  const settings = { ".codeforge/merge-loop.json": '{ "auto_merge": true }' }
  const { harness, chat } = await createHarnessWithChange(undefined, settings)
  await harness.codeforge.runCommandOrAuthorizeMerge(chat.id, "merge", "")
  await chat.runTurn(async (model) => {
    const cancellation = await chat.runCommand("/merge --cancel")
    expect(await model.callTool("session_merge", { action: "merge" })).toMatch(/codeforge: approved$/)
    expect(cancellation.status).toBe("done")
  }, "/merge")
})
