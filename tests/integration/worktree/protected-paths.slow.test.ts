// Root has every permission, so as root these tests cover only the symlink loop and the FIFO, unless they run under
// `setpriv --bounding-set=-dac_override,-dac_read_search`. Only root can give a directory to another user.
import { statSync } from "node:fs"
import { expect, onTestFinished, test } from "vitest"
import { collectGarbage } from "../../../src/session/index.ts"
import { isForeignDirectory, listDirectory } from "../../../src/util/index.ts"
import { refillWorktreePool } from "../../../src/worktree/index.ts"
import { createHarness } from "../../helpers/harness.ts"
import { createRepo, createSettingsFile } from "../../helpers/repo.ts"

const CHANGE_OWNER = process.getuid?.() === 0 ? "chown 65534" : "true"
const VOLUMES = "pgdata data/pg node_modules/volume"

async function createHarnessWithCheck(files, check) {
  const settings = { checks: { test: check }, max_review_loops: 2, sandbox: "off" }
  const harness = await createHarness(createRepo({ ...files, ...createSettingsFile(settings) }))
  onTestFinished(() => void harness.repo.runShell(`chmod -R a+rwX ${harness.repository.worktreesDirectory}`))
  return harness
}

async function createSessionWithVolumes(check) {
  const files = { ".gitignore": "pgdata\ndata\nnode_modules\nloop\nout\n" }
  const harness = await createHarnessWithCheck(files, check)
  const chat = harness.createChat()
  await chat.runShell(
    `for v in ${VOLUMES}; do mkdir -p $v; echo row > $v/table; chmod 0 $v; done
    ln -s loop loop; mkfifo data/fifo; mkdir out; touch out/own data/own b.txt`,
  )
  chat.worktree.runShell(`${CHANGE_OWNER} ${VOLUMES}`)
  const isProtected = isForeignDirectory(chat.worktree.resolvePath("pgdata"))
  return { harness, chat, isProtected }
}

test("a change is checked and lands beside ignored files that cannot be read, moved or copied", async () => {
  const { harness, chat, isProtected } = await createSessionWithVolumes("test ! -e data/own && test ! -e b.txt")
  harness.coder = (coder) => coder.runShell("mv b.txt c.txt")
  const { status, text } = await chat.runCommand("/merge")
  expect(status, text).toBe("merged")
  expect(harness.reviewerPrompts[0]).toContain("pgdata")
  const cachedPasses = listDirectory(`${harness.repository.stateDirectory}/check-cache`)
  expect(cachedPasses.length === 0, "a pass beside a visible directory is not cached").toBe(isProtected)
  expect([text, ...harness.warnings].join()).toMatch(isProtected ? /no permission.*\n.*unusable-.*pgdata/ : /pgdata/)
  await refillWorktreePool(harness.repository, 0)
  expect((await collectGarbage(harness.repository, { eager: true })).failures).toEqual([])
})

test("ignored files survive a baseline run that creates a write-protected directory, and a discard", async () => {
  const { harness, chat, isProtected } = await createSessionWithVolumes(
    `mkdir out && touch out/db && chmod 0 out && ${CHANGE_OWNER} out; false`,
  )
  const { text } = await chat.runCommand("/merge")
  expect(text).toContain("--skip-check")
  expect((await chat.runCommand("/discard-session")).text).toContain("Discarded")
  await chat.runCommand("/restore-session")
  expect(await chat.runShell("chmod 777 data/pg; cat data/pg/table; ls data")).toBe("row\nfifo\nown\npg")
  await refillWorktreePool(harness.repository, 0)
  const { worktreesDirectory } = harness.repository
  const keptFiles = harness.repo.runShell(`chmod -R a+rwX ${worktreesDirectory}; find ${worktreesDirectory} -type f`)
  for (const path of ["pgdata/table", "out/own"]) expect(keptFiles).toContain(path)
  expect(JSON.stringify(harness.readAuditLog()).includes("back into the worktree")).toBe(isProtected)
})

test("a write-protected directory that the user owns is hidden from the checks, and keeps its mode", async () => {
  const harness = await createHarnessWithCheck(
    { ".gitignore": "modules\ndata\n" },
    "test ! -e b.txt || cat modules/a/a.go",
  )
  const chat = harness.createChat()
  await chat.runShell(
    "mkdir -p modules/a data; touch modules/a/a.go data/a b.txt; chmod -R 555 modules; chmod 644 data",
  )
  expect((await chat.runCommand("/merge")).text).toMatch(/do not land:\s+data\s+modules/)
  expect(harness.repo.countCommits()).toBe(1)
  for (const path of ["modules", "modules/a"])
    expect(statSync(chat.worktree.resolvePath(path)).mode & 0o777).toBe(0o555)
})
