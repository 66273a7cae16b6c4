import { spawnSync } from "node:child_process"
import { mkdirSync, writeFileSync } from "node:fs"
import { hostname } from "node:os"
import { join } from "node:path"
import { expect, test } from "vitest"
import { createHarnessWithChange } from "../../helpers/harness.ts"

const getExitedPid = () => spawnSync("git", ["--version"]).pid

test.each([
  { owner: "has exited", getOwner: () => `${getExitedPid()} ${hostname()}`, isMerging: false },
  { owner: "is running", getOwner: () => `${process.pid} ${hostname()}`, isMerging: true },
  { owner: "is on another machine", getOwner: () => `${getExitedPid()} other-host`, isMerging: true },
])("isMerging is $isMerging when the owner of a fresh lock $owner", async ({ getOwner, isMerging }) => {
  const { harness, chat } = await createHarnessWithChange()
  const lockPath = join(harness.repository.stateDirectory, "locks", chat.session.id)
  chat.session.update({ merge: { stage: "Review, round 1 of 3" } })
  mkdirSync(`${lockPath}.lock`)
  writeFileSync(`${lockPath}.owner`, `${getOwner()}\n`)

  expect(chat.session.isMerging).toBe(isMerging)
})
