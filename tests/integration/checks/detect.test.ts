import { spawnSync } from "node:child_process"
import { afterEach, expect, test, vi } from "vitest"
import { ProjectFiles } from "../../../src/checks/detect/project.ts"
import { detectChecksInFiles } from "../../../src/checks/detect.ts"
import { createTempDirectory, openDirectory } from "../../helpers/repo.ts"

afterEach(() => vi.unstubAllEnvs())

function createDirectory(files) {
  const directory = openDirectory(createTempDirectory())
  directory.write(files)
  return directory.path
}

/** Detects the checks of a project with `files`, with only the space-separated `programs` on PATH. Git ignores `dist`. */
function detectWithPrograms(programs, files, entries) {
  vi.stubEnv("PATH", createDirectory(Object.fromEntries(programs.split(" ").map((name) => [name, "#!/bin/sh\n"]))))
  vi.stubEnv("JAVA_HOME", "")
  for (const name of ["VIRTUAL_ENV", "CONDA_PREFIX"]) vi.stubEnv(name, undefined)
  const listedPaths = Object.keys(files).filter((path) => !path.includes("dist/"))
  return detectChecksInFiles(createDirectory(files), listedPaths, entries)
}

const createManifest = (scripts, rest = {}) => JSON.stringify({ scripts, ...rest })
const PLACEHOLDER = 'echo "Error: no test specified" && exit 1'
const NODE = { "package.json": createManifest({ test: "vitest" }) }
const WORKSPACE = {
  "package.json": createManifest({ test: PLACEHOLDER }, { workspaces: ["packages/*"] }),
  "packages/a/package.json": createManifest({ test: "exit 7", lint: "exit 0" }),
  "packages/b/package.json": createManifest({ test: PLACEHOLDER }),
  "packages/notes.md": "",
}
const PYTEST = { "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["."]\n' }
const LOCKED = '[[package]]\nname = "pytest"\n'

test.each([
  ["an empty directory", "npm make cargo go", {}, {}],
  [
    "npm scripts saved on Windows",
    "npm",
    {
      "package.json": `\uFEFF${createManifest({ test: "jest", lint: "eslint .", "type-check": "tsc", build: "x" })}\r\n`,
    },
    { test: "npm run test", lint: "npm run lint", typecheck: "npm run type-check" },
  ],
  ["npm's placeholder", "npm", { "package.json": createManifest({ test: PLACEHOLDER }) }, {}],
  ["a script in watch mode", "npm", { "package.json": createManifest({ test: "jest --watchAll" }) }, {}],
  ["a broken package.json", "npm", { "package.json": "{" }, { test: "npm run test --if-present" }],
  ["pnpm", "npm pnpm", { ...NODE, "pnpm-lock.yaml": "" }, { test: "pnpm run test" }],
  ["bun", "npm bun", { ...NODE, "bun.lock": "" }, { test: "bun run test" }],
  ["a manager that is not installed", "npm", { ...NODE, "yarn.lock": "" }, { test: "npm run test" }],
  [
    "a declared manager",
    "npm yarn",
    { "package.json": createManifest({ test: "jest" }, { packageManager: "yarn@4.0.0" }), "package-lock.json": "" },
    { test: "yarn run test" },
  ],
  [
    "workspace packages with different names for the type check",
    "npm",
    {
      ...WORKSPACE,
      "packages/a/package.json": createManifest({ typecheck: "tsc" }),
      "packages/b/package.json": createManifest({ "type-check": "tsc" }),
    },
    { typecheck: "npm --workspaces --if-present run typecheck && npm --workspaces --if-present run type-check" },
  ],
  [
    "a workspace package with two names for the type check",
    "npm",
    { ...WORKSPACE, "packages/a/package.json": createManifest({ typecheck: "tsc", "check-types": "tsc" }) },
    { typecheck: "npm --workspaces --if-present run typecheck" },
  ],
  [
    "a pnpm workspace",
    "pnpm",
    { ...WORKSPACE, "pnpm-workspace.yaml": 'packages: ["./packages/**", "!packages/b"]' },
    { test: "pnpm --recursive --if-present run test", lint: "pnpm --recursive --if-present run lint" },
  ],
  [
    "a Yarn workspace with nested, excluded and installed packages",
    "yarn",
    {
      "yarn.lock": "",
      "package.json": createManifest({}, { workspaces: { packages: ["./apps/*/", "libs/**", "!libs/old"] } }),
      ...Object.fromEntries(
        ["apps/a", "libs/group/b", "libs/old", "libs/node_modules/c"].map((path) => [
          `${path}/package.json`,
          NODE["package.json"],
        ]),
      ),
    },
    { test: "yarn --cwd apps/a run test && yarn --cwd libs/group/b run test" },
  ],
  ["Python tools that are not configured", "pytest ruff mypy", { "pyproject.toml": "[project]\n", "a.py": "" }, {}],
  ["Python tools that are not installed", "python3", { ...PYTEST, "ruff.toml": "", "mypy.ini": "" }, {}],
  [
    "Python with a src layout",
    "pytest ruff mypy",
    { "pyproject.toml": 'dev = ["pytest"]\n[tool.ruff.lint]\n[tool.mypy]\n', "tests/test_a.py": "", "src/a.py": "" },
    { test: 'pytest -o "pythonpath=. src"', lint: "ruff check --no-fix", typecheck: "mypy src" },
  ],
  ["pytest with no tests", "pytest", { "requirements-dev.txt": "pytest\n" }, {}],
  [
    "a .venv",
    "pytest uv",
    { ...PYTEST, "uv.lock": `\n${LOCKED}`, ".venv/bin/python": "", ".venv/bin/pytest": "" },
    { test: ".venv/bin/python -m pytest" },
  ],
  ["a .venv without the tool", "pytest", { ...PYTEST, ".venv/bin/python": "" }, {}],
  [
    "uv",
    "uv",
    { ...PYTEST, "uv.lock": `${LOCKED}{ name = "pytest", marker = "extra == 'dev'" }` },
    { test: "uv run --frozen --extra dev pytest" },
  ],
  [
    "Poetry",
    "poetry",
    { ...PYTEST, "poetry.lock": LOCKED },
    { test: "poetry install --no-interaction && poetry run pytest" },
  ],
  [
    "a Cargo workspace",
    "cargo cargo-clippy",
    { "Cargo.toml": "[workspace]\n[workspace.lints.clippy]\n" },
    { test: "cargo test --workspace", lint: "cargo clippy --workspace" },
  ],
  ["Go beside Node", "go npm", { ...NODE, "go.mod": "" }, { test: "npm run test", "test-go": "go test ./..." }],
  [
    "a go.work with no root module",
    "go",
    {
      "go.work": "go 1.22\r\nuse (\r\n\t./a // first\r\n\t../other\r\n)\r\nuse b\r\n",
      "a/go.mod": "",
      "b/go.mod": "",
      "c/go.mod": "",
    },
    { test: "go test ./a/... ./b/...", "test:c": "cd ./c && go test ./..." },
  ],
  ["Bun tests with no script", "bun", { "package.json": "{}", "bun.lock": "", "a.test.ts": "" }, { test: "bun test" }],
  [
    "Angular",
    "npm",
    { "package.json": createManifest({ test: "ng test" }) },
    { test: "npm run test -- --watch=false" },
  ],
  [
    "Angular without watch mode",
    "npm",
    { "package.json": createManifest({ test: "ng test --no-watch" }) },
    { test: "npm run test" },
  ],
  [
    "a venv above the project",
    "pytest",
    { "api/pyproject.toml": PYTEST["pyproject.toml"], "venv/bin/python": "", "venv/bin/pytest": "" },
    { "test:api": "cd ./api && ../venv/bin/python -m pytest" },
  ],
  [
    "pytest in a uv group",
    "uv",
    {
      ...PYTEST,
      "uv.lock": `[package.dev-dependencies]\ndev = [\n    { name = "ruff" },\n]\nqa = [\n    { name = "pytest" },\n]\n\n${LOCKED}`,
    },
    { test: "uv run --frozen --group qa pytest" },
  ],
  [
    "unittest",
    "python3 pytest",
    { "tests/test_a.py": "import unittest\n" },
    { test: "python3 -m unittest discover -s tests" },
  ],
  [
    "crates inside and outside a workspace",
    "cargo",
    {
      "Cargo.toml": "[workspace]\n",
      "a/Cargo.toml": "",
      "my tool/Cargo.toml": "[workspace]\n",
      "tests/fixtures/x/Cargo.toml": "[workspace]\n",
    },
    { test: "cargo test --workspace", "test:my tool": "cd './my tool' && cargo test --workspace" },
  ],
  ["Maven", "java mvn", { "pom.xml": "" }, { test: "mvn --batch-mode test" }],
  ["Gradle's wrapper", "java", { "build.gradle.kts": "", gradlew: "" }, { test: "./gradlew test" }],
  ["Gradle without Java", "gradle", { "build.gradle": "", gradlew: "" }, {}],
  ["one solution", "dotnet", { "App.sln": "" }, { test: "dotnet test" }],
  ["two solutions", "dotnet", { "A.sln": "", "B.sln": "" }, {}],
  [
    "Make targets, where nothing else is found",
    "make cargo",
    { "Cargo.toml": "", Makefile: "test:\n\ttypecheck: x\nfmt lint: deps\ntypecheck := 1\n.PHONY: typecheck\n" },
    { test: "cargo test", lint: "make lint" },
  ],
])("detects the expected checks for %s", (_description, programs, files, expected) => {
  expect(detectWithPrograms(programs, files)).toEqual(expected)
})

test("runs the scripts of workspace packages, and skips placeholder scripts", () => {
  const cwd = createDirectory(WORKSPACE)
  const checks = detectChecksInFiles(cwd, Object.keys(WORKSPACE))
  expect(spawnSync(checks.test, { cwd, shell: true }).status).toBe(7)
  expect(spawnSync(checks.lint, { cwd, shell: true }).status).toBe(0)
})

const createEntries = (...paths) => paths.map((path) => ({ path, after: { mode: "100644", oid: "0" } }))

test("detects only the projects that a change touches, or that depend on them by path", () => {
  const files = {
    "web/package.json": createManifest({ test: "x" }, { dependencies: { shared: "file:../shared" } }),
    "api/go.mod": "",
  }
  const detectNames = (entries) => Object.keys(detectWithPrograms("npm go", files, entries))
  expect(detectNames(createEntries("api/main.go"))).toEqual(["test:api"])
  expect(detectNames(createEntries("shared/index.js", "README.md"))).toEqual(["test:web"])
  expect(detectNames([{ path: "api/go.mod" }]), "a deleted project").toEqual([])
})

test("rebuilds the changed packages whose entry point is ignored, dependencies first, before the tests", () => {
  const createPackage = (name, dependencies) => ({
    [`packages/${name}/package.json`]: createManifest(
      { build: "x" },
      { name, dependencies, exports: { ".": "./dist/index.js" } },
    ),
    [`packages/${name}/dist/index.js`]: "",
  })
  const files = {
    "package.json": createManifest({ test: "x", lint: "x" }, { workspaces: ["packages/*"] }),
    ...createPackage("a", { b: "*" }),
    ...createPackage("b"),
    ...createPackage("c"),
  }
  expect(detectWithPrograms("npm", files, createEntries("packages/a/a.ts", "packages/b/b.ts"))).toEqual({
    test: "npm --prefix packages/b run build && npm --prefix packages/a run build && npm run test",
    lint: "npm run lint",
  })
  const builtByRoot = {
    ...files,
    "package.json": createManifest({ test: "x", build: "x" }, { workspaces: ["packages/*"] }),
    "packages/c/package.json": createManifest({}, { main: "dist/index.js" }),
  }
  expect(detectWithPrograms("npm", builtByRoot, createEntries("packages/c/c.ts")), "a package with no script").toEqual({
    test: "npm run build && npm run test",
  })
})

test("reads each manifest of a workspace once", () => {
  const manifest = createManifest({ test: "x", lint: "x" })
  const packages = Array.from({ length: 20 }, (_, index) => [`packages/p${index}/package.json`, manifest])
  const readSpy = vi.spyOn(ProjectFiles.prototype, "readFiles")
  detectWithPrograms("npm", { "package.json": WORKSPACE["package.json"], ...Object.fromEntries(packages) })
  const readCount = readSpy.mock.calls.filter(([path]) => path === "packages/p0/package.json").length
  readSpy.mockRestore()
  expect(readCount).toBe(1)
})
