import { describe, expect, test } from "vitest"
import { createHarness, createHarnessWithChange, submitVerdict } from "../../helpers/harness.ts"
import { createRepo } from "../../helpers/repo.ts"
import { createDiffs } from "../../helpers/review/diffs.ts"

const TOKEN = `ghp_${"a1B2c3D4e5F6".repeat(3)}`

describe("text that replaces a binary file", () => {
  test.each([400, 25 << 20])("is diffed as an addition when the binary file had %i bytes", async (size) => {
    const [diff] = await createDiffs({ tool: Buffer.alloc(size) }, { tool: "echo new\n" })
    expect(diff).toMatchObject({ binary: false, replacesBinary: true, hunks: "@@ -0,0 +1 @@\n+echo new\n" })
  })

  test("is scanned for secrets", async () => {
    const { harness, chat } = await createHarnessWithChange({ tool: `key=${TOKEN}\n` }, { tool: Buffer.alloc(4000) })
    expect((await chat.runCommand("/merge")).status).not.toBe("merged")
    expect(harness.coderPrompts[0]).toContain("tool:1 adds a secret")
  })

  test("is told apart from binary files that are edited, deleted or replace text", async () => {
    const diffs = await createDiffs(
      { deleted: Buffer.alloc(400), edited: Buffer.alloc(400), text: "text\n" },
      { deleted: null, edited: Buffer.alloc(500), text: Buffer.alloc(400) },
    )
    expect(diffs).toMatchObject([{ binary: true }, { binary: true }, { binary: true }])
  })
})

describe("a UTF-16 file", () => {
  const encode = (text) => Buffer.from(text, "utf16le")

  test("is diffed as text in either byte order, with or without a byte order mark, and at any size", async () => {
    const padding = "# filler\r\n".repeat(40_000)
    const diffs = await createDiffs(
      { "a.ps1": encode("\uFEFFone\n"), "c.sql": encode("select 1;\n"), "d.ps1": encode(`\uFEFF${padding}`) },
      {
        "a.ps1": encode("\uFEFFone\n两个\n"),
        "b.reg": encode("\uFEFFnew\n").swap16(),
        "c.sql": null,
        "d.ps1": encode(`\uFEFF${padding}last\r\n`),
      },
    )
    expect(diffs).toMatchObject([
      { binary: false, isUtf16: true, hunks: "@@ -1 +1,2 @@\n one\n+两个\n" },
      { binary: false, hunks: "@@ -0,0 +1 @@\n+new\n" },
      { binary: false, removed: 1 },
      { binary: false, added: 1, removed: 0 },
    ])
  })

  test("is scanned for secrets", async () => {
    const { harness, chat } = await createHarnessWithChange({ "a.ps1": encode(`\uFEFF$key = "${TOKEN}"\r\n`) })
    expect((await chat.runCommand("/merge")).status).not.toBe("merged")
    expect(harness.coderPrompts[0]).toContain("a.ps1:1 adds a secret")
  })
})

describe("a script or template that is named like a credential file", () => {
  test("is shown to the reviewer, unlike a credential file", async () => {
    const paths = [".envrc", "app/.env.example", ".env.local.sample", "example.tfvars", ".kube/deploy.sh"]
    const files = Object.fromEntries(paths.map((path) => [path, "shown_line\n"]))
    const { harness, chat } = await createHarnessWithChange({ ...files, "prod.tfvars": "hidden_line\n" })
    await chat.runCommand("/merge")
    expect(harness.reviewerPrompts[0].match(/shown_line/g)).toHaveLength(paths.length)
    expect(harness.reviewerPrompts[0]).not.toContain("hidden_line")
  })

  test("can be read by its reviewer only if it is changed and its whole content has no secret", async () => {
    const withSecret = `KEY=${TOKEN}\n${"# comment\n".repeat(20)}#\n`
    const { harness, chat } = await createHarnessWithChange(
      { ".envrc": "use node\n", ".env.example": `${withSecret}PORT=1\n` },
      { ".env.example": withSecret, ".env.sample": "A=1\n" },
    )
    const outputs = []
    harness.reviewer = async (reviewer) => {
      for (const path of [".envrc", ".env.example", ".env.sample"]) outputs.push(await reviewer.read(path))
      return submitVerdict("APPROVE")(reviewer)
    }
    await chat.runCommand("/merge")
    expect(outputs[0]).toBe("use node\n")
    expect(harness.denials.map(({ code }) => code)).toEqual(["REVIEWER_READ_DENIED", "REVIEWER_READ_DENIED"])
  })

  test("is excluded when it adds a secret, even if the secrets check is skipped", async () => {
    const { harness, chat } = await createHarnessWithChange({ ".envrc": `export KEY=${TOKEN}\n` })
    harness.reviewer = submitVerdict("BLOCK")
    await chat.runCommand("/merge --skip-check secrets")
    expect(harness.reviewerPrompts[0]).toMatch(/\.envrc .*\[credentials/)
    expect(harness.reviewerPrompts[0]).not.toContain(TOKEN)
  })

  test.each([
    ["a context line", 0],
    ["the hunk header", 20],
  ])("shows its added lines but not an existing secret in %s", async (_, distance) => {
    const before = `export KEY=${TOKEN}\n${"# comment\n".repeat(distance)}`
    const { harness, chat } = await createHarnessWithChange({ ".envrc": `${before}run_this\n` }, { ".envrc": before })
    await chat.runCommand("/merge")
    expect(harness.reviewerPrompts[0]).toContain(`${distance + 2} + run_this`)
    expect(harness.reviewerPrompts[0]).not.toContain("ghp_")
  })
})

test.each([
  ["is a substring of a submodule's path", "lib"],
  ["is a word in .gitmodules", "path"],
  ["replaces a file", "a.txt"],
])("refuses to merge a bare gitlink whose path %s", async (_, path) => {
  const repo = createRepo({ "a.txt": "one\n", ".gitmodules": '[submodule "x"]\n\tpath = vendor/lib\n\turl = ../x\n' })
  const chat = (await createHarness(repo)).createChat()
  await chat.runShell(`rm -f ${path}; git init -q ${path}; git -C ${path} commit -q --allow-empty -m x; git add -A`)
  expect((await chat.runCommand("/merge")).text).toContain("nested repositories")
  expect(repo.countCommits()).toBe(1)
})

test("merges a gitlink that .gitmodules declares", async () => {
  const repo = createRepo({ ".gitmodules": '[submodule "x"]\r\n\tpath = "my lib"\r\n\turl = ../x\r\n' })
  const chat = (await createHarness(repo)).createChat()
  await chat.runShell(`git init -q "my lib"; git -C "my lib" commit -q --allow-empty -m x; git add -A`)
  expect((await chat.runCommand("/merge")).status).toBe("merged")
})
