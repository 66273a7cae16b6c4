import { expect, test } from "vitest"
import { closeWorktree } from "../../../src/session/worktree-lifecycle.ts"
import { refillWorktreePool } from "../../../src/worktree/index.ts"
import { createHarness } from "../../helpers/harness.ts"
import { createRepo, createSettingsFile } from "../../helpers/repo.ts"

async function createHarnessWithSubmodule(check = "true") {
  const library = createRepo({ "lib.txt": "1\n", ".gitignore": "*.out\n" })
  const repo = createRepo(createSettingsFile({ checks: { test: check }, max_review_loops: 2 }))
  repo.runShell(`git -c protocol.file.allow=always submodule add -q ${library.path} lib; git commit -qm Submodule`)
  const harness = await createHarness(repo)
  return { harness, library, repo, chat: harness.createChat() }
}

test("a submodule's ignored files are copied, hidden and backed up, and never reach the next session", async () => {
  const { harness, repo, chat } = await createHarnessWithSubmodule("cat lib/user.out && ! test -e lib/agent.out")
  repo.write({ "lib/user.out": "user\n" })
  await chat.runShell("echo agent > lib/agent.out; touch b.txt")
  expect((await chat.runCommand("/merge --dry-run")).text).toMatch(/test: passed.*ignored files.*lib\/agent.out/s)
  await chat.session.withLock((session) => closeWorktree(session))
  await refillWorktreePool(harness.repository)
  expect(await harness.createChat().runShell("ls lib")).toBe("lib.txt\nuser.out")
  expect(await chat.runShell("cat lib/agent.out")).toBe("agent")
})

test("a file that the agent writes into an uninitialized submodule does not make a check pass", async () => {
  const { repo, chat } = await createHarnessWithSubmodule("test ! -e b.txt || cat lib/stub.txt")
  repo.git("submodule", "deinit", "-q", "lib")
  await chat.runShell("touch lib/stub.txt b.txt")
  expect((await chat.runCommand("/merge --dry-run")).text).toMatch(/do not land:\s+lib\/stub.txt/)
})

test("a run without the change does not bring back a submodule that the change removes", async () => {
  const { harness, repo, chat } = await createHarnessWithSubmodule("cp lib/lib.txt lib/check.out")
  await chat.runShell("git rm -q lib")
  expect((await chat.runCommand("/merge")).status).toBe("awaiting")
  expect(harness.coderPrompts).toHaveLength(1)
  expect(repo.countCommits()).toBe(2)
  expect(await chat.runShell("ls")).toBe("")
})

test("a run without the change does not bring back a file that the agent deleted from a vendored submodule", async () => {
  const { chat } = await createHarnessWithSubmodule("cat lib/lib.txt")
  await chat.runShell("git rm -q --cached lib; rm lib/.git lib/lib.txt .gitmodules; git add lib")
  expect((await chat.runCommand("/merge --dry-run")).text).toMatch(/test failed/)
  expect(await chat.runShell("ls -A lib")).toBe(".gitignore")
})

test("when the user vendors a submodule, only the agent's files in it join the change", async () => {
  const { repo, chat } = await createHarnessWithSubmodule()
  await chat.runShell("echo agent > lib/notes.txt; touch b.txt")
  repo.runShell("git rm -q --cached lib; rm lib/.git lib/lib.txt .gitmodules; git add -A; git commit -qm Vendor")
  expect(await chat.runShell("ls -A lib")).toBe(".gitignore\nnotes.txt")
})

test("the agent's edit of a submodule's file is backed up when the user vendors the submodule", async () => {
  const { repo, chat } = await createHarnessWithSubmodule()
  await chat.runShell("echo agent > lib/lib.txt; touch b.txt")
  repo.runShell("git rm -q --cached lib; rm lib/.git .gitmodules; git add -A; git commit -qm Vendor")
  await chat.runShell("true")
  const { worktreesDirectory } = chat.session.repository
  expect(repo.runShell(`find '${worktreesDirectory}/backups' -name lib.txt -exec cat {} +`)).toBe("agent")
})

test("the uncommitted files of a submodule that the user removes are kept", async () => {
  const { harness, repo, chat } = await createHarnessWithSubmodule()
  await chat.runShell("echo agent > lib/notes.txt; touch b.txt")
  repo.runShell("git rm -q lib; git commit -qm Remove")
  expect(await chat.runShell("ls")).toBe("b.txt")
  await chat.runCommand("/discard-session")
  expect(repo.runShell(`find ${harness.repository.worktreesDirectory}/backups -name notes.txt`)).not.toBe("")
})

test("a submodule commit that the user has not fetched does not join the change", async () => {
  const { library, repo, chat } = await createHarnessWithSubmodule()
  library.commit({ "lib.txt": "2\n" })
  repo.runShell(`git update-index --cacheinfo 160000,${library.git("rev-parse", "HEAD")},lib; git commit -qm Update`)
  await chat.write({ "b.txt": "new\n" })
  await chat.runCommand("/merge --dry-run")
  expect(await chat.runShell("ls -A lib")).toBe(".git\n.gitignore\nlib.txt")
  const { status, text } = await chat.runCommand("/merge")
  expect(status, text).toBe("merged")
  expect(repo.listChangedFiles()).toEqual(["b.txt"])
  expect(await chat.runShell("cat lib/lib.txt")).toBe("1")
})

test.each([
  ["moves it", "git mv lib moved", [".gitmodules", "lib", "moved"]],
  [
    "replaces it with its files",
    "git rm -q --cached lib; rm lib/.git .gitmodules; git add lib",
    [".gitmodules", "lib", "lib/.gitignore", "lib/lib.txt"],
  ],
])(
  "an uncommitted change to a submodule that %s survives a rebase, and lands",
  async (_description, script, expectedPaths) => {
    const { repo, chat } = await createHarnessWithSubmodule("cat */lib.txt")
    await chat.runShell(script)
    repo.commit({ "a.txt": "one\n" })
    await chat.runShell("true")
    // Git does not overwrite a checked-out submodule with files.
    repo.git("submodule", "deinit", "-q", "lib")
    const { status, text } = await chat.runCommand("/merge")
    expect(status, text).toBe("merged")
    expect(repo.listChangedFiles()).toEqual(expectedPaths)
  },
)
