import { execFile } from "node:child_process"
import { text } from "node:stream/consumers"
import { expect, test } from "vitest"
import type { HostHarness } from "../helpers/hosts/harness.ts"
import { createToolCall, createVerdictCall } from "../helpers/hosts/model-script.ts"
import type { TestSession } from "../helpers/hosts/test-session.ts"
import { useHost } from "../helpers/hosts/use-host.ts"
import { createSettingsFile, createTempDirectory } from "../helpers/repo.ts"

const permission = { edit: { "vault/*": "deny", ".git/*": "deny" } }
const { createSession, createSessionWithChange } = useHost({ generation: 1, config: { permission } })

const postAction = (harness: HostHarness, session: TestSession, action: string, body) =>
  harness.client.callApi(session, "POST", `/session/${session.id}/${action}`, body)

/** Runs the user's `!command`, and returns its output. */
async function runUserShell(harness: HostHarness, session: TestSession, command: string) {
  return (await postAction(harness, session, "shell", { agent: "build", command })).parts[0].state.output
}

test("/undo and /redo restore the worktree, and a new message makes an undo final", async () => {
  const { harness, repo, session, tools } = await createSessionWithChange()
  await session.runTurn(tools.write("notes.txt", "second draft\n"))
  repo.write({ "mine.txt": "the user's\n" })
  await session.undo()
  await session.redo()
  expect(await session.runTurn(tools.read("notes.txt"), tools.write("notes.txt", "third draft\n"))).toEqual([
    expect.stringContaining("second draft"),
    expect.anything(),
  ])

  await session.undo()
  await session.runCommand("/session-diff")
  // This undoes the /session-diff, and must not restore the third draft.
  await session.undo()
  await session.redo()
  expect(await runUserShell(harness, session, "cat notes.txt")).toContain("second draft")
  expect(repo.getStatus()).toBe("?? mine.txt")
})

test("applies the user's path rules in the worktree, without a permission prompt", async () => {
  const { session, tools } = await createSession({ "vault/key.txt": "1\n" })
  const [denied, allowed] = await session.runTurn(tools.write("vault/key.txt", "2\n"), tools.write("b.txt", "2\n"))
  expect(denied).toMatch(/rule which prevents/)
  expect(allowed).toMatch(/success/)
  const planSteps = [tools.write(".opencode/plans/idea.md", "An idea\n"), tools.write("c.txt", "3\n")]
  expect(await session.sendPrompt("Plan it.", planSteps, { agent: "plan" })).toEqual([
    expect.stringMatching(/success/),
    expect.stringMatching(/rule which prevents/),
  ])
  expect(session.permissionPrompts).toEqual([])
})

test("@file, !command and AGENTS.md use the worktree's copy", async () => {
  const files = { "a.txt": "one\n", "AGENTS.md": "Root rule.\n", "lib/AGENTS.md": "Nested rule.\n", "lib/b.txt": "b\n" }
  const { harness, repo, session, tools, script } = await createSession(files)
  const [readOutput] = await session.runTurn(tools.read("lib/b.txt"), tools.write("a.txt", "rewritten\n"))
  expect(readOutput).toContain("Nested rule.")
  expect(readOutput).not.toContain("Root rule.")

  const run = script.queueTurn(session.id, [])
  const attachment = { type: "file", mime: "text/plain", filename: "a.txt", url: `file://${repo.resolvePath("a.txt")}` }
  await postAction(harness, session, "message", { parts: [{ type: "text", text: "Look at @a.txt" }, attachment] })
  expect(run.requests[0].prompts.at(-1)).toContain("1: rewritten")

  expect(await runUserShell(harness, session, "cat a.txt; touch made.txt; printenv CODEFORGE_AGENT")).toBe(
    "rewritten\n",
  )
  expect(await session.runTurn(tools.shell("printenv CODEFORGE_AGENT"))).toEqual([expect.stringMatching(/^1/)])
  expect(repo.getStatus()).toBe("")
})

test("shows the model checkout paths, and its earlier calls with their original arguments", async () => {
  const { harness, repo, session, tools } = await createSession()
  const steps = [
    tools.write(repo.resolvePath("b.txt"), "text\n"),
    createToolCall("grep", { pattern: "text" }),
    tools.shell(`cat ${repo.resolvePath("b.txt")}`),
  ]
  const [, grepOutput] = await session.runTurn(...steps)
  expect(grepOutput).toContain(`${repo.resolvePath("b.txt")}:`)
  await session.runTurn()
  expect(session.lastRun.requests[0].calls).toEqual(steps.map(({ args }) => args))
  const messages = await harness.client.callApi(session, "GET", `/session/${session.id}/message`)
  const storedArguments = messages.flatMap(({ parts }) => parts.flatMap(({ state }) => state?.input ?? []))
  expect(storedArguments, "the arguments in the terminal's titles").toEqual(steps.map(({ args }) => args))
})

test("appends the reply to a message sent during a merge to the merge's result", async () => {
  const { harness, session, script } = await createSessionWithChange()
  let pendingMessage: Promise<void>
  script.reviewer = () => [
    async () => {
      pendingMessage = harness.client.sendPrompt(session, "What time is it?", {})
      await expect.poll(() => session.readTranscript()).toContain("What time is it?")
      return createVerdictCall("APPROVE")
    },
  ]
  await session.runCommand("/merge", [createToolCall("session_merge", { action: "merge" }), "Noon."])
  await pendingMessage
  expect(await session.readTranscript()).toMatch(
    /Not merged: you interrupted.*codeforge: approved.*Since the merge:\n\nNoon\.$/s,
  )
})

test("a command makes no model request, a merge makes three, and arguments are not executed", async () => {
  const { harness, repo, session, script } = await createSessionWithChange()
  const requestCount = harness.model.requests.length
  expect(await session.runCommand("/sessions")).toContain("working")
  await session.runCommand("/sessions !`touch ran.txt`")
  expect(harness.model.requests).toHaveLength(requestCount)
  expect(repo.getStatus()).toBe("")

  await session.runCommand("/merge", [createToolCall("session_merge", { action: "merge" }), "It all went wrong."])
  expect(await session.readTranscript()).toMatch(/codeforge: merged$/)
  expect(harness.model.requests).toHaveLength(requestCount + 3)
  expect(script.reviewerRuns).toHaveLength(1)
  expect(repo.countCommits()).toBe(2)
})

test("/merge under the plan agent lands without that agent's read-only prompt", async () => {
  const { harness, repo, session, script } = await createSessionWithChange()
  const run = script.queueTurn(session.id, [createToolCall("session_merge", { action: "merge" })])
  await postAction(harness, session, "command", { command: "merge", arguments: "", agent: "plan" })
  expect(run.prompt).not.toContain("FORBIDDEN")
  expect(repo.countCommits()).toBe(2)
})

test("a command typed during a turn does not end the turn", async () => {
  const { harness, session, tools } = await createSessionWithChange()
  let pendingMessage: Promise<void>
  async function sendCommandDuringTurn() {
    pendingMessage = harness.client.runCommand(session, "sessions", "")
    await expect.poll(() => session.readTranscript()).toContain("/sessions")
    return tools.shell("true")
  }
  expect(await session.runTurn(sendCommandDuringTurn, tools.read("notes.txt"))).toContainEqual(
    expect.stringContaining("first draft"),
  )
  await pendingMessage
})

test("Esc stops a coder that runs on a fallback model after a provider failure", async () => {
  const { harness, repo, session, script } = await createSessionWithChange(
    createSettingsFile({ fallback_models: ["scripted/other"] }),
  )
  script.reviewer = () => [createVerdictCall("REQUEST_CHANGES")]
  const coderBlocked = new Promise<void>((resolve) => {
    script.coder = ({ round }) => [round === 0 ? { httpStatus: 401 } : () => new Promise(() => resolve())]
  })
  const merging = session.runCommand("/merge")
  await coderBlocked
  await session.interrupt()
  await merging
  await expect.poll(() => harness.client.callApi(session, "GET", "/session/status")).toEqual({})
  expect(script.coderRuns.map((run) => run.requests.map(({ model }) => model))).toEqual([["main"], ["other"]])
  expect(repo.countCommits()).toBe(1)
})

test("a headless merge prints its status line", async () => {
  const { harness, session } = await createSessionWithChange()
  harness.script.queueTurn(session.id, [createToolCall("session_merge", { action: "merge" })])
  const args = ["run", "--session", session.id, "--command", "merge", "--format", "json"]
  const child = execFile(harness.ensureBinary(), args, { cwd: session.directory, env: harness.env })
  child.stdin.end()
  const events = (await text(child.stdout)).trim().split("\n")
  const reply = events.map((line) => JSON.parse(line)).findLast(({ type }) => type === "text")
  expect(reply.part.text).toMatch(/\ncodeforge: merged$/)
})

test("adds at most 2,500 bytes to each request of the build agent, and keeps the system prompt stable", async () => {
  const { harness, session } = await createSessionWithChange()
  const [firstRequest] = session.lastRun.requests
  await session.runTurn()
  expect(session.lastRun.requests[0].system).toBe(firstRequest.system)

  const outside = await harness.openSession(createTempDirectory())
  await outside.runTurn()
  expect(firstRequest.bytes - outside.lastRun.requests[0].bytes).toBeLessThanOrEqual(2500)
  expect(await outside.runCommand("/merge")).toContain("not in a git repository")
})
