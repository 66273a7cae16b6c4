// Tests the package as users install it, outside this checkout and without its node_modules.
import { execFile } from "node:child_process"
import { cpSync, existsSync } from "node:fs"
import { delimiter, dirname, join } from "node:path"
import { pathToFileURL } from "node:url"
import { promisify } from "node:util"
import { beforeAll, describe, expect, onTestFinished, test } from "vitest"
import { resolvePackagePath } from "../../../src/util/files.ts"
import { GENERATIONS } from "../../helpers/hosts/binary.ts"
import { HostHarness } from "../../helpers/hosts/harness.ts"
import { createRepo, createSettingsFile, createTempDirectory, openDirectory } from "../../helpers/repo.ts"

// Asynchronous, since the scripted model is served from this process.
const execFileAsync = promisify(execFile)

async function runNpm(cwd, ...args) {
  const env = { ...process.env, HOME: process.env.CODEFORGE_TEST_REAL_HOME }
  return (await execFileAsync("npm", args, { cwd, env })).stdout
}

/** For each installation source, a function that builds it and returns its package spec. */
const SOURCES = {
  async "a tarball"() {
    const directory = createTempDirectory()
    const [{ filename }] = JSON.parse(
      await runNpm(resolvePackagePath(), "pack", "--json", "--pack-destination", directory),
    )
    return `file:${join(directory, filename)}`
  },
  /** Commits the working copy to a new repository, so that uncommitted changes are tested too. */
  async "a git URL"() {
    const copy = createRepo({}, { commit: false })
    const files = openDirectory(resolvePackagePath())
      .git("ls-files", "-z", "--cached", "--others", "--exclude-standard")
      .split("\0")
    for (const file of files.filter((file) => file && existsSync(resolvePackagePath(file))))
      cpSync(resolvePackagePath(file), copy.resolvePath(file))
    copy.runShell("git add -A && git commit -qm Codeforge")
    return `git+${pathToFileURL(copy.path)}`
  },
}

describe.each(Object.keys(SOURCES))("installed from %s", (source) => {
  const prefix = createTempDirectory()
  let spec: string

  beforeAll(async () => {
    spec = await SOURCES[source]()
    await runNpm(prefix, "install", "--prefix", prefix, "--prefer-offline", "--no-audit", "--no-fund", spec)
  })

  /** Runs the installed `codeforge` command in the harness's environment, and returns its output and exit code. */
  async function runCli(harness, repo, ...args) {
    const env = { ...harness.env, PATH: `${dirname(harness.ensureBinary())}${delimiter}${process.env.PATH}` }
    const running = execFileAsync(join(prefix, "node_modules", ".bin", "codeforge"), args, { cwd: repo.path, env })
    const { stdout, stderr, code } = await running.catch((failure) => failure)
    return `${stdout}${stderr}exit ${code ?? 0}`
  }

  test.each(GENERATIONS)("a change is isolated, checked, reviewed and landed on opencode %i", async (generation) => {
    const harness = await HostHarness.start({ generation, plugin: spec })
    onTestFinished(() => harness.stop())
    const repo = createRepo(createSettingsFile({ checks: { notes: "test -f notes.txt" } }))
    const session = await harness.openSession(repo.path)
    await session.runTurn(harness.tools.write("notes.txt", "first draft\n"))
    expect(repo.getStatus()).toBe("")
    await expect.poll(() => runCli(harness, repo, "diff"), { timeout: 30_000 }).toContain("+first draft")

    expect(await session.runCommand("/merge")).toMatch(/codeforge: merged$/)
    expect(repo.read("notes.txt")).toBe("first draft\n")
    expect(await runCli(harness, repo, "verify", "HEAD^!")).toMatch(/approved[\s\S]*exit 0$/)
    expect(await runCli(harness, repo, "log")).toMatch(/secrets passed[\s\S]*exit 0$/)

    const requestCount = harness.model.requests.length
    expect(await runCli(harness, repo, "doctor")).toMatch(/Codeforge loads in opencode[\s\S]*exit 0$/)
    expect(harness.model.requests.length).toBe(requestCount)
  })

  test.each(GENERATIONS)("install and uninstall switch the plugin on and off in opencode %i", async (generation) => {
    const harness = await HostHarness.prepare({ generation, plugin: false })
    onTestFinished(() => harness.stop())
    const repo = createRepo()
    expect(await runCli(harness, repo, "install")).toMatch(/^Added[\s\S]*Codeforge loads in opencode[\s\S]*exit 0$/)
    expect(await runCli(harness, repo, "uninstall")).toMatch(/^Removed[\s\S]*exit 0$/)
    expect(await runCli(harness, repo, "doctor")).toMatch(/does not load[\s\S]*codeforge install[\s\S]*exit 1$/)
  })
})
