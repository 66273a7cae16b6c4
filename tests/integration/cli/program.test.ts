import { spawnSync } from "node:child_process"
import { readFileSync } from "node:fs"
import { afterEach, expect, test, vi } from "vitest"
import { SCHEMAS } from "../../../scripts/schema.ts"
import { resolvePackagePath } from "../../../src/util/files.ts"
import { CLI_PATH, runCli } from "../../helpers/cli/support.ts"
import { createHarnessWithChange } from "../../helpers/harness.ts"
import { createRepo, createTempDirectory } from "../../helpers/repo.ts"

const SUBCOMMANDS = [
  "install",
  "uninstall",
  "sessions",
  "diff",
  "path",
  "restore",
  "log",
  "clean",
  "decide",
  "verify",
  "adr-check",
  "doctor",
]
const outsideRepository = { path: createTempDirectory() }

afterEach(() => vi.unstubAllEnvs())

test.each(SUBCOMMANDS)("prints help for %s outside a repository", async (name) => {
  expect((await runCli(outsideRepository)).text).toContain(`  ${name} `)
  for (const args of [
    [name, "-h"],
    ["help", name],
  ]) {
    expect(await runCli(outsideRepository, ...args)).toMatchObject({
      exitCode: 0,
      text: expect.stringContaining(`Usage: codeforge ${name}`),
    })
  }
})

test("prints the version as text, and the version and help as JSON", async () => {
  const { text } = await runCli(outsideRepository, "--version")
  expect(text).toMatch(/^\d+\.\d+\.\d+\n$/)
  expect((await runCli(outsideRepository, "-v", "--json")).json).toEqual({ version: text.trim() })
  expect((await runCli(outsideRepository, "--help", "--json")).json.help).toContain("Exit codes:")
})

test.each([
  [[], 2, "UNKNOWN_COMMAND", "no known command"],
  [["merge"], 2, "UNKNOWN_COMMAND", "merge"],
  [["constructor"], 2, "UNKNOWN_COMMAND", "constructor"],
  [["help", "merge"], 2, "UNKNOWN_COMMAND", "no known command"],
  [["sessions", "--all"], 2, "INVALID_ARGUMENT", "--all"],
  [["diff", "a", "b"], 2, "INVALID_ARGUMENT", "too many arguments"],
  [["verify"], 2, "INVALID_ARGUMENT", "range"],
  [["decide"], 2, "INVALID_ARGUMENT", "answer"],
  [["decide", "", "1"], 2, "INVALID_ARGUMENT", "empty"],
  [["decide", "1", "--question", ""], 2, "INVALID_ARGUMENT", "empty"],
  [["sessions"], 3, "NOT_A_REPOSITORY", outsideRepository.path],
])("with the arguments %j, exits with %i and reports %s", async (args, exitCode, code, detail) => {
  expect(await runCli(outsideRepository, "--json", ...args)).toMatchObject({
    exitCode,
    json: { code, error: expect.stringContaining(detail) },
  })
})

test("prints the error code after the message", async () => {
  expect((await runCli(outsideRepository, "sessions")).text).toMatch(/\nError code: NOT_A_REPOSITORY\n$/)
})

test("in an agent's shell, refuses the user-only subcommands but allows their help and the others", async () => {
  const repo = createRepo()
  vi.stubEnv("CODEFORGE_AGENT", "1")
  for (const args of [
    ["decide", "1"],
    ["decide"],
    ["decide", "--", "-h"],
    ["restore"],
    ["uninstall"],
    ["--json", "clean"],
  ]) {
    expect((await runCli(repo, ...args)).exitCode, args.join(" ")).toBe(4)
  }
  expect((await runCli(repo, "clean", "--help")).exitCode).toBe(0)
  expect((await runCli(repo, "sessions")).exitCode).toBe(0)
})

test("ignores the project's tsconfig.json, and exits with 0 when the pipe is closed early", async () => {
  const project = { "tsconfig.json": '{"extends": "./missing", "compilerOptions": {"paths": {"zod": ["./a.js"]}}}' }
  const { repo } = await createHarnessWithChange({ "long.txt": "a line of text\n".repeat(50_000) }, project)
  const script = 'set -o pipefail; "$0" "$1" diff | head -1'
  const result = spawnSync("bash", ["-c", script, process.execPath, CLI_PATH], { cwd: repo.path, encoding: "utf8" })
  expect(result).toMatchObject({ status: 0, stdout: "diff --git a/long.txt b/long.txt\n", stderr: "" })
})

test.each(Object.entries(SCHEMAS))("%s matches its schema (`npm run schema` regenerates it)", (file, schema) => {
  expect(JSON.parse(readFileSync(resolvePackagePath("assets", file), "utf8"))).toEqual(schema)
})
