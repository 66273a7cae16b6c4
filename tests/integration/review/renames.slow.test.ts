import { expect, test } from "vitest"
import { createHarness, createMajorFinding, runInSequence, submitVerdict } from "../../helpers/harness.ts"
import { createRepo, createSettingsFile } from "../../helpers/repo.ts"

const createLines = (tag) => Array.from({ length: 60 }, (_, line) => `const ${tag}_${line} = ${line}\n`).join("")

async function mergeAfterCommand(files, command) {
  const harness = await createHarness(createRepo(files))
  const chat = harness.createChat()
  await chat.runShell(command)
  const sessionDiff = (await chat.runCommand("/session-diff")).text
  return {
    sessionDiff,
    text: (await chat.runCommand("/merge")).text,
    request: harness.reviewerPrompts[0],
    repo: harness.repo,
  }
}

test("shows only the edits of a renamed file, to the reviewer and the user", async () => {
  const { sessionDiff, text, request, repo } = await mergeAfterCommand(
    { "a.js": createLines("a"), "b.js": createLines("b"), "tests/c.test.js": createLines("c") },
    "mkdir lib tests/unit; mv a.js b.js lib; mv tests/c.test.js tests/unit; echo edited >> lib/b.js; chmod +x lib/a.js",
  )
  expect(request).toContain("- a.js (renamed to lib/a.js)")
  expect(request).toContain("- lib/a.js (renamed from a.js, +0 -0, mode 100644 to 100755)")
  expect(request).toMatch(/### lib\/b.js \(renamed from b.js, \+1 -0\)\n.* 61 \+ edited/s)
  expect(request + sessionDiff).not.toMatch(/[abc]_30|⚠/)
  expect(sessionDiff).toContain("--- a/b.js\n+++ b/lib/b.js\n")
  expect(text).toContain("3 files, +1 -0")
  expect(repo.git("show", "--shortstat", "--format=")).toContain("3 files changed, 1 insertion")
})

test("does not pair an excluded file with its new path, and shows no credentials", async () => {
  const { request } = await mergeAfterCommand(
    { "a.pb.go": createLines("locked"), ".env": `PASSWORD=hunter2\n${createLines("env")}` },
    "mv a.pb.go run.go; grep -v PASSWORD .env > settings; rm .env",
  )
  expect(request).toContain("locked_30")
  expect(request).not.toMatch(/hunter2|renamed from/)
})

test.each([
  ["into another language", {}, "a.txt", "a.sql"],
  ["into CI", {}, "a.yml", ".github/workflows/a.yml"],
  ["for a strict reviewer", createSettingsFile({ reviewer_read: "strict" }), "a.js", "b.js"],
])("shows the whole file for a rename %s", async (_, files, from, to) => {
  const { request } = await mergeAfterCommand(
    { ...files, [from]: createLines("a") },
    `mkdir -p .github/workflows; mv ${from} ${to}`,
  )
  expect(request).toContain("+ const a_30")
})

test.each([
  ["is added", "grep -v a_30 a.js > b.js", "rm a.js"],
  ["is removed", "mv a.js b.js", "rm b.js"],
])("a later round shows the deleted lines when a rename %s", async (_, initialCommand, fixCommand) => {
  const harness = await createHarness(createRepo({ "a.js": createLines("a") }))
  const chat = harness.createChat()
  await chat.runShell(`${initialCommand}; echo x > c.txt`)
  harness.reviewer = runInSequence(
    submitVerdict("REQUEST_CHANGES", { findings: [createMajorFinding("c.txt")] }),
    submitVerdict("APPROVE"),
  )
  harness.coder = (coder) => coder.runShell(`${fixCommand}; echo y > c.txt`)
  await chat.runCommand("/merge")
  expect(harness.reviewerPrompts[1]).toContain("- const a_30")
})
