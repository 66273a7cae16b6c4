import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { runCli } from "../../helpers/cli/support.ts"
import { createHarness, createHarnessWithChange } from "../../helpers/harness.ts"
import { createRepo } from "../../helpers/repo.ts"

async function runUninstall({ repo, codeforge: plugin }) {
  // Creates a pooled worktree to remove, and cancels the timer that would create another afterwards.
  await plugin.maintenance.run()
  return runCli(repo, "clean", "--uninstall", "--yes", "--json")
}

test("saves every change as a branch without the user's edits, and keeps only ignored files", async () => {
  const repo = createRepo({ "a.txt": "1\n2\n3\n4\n5\n", ".gitignore": "*.db\n" })
  repo.write({ "a.txt": "mine\n2\n3\n4\n5\n", "private.txt": "mine\n" })
  const harness = await createHarness(repo)
  const [live, discarded, idle] = [harness.createChat(), harness.createChat(), harness.createChat()]
  await live.write({ "a.txt": "mine\n2\n3\n4\nagent\n", "notes.db": "rows" })
  live.worktree.write({ "late.txt": "after the turn\n" })
  await discarded.write({ "b.txt": "dropped\n", "old.db": "older rows" })
  await discarded.runCommand("/discard-session")
  await idle.runTurn()
  const status = repo.getStatus()
  const preview = await runCli(repo, "clean", "--uninstall", "--json")
  expect(preview).toMatchObject({ exitCode: 3, json: { code: "UNINSTALL_NOT_CONFIRMED" } })
  expect(JSON.stringify(preview.json), "the preview counts late.txt").toContain("2 files")
  expect(live.session.exists).toBe(true)

  const { kept } = (await runUninstall(harness)).json
  const [liveBranch, discardedBranch] = [
    `codeforge-saved/${live.session.id}`,
    `codeforge-saved/${discarded.session.id}-1`,
  ]
  expect(repo.listChangedFiles(liveBranch)).toEqual(["a.txt", "late.txt"])
  expect(repo.listChangedFiles(discardedBranch)).toEqual(["b.txt"])
  expect(repo.git("show", `${liveBranch}:a.txt`)).toBe("1\n2\n3\n4\nagent")
  expect(kept.map((path) => readFileSync(path, "utf8")).sort()).toEqual(["older rows", "rows"])
  expect(repo.git("for-each-ref", "--format=%(refname:short)").split("\n")).toEqual(
    [liveBranch, discardedBranch, "main"].sort(),
  )
  expect(repo.getStatus()).toBe(status)
  expect(repo.git("worktree", "list").split("\n")).toHaveLength(1)
  expect(existsSync(repo.resolvePath(".git/codeforge"))).toBe(false)
  expect(readdirSync(harness.repository.worktreesDirectory)).toEqual(["backups"])
  expect((await runUninstall(harness)).json).toEqual({ saved: [], kept })
})

test("saves and names a whole file when its edit depends on the user's uncommitted version", async () => {
  const harness = await createHarness()
  harness.repo.write({ "draft.txt": "mine\n" })
  await harness.createChat().write({ "draft.txt": "mine\nagent\n" })
  const [{ branch, mixed }] = (await runUninstall(harness)).json.saved
  expect(mixed).toEqual(["draft.txt"])
  expect(harness.repo.git("show", `${branch}:draft.txt`)).toBe("mine\nagent")
  expect(existsSync(harness.repository.worktreesDirectory)).toBe(false)
})

test("saves an agent's stash entry as a branch", async () => {
  const { harness, chat, repo } = await createHarnessWithChange({ "a.txt": "stashed\n" })
  await chat.runShell("git stash")
  await runUninstall(harness)
  repo.git("stash", "apply", `codeforge-saved/${chat.session.id}-stash-0`)
  expect(repo.read("a.txt")).toBe("stashed\n")
})

test("removes nothing when a worktree has no session state", async () => {
  const { harness, chat, repo } = await createHarnessWithChange()
  rmSync(join(harness.repository.stateDirectory, "sessions"), { recursive: true })
  expect((await runUninstall(harness)).json).toEqual({
    code: "ORPHANED_WORK",
    error: expect.stringContaining(chat.worktree.path),
  })
  expect(chat.worktree.read("b.txt")).toBe("new\n")
  const ref = `${chat.session.refPrefix}/trees`
  expect(repo.git("--git-dir=.git/codeforge/objects.git", "diff", `${ref}:base`, `${ref}:work`)).toContain("+new")
})
