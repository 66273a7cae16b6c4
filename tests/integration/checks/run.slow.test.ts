import { readFileSync } from "node:fs"
import { expect, test } from "vitest"
import { diagnoseCheckRuns } from "../../../src/cli/doctor/check-runs.ts"
import { Session } from "../../../src/session/session.ts"
import { createHarness, createHarnessWithChange, runInSequence, submitVerdict } from "../../helpers/harness.ts"
import { createRepo, createSettingsFile } from "../../helpers/repo.ts"

const createProject = (settings) => ({ "a.txt": "one\n", ...createSettingsFile(settings) })

test("sends a failing check to the coder before any review", async () => {
  const { harness, chat, repo } = await createHarnessWithChange(
    { "a.txt": "bad\n" },
    createProject({ checks: { test: "! grep bad a.txt" } }),
  )
  harness.coder = (coder) => coder.write("a.txt", "good\n")
  await chat.runCommand("/merge")
  expect(harness.coderPrompts[0]).toContain("$ ! grep bad a.txt\nbad")
  expect(harness.reviewerPrompts).toHaveLength(1)
  expect(repo.read("a.txt")).toBe("good\n")
})

test("runs checks with CI=1 and without the user's uncommitted work, and backs up the new files that they write", async () => {
  const checks = {
    first: 'test "$CI" = 1 && test ! -e mine.txt && echo x > output.txt',
    second: "grep -q new b.txt",
    docs: { run: "false", paths: ["docs/**"] },
  }
  const harness = await createHarness(createRepo(createProject({ checks })))
  harness.repo.write({ "mine.txt": "x\n" })
  const chat = harness.createChat()
  await chat.write({ "b.txt": "new\n" })
  const { text } = await chat.runCommand("/merge")
  expect(harness.repo.listChangedFiles()).toEqual(["b.txt"])
  expect(harness.repo.read("b.txt")).toBe("new\n")
  const showCommand = /were reverted:\n {2}output.txt\n.*(git \S+ show \w+:)/.exec(text)[1]
  expect(harness.repo.runShell(`git gc -q --prune=now; ${showCommand}output.txt`)).toBe("x")
})

test("pauses on a check that also fails without the change, and records --skip-check", async () => {
  const { harness, chat, repo } = await createHarnessWithChange(undefined, createProject({ checks: { lint: "false" } }))
  expect((await chat.runCommand("/merge")).text).toMatch(/fails without this change too.*\/merge --skip-check lint/s)
  expect((await chat.runCommand("/merge --skip-check lnt")).text).toContain(
    "Choose from: lint, secrets, adr, merge-loop",
  )
  await chat.runCommand("/merge --skip-check lint")
  expect(harness.coderPrompts).toEqual([])
  expect(harness.reviewerPrompts).toHaveLength(1)
  expect(repo.git("log", "-1", "--format=%(trailers)")).toContain("lint waived")
  expect(harness.readAuditLog().find(({ event }) => event === "check-skipped").summary).toBe("lint")
})

test("shows only the failures from a long output, and logs all of it", async () => {
  const passing = "seq -f '  ✔ case %g' 400000"
  const frames = "seq -f '    at next (node_modules/x/%g.js)' 3000"
  const checks = { test: `test ! -e b.txt || { ${passing}; echo 1 failing; ${frames}; false; }` }
  const { harness, chat } = await createHarnessWithChange(undefined, createProject({ checks, max_review_loops: 2 }))
  harness.coder = () => "It needs a decision."
  const { text } = await chat.runCommand("/merge")
  expect(text).toMatch(/test failed:\n {2}1 failing\n[\s\S]* {2}The whole output: .*\n {2}Coder: It needs a decision/)
  expect(harness.coderPrompts[0]).toContain("\n1 failing\n")
  const log = readFileSync(/The whole output: (.*)/.exec(text)[1], "utf8")
  expect(log.split("\n", 1)[0]).toBe("✔ case 1")
  expect(log.includes("case 399999\n  ✔ case 400000\n1 failing"), "the log has the last cases").toBe(true)
})

test("shows the output with and without the change when a check fails on both", async () => {
  const { chat } = await createHarnessWithChange(undefined, createProject({ checks: { test: "ls *.txt; false" } }))
  expect((await chat.runCommand("/merge")).text).toMatch(/Without the change:\s+a.txt\s+With it.*\s+a.txt\s+b.txt/)
})

test("suggests a command that skips every check that fails without the change, and keeps the other arguments", async () => {
  const { chat } = await createHarnessWithChange(
    undefined,
    createProject({ checks: { a: "false", b: "false", "c d": "false" } }),
  )
  const { text } = await chat.runCommand("/merge --skip-check a -m 'My words' --into main")
  const suggestedCommand = /on record: (.*)/.exec(text)[1]
  expect(suggestedCommand).toBe("/merge -m 'My words' --into main --skip-check a --skip-check b --skip-check 'c d'")
  expect((await chat.runCommand(suggestedCommand)).status).toBe("merged")
})

test("puts the project's .venv on a check's PATH", async () => {
  const harness = await createHarness(
    createRepo({ ...createProject({ checks: { lint: "own-linter" } }), ".gitignore": ".venv\n" }),
  )
  harness.repo.runShell("mkdir -p .venv/bin; echo true > .venv/bin/own-linter; chmod +x .venv/bin/own-linter")
  const chat = harness.createChat()
  await chat.write({ "b.txt": "new\n" })
  expect((await chat.runCommand("/merge")).status).toBe("merged")
})

test("sends invalid settings in the change to the coder", async () => {
  const { harness, chat, repo } = await createHarnessWithChange(createSettingsFile({ maxReviewLoops: 2 }))
  harness.coder = (coder) => coder.write(".codeforge/merge-loop.json", '\ufeff{"max_review_loops": 2}\r\n')
  await chat.runCommand("/merge")
  expect(harness.coderPrompts).toEqual([expect.stringMatching(/unknown key.*max_review_loops/)])
  expect(repo.countCommits()).toBe(2)
})

test("keeps --skip-check through a pause and its retry", async () => {
  const { harness, chat } = await createHarnessWithChange(undefined, createProject({ checks: { lint: "false" } }))
  harness.reviewer = runInSequence(submitVerdict("BLOCK"), submitVerdict("APPROVE"))
  await chat.runCommand("/merge --skip-check lint")
  expect((await chat.runCommand("/decide retry")).text).toMatch(/lint waived.*codeforge: merged$/s)
})

test("kills a check that times out, and its child processes", async () => {
  const run = 'sleep 60 & echo $! > "$HOME/child.pid"; wait'
  const { harness, chat, repo } = await createHarnessWithChange(
    undefined,
    createProject({ checks: { test: run }, check_timeout_ms: 1500 }),
  )
  expect((await chat.runCommand("/merge")).text).toMatch(/"test" timed out.*--skip-check test/s)
  expect(harness.coderPrompts).toEqual([])
  await expect.poll(() => repo.runShell('ps -o stat= -p "$(cat ~/child.pid)" || true')).toMatch(/^Z?$/)
})

test("names the user's uncommitted files that a check needs, and lands them with --with-mine", async () => {
  const { harness, chat, repo } = await createHarnessWithChange(
    { "b.txt": "x\n" },
    createProject({ checks: { test: "test ! -e b.txt || test -e lib.txt" } }),
  )
  repo.write({ "lib.txt": "mine\n", "notes.txt": "private\n" })
  expect((await chat.runCommand("/merge")).text).toMatch(
    /passes only with your uncommitted files.\n {2}lib.txt.*--with-mine/s,
  )
  await chat.runCommand("/merge --with-mine lib.txt")
  expect(harness.coderPrompts).toEqual([])
  expect(repo.listChangedFiles()).toEqual(["b.txt", "lib.txt"])
  expect(repo.getStatus()).toBe("?? notes.txt")
})

test.each(["*.py", "pkg", "pkg/", "pkg/**"])("matches the paths glob %j as .gitignore would", async (glob) => {
  const checks = { py: { run: "false", paths: [glob] }, docs: { run: "false", paths: ["docs"] } }
  const { chat } = await createHarnessWithChange({ "pkg/a.py": "x\n" }, createProject({ checks }))
  expect((await chat.runCommand("/merge")).text).toContain('"py" fails')
  expect((await chat.runCommand("/merge --skip-check py")).text).toContain("py waived, docs not needed")
})

test("stops when the target branch moves during every check", async () => {
  const { chat, repo } = await createHarnessWithChange()
  repo.commit(
    createSettingsFile({ sandbox: "off", checks: { test: `cd ${repo.path}; echo >> a.txt; git commit -qam Again` } }),
  )
  expect((await chat.runCommand("/merge")).text).toContain("main keeps moving")
})

test("does not rerun a check that passed on the same tree", async () => {
  const { chat, repo } = await createHarnessWithChange(
    undefined,
    createProject({ checks: { test: 'echo ran >> "$HOME/runs"' } }),
  )
  await chat.callTool("session_merge", { action: "merge" })
  await chat.runCommand("/merge")
  expect(repo.countCommits()).toBe(2)
  expect(repo.runShell("cat ~/runs")).toBe("ran")
})

test("blocks a new secret without showing its value", async () => {
  const token = `ghp_${"a1B2c3D4e5F6".repeat(3)}`
  const { harness, chat, repo } = await createHarnessWithChange(
    { "b.js": `const token = "${token}"\n` },
    createProject({ max_review_loops: 2 }),
  )
  const { text } = await chat.runCommand("/merge")
  expect(repo.countCommits()).toBe(1)
  expect(harness.reviewerPrompts).toEqual([])
  expect(harness.coderPrompts[0]).toContain("b.js:1 adds a secret")
  expect(text + harness.coderPrompts[0]).not.toContain(token)
})

test("uses the checkout's settings when the change edits them", async () => {
  const { chat, repo } = await createHarnessWithChange(
    { "a.txt": "bad\n", ...createSettingsFile({ checks: {}, auto_merge: true }) },
    createProject({ checks: { test: "grep one a.txt" } }),
  )
  expect((await chat.runCommand("/merge")).status).toBe("awaiting")
  expect(repo.countCommits()).toBe(1)
})

test("says that no project check ran", async () => {
  const { chat } = await createHarnessWithChange()
  expect((await chat.runCommand("/merge")).text).toMatch(/No project check ran.*codeforge: merged$/s)
})

test("names the ignored files that the worktree lacks before it offers --skip-check", async () => {
  const files = {
    ...createProject({ checks: { test: "cat seed.db" } }),
    ".gitignore": "*.db\n",
    ".worktreeinclude": "!seed.db\n",
  }
  const { chat, repo } = await createHarnessWithChange(undefined, files)
  repo.write({ "seed.db": "x\n" })
  expect((await chat.runCommand("/merge")).text).toMatch(
    /seed.db \(excluded.*\.worktreeinclude.*`setup`.*--skip-check test/s,
  )
})

test("runs a check again alone if it failed beside another session's", async () => {
  // The first run holds a resource until the second has failed to get it.
  const command =
    "mkdir ~/port || { touch ~/collided; exit 1; }; until test -e ~/collided; do sleep 0.05; done; sleep 0.2; rmdir ~/port"
  const harness = await createHarness(createRepo(createProject({ checks: { test: command } })))
  const chats = [harness.createChat(), harness.createChat()]
  for (const [index, chat] of chats.entries()) await chat.write({ [`${index}.txt`]: "x\n" })
  const outcomes = await Promise.all(chats.map((chat) => chat.runCommand("/merge --dry-run")))
  expect(outcomes.map(({ status }) => status)).toEqual(["approved", "approved"])
})

test("doctor --checks explains a check that passes only in the checkout, and leaves no session", async () => {
  const checks = { same: "true", different: "cat seed.log" }
  const repo = createRepo({ ...createProject({ checks }), ".gitignore": "*.log\n" })
  repo.write({ "seed.log": "x\n" })
  const { repository } = await createHarness(repo)
  const [same, different] = await diagnoseCheckRuns(repository)
  expect(same.level).toBe("ok")
  expect(different).toMatchObject({ level: "problem", summary: expect.stringContaining("passes in the checkout, but") })
  expect(different.evidence.join("\n")).toContain("seed.log (a log)")
  expect(Session.listIds(repository)).toEqual([])
})
