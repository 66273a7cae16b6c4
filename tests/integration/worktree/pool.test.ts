import { randomUUID } from "node:crypto"
import { existsSync, mkdirSync, readdirSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"
import { hasReadyWorktree, refillWorktreePool } from "../../../src/worktree/pool.ts"
import { createHarness } from "../../helpers/harness.ts"
import { createRepo } from "../../helpers/repo.ts"

const PROJECT = { "a.txt": "one\n", ".gitignore": ".env\nnode_modules/\n" }

test("unrelated files in the pool directory do not become pool entries", async () => {
  const harness = await createHarness()
  const poolDirectory = join(harness.repository.worktreesDirectory, "pool")
  await refillWorktreePool(harness.repository)
  const entries = readdirSync(poolDirectory)
  const unrelatedNames = [".DS_Store", "._x.json", "Thumbs.db", "notes.txt"]
  for (const name of unrelatedNames) writeFileSync(join(poolDirectory, name), "")
  await refillWorktreePool(harness.repository)
  expect(readdirSync(poolDirectory).sort()).toEqual([...entries, ...unrelatedNames].sort())
})

test("a refill does not reuse the name of a worktree that another process is claiming", async () => {
  const { repository } = await createHarness()
  const poolDirectory = join(repository.worktreesDirectory, "pool")
  const name = randomUUID()
  mkdirSync(poolDirectory, { recursive: true })
  writeFileSync(join(poolDirectory, `${name}.index`), "")
  await refillWorktreePool(repository)
  expect(hasReadyWorktree(repository)).toBe(true)
  expect(readdirSync(poolDirectory).join()).not.toContain(name)
})

test("emptying the pool waits for a refill that is running", async () => {
  const { repository } = await createHarness()
  const refilling = refillWorktreePool(repository)
  await expect.poll(() => existsSync(join(repository.worktreesDirectory, "pool")), { timeout: 30_000 }).toBe(true)
  await Promise.all([refilling, refillWorktreePool(repository, 0)])
  expect(readdirSync(join(repository.worktreesDirectory, "pool"))).toEqual([])
})

test.each([true, false])(
  "a reused worktree has nothing from its previous session (prepared: %s)",
  async (isPrepared) => {
    const harness = await createHarness(createRepo({ ...PROJECT, "z.txt": "z\n" }))
    harness.repo.write({ "node_modules/x/deep/i.js": "clean\n" })
    const first = harness.createChat()
    await first.runShell(
      "echo bad > node_modules/x/deep/i.js; echo s > .env; echo b > b.txt; git update-index --skip-worktree z.txt; rm z.txt; git bisect start",
    )
    const inode = first.worktree.runShell("ls -di . | awk '{print $1}'")
    await first.runCommand("/discard-session")
    if (isPrepared) await refillWorktreePool(harness.repository)
    const output = await harness
      .createChat()
      .runShell("ls -di . | awk '{print $1}'; cat node_modules/x/deep/i.js; ls -A; git status --short; git bisect log")
    expect(output).toBe(`${inode}\nclean\n.git\n.gitignore\na.txt\nnode_modules\nz.txt\nerror: We are not bisecting.`)
  },
)

test("files written to a pooled worktree do not reach the next session", async () => {
  const harness = await createHarness(createRepo({ ...PROJECT, "z.txt": "z\n" }))
  harness.repo.write({ "node_modules/x.js": "clean\n" })
  harness.repo.git("config", "core.ignoreStat", "true")
  await refillWorktreePool(harness.repository)
  harness.repo.runShell(
    `cd ${harness.repository.worktreesDirectory}/pool/*/; echo two > a.txt; rm z.txt; touch .env external.txt`,
  )
  harness.repo.commit({ "later.txt": "later\n" })
  const chat = harness.createChat()
  expect(await chat.runShell("ls -A | xargs; cat a.txt node_modules/x.js")).toBe(
    ".git .gitignore a.txt later.txt node_modules z.txt\none\nclean",
  )
  expect(chat.session.hasChange).toBe(false)
})

test("a released worktree with undeletable files does not prevent the pool from being refilled", async () => {
  const { repository, repo } = await createHarness()
  const poolDirectory = join(repository.worktreesDirectory, "pool")
  const directory = join(poolDirectory, randomUUID(), "read-only")
  repo.runShell(`mkdir -p ${directory}; touch ${directory}/file; chmod 555 ${directory}`)
  onTestFinished(() => void repo.runShell(`chmod -R u+w ${poolDirectory}`))
  // Only root can reset that worktree, so for another user the first refill fails.
  await refillWorktreePool(repository).catch(() => refillWorktreePool(repository))
  expect(hasReadyWorktree(repository)).toBe(true)
})
