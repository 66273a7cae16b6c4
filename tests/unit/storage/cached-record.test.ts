import { execFile } from "node:child_process"
import { mkdirSync, utimesSync } from "node:fs"
import { promisify } from "node:util"
import { expect, test } from "vitest"
import { z } from "zod"
import { CachedRecord, JsonStore } from "../../../src/storage/index.ts"
import { createTempDirectory } from "../../helpers/repo.ts"

function openCounter(directory: string) {
  const store = new JsonStore(directory, z.object({ count: z.number() }))
  return new CachedRecord(store, "counter", () => ({ count: 0 }))
}

const increment = ({ count }) => ({ count: count + 1 })

test("an update waits for another process's update, and builds on its result", async () => {
  const path = createTempDirectory()
  mkdirSync(`${path}/counter.json.lock`)
  const script = `sleep 0.1; echo '{"count":5}' > counter.json; rmdir counter.json.lock`
  const otherProcess = promisify(execFile)("sh", ["-c", script], { cwd: path })
  openCounter(path).update(increment)
  await otherProcess
  expect(openCounter(path).read()).toEqual({ count: 6 })
})

test("an update takes over the lock of a process that crashed", () => {
  const path = createTempDirectory()
  mkdirSync(`${path}/counter.json.lock`)
  utimesSync(`${path}/counter.json.lock`, 0, 0)
  openCounter(path).update(increment)
  expect(openCounter(path).read()).toEqual({ count: 1 })
})
