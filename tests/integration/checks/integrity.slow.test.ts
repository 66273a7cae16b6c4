import { describe, expect, test } from "vitest"
import { createHarness, createHarnessWithChange } from "../../helpers/harness.ts"
import { createRepo, createSettingsFile } from "../../helpers/repo.ts"

function createProject(command, files = {}) {
  return { "a.txt": "one\n", ...files, ...createSettingsFile({ checks: { test: command }, max_review_loops: 2 }) }
}

describe("ignored files", () => {
  const dependencyProject = { ".gitignore": "node_modules\n.venv\n.env\n", "test.sh": "true\n" }

  async function startSession(checkoutFiles) {
    const harness = await createHarness(createRepo(createProject("sh test.sh", dependencyProject)))
    harness.repo.write(checkoutFiles)
    return { harness, repo: harness.repo, chat: harness.createChat() }
  }

  test("sends a check that needs an ignored source file to the coder, and lands once the file is tracked", async () => {
    const { harness, chat, repo } = await createHarnessWithChange(
      { "src/lib/util.sh": "true\n", "test.sh": ". src/lib/util.sh\n" },
      createProject("sh test.sh", { ".gitignore": "lib/\n", "test.sh": "true\n" }),
    )
    harness.coder = (coder) => coder.write(".gitignore", "/lib/\n")
    await chat.runCommand("/merge")
    expect(harness.coderPrompts[0]).toMatch(/passes only with these ignored files.*\n {2}src\/lib/)
    expect(repo.listChangedFiles()).toEqual([".gitignore", "src/lib/util.sh", "test.sh"])
  })

  test("names an ignored file that no check needs to the reviewer and the user", async () => {
    const { harness, chat } = await createHarnessWithChange(
      { "notes.log": "x\n", ".tmp/a.js": "x\n", "b.txt": "x\n" },
      createProject("true", { ".gitignore": "*.log\n.tmp/\n" }),
    )
    const { status, text } = await chat.runCommand("/merge")
    expect(status).toBe("merged")
    for (const message of [harness.reviewerPrompts[0], text])
      expect(message).toMatch(/ignored files.*\n\s+\.tmp\s+notes.log/)
  })

  test.each(["node_modules/dep/index.js", ".venv/lib/python3/site-packages/dep/main.py", ".env"])(
    "does not land a change that needs an edit to %s",
    async (path) => {
      const { harness, chat, repo } = await startSession({ "node_modules/dep/package.json": "{}", [path]: "old\n" })
      await chat.write({ "test.sh": `grep new ${path}\n` })
      await chat.write({ [path]: "new\n" })
      const { text } = await chat.runCommand("/merge")
      expect(repo.countCommits()).toBe(1)
      expect(harness.coderPrompts[0]).toContain(`do not land:\n  ${path}`)
      expect(text).toContain(`do not land:\n    ${path}`)
    },
  )

  test.each([
    ["an installed package", { "node_modules/new/package.json": "{}", "node_modules/new/index.js": "new\n" }],
    [
      "an upgraded package",
      { "node_modules/dep/package.json": '{"version":"2"}', "node_modules/dep/index.js": "new\n" },
    ],
    ["a package with a patch file", { "node_modules/dep/index.js": "new\n", "patches/dep+1.0.0.patch": "x\n" }],
  ])("lands a change that needs %s", async (_description, files) => {
    const { chat } = await startSession({ "node_modules/dep/package.json": "{}", "node_modules/dep/index.js": "old\n" })
    await chat.write({
      "test.sh": "grep new node_modules/*/index.js\n",
      "package.json": '{"dependencies":{"dep":"*","new":"*"}}',
      ...files,
      "node_modules/.package-lock.json": "{}",
    })
    expect((await chat.runCommand("/merge")).status).toBe("merged")
  })

  test("sends a check that needs an undeclared package to the coder, and lands once it is declared", async () => {
    const { harness, chat } = await startSession({})
    await chat.write({ "test.sh": "cat node_modules/new/package.json\n", "node_modules/new/package.json": "{}" })
    harness.coder = (coder) => coder.write("package.json", '{"dependencies":{"new":"*"}}')
    expect((await chat.runCommand("/merge")).status).toBe("merged")
    expect(harness.coderPrompts).toEqual([expect.stringContaining("do not land:\n  node_modules/new\n")])
  })

  test.each([
    ["merged", "cat dist/app.js\n"],
    ["awaiting", "cat dist/app.js src/lib/util.js\n"],
  ])("in a project that needs a build, ends as %s when the check is %j", async (expectedStatus, script) => {
    const { chat } = await createHarnessWithChange(
      { "dist/app.js": "x\n", "src/lib/util.js": "x\n", "test.sh": script },
      createProject("sh test.sh", { ".gitignore": "dist/\nlib/\n", "test.sh": "test -e dist/app.js\n" }),
    )
    expect((await chat.runCommand("/merge")).status).toBe(expectedStatus)
  })

  test.each([
    ["merged", "two"],
    ["awaiting", "one"],
  ])(
    "ends as %s when the session regenerates the user's ignored code, and the test expects %j",
    async (expectedStatus, word) => {
      const repo = createRepo(
        createProject("sh test.sh", { ".gitignore": "generated/\n", "test.sh": "grep one generated/a\n" }),
      )
      repo.write({ "generated/a": "one\n" })
      const chat = (await createHarness(repo)).createChat()
      await chat.write({ "a.txt": "two\n", "generated/a": "two\n", "test.sh": `grep ${word} generated/a\n` })
      const { status, text } = await chat.runCommand("/merge")
      expect(status).toBe(expectedStatus)
      expect(text, "the change is blamed, not its base").not.toContain("without this change")
    },
  )

  test("lands a change whose check needs an ignored file that setup generates", async () => {
    const settings = {
      checks: { test: "cat generated/client.js" },
      setup: "mkdir -p generated; touch generated/client.js",
    }
    const { chat } = await createHarnessWithChange(undefined, {
      ".gitignore": "generated/\n",
      ...createSettingsFile(settings),
    })
    expect((await chat.runCommand("/merge")).status).toBe("merged")
  })

  test("restores the session's ignored files and package edits after the checks", async () => {
    const { chat } = await startSession({ "node_modules/dep/package.json": "{}", "node_modules/dep/index.js": "old\n" })
    const ignoredFiles = { ".env": "A=1\n", "node_modules/dep/index.js": "new\n" }
    await chat.write({ "test.sh": "false\n" })
    await chat.write(ignoredFiles)
    expect((await chat.runCommand("/merge")).status).toBe("awaiting")
    for (const [path, content] of Object.entries(ignoredFiles)) expect(chat.worktree.read(path), path).toBe(content)
  })

  test.each(["out/result", "__pycache__/a.pyc", "node_modules/.cache/a"])(
    "does not reuse %s from the run without the change",
    async (output) => {
      const command = `if test -e b.txt && ! test -e ${output}; then exit 1; fi; mkdir -p $(dirname ${output}); touch ${output}`
      const project = createProject(command, { ".gitignore": "out/\n__pycache__/\nnode_modules/\n" })
      const { harness, chat, repo } = await createHarnessWithChange({ "b.txt": "x\n" }, project)
      await chat.runCommand("/merge")
      expect(harness.coderPrompts).toHaveLength(1)
      expect(repo.countCommits()).toBe(1)
    },
  )
})

describe("a check that rewrites tracked files", () => {
  test.each([
    ["passes", "cp a.txt copy.txt; touch new.txt"],
    ["fails after editing", "cmp a.txt copy.txt || { cp a.txt copy.txt; false; }"],
  ])("adds its edits, but no new files, to the reviewed change when it %s", async (_description, command) => {
    const { harness, chat, repo } = await createHarnessWithChange(
      { "a.txt": "two\n" },
      createProject(command, { "copy.txt": "one\n" }),
    )
    await chat.runCommand("/merge")
    expect(repo.listChangedFiles()).toEqual(["a.txt", "copy.txt"])
    expect(harness.reviewerPrompts).toEqual([expect.stringContaining("copy.txt")])
    expect(harness.coderPrompts).toEqual([])
  })

  test.each(["echo same > a.txt", "echo $$ > a.txt"])(
    "leaves out what `%s` also edits without the change",
    async (command) => {
      const { chat, repo } = await createHarnessWithChange({ "b.txt": "x\n" }, createProject(command))
      await chat.runCommand("/merge")
      expect(repo.listChangedFiles()).toEqual(["b.txt"])
    },
  )

  test("pauses when it rewrites a changed file every time", async () => {
    const { chat, repo } = await createHarnessWithChange({ "b.txt": "x\n" }, createProject("echo x >> b.txt"))
    expect((await chat.runCommand("/merge")).text).toMatch(/every time it runs.*b.txt.*--skip-check test/s)
    expect(repo.countCommits()).toBe(1)
  })
})

test.each([
  ["src/a.js", "awaiting"],
  ["docs/a.md", "merged"],
])("with only negative paths on a failing check, a change to %s ends as %s", async (path, expectedStatus) => {
  const { chat } = await createHarnessWithChange(
    { [path]: "x\n" },
    createProject({ run: "false", paths: ["!docs/**"] }),
  )
  expect((await chat.runCommand("/merge")).status).toBe(expectedStatus)
})
