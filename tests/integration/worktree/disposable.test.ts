import { expect, test } from "vitest"
import { isDisposable } from "../../../src/worktree/disposable.ts"
import { createRepo } from "../../helpers/repo.ts"

const CACHE_TAG = "Signature: 8a477f597d28d172789f06886806bc55\n"

test("a directory is disposable only if its contents prove it", () => {
  const repo = createRepo()
  const disposable = {
    target: { "target/CACHEDIR.TAG": CACHE_TAG },
    env: { "env/pyvenv.cfg": "" },
    "node_modules/x": { "node_modules/.package-lock.json": "{}", "node_modules/x/index.js": "" },
    __pycache__: { "__pycache__/a.pyc": "" },
  }
  const retained = {
    dist: { "dist/index.js": "" },
    out: { "out/CACHEDIR.TAG": "no signature" },
    venv: { "venv/create.py": "" },
    "fixtures/node_modules": { "fixtures/node_modules/x/index.js": "" },
    "src/__pycache__": { "src/__pycache__/notes.md": "" },
  }
  const cases = { ...disposable, ...retained }
  for (const files of Object.values(cases)) repo.write(files)
  expect(Object.keys(cases).filter((path) => isDisposable(repo.path, path))).toEqual(Object.keys(disposable))
})
