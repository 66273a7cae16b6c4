// These tests use a stub of opencode. The install tests run `codeforge doctor` against the real hosts.
import { once } from "node:events"
import { createServer } from "node:http"
import { delimiter } from "node:path"
import { afterEach, expect, onTestFinished, test, vi } from "vitest"
import { diagnoseHooks } from "../../../src/cli/doctor/git.ts"
import { getLogPath } from "../../../src/util/logger.ts"
import { runCli } from "../../helpers/cli/support.ts"
import { createHarnessWithChange } from "../../helpers/harness.ts"
import { createRepo, createSettingsFile, createTempDirectory, openDirectory } from "../../helpers/repo.ts"

const WORKING_OPENCODE = `#!/bin/sh\n[ "$1" = --version ] && echo 1.19.5 || echo '"review_approval": true'\n`

afterEach(() => vi.unstubAllEnvs())

async function runDoctor(repo, programs = { opencode: WORKING_OPENCODE }) {
  const bin = openDirectory(createTempDirectory())
  bin.write(programs)
  vi.stubEnv("PATH", `${bin.path}${delimiter}${process.env.PATH}`)
  const { exitCode, text, json } = await runCli(repo, "doctor", "--json")
  return { exitCode, text, ...Object.fromEntries(json.results.map((result) => [result.name, result])) }
}

const matchDiagnosis = (level, fix) => ({ level, fix: expect.stringContaining(fix) })

test("passes a healthy project, and reports its checks, its worktrees and the diagnostic log", async () => {
  const { repo } = await createHarnessWithChange(undefined, { "package.json": '{"scripts": {"test": "node --test"}}' })
  const { exitCode, text, checks, worktrees, log } = await runDoctor(repo)
  expect(exitCode).toBe(0)
  expect(text).not.toContain('"fix"')
  expect(log.summary).toContain(getLogPath())
  expect(checks.evidence).toEqual([expect.stringMatching(/^test: npm/)])
  expect(worktrees.summary).toMatch(/^1 worktree.* MB/)
})

test("exits with 1 and gives a fix for each problem", async () => {
  const repo = createRepo(createSettingsFile({ max_loops: 2 }))
  repo.write({ ".git/hooks/pre-commit": "exit 0\n" })
  repo.runShell("git config commit.gpgSign true && git config gpg.program false")
  const opencode = "#!/bin/sh\necho opencode v2.2.5; echo 'level=WARN failed to load plugin' >&2\n"
  expect(await runDoctor(repo, { opencode })).toMatchObject({
    exitCode: 1,
    opencode: { ...matchDiagnosis("problem", "codeforge install"), evidence: ["level=WARN failed to load plugin"] },
    settings: { ...matchDiagnosis("problem", "Correct"), evidence: [expect.stringContaining("max_loops")] },
    hooks: matchDiagnosis("warning", "chmod +x"),
    commits: matchDiagnosis("problem", "user.signingKey"),
  })
})

test("warns of a hook that is a symlink to a file that is not executable", async () => {
  const repo = createRepo({ "hook.sh": "exit 0\n" })
  repo.runShell("chmod -x hook.sh && mkdir -p .git/hooks && ln -s ../../hook.sh .git/hooks/pre-commit")
  expect(await diagnoseHooks({ checkout: repo.path })).toMatchObject(matchDiagnosis("warning", "chmod +x"))
})

test("only warns when opencode 2 is still loading its plugins", async () => {
  const opencode = "#!/bin/sh\necho opencode v2.2.5; echo 'HTTP 503 Service Unavailable' >&2\n"
  expect((await runDoctor(createRepo(), { opencode })).opencode).toMatchObject(matchDiagnosis("warning", "again"))
})

test("only warns when there are no checks and hooks are not installed", async () => {
  expect(await runDoctor(createRepo({ ".pre-commit-config.yaml": "" }))).toMatchObject({
    exitCode: 0,
    checks: matchDiagnosis("warning", '"checks"'),
    hooks: matchDiagnosis("warning", "pre-commit install"),
  })
})

test("reports a directory outside a repository, and an unsupported git version", async () => {
  expect((await runDoctor({ path: createTempDirectory() })).repository).toMatchObject(
    matchDiagnosis("problem", "inside your project"),
  )
  const { git } = await runDoctor(createRepo(), { git: "#!/bin/sh\necho git version 2.9.5\n" })
  expect(git).toMatchObject(matchDiagnosis("problem", "2.39"))
})

test("validates the token with the forge, and never prints it", async () => {
  const forge = createServer(({ headers: { authorization } }, response) => {
    response.writeHead(authorization === "Bearer s3cret-good" ? 404 : 401, { "content-type": "application/json" })
    response.end(JSON.stringify({ message: `You sent ${authorization}` }))
  }).listen(0, "127.0.0.1")
  onTestFinished(() => void forge.close())
  await once(forge, "listening")
  vi.stubEnv("GITHUB_API_URL", `http://127.0.0.1:${forge.address().port}`)
  vi.stubEnv("GITHUB_REPOSITORY", "owner/project")
  for (const [token, expected] of [
    ["s3cret-good", { level: "ok" }],
    ["s3cret-expired", matchDiagnosis("warning", "Renew the token from GH_TOKEN")],
  ]) {
    vi.stubEnv("GH_TOKEN", token)
    const result = await runDoctor(createRepo())
    expect(result.forge).toMatchObject(expected)
    expect(result.text).not.toContain("s3cret")
  }
})
