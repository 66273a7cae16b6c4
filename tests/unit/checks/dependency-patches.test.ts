import { utimesSync } from "node:fs"
import { expect, test } from "vitest"
import { findDependencyPatches } from "../../../src/checks/dependency-patches.ts"
import { COPY_MARKER_FILE } from "../../../src/worktree/copy.ts"
import { createTempDirectory, openDirectory } from "../../helpers/repo.ts"

const INSTALLED = {
  "@scope/dep/package.json": "{}",
  "@scope/dep/index.js": "old",
  "@scope/dep/build/addon.node": "old",
}
const END_OF_INSTALL = { ".package-lock.json": "{}" }
const EDIT = { "@scope/dep/index.js": "new" }
const NEW_PACKAGE = { "new/package.json": "{}", "new/index.js": "installed" }

/** Copies `INSTALLED` to a worktree, writes each of `steps` to its node_modules one second apart, and finds patches. */
function findPatchesAfter(steps) {
  const checkout = createTempDirectory()
  const worktree = createTempDirectory()
  openDirectory(`${checkout}/node_modules`).write(INSTALLED)
  const modules = openDirectory(`${worktree}/node_modules`)
  for (const [index, files] of [{ ...INSTALLED, [COPY_MARKER_FILE]: "" }, ...steps].entries()) {
    modules.write(files)
    for (const path of Object.keys(files)) utimesSync(modules.resolvePath(path), index + 1, index + 1)
  }
  return findDependencyPatches({ checkout, worktree }, "node_modules")
}

test.each([
  ["an install", [NEW_PACKAGE, END_OF_INSTALL]],
  ["a reinstall that rebuilds an addon", [{ ...INSTALLED, "@scope/dep/build/addon.node": "new" }, END_OF_INSTALL]],
  [
    "a pnpm install",
    [{ ".pnpm/lock.yaml": "", ".pnpm/a@1/node_modules/a/package.json": "{}" }, { ".modules.yaml": "" }],
  ],
  ["a tool writes its cache", [{ ".cache/tool/entry": "" }]],
  ["an edit with a patch-package file", [EDIT, { "../patches/@scope+dep+1.0.0.patch": "" }]],
  ["an edit with a pnpm patch file", [EDIT, { "../patches/@scope__dep@1.0.0.patch": "" }]],
])("finds no patch after %s", (_description, steps) => {
  expect(findPatchesAfter(steps)).toEqual([])
})

test.each([
  ["an edit that an install follows", [EDIT, END_OF_INSTALL], "@scope/dep/index.js", true],
  ["an edit to a new package", [NEW_PACKAGE, END_OF_INSTALL, { "new/index.js": "new" }], "new/index.js", false],
  ["a hand-written package", [{ "stub/index.js": "" }], "stub/index.js", true],
])("finds %s", (_description, steps, path, hasOriginal) => {
  expect(findPatchesAfter(steps)).toEqual([{ path: `node_modules/${path}`, hasOriginal }])
})
