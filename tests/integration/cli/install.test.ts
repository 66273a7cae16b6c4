// These tests use a stub of opencode. The tests in tests/e2e/install run the same commands against the real hosts.
import { chmodSync, lstatSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs"
import { delimiter } from "node:path"
import { pathToFileURL } from "node:url"
import { afterEach, expect, test, vi } from "vitest"
import { getPackageDirectory } from "../../../src/cli/install/plugin-entries.ts"
import { runCli } from "../../helpers/cli/support.ts"
import { createRepo, createTempDirectory, openDirectory } from "../../helpers/repo.ts"

const ENTRY = JSON.stringify(getPackageDirectory())
const outsideRepository = { path: createTempDirectory() }

afterEach(() => vi.unstubAllEnvs())

/** Puts an opencode that reports `version` on PATH, and returns its config directory, which has `files`. */
function createOpencode(version, files = {}) {
  const bin = openDirectory(createTempDirectory())
  bin.write({ opencode: `#!/bin/sh\n[ "$1" = --version ] && echo ${version} || echo '"review_approval": true'\n` })
  const config = openDirectory(createTempDirectory())
  config.write(files)
  vi.stubEnv("PATH", `${bin.path}${delimiter}${process.env.PATH}`)
  vi.stubEnv("OPENCODE_CONFIG_DIR", config.path)
  return config
}

const install = () => runCli(outsideRepository, "install", "--json")
const uninstall = () => runCli(outsideRepository, "uninstall", "--json")
const getActions = ({ json }) => json.files.map(({ action }) => action)

test("on opencode 1, creates the server and sidebar configs and runs the doctor", async () => {
  const config = createOpencode("1.19.5")
  const { exitCode, text } = await runCli(createRepo(), "install")
  expect(exitCode).toBe(0)
  expect(text).toMatch(/^Added Codeforge to .*opencode\.json\n.*tui\.json\n.*Codeforge loads in opencode 1\.19\.5/s)
  for (const name of ["opencode.json", "tui.json"]) {
    expect(JSON.parse(config.read(name)), name).toEqual({ plugin: [getPackageDirectory()] })
  }
})

test("exits with 1 when the doctor finds that the plugin does not load", async () => {
  createOpencode("2.2.5")
  expect(await runCli(createRepo(), "install", "--json")).toMatchObject({
    exitCode: 1,
    json: { doctor: { ok: false } },
  })
})

test.each([
  ["one line", '{"plugins": ["a"]}', '{"plugins": ["a", @]}'],
  ["an empty list", '{"plugins": []}', '{"plugins": [@]}'],
  ["a comment in an empty list", '{"plugins": [ // none\n]}', '{"plugins": [ // none\n  @\n]}'],
  ["a comment after the last entry", '{"plugins": [\n\t"a" // why\n]}', '{"plugins": [\n\t"a", // why\n\t@\n]}'],
  [
    "a BOM, CRLF and trailing commas",
    '\uFEFF{\r\n  "plugins": [\r\n    "a", /* why */\r\n  ],\r\n}\r\n',
    '\uFEFF{\r\n  "plugins": [\r\n    "a", /* why */\r\n    @,\r\n  ],\r\n}\r\n',
  ],
  ["a duplicate key", '{"plugins": ["a"], "plugins": ["b"]}', '{"plugins": ["a"], "plugins": ["b", @]}'],
])("with %s, install adds one entry, once, and uninstall restores the text", async (_name, original, expected) => {
  const config = createOpencode("2.2.5", { "opencode.jsonc": original })
  expect(getActions(await install())).toEqual(["added"])
  expect(getActions(await install())).toEqual(["unchanged"])
  expect(config.read("opencode.jsonc"), "after install").toBe(expected.replace("@", ENTRY))
  expect(getActions(await uninstall())).toEqual(["removed"])
  expect(config.read("opencode.jsonc"), "after uninstall").toBe(original)
})

test.each([
  ["no list", '{\n  "model": "a/b" // cheap\n}\n', '{\n  "model": "a/b", // cheap\n  "plugins": [@]\n}\n'],
  ["only a comment", "// later", '// later\n{\n  "plugins": [@]\n}\n'],
  ["opencode 1's entry", `{"plugin": [${ENTRY}]}`, '{"plugin": [@]}'],
  ["a tarball", '{"plugins": ["file:/a/opencode-codeforge-0.1.0.tgz"]}', '{"plugins": [@]}'],
  ["an entry with options", '{"plugins": [{"package": "opencode-codeforge@1"}]}', '{"plugins": [{"package": @}]}'],
  ["a similar name", '{"plugins": ["opencode-codeforge-theme"]}', '{"plugins": ["opencode-codeforge-theme", @]}'],
])("with %s, install leaves exactly one entry for this package", async (_name, original, expected) => {
  const config = createOpencode("2.2.5", { "opencode.json": original })
  await install()
  expect(config.read("opencode.json")).toBe(expected.replace("@", ENTRY))
})

test("extends the list that opencode 1 uses when there are two config files", async () => {
  const config = createOpencode("1.19.5", { "opencode.json": '{"plugin": ["a"]}', "opencode.jsonc": "{}" })
  await install()
  expect(config.read("opencode.json")).toBe(`{"plugin": ["a", ${ENTRY}]}`)
  expect(config.read("opencode.jsonc")).toBe("{}")
})

test("writes through a symbolic link, and keeps the file's mode", async () => {
  const config = createOpencode("2.2.5", { "dotfiles/opencode.json": "{}" })
  chmodSync(config.resolvePath("dotfiles/opencode.json"), 0o600)
  symlinkSync("dotfiles/opencode.json", config.resolvePath("opencode.json"))
  await install()
  expect(lstatSync(config.resolvePath("opencode.json")).isSymbolicLink()).toBe(true)
  expect(statSync(config.resolvePath("opencode.json")).mode & 0o777).toBe(0o600)
  expect(config.read("dotfiles/opencode.json")).toContain(ENTRY)
})

test.each([
  ["a syntax error", Buffer.from('{\n"plugin": ["a" "b"]}'), "line 2"],
  ["a list that is a string", Buffer.from('{"plugin": "a"}'), "must be an array"],
  ["UTF-16", Buffer.from("\uFEFF{}", "utf16le"), "UTF-8"],
])("changes no file when one has %s", async (_name, content, detail) => {
  const config = createOpencode("1.19.5", { "opencode.json": "{}" })
  writeFileSync(config.resolvePath("tui.json"), content)
  expect((await install()).json).toEqual({ code: "INVALID_OPENCODE_CONFIG", error: expect.stringContaining(detail) })
  expect(config.read("opencode.json")).toBe("{}")
  expect(readFileSync(config.resolvePath("tui.json"))).toEqual(content)
})

test.each([
  ["broken", "OPENCODE_NOT_FOUND"],
  ["3.0.0", "OPENCODE_NOT_FOUND"],
  ["1.2.0", "OPENCODE_TOO_OLD"],
])("refuses an opencode whose version is %s with %s", async (version, code) => {
  createOpencode(version)
  expect(await install()).toMatchObject({ exitCode: 3, json: { code } })
})

test("uninstall removes every form of entry from the files of both generations", async () => {
  const url = JSON.stringify(pathToFileURL(getPackageDirectory()).href)
  const config = createOpencode("2.2.5", {
    "opencode.json": `{"plugin": [${url}, "a"], "plugins": ["b", "git+https://example.com/codeforge.git#v1", "c"]}`,
    "tui.json": `{"plugin": [[${ENTRY}, {}]]}`,
  })
  expect(getActions(await uninstall())).toEqual(["removed", "removed"])
  expect(config.read("opencode.json")).toBe('{"plugin": ["a"], "plugins": ["b", "c"]}')
  expect(config.read("tui.json")).toBe('{"plugin": []}')
  expect(getActions(await uninstall())).toEqual([])
})
