import { chmodSync, symlinkSync, utimesSync } from "node:fs"
import { expect, onTestFinished, test } from "vitest"
import {
  filterSessionWrittenPaths,
  isUnmodifiedDependency,
  selectIgnoredPaths,
  syncIgnoredFiles,
} from "../../../src/worktree/index.ts"
import { createTempDirectory, openDirectory } from "../../helpers/repo.ts"

function createDirectories(files) {
  const checkout = openDirectory(createTempDirectory())
  const worktree = openDirectory(createTempDirectory())
  checkout.write(files)
  const syncPaths = (paths, copies = {}) =>
    syncIgnoredFiles({ checkout: checkout.path, worktree: worktree.path }, { paths, copies })
  return { checkout, worktree, syncPaths }
}

test("an unreadable directory or a symlink loop does not prevent the other ignored files from being copied", async () => {
  const files = { ".env": "A=1\n", "pgdata/base": "", ".env.d/secret": "", ".worktreeinclude": "!*.bak\n" }
  const { checkout, worktree, syncPaths } = createDirectories(files)
  checkout.git("init", "-q")
  for (const name of ["loop", "node_modules"]) symlinkSync(name, checkout.resolvePath(name))
  for (const name of ["pgdata", ".env.d"]) {
    chmodSync(checkout.resolvePath(name), 0)
    onTestFinished(() => chmodSync(checkout.resolvePath(name), 0o700))
  }
  const ignoredPaths = ["pgdata", ".env.d", "loop", "node_modules", ".env"]
  await syncPaths((await selectIgnoredPaths(checkout.path, ignoredPaths)).paths)
  expect(worktree.read(".env")).toBe("A=1\n")
  expect(filterSessionWrittenPaths(checkout.path, {}, ignoredPaths)).toEqual(ignoredPaths)
})

// Root can read every directory, except under `setpriv --bounding-set=-dac_override,-dac_read_search`.
test("a copy of the dependencies counts as modified if the session's file is in an unreadable directory", async () => {
  const { worktree, syncPaths } = createDirectories({ "node_modules/a/data/index.js": "" })
  const copies = await syncPaths(["node_modules"])
  expect(isUnmodifiedDependency(worktree.path, copies, "node_modules")).toBe(true)
  worktree.write({ "node_modules/a/data/table": "row\n" })
  utimesSync(worktree.resolvePath("node_modules/a/data/table"), new Date(), new Date(Date.now() + 1000))
  chmodSync(worktree.resolvePath("node_modules/a/data"), 0)
  onTestFinished(() => chmodSync(worktree.resolvePath("node_modules/a/data"), 0o700))
  expect(isUnmodifiedDependency(worktree.path, copies, "node_modules")).toBe(false)
})

test.each([
  ["a directory replaces a file in it", ["data/sub/a"], ["data"], ["data/b", "data/sub/a"]],
  ["a file replaces its directory", ["data"], ["data/sub/a"], ["data/sub/a"]],
])("the copy exists after one sync when %s in the selection", async (_name, oldPaths, newPaths, expectedPaths) => {
  const { worktree, syncPaths } = createDirectories({ "data/sub/a": "a\n", "data/b": "b\n" })
  const copies = await syncPaths(newPaths, await syncPaths(oldPaths))
  expect(worktree.read("data/sub/a")).toBe("a\n")
  expect(Object.keys(copies).sort()).toEqual(expectedPaths)
})

test("an obsolete copy whose deletion was interrupted is deleted by the next sync", async () => {
  const { worktree, syncPaths } = createDirectories({})
  worktree.write({ "data/remainder": "a\n" })
  expect(await syncPaths([], { data: { sourceFingerprint: "", copyFingerprint: "" } })).toEqual({})
  expect(worktree.runShell("ls")).toBe("")
})

test("the session's file and the existing copy stay when their directory is selected", async () => {
  const { worktree, syncPaths } = createDirectories({ "data/a": "a\n" })
  const copies = await syncPaths(["data/a"])
  worktree.write({ "data/own": "session\n" })
  await syncPaths(["data"], copies)
  expect(["data/a", "data/own"].map(worktree.read)).toEqual(["a\n", "session\n"])
})
