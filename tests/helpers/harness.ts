// Runs Codeforge on real git, with an in-process host whose subagents follow scripts.

import { spawnSync } from "node:child_process"
import { randomUUID } from "node:crypto"
import { mkdirSync, readFileSync, writeFileSync } from "node:fs"
import { dirname, resolve } from "node:path"
import { Codeforge } from "../../src/app/codeforge.ts"
import { openRepository } from "../../src/session/repository.ts"
import { Session } from "../../src/session/session.ts"
import { openAuditLog } from "../../src/storage/audit-log.ts"
import { ensureShellWrapper } from "../../src/worktree/sandbox-shell.ts"
import { runTool } from "../../tools/index.ts"
import { createRepo, openDirectory } from "./repo.ts"

/** Returns a reviewer script that calls `review_approval` with `verdict` and the `extra` arguments. */
export const submitVerdict =
  (verdict, extra = {}) =>
  (reviewer) =>
    reviewer.callTool("review_approval", { verdict, notes: "Scripted.", ...extra })

/** Returns a script that runs the next of `scripts` on each call, and repeats the last one. */
export function runInSequence(...scripts) {
  let callCount = 0
  return (agent) => scripts[Math.min(callCount++, scripts.length - 1)](agent)
}

export function createMajorFinding(path, message = "It is wrong.", extra = {}) {
  return { path, severity: "major", message, ...extra }
}

/** `directory` is where opencode was started. With `changesSessionCwd`, the host behaves as opencode 2 does. */
export async function createHarness(
  repo = createRepo(),
  { directory = repo.path, changesSessionCwd = false, context = 200_000 } = {},
) {
  const parentIds = new Map()
  let messageCount = 0
  const createMessageId = () => `msg_${String(++messageCount).padStart(6, "0")}`

  /** Returns a model's tools. Each call goes through the policy; a denied call returns the error's message. */
  function createAgent(hostSessionId, agent, signal = new AbortController().signal) {
    const caller = { hostSessionId, agent }
    async function runToolCall(call, execute) {
      let decision: Awaited<ReturnType<Codeforge["beforeToolCall"]>>
      try {
        decision = await harness.codeforge.beforeToolCall(caller, call)
      } catch (error) {
        harness.denials.push(error)
        return error.message
      }
      return harness.codeforge.afterToolCall(caller, decision, await execute(decision.call))
    }
    const toAbsolutePath = (path) => (path.startsWith("/") ? path : `${directory}/${path}`)
    return {
      id: hostSessionId,
      signal,
      read: (path) => runToolCall({ kind: "read", path }, (call) => readFileSync(toAbsolutePath(call.path), "utf8")),
      write: (path, content) =>
        runToolCall({ kind: "write", path }, (call) => {
          mkdirSync(dirname(toAbsolutePath(call.path)), { recursive: true })
          writeFileSync(toAbsolutePath(call.path), content)
          return "written"
        }),
      runShell: (command) =>
        runToolCall({ kind: "shell", command }, async (call) => {
          const env = { ...process.env, ...(await harness.codeforge.getShellEnvironment(hostSessionId)) }
          const cwd = resolve(call.workdir ?? directory)
          const { stdout, stderr } = spawnSync(ensureShellWrapper({ agentShell: "bash" }), ["-c", call.command], {
            cwd,
            env,
            encoding: "utf8",
          })
          return (stdout + stderr).trimEnd()
        }),
      callTool: (name, args) =>
        runToolCall({ kind: "other", name, args }, () => {
          const confirm = async () => harness.confirmsDialogs
          return runTool(name, args, { ...caller, codeforge: harness.codeforge, signal, confirm })
        }),
      delegate: (agent, prompt, script = harness[agent]) =>
        runToolCall({ kind: "delegate", agent, prompt }, async () => {
          const { text } = await runSubagent({ parentId: hostSessionId, agent, prompt, signal }, script)
          return text
        }),
    }
  }

  async function runSubagent({ parentId, agent, prompt, signal, model, onStart }, script) {
    const hostSessionId = `ses_${randomUUID()}`
    parentIds.set(hostSessionId, parentId)
    onStart?.(hostSessionId)
    const message = { hostSessionId, agent, text: prompt, messageId: createMessageId() }
    const { replacement = prompt } = await harness.codeforge.handlePrompt(message)
    harness[agent === "reviewer" ? "reviewerPrompts" : "coderPrompts"].push(replacement)
    const usage = { requests: 1, tokens: replacement.length, cost: 0 }
    try {
      const text = String(
        (await script({ ...createAgent(hostSessionId, agent, signal), prompt: replacement, model })) ?? "",
      )
      await harness.codeforge.handleTurnEnd(hostSessionId, { text, usage })
      return { outcome: signal.aborted ? "interrupted" : "finished", text, usage }
    } catch (error) {
      return { outcome: signal.aborted ? "interrupted" : "failed", text: error.message, usage }
    }
  }

  async function remindSubagent({ hostSessionId, agent, prompt, signal }) {
    harness.reminders.push(prompt)
    const text = String((await harness.remindedReviewer(createAgent(hostSessionId, agent, signal))) ?? "")
    return { outcome: signal.aborted ? "interrupted" : "finished", text, usage: { requests: 1, tokens: 0, cost: 0 } }
  }

  const host = {
    configDirectory: `${process.env.HOME}/.config/opencode`,
    changesSessionCwd,
    getSessionInfo: async (hostSessionId) => ({
      parentId: parentIds.get(hostSessionId),
      title: "A chat's title",
      directory,
    }),
    getLastReply: async () => harness.lastReply,
    getReviewerContextSize: async () => context,
    runSubagent: (request) =>
      request.hostSessionId ? remindSubagent(request) : runSubagent(request, harness[request.agent]),
    postMessage: async (_hostSessionId, text) => void harness.chatMessages.push(text),
    clearProgress: () => {},
    showNotification: (_hostSessionId, text, tone) => harness[tone === "warning" ? "warnings" : "progress"].push(text),
  }
  const repository = await openRepository(directory)

  /** Scheduled maintenance is off, so that it never runs during a later test. Call `maintenance.run()` instead. */
  function createCodeforge() {
    const codeforge = new Codeforge(repository, host)
    codeforge.maintenance.schedule = () => {}
    return codeforge
  }

  /** Returns a top-level chat, with what its user and its model can do. */
  function createChat(id = `ses_${randomUUID()}`, agent = "build") {
    const session = new Session(repository, id)
    const chat = {
      id,
      session,
      worktree: openDirectory(session.worktree),
      messageIds: [],
      /** What Codeforge appended to the latest prompt. */
      notice: undefined,
      /** The user sends `text`, and the model runs `script`. */
      async runTurn(script = async (_agent) => {}, text = "Do the work.") {
        const messageId = createMessageId()
        chat.messageIds.push(messageId)
        chat.notice = (await harness.codeforge.handlePrompt({ hostSessionId: id, agent, text, messageId })).notice
        try {
          return await script(createAgent(id, agent))
        } finally {
          await harness.codeforge.handleTurnEnd(id)
        }
      },
      write: (files) =>
        chat.runTurn(async (model) => {
          for (const [path, content] of Object.entries(files)) await model.write(path, content)
        }),
      runShell: (command) => chat.runTurn((model) => model.runShell(command)),
      callTool: (name, args) => chat.runTurn((model) => model.callTool(name, args)),
      /** The user types the slash command `line`. */
      runCommand(line, signal = undefined) {
        const [, name, text] = /^\/(\S+) ?(.*)$/s.exec(line)
        return harness.codeforge.runCommand(id, name, text, signal)
      },
    }
    return chat
  }

  const harness = {
    repo,
    repository,
    host,
    createChat,
    codeforge: createCodeforge(),
    reviewer: submitVerdict("APPROVE"),
    coder: async (_coder) => {},
    /** What a reviewer does when it is reminded to submit a verdict. */
    remindedReviewer: async (_reviewer) => {},
    reminders: [],
    confirmsDialogs: true,
    lastReply: "",
    reviewerPrompts: [],
    /** The prompts of all subagents other than the reviewer. */
    coderPrompts: [],
    /** The errors of denied tool calls. */
    denials: [],
    /** The notifications that the user was shown, by tone. */
    warnings: [],
    progress: [],
    /** What Codeforge added to the chat besides commands' results. */
    chatMessages: [],
    readAuditLog: () => openAuditLog(repository.stateDirectory).read(),
    /** Drops all in-memory state, as a restart of opencode does. */
    restart: () => Object.assign(harness, { codeforge: createCodeforge() }),
  }
  return harness
}

/** Returns a harness on a repository of `projectFiles`, and a chat that has written `files`. */
export async function createHarnessWithChange(files = { "b.txt": "new\n" }, projectFiles = undefined, options = {}) {
  const harness = await createHarness(createRepo(projectFiles), options)
  const chat = harness.createChat()
  await chat.write(files)
  return { harness, chat, repo: harness.repo }
}
