// `npm run bench`: measures Codeforge against its baselines, and prints Markdown. Requires a POSIX system.

import { readdirSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join, resolve } from "node:path"
import { parseArgs } from "node:util"
import { getErrorMessage } from "../src/util/errors.ts"
import { createHome, createHomeEnvironment } from "../tests/helpers/hosts/home.ts"
import { createTempDirectory } from "../tests/helpers/repo.ts"
import { chatBenchmark } from "./chats.ts"
import { COST_BENCHMARKS } from "./costs.ts"
import { diskBenchmark } from "./disk.ts"
import { measureGrowth } from "./growth.ts"
import { memoryBenchmark } from "./memory.ts"
import { policyBenchmark } from "./policy.ts"
import { copyProject, generateProject, type Project } from "./projects.ts"
import { describeMachine, formatTableHeader, formatTableRow, type Result } from "./report.ts"
import { type ReviewBenchmarkOptions, runReviewBenchmark } from "./review/main.ts"
import { searchBenchmark } from "./search.ts"
import { shellBenchmark } from "./shell.ts"
import { slowMergeBenchmark } from "./slow-merge.ts"
import { WORKTREE_BENCHMARKS } from "./worktrees.ts"

const PROJECT_BENCHMARKS = {
  chats: chatBenchmark,
  shell: shellBenchmark,
  ...WORKTREE_BENCHMARKS,
  policy: policyBenchmark,
}
const STANDALONE_BENCHMARKS = {
  "slow-merge": slowMergeBenchmark,
  disk: diskBenchmark,
  ...COST_BENCHMARKS,
  search: searchBenchmark,
  memory: memoryBenchmark,
}
const ROW_NAMES = [...Object.keys(PROJECT_BENCHMARKS), ...Object.keys(STANDALONE_BENCHMARKS), "growth"]
const OPTION_NAMES = ["rows", "sizes", "repo", "pairs", "benchmark", "model", "judge", "projects", "cache", "opencode"]
const MIN_FILES_FOR_TARGETS = 10_000

const USAGE = `Usage: npm run bench -- [options]
  --rows <a,b>    Any of: ${ROW_NAMES.join(", ")}
  --sizes <n,n>   Files in each generated repository, or "none". Default: 1000,10000
  --repo <path>   Also measure on a clone of this repository. Growth uses it alone
  --pairs <n>     Repetitions. Default: 5; 3 below 10,000 files; 2 from 50,000 files, and for growth

The review row calls real models through your own opencode 1, so it runs alone and only on request:
  --rows review --benchmark <checkout> --model <provider/model> --judge <provider/model>
  --projects <a,b>   Names of the benchmark's golden files. Default: all
  --cache <path>     Where its repositories are fetched to. Default: a directory in the temporary directory
  --opencode <path>  Default: opencode`

/** Returns the most pairs for the smallest size at which targets apply, which keeps a full run short. */
function getDefaultPairCount(fileCount: number): number {
  if (fileCount < MIN_FILES_FOR_TARGETS) return 3
  return fileCount < 50_000 ? 5 : 2
}

function exitWithUsage(message: string): never {
  console.error(`${message}\n${USAGE}`)
  process.exit(2)
}

function parseInteger(text: string, minimum: number): number {
  if (!/^\d+$/.test(text) || Number(text) < minimum)
    exitWithUsage(`"${text}" is not an integer of at least ${minimum}.`)
  return Number(text)
}

/** npm runs a script in the package's directory, and sets INIT_CWD to the caller's. */
const resolveArgumentPath = (path: string): string => resolve(process.env.INIT_CWD ?? ".", path)

function parseReviewOptions(values: Partial<Record<string, string>>): ReviewBenchmarkOptions {
  const { benchmark, model, judge, projects, cache, opencode = "opencode" } = values
  if (!benchmark || !model || !judge) exitWithUsage("The review row needs --benchmark, --model and --judge.")
  return {
    benchmarkDirectory: resolveArgumentPath(benchmark),
    projects: projects?.split(","),
    cacheDirectory: resolveArgumentPath(cache ?? join(tmpdir(), "codeforge-review-benchmark")),
    binary: opencode.includes("/") ? resolveArgumentPath(opencode) : opencode,
    model,
    judgeModel: judge,
  }
}

function parseOptions() {
  const stringOption = { type: "string" } as const
  try {
    const { values } = parseArgs({ options: Object.fromEntries(OPTION_NAMES.map((name) => [name, stringOption])) })
    const { sizes = "1000,10000", repo } = values
    const rows = values.rows?.split(",") ?? ROW_NAMES
    const review = values.rows === "review" ? parseReviewOptions(values) : undefined
    const unknownRow = rows.find((row) => !ROW_NAMES.includes(row))
    if (unknownRow !== undefined && !review)
      exitWithUsage(`"${unknownRow}" is not one of the rows that can be combined.`)
    return {
      rows,
      review,
      sizes: sizes === "none" ? [] : sizes.split(",").map((size) => parseInteger(size, 100)),
      repo: repo && resolveArgumentPath(repo),
      pairs: values.pairs === undefined ? undefined : parseInteger(values.pairs, 1),
    }
  } catch (error) {
    return exitWithUsage(getErrorMessage(error))
  }
}

const removeDirectory = (directory: string): void => rmSync(directory, { recursive: true, force: true, maxRetries: 10 })

/** Isolates the process from the developer's settings, sessions and tokens. Returns the root of all temporary files. */
function useTemporaryHome(): string {
  for (const name of Object.keys(process.env)) {
    if (/^(GIT_|GITHUB_|GITLAB_|GITEA_|GH_|XDG_|OPENCODE|CODEFORGE_)/.test(name)) delete process.env[name]
  }
  const root = createTempDirectory("codeforge-bench-")
  Object.assign(process.env, { CODEFORGE_TEST_REAL_HOME: process.env.HOME, CODEFORGE_TEST_ROOT: root })
  Object.assign(process.env, createHomeEnvironment(createHome()))
  // The exit listener is registered last, so that it runs after those that stop the hosts.
  const scheduleCleanup = () => process.once("exit", () => removeDirectory(root))
  process.once("beforeExit", scheduleCleanup).once("uncaughtExceptionMonitor", scheduleCleanup)
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => scheduleCleanup().exit(130))
  return root
}

/** Runs one benchmark, then deletes its checkouts and worktrees. A failure is printed and sets the exit code. */
async function runAndCleanUp(root: string, name: string, runBenchmark: () => Promise<void>): Promise<void> {
  const start = Date.now()
  const existingEntries = readdirSync(root)
  const dataDirectory = join(String(process.env.HOME), "codeforge-worktrees")
  try {
    await runBenchmark()
  } catch (error) {
    console.log(formatTableRow([name, "could not be measured"]))
    console.error(error)
    process.exitCode = 1
  }
  const newEntries = readdirSync(root).filter((entry) => !existingEntries.includes(entry))
  for (const directory of [dataDirectory, ...newEntries.map((entry) => join(root, entry))]) removeDirectory(directory)
  if (!process.stdout.isTTY) console.error(`${name}: ${Math.round((Date.now() - start) / 1000)} s`)
}

function formatTargetOutcome(meetsTarget: boolean | undefined, isTargetBinding: boolean): string {
  if (meetsTarget === undefined) return ""
  const outcome = meetsTarget ? "yes" : "no"
  return isTargetBinding ? outcome : `(${outcome})`
}

function printResults(title: string, results: readonly Result[], project?: Project): void {
  const isTargetBinding = !project || project.fileCount >= MIN_FILES_FOR_TARGETS
  for (const { variant, baseline = "", measured, ratio = "", target = "", meetsTarget } of results) {
    const conditions = [project?.label, variant].filter(Boolean).join(", ")
    const outcome = formatTargetOutcome(meetsTarget, isTargetBinding)
    console.log(formatTableRow([title, conditions, baseline, measured, ratio, target, outcome]))
  }
}

const options = parseOptions()
if (options.review) {
  // Exiting, unlike the default action of a signal, runs the listener that stops opencode.
  process.once("SIGINT", () => process.exit(130))
  await runReviewBenchmark(options.review).catch((error) => exitWithUsage(getErrorMessage(error)))
  process.exit()
}
const root = useTemporaryHome()

function selectBenchmarks<T>(benchmarks: Record<string, T>): [name: string, benchmark: T][] {
  return Object.entries(benchmarks).filter(([name]) => options.rows.includes(name))
}

function createProjects(): Project[] {
  const projects = options.sizes.map(generateProject)
  if (options.repo) projects.push(copyProject(options.repo))
  return projects
}

const projectBenchmarks = selectBenchmarks(PROJECT_BENCHMARKS)
const projects = projectBenchmarks.length > 0 ? createProjects() : []

console.log(await describeMachine())
if (options.rows.some((row) => row !== "growth")) {
  console.log("\nTimes are medians. Targets apply from 10,000 files; below that, the outcome is in parentheses.")
  console.log(formatTableHeader(["What", "On", "Baseline", "Codeforge", "Ratio", "Target", "Target met"]))
}
for (const [name, benchmark] of projectBenchmarks) {
  for (const project of projects) {
    await runAndCleanUp(root, `${name}, ${project.label}`, async () => {
      const results = await benchmark.run(project, options.pairs ?? getDefaultPairCount(project.fileCount))
      printResults(benchmark.title, results, project)
    })
  }
}
for (const [name, benchmark] of selectBenchmarks(STANDALONE_BENCHMARKS)) {
  await runAndCleanUp(root, name, async () => printResults(benchmark.title, await benchmark.run(options.pairs ?? 5)))
}
if (options.rows.includes("growth")) {
  await runAndCleanUp(root, "growth", async () => {
    console.log(await measureGrowth(options.pairs ?? 2, options.repo ? copyProject(options.repo) : undefined))
  })
}
