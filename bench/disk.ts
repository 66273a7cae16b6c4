// The disk space that many small chats take in a project with large dependencies.
import assert from "node:assert/strict"
import { execFile } from "node:child_process"
import { randomBytes } from "node:crypto"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { promisify } from "node:util"
import { resolvePackagePath } from "../src/util/files.ts"
import type { HostHarness } from "../tests/helpers/hosts/harness.ts"
import type { TestSession } from "../tests/helpers/hosts/test-session.ts"
import { createRepo } from "../tests/helpers/repo.ts"
import { runOnEachHost, withHost } from "./hosts.ts"
import { type GitDirectory, generatePaths } from "./projects.ts"
import { type Benchmark, formatNumber, type Result } from "./report.ts"

const CHAT_COUNT = 12
const DEPENDENCY_FILE_COUNT = 2000
const DEPENDENCY_FILE_BYTES = 50_000
const MAX_MEGABYTES = 700
/** Long enough for the maintenance that a turn schedules to start and end. */
const MAINTENANCE_WAIT_MS = 10_000

const runProgram = promisify(execFile)

/** Returns the megabytes on disk of the host's worktrees and of Codeforge's directory in `repo`. */
async function measureDiskUsage({ home }: HostHarness, repo: GitDirectory): Promise<number> {
  const directories = [join(home, "codeforge-worktrees"), repo.resolvePath(".git/codeforge")]
  // du fails if maintenance deletes a file meanwhile, but still prints the total.
  const { stdout } = await runProgram("du", ["-skc", ...directories]).catch((failure) => failure)
  return (Number(/(\d+)\s+\S+\s*$/.exec(stdout)?.[1]) * 1024) / 1e6
}

async function measureChats(harness: HostHarness): Promise<Result[]> {
  const repo = createRepo({ ".gitignore": "node_modules/\n" })
  for (const path of generatePaths("node_modules", DEPENDENCY_FILE_COUNT)) {
    repo.write({ [path]: randomBytes(DEPENDENCY_FILE_BYTES / 2).toString("hex") })
  }
  const sessions: TestSession[] = []
  const samples: number[] = []
  for (let index = 0; index < CHAT_COUNT; index++) {
    const session = await harness.openSession(repo.path)
    await session.runTurn(harness.tools.write(`line-${index}.txt`, "One line.\n"))
    sessions.push(session)
    samples.push(await measureDiskUsage(harness, repo))
  }
  await sleep(MAINTENANCE_WAIT_MS)
  const settledMegabytes = await measureDiskUsage(harness, repo)

  for (const session of sessions) await session.runCommand("/merge")
  assert.equal(repo.countCommits(), CHAT_COUNT + 1, "Not every chat landed.")
  await sleep(MAINTENANCE_WAIT_MS)
  const cliArguments = [resolvePackagePath("bin/codeforge.js"), "clean"]
  await runProgram(process.execPath, cliArguments, { cwd: repo.path, env: harness.env })
  const cleanedMegabytes = await measureDiskUsage(harness, repo)
  const outputs = await sessions.at(-1)?.runTurn(harness.tools.shell("cat line-0.txt; ls node_modules"))
  assert.match(String(outputs), /^One line\.\npackage0/, "A chat cannot continue after the clean-up.")

  const formatMegabytes = (megabytes: number): string => `${formatNumber(megabytes)} MB`
  return [
    { variant: "peak while they start", measured: formatMegabytes(Math.max(...samples)) },
    {
      variant: `${MAINTENANCE_WAIT_MS / 1000} s later`,
      measured: formatMegabytes(settledMegabytes),
      target: `under ${MAX_MEGABYTES} MB`,
      meetsTarget: settledMegabytes < MAX_MEGABYTES,
    },
    { variant: "landed, after `codeforge clean`", measured: formatMegabytes(cleanedMegabytes) },
  ]
}

export const diskBenchmark: Benchmark = {
  title: "Disk for twelve one-line chats, with 100 MB of dependencies",
  run: () => runOnEachHost((generation) => withHost(generation, "plugin", measureChats)),
}
