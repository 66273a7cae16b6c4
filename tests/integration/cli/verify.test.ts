import { expect, test } from "vitest"
import { runCli } from "../../helpers/cli/support.ts"
import { createHarness, createHarnessWithChange } from "../../helpers/harness.ts"
import { createRepo, createTempDirectory, openDirectory } from "../../helpers/repo.ts"

async function runVerify(repo, ...args) {
  const { exitCode, json } = await runCli(repo, "verify", "--json", ...args)
  return { exitCode, statuses: json.commits?.map(({ status }) => status), code: json.code }
}

test("distinguishes approved, forced, unreviewed and altered commits", async () => {
  const { chat, repo } = await createHarnessWithChange({ "deep/naïve.txt": "new\n", "a.txt": "two\n" })
  await chat.runCommand("/merge")
  await chat.write({ "c.txt": "unreviewed\n" })
  await chat.runCommand("/merge --force")
  expect(await runVerify(openDirectory(repo.resolvePath("deep")), "HEAD~2..")).toEqual({
    exitCode: 0,
    statuses: ["approved", "forced"],
  })
  expect((await runVerify(repo, "HEAD~2..", "--no-forced")).exitCode).toBe(1)

  repo.runShell("chmod +x c.txt && git commit -qa --amend --no-edit")
  expect(await runVerify(repo, "HEAD")).toEqual({ exitCode: 1, statuses: ["unreviewed", "approved", "altered"] })
})

test("accepts a 40-digit or 64-digit digest, and no shorter prefix", async () => {
  const { chat, repo } = await createHarnessWithChange()
  const { digest } = chat.session.state.change
  await chat.runCommand("/merge")
  for (const [length, status] of [
    [40, "approved"],
    [64, "approved"],
    [39, "altered"],
  ]) {
    repo.git(
      "commit",
      "-q",
      "--amend",
      "-m",
      `Add b\n\nCodeforge-Review: approved\nCodeforge-Change: ${digest.slice(0, length)}`,
    )
    expect((await runVerify(repo, "HEAD^!")).statuses, `${length} digits`).toEqual([status])
  }
})

test("finds the trailers in a forge's squash message, and says what it cannot know without them", async () => {
  const { chat, repo } = await createHarnessWithChange()
  await chat.runCommand("/merge")
  const message = repo.git("log", "-1", "--format=%B")
  for (const [label, squashMessage, status] of [
    ["a paragraph follows", `${message}\n\n---------\n\nCo-authored-by: A <a@example.com>`, "approved"],
    ["indented, with CRLF", `Squashed:\n\n${message.replace(/^/gm, "    ")}`.replaceAll("\n", "\r\n"), "approved"],
    ["quoted", `Add b\n\n${message.replace(/^/gm, "> ")}`, "unreviewed"],
    ["the title alone", "Add b", "unreviewed"],
  ]) {
    repo.git("commit", "-q", "--amend", "--cleanup=verbatim", "-m", squashMessage)
    expect((await runVerify(repo, "HEAD^!")).statuses, label).toEqual([status])
  }
  expect((await runCli(repo, "verify", "HEAD^!")).text).toContain("GitLab's default squash message")
})

test("verifies a root commit, and refuses a range that reaches a shallow clone's boundary", async () => {
  const harness = await createHarness(createRepo({}, { commit: false }))
  const chat = harness.createChat()
  for (const name of ["a.txt", "b.txt"]) {
    await chat.write({ [name]: "text\n" })
    await chat.runCommand("/merge")
  }
  expect(await runVerify(harness.repo, "HEAD")).toEqual({ exitCode: 0, statuses: ["approved", "approved"] })
  const clone = openDirectory(createTempDirectory())
  clone.git("clone", "-q", "--depth=1", `file://${harness.repo.path}`, ".")
  expect(await runVerify(clone, "HEAD")).toMatchObject({ exitCode: 3, code: "SHALLOW_CLONE" })
})

test("passes a rebased commit or a merge commit only if it has no edits of its own", async () => {
  const { chat, repo } = await createHarnessWithChange()
  await chat.runCommand("/merge")
  repo.git("switch", "-qc", "base", "HEAD~")
  repo.commit({ "other.txt": "theirs\n" })
  repo.runShell("git switch -q --detach && git cherry-pick main")
  expect(await runVerify(repo, "base..")).toEqual({ exitCode: 0, statuses: ["approved"] })

  repo.runShell("git switch -q --detach base && git merge -q --no-edit main")
  expect(await runVerify(repo, "base..")).toEqual({ exitCode: 0, statuses: ["approved", "merge"] })
  repo.runShell("echo extra >> a.txt && git commit -qa --amend --no-edit")
  expect(await runVerify(repo, "base..")).toEqual({ exitCode: 1, statuses: ["approved", "unreviewed"] })
})

test("refuses an unknown range, and an empty one without --allow-empty", async () => {
  const repo = createRepo()
  expect(await runVerify(repo, "HEAD..HEAD")).toMatchObject({ exitCode: 3, code: "EMPTY_RANGE" })
  expect(await runVerify(repo, "HEAD..HEAD", "--allow-empty")).toEqual({ exitCode: 0, statuses: [] })
  expect(await runVerify(repo, "nowhere..HEAD")).toMatchObject({ exitCode: 3, code: "INVALID_RANGE" })
})
