import { expect, onTestFinished, test, vi } from "vitest"
import { renderOutput } from "../../../src/cli/output.ts"
import { runProgram } from "../../../src/cli/program.ts"
import { CLI_PATH, runCli } from "../../helpers/cli/support.ts"
import { createHarness, createHarnessWithChange } from "../../helpers/harness.ts"
import { createRepo } from "../../helpers/repo.ts"

test("`codeforge diff | git apply` reproduces the session's tree for every kind of file", async () => {
  const binary = Buffer.alloc(400)
  const textFiles = ["mode", "renamed", "becomes-link", "becomes-directory", "directory/file", "no-diff.lock"]
  const repo = createRepo({
    ...Object.fromEntries(textFiles.map((path) => [path, `${path}\n`])),
    ".gitattributes": "*.lock -diff\n",
    "deleted-empty": "",
    "edited.bin": binary,
    "deleted.bin": binary,
    "becomes-text": binary,
  })
  repo.git("config", "diff.noprefix", "true")
  const chat = (await createHarness(repo)).createChat()
  await chat.write({ "latin1.txt": Buffer.from("caf\xe9\n", "latin1"), 'é "quoted"\tname': "a\r\nno newline" })
  const expectedTree = await chat.runShell(
    `chmod +x mode; touch empty; mv renamed moved; ln -s mode link; echo readable >> no-diff.lock
    rm -r becomes-link becomes-directory directory deleted-empty deleted.bin
    ln -s mode becomes-link; mkdir becomes-directory; cp edited.bin becomes-directory/new.bin; cp edited.bin directory
    echo x >> edited.bin; echo text > becomes-text; git add -A; git write-tree`,
  )
  const { files } = (await runCli(repo, "diff", "--json")).json
  expect(files.find(({ path }) => path === "no-diff.lock").patch).toContain("+readable")
  expect(repo.runShell(`node "${CLI_PATH}" diff | git apply; git add -A; git write-tree`)).toBe(expectedTree)
})

test("in a terminal, the diff uses git's pager and color settings", async () => {
  vi.stubEnv("GIT_PAGER", undefined)
  onTestFinished(() => vi.unstubAllEnvs())
  const { repo } = await createHarnessWithChange()
  const { output } = await runProgram(["diff"], repo.path)
  repo.git("config", "core.pager", "less -S")
  repo.git("config", "color.diff.new", "blue")
  const settings = await output.getTerminalSettings()
  expect(settings.pager, "core.pager").toBe("less -S")
  expect(renderOutput({ ...output, ...settings }, { isTerminal: true, hasColor: true })).toContain("\u001b[34m+new")

  repo.git("config", "pager.diff", "delta")
  expect((await output.getTerminalSettings()).pager, "pager.diff").toBe("delta")
  repo.git("config", "pager.diff", "off")
  repo.git("config", "color.ui", "never")
  expect(await output.getTerminalSettings(), "with both disabled").toEqual({})
})
