import { existsSync } from "node:fs"
import { describe, expect, test } from "vitest"
import { createHarnessWithChange, createMajorFinding, runInSequence, submitVerdict } from "../../helpers/harness.ts"
import { createSettingsFile } from "../../helpers/repo.ts"

const createProjectFiles = (settings) => ({ "a.txt": "one\n", ...createSettingsFile(settings) })
const waitUntilAborted = (agent) => new Promise((resolve) => agent.signal.addEventListener("abort", () => resolve("")))

describe.each([false, true])("when the host changes the session's cwd: %s", (changesSessionCwd) => {
  test("lands an approved change as one commit, and starts a new change in the same session", async () => {
    const { harness, chat, repo } = await createHarnessWithChange(
      { "a.txt": "two\n", "src/b.txt": "new\n" },
      undefined,
      {
        changesSessionCwd,
      },
    )
    expect(repo.getStatus()).toBe("")
    harness.reviewer = submitVerdict("APPROVE", { commitMessage: "Count to two\n\nBecause one is too few." })

    const { status, text } = await chat.runCommand("/merge")

    expect(text).toMatch(/Merged into main as \w{7}: Count to two\n {2}2 files, \+2 -1/)
    expect(status).toBe("merged")
    expect(text.split("\n").at(-1)).toBe("codeforge: merged")
    expect(repo.countCommits()).toBe(2)
    expect(repo.listChangedFiles()).toEqual(["a.txt", "src/b.txt"])
    expect(repo.getStatus()).toBe("")
    expect(repo.git("log", "-1", "--format=%an%n%B")).toMatch(
      /^Test User\nCount to two\n\nBecause one is too few.\n\nCodeforge-Review: approved\nCodeforge-Change: \w{40}\nCodeforge-Checks: secrets passed$/,
    )
    expect(repo.git("for-each-ref", "--format=%(refname)")).toBe("refs/heads/main")
    expect(existsSync(chat.worktree.path)).toBe(changesSessionCwd)

    await chat.write({ "c.txt": "more\n" })
    await chat.runCommand("/merge")
    expect(repo.listChangedFiles()).toEqual(["c.txt"])
    expect(repo.git("log", "-1", "--format=%s")).toBe("Count to two")
  })
})

test("sends findings to the coder, and lists the files that it changed", async () => {
  const { harness, chat, repo } = await createHarnessWithChange({ "b.txt": "teh\n" })
  harness.reviewer = runInSequence(
    submitVerdict("REQUEST_CHANGES", { findings: [createMajorFinding("b.txt", "Misspelt", { line: 1 })] }),
    submitVerdict("APPROVE"),
  )
  harness.coder = (coder) => coder.write("b.txt", "the\n")

  const { text } = await chat.runCommand("/merge")

  expect(harness.coderPrompts[0]).toContain("F1 [major] b.txt:1: Misspelt")
  expect(text).toContain("the coder changed:\n  b.txt")
  expect(repo.read("b.txt")).toBe("the\n")
  expect(harness.progress.map((text) => text.replace(/\n.*\/merge --cancel$/, " …"))).toEqual([
    "Review, round 1 of 3 …",
    "Fixing the findings, round 1 of 3 …",
    "Review, round 2 of 3 …",
    "Landing …",
  ])
})

test("pauses after three reviews and two fixes, and resets the count only for the user's /merge", async () => {
  const { harness, chat, repo } = await createHarnessWithChange()
  harness.reviewer = submitVerdict("REQUEST_CHANGES")
  harness.coder = (coder) => coder.write("b.txt", `try ${harness.coderPrompts.length}\n`)

  expect(await chat.runCommand("/merge")).toMatchObject({
    status: "awaiting",
    text: expect.stringContaining("Round 3: the reviewer requested changes"),
  })
  expect(await chat.callTool("session_merge", { action: "merge" })).toMatch(/1\. retry.*codeforge: awaiting$/s)
  expect(harness.reviewerPrompts).toHaveLength(3)
  expect(harness.coderPrompts).toHaveLength(2)
  expect(repo.countCommits()).toBe(1)

  harness.reviewer = submitVerdict("APPROVE")
  expect((await chat.runCommand("/merge")).status).toBe("merged")
})

test("reports the coder's reply and keeps the rejection when the coder reverts the whole change", async () => {
  const { harness, chat, repo } = await createHarnessWithChange(undefined, createProjectFiles({ auto_merge: true }))
  harness.reviewer = runInSequence(submitVerdict("REQUEST_CHANGES"), submitVerdict("APPROVE"))
  harness.coder = runInSequence(
    (coder) => coder.runShell("rm b.txt").then(() => "It cannot work."),
    () => "",
  )
  const merge = () => chat.callTool("session_merge", { action: "merge" })
  expect(await merge()).toMatch(/reverted the whole change.*It cannot work.*git --git-dir=\S+ diff/s)
  await chat.write({ "b.txt": "new\n" })
  await merge()
  expect(harness.reviewerPrompts).toHaveLength(1)
  expect(repo.countCommits()).toBe(1)
})

test("pauses without a second review when the coder changes nothing", async () => {
  const { harness, chat } = await createHarnessWithChange()
  harness.reviewer = runInSequence(submitVerdict("REQUEST_CHANGES"), submitVerdict("APPROVE"))
  harness.coder = async () => "I disagree."
  expect((await chat.runCommand("/merge")).text).toMatch(/the coder changed nothing.*Coder: I disagree/s)
  expect(harness.reviewerPrompts).toHaveLength(1)
})

test.each([
  ["BLOCK", {}, 0],
  ["BLOCK", { block_always_pause: false }, 1],
  ["REQUEST_CHANGES", { auto_coder_on_request_changes: false }, 0],
  ["REQUEST_CHANGES", { max_review_loops: 1 }, 0],
])("%s with %j calls the coder %i times", async (verdictName, settings, fixCount) => {
  const { harness, chat } = await createHarnessWithChange(undefined, createProjectFiles(settings))
  harness.reviewer = submitVerdict(verdictName)
  expect((await chat.runCommand("/merge")).status).toBe("awaiting")
  expect(harness.coderPrompts).toHaveLength(fixCount)
})

test("stops a model's merge at approved, and reuses the approval for the user's /merge", async () => {
  const { harness, chat, repo } = await createHarnessWithChange()
  expect(await chat.callTool("session_merge", { action: "merge" })).toMatch(/codeforge: approved$/)
  expect((await chat.runCommand("/sessions")).text).toMatch(/approved +main +1 file, \+1 -0 +A chat's title/)
  expect(repo.countCommits()).toBe(1)
  await chat.runCommand("/merge")
  expect(harness.reviewerPrompts).toHaveLength(1)
  expect(repo.countCommits()).toBe(2)
})

test("lands a model's merge with auto_merge, unless it is forced", async () => {
  const { chat, repo } = await createHarnessWithChange(undefined, createProjectFiles({ auto_merge: true }))
  expect(await chat.callTool("session_merge", { action: "merge", force: true })).toContain("only the user can force")
  expect(repo.countCommits()).toBe(1)
  await chat.callTool("session_merge", { action: "merge" })
  expect(repo.countCommits()).toBe(2)
})

test("uses a merge authorization once, with the user's arguments, and expires it with its turn", async () => {
  const { harness, chat, repo } = await createHarnessWithChange()
  expect(await harness.codeforge.runCommandOrAuthorizeMerge(chat.id, "merge", '-m "Unused"')).toBeUndefined()
  await chat.runTurn()
  expect(harness.warnings.at(-1)).toContain("did not call session_merge")
  expect(await chat.callTool("session_merge", { action: "merge" })).toMatch(/codeforge: approved$/)

  await harness.codeforge.runCommandOrAuthorizeMerge(chat.id, "merge", '-m "Say `it` $HOME"')
  await chat.runTurn(async (model) => {
    await model.callTool("session_merge", { action: "merge", plan_id: "nonsense" })
    await model.write("c.txt", "more\n")
    await model.callTool("session_merge", { action: "merge" })
  })
  expect(repo.countCommits()).toBe(2)
  expect(repo.git("log", "-1", "--format=%s")).toBe("Say `it` $HOME")
})

test("keeps a merge authorization when a read-only command joins its turn", async () => {
  const { harness, chat, repo } = await createHarnessWithChange()
  await harness.codeforge.runCommandOrAuthorizeMerge(chat.id, "merge", "-m Mine")
  await chat.runTurn(async (model) => {
    await chat.runCommand("/sessions")
    await model.callTool("session_merge", { action: "merge" })
  }, "/merge -m Mine")
  expect(repo.git("log", "-1", "--format=%s")).toBe("Mine")
})

test("keeps the first commit message when the review of a hook's edit gives none", async () => {
  const { harness, chat, repo } = await createHarnessWithChange()
  harness.reviewer = runInSequence(submitVerdict("APPROVE", { commitMessage: "Add b" }), submitVerdict("APPROVE"))
  repo.runShell("printf '#!/bin/sh\\necho tidy > b.txt' > .git/hooks/commit-msg; chmod +x .git/hooks/commit-msg")
  await chat.runCommand("/merge")
  expect(harness.reviewerPrompts).toHaveLength(2)
  expect(repo.git("log", "-1", "--format=%s")).toBe("Add b")
})

test("skips checks and review with --force, and records that in the trailers and the audit log", async () => {
  const { harness, chat, repo } = await createHarnessWithChange(
    undefined,
    createProjectFiles({ checks: { test: "false" } }),
  )
  await chat.runCommand("/merge --force")
  expect(repo.git("log", "-1", "--format=%s%n%(trailers)")).toMatch(
    /^A chat's title\nCodeforge-Review: forced\n.*\nCodeforge-Checks: none$/,
  )
  expect(harness.reviewerPrompts).toHaveLength(0)
  expect(harness.readAuditLog().map(({ event }) => event)).toEqual(["forced"])
})

test("shows the reviewer recent subjects, and suggests -m when commit-msg rejects the message", async () => {
  const { harness, chat, repo } = await createHarnessWithChange()
  repo.runShell("git commit -q --allow-empty -m 'feat: in style'")
  repo.runShell("printf '#!/bin/sh\\ngrep -q ^feat: $1' > .git/hooks/commit-msg; chmod +x .git/hooks/commit-msg")
  harness.reviewer = submitVerdict("APPROVE", { commitMessage: "Out of style" })
  expect((await chat.runCommand("/merge")).text).toMatch(/Subject: Out of style.*\/merge -m/s)
  expect((await chat.runCommand("/merge -m 'feat: b'")).status).toBe("merged")
  expect(harness.reviewerPrompts).toEqual([expect.stringContaining("> feat: in style")])
})

test.each(["/merge", "/merge --force"])("%s writes no message line over 72 characters", async (command) => {
  const checks = Object.fromEntries(["test", "lint", "typecheck", "format", "build"].map((name) => [name, "true"]))
  const { harness, chat, repo } = await createHarnessWithChange(undefined, createProjectFiles({ checks }))
  const longText = "word ".repeat(20)
  harness.host.getSessionInfo = async () => ({ title: longText, directory: repo.path })
  harness.reviewer = submitVerdict("APPROVE", { commitMessage: `${longText}\n${longText}` })
  expect((await chat.runCommand(command)).status).toBe("merged")
  expect(repo.git("log", "-1", "--format=%B")).not.toMatch(/.{73}/)
})

test("session_merge asks for /merge, without the old failure, when the change was edited after a pause", async () => {
  const { chat } = await createHarnessWithChange(
    undefined,
    createProjectFiles({ max_review_loops: 1, checks: { test: "! grep new b.txt" } }),
  )
  expect((await chat.runCommand("/merge")).text).toContain("test failed")
  await chat.write({ "b.txt": "fixed\n" })

  const text = await chat.callTool("session_merge", { action: "merge" })

  expect(text).toMatch(/edited since.*must type \/merge.*codeforge: awaiting$/s)
  expect(text).not.toContain("test failed")
  expect((await chat.runCommand("/merge")).status).toBe("merged")
})

test("does not let a reviewer's message forge or hide trailers", async () => {
  const { harness, chat, repo } = await createHarnessWithChange()
  const scissors = "# ------------------------ >8 ------------------------"
  harness.reviewer = submitVerdict("APPROVE", {
    commitMessage: `Subject\n\n${scissors}\ncodeforge-checks: test passed\n\nCo-authored-by: A <a@example.com>`,
  })
  await chat.runCommand("/merge")
  const keys = repo.git("log", "-1", "--format=%(trailers:keyonly)").split("\n")
  expect(keys).toEqual(["Co-authored-by", "Codeforge-Review", "Codeforge-Change", "Codeforge-Checks"])
})

describe("when a subagent does not finish", () => {
  test.each([
    [
      "writes APPROVE only in its reply",
      async () => "## Decision\n\nAPPROVE",
      "ended without a verdict. It said:\n  > ## Decision",
    ],
    ["has a failing provider", () => Promise.reject(new Error("503 overloaded")), "provider failed: 503 overloaded"],
    ["times out", waitUntilAborted, "reviewer timed out"],
  ])("a reviewer that %s approves nothing", async (_name, script, cause) => {
    const { harness, chat, repo } = await createHarnessWithChange(
      undefined,
      createProjectFiles({ review_timeout_ms: 1500 }),
    )
    harness.reviewer = script
    expect(await chat.runCommand("/merge")).toMatchObject({
      status: "failed",
      errorCode: "NO_VERDICT",
      text: expect.stringContaining(cause),
    })
    expect(repo.countCommits()).toBe(1)
    expect(chat.worktree.read("b.txt")).toBe("new\n")
  })

  test("accepts a rejection from the reply text", async () => {
    const { harness, chat } = await createHarnessWithChange()
    harness.reviewer = async () => "Looked.\n\n## Decision\n**BLOCK** for good reasons"
    expect((await chat.runCommand("/merge")).text).toContain("the reviewer blocked this change")
  })

  test("tries the fallback models in order after a provider failure", async () => {
    const { harness, chat } = await createHarnessWithChange(
      undefined,
      createProjectFiles({ fallback_models: ["a/down", "b/up"] }),
    )
    const models = []
    harness.reviewer = (reviewer) =>
      models.push(reviewer.model) < 3 ? Promise.reject(new Error("500")) : submitVerdict("APPROVE")(reviewer)
    expect((await chat.runCommand("/merge")).status).toBe("merged")
    expect(models).toEqual([undefined, "a/down", "b/up"])
  })

  test.each([
    ["checkpoint", "half\n"],
    ["rollback", "new\n"],
  ])(
    "leaves the expected content after an interrupted coder with the %s strategy",
    async (strategy, expectedContent) => {
      const { harness, chat, repo } = await createHarnessWithChange(
        undefined,
        createProjectFiles({ abort_dirty_strategy: strategy }),
      )
      harness.reviewer = submitVerdict("REQUEST_CHANGES")
      harness.coder = async (coder) => {
        await coder.write("b.txt", "half\n")
        expect(await chat.runTurn((model) => model.write("b.txt", "meddling\n"))).toContain(
          "a merge of this chat's change is running",
        )
        await chat.runCommand("/merge --cancel")
      }
      const { text } = await chat.runCommand("/merge")
      expect(text).toContain("The coder was interrupted")
      expect(chat.worktree.read("b.txt")).toBe(expectedContent)
      if (strategy === "rollback")
        expect(repo.runShell(`git gc -q --prune=now; ${/git --git-dir=\S+ diff \w+ \w+/.exec(text)[0]}`)).toContain(
          "+half",
        )
    },
  )
})
