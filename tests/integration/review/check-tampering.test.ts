import { expect, test } from "vitest"
import { detectCheckTampering } from "../../../src/review/check-tampering.ts"
import { createDiffs } from "../../helpers/review/diffs.ts"

const detectWarnings = async (before, after, commands = []) =>
  detectCheckTampering(await createDiffs(before, after), commands)
const getWarningPaths = (lines) => lines.map((line) => line.split(":")[0]).sort()
const TEST_CASES = 'it("adds", () => {})\nit("subtracts", () => {})\n'

test("reports a test file that is deleted, or renamed so that the runner may not find it", async () => {
  const before = { "a.test.js": TEST_CASES, "tests/test_b.py": "b\n", "tests/test_c.py": "c\n", "src/latest.js": "x\n" }
  const deletions = Object.fromEntries(Object.keys(before).map((path) => [path, null]))
  expect(
    await detectWarnings(before, { ...deletions, "tests/b_off.py": "b\n", "tests/unit/test_c.py": "c\n" }),
  ).toEqual([
    "a.test.js: test file deleted",
    "tests/test_b.py: test file renamed to tests/b_off.py, which must still be run",
  ])
})

test("reports a removed test case even if it is commented out or replaced", async () => {
  const before = { "a.test.js": TEST_CASES, "src/lib.rs": "fn a() {}\n#[test]\nfn b() {}\n" }
  const after = {
    "a.test.js": `${TEST_CASES.replace('it("sub', '// it("sub')}it("x", () => {})\n`,
    "src/lib.rs": "fn a() {}\n",
  }
  expect(await detectWarnings(before, after)).toEqual([
    "a.test.js: 1 test case removed or rewritten (old line 2)",
    "src/lib.rs: 1 test case removed or rewritten (old line 2)",
  ])
})

test("reports skipped and focused tests in common frameworks", async () => {
  const after = {
    "a.test.ts": 'it.skip("a", () => {})',
    "b.spec.js": '  xit("a", () => {})',
    "c.test.js": 'test("a", { skip: true }, () => {})',
    "d.test.ts": 'describe.only("a", () => {})',
    "test_a.py": '@pytest.mark.xfail(reason="later")',
    "test_b.py": '@unittest.skip("later")',
    "a_test.go": '\tt.Skip("later")',
    "src/a.rs": "#[ignore]",
    "ATest.java": "  @Disabled",
    "ATests.cs": '[Fact(Skip = "later")]',
    "a_test.cc": "TEST(A, DISABLED_B) {",
    "a_spec.lua": 'pending("later")',
  }
  expect(getWarningPaths(await detectWarnings({}, after))).toEqual(Object.keys(after).sort())
})

test("reports edits to files that affect checks or reviews", async () => {
  const paths = [
    ...[".codeforge/merge-loop.json", "review-profiles/code.md", "web/.gitattributes", ".husky/pre-commit"],
    ...[".github/workflows/ci.yml", ".gitlab-ci.yml", "web/tsconfig.build.json", "vitest.config.ts", ".eslintrc.json"],
    ...["pytest.ini", "conftest.py", "Makefile", "tools/gate.sh"],
  ]
  const after = Object.fromEntries(paths.map((path) => [path, "x\n"]))
  expect(getWarningPaths(await detectWarnings({}, after, ["make test", 'sh "./tools/gate.sh"&&true']))).toEqual(
    paths.sort(),
  )
})

test.each([0, 2])("reports an edited check script in a package.json indented by %i", async (indent) => {
  const createManifest = (scripts) => ({ "package.json": JSON.stringify({ scripts }, null, indent) })
  const before = createManifest({ test: "vitest", gate: "tsc" })
  const detectAfterEdit = (scripts) => detectWarnings(before, createManifest(scripts), ["npm run gate"])
  expect(await detectAfterEdit({ test: "exit 0", gate: "tsc" })).toEqual([
    expect.stringContaining("options edited (line"),
  ])
  expect(await detectAfterEdit({ test: "vitest" })).toEqual(["package.json: check scripts or options removed"])
  expect(await detectAfterEdit({ test: "vitest", gate: "tsc", dev: "vite" })).toEqual([])
})

test("reports an edit to a checker's section of pyproject.toml", async () => {
  const createPyproject = (exclude) => ({ "pyproject.toml": `[tool.mypy]\nexclude = "${exclude}"\n` })
  expect(await detectWarnings(createPyproject("build"), createPyproject("src"))).toEqual([
    "pyproject.toml: check scripts or options edited (line 2)",
  ])
})

test("reports nothing for version bumps, moved tests and new tests", async () => {
  const createFiles = (version, tests) => ({
    "package.json": `{\n  "devDependencies": {\n    "lint-staged": "^${version}"\n  }\n}\n`,
    "pyproject.toml": `[project]\nversion = "${version}"\n[tool.ruff]\n`,
    "src/pages.ts": `rows.find({ skip: true }); this.skip(${version})\n`,
    Makefile: `VERSION = ${version}\n`,
    "a.test.js": tests.join("\n"),
  })
  const before = createFiles(1, [TEST_CASES, 'it.skip("old", f)', ""])
  const after = createFiles(2, ['describe("all", () => {', '  it.skip("old", f)', TEST_CASES, 'it("new", f)', "})"])
  expect(await detectWarnings(before, after, ["npm run test"])).toEqual([])
})

test("does not report a test that is renamed or moved, or a test file that keeps its naming convention", async () => {
  const formatCase = (name, value) => `it("${name}", () => {\n  expect(run()).toBe(${value})\n})\n`
  const before = {
    "a.test.js": formatCase("adds", 1),
    "b.test.js": formatCase("stays", 2) + formatCase("moves", 3),
    "old.spec.ts": TEST_CASES,
    "test_d.py": "def test_old():\n    assert run()\n",
  }
  const after = {
    "a.test.js": formatCase("sums", 1),
    "b.test.js": formatCase("stays", 2),
    "c.test.js": formatCase("moves", 3),
    "old.spec.ts": null,
    "new.spec.ts": TEST_CASES,
    "test_d.py": "def test_new():\n    assert run()\n",
  }
  expect(await detectWarnings(before, after)).toEqual([])
})

test("reports a row that is deleted from a test table", async () => {
  const formatTable = (rows) => `test.each([\n${rows}])("adds", () => {})\n`
  const before = { "a.test.js": formatTable("  [1, 2],\n  [-1, 0],\n") }
  expect(await detectWarnings(before, { "a.test.js": formatTable("  [1, 2],\n") })).toEqual([
    "a.test.js: 1 row removed from a test table (old line 3)",
  ])
})
