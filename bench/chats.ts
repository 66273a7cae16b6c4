// The main workload: a new chat, two turns and a merge, repeated in a real opencode without any pause. Whatever
// Codeforge does after a turn or in the background delays the next step, and so is part of its duration.
import assert from "node:assert/strict"
import type { Generation } from "../tests/helpers/hosts/binary.ts"
import type { HostHarness } from "../tests/helpers/hosts/harness.ts"
import type { TestSession } from "../tests/helpers/hosts/test-session.ts"
import { createSettingsFile } from "../tests/helpers/repo.ts"
import { type HostKind, runOnEachHost, withHost } from "./hosts.ts"
import { type FileContents, type GitDirectory, generateEdits, type Project } from "./projects.ts"
import { formatNumber, formatSpeedup, type ProjectBenchmark, type Result } from "./report.ts"
import { computeMedian, measureDuration, summarizePairs, waitUntilIdle } from "./timing.ts"
import { createGitWorktree } from "./worktrees.ts"

const WRITES_PER_TURN = 4
/** The chats that each host runs in a round. Codeforge's last long enough to include its maintenance. */
const CHAT_COUNTS: Record<HostKind, number> = { stock: 2, plugin: 5, minimal: 3 }

const STEPS = ["first turn", "later turn", "merge"] as const
/** The duration in ms of each step of one chat. */
type ChatDurations = Record<(typeof STEPS)[number], number>

type Round = Record<HostKind, ChatDurations[]>

interface StepComparison {
  readonly step: keyof ChatDurations
  readonly kind: HostKind
  readonly minSpeedup?: number
}

const MIN_SPEEDUPS: Record<Generation, Partial<ChatDurations>> = {
  1: { "first turn": 4, "later turn": 4 },
  2: { "first turn": 2, "later turn": 3 },
}

/** How one side of the comparison starts a chat, and gets its edits onto the checkout's branch. */
interface ChatDriver {
  openSession(): Promise<TestSession>
  merge(session: TestSession): unknown
}
type ChatDriverFactory = (harness: HostHarness, repo: GitDirectory) => ChatDriver

/** A stock session in a new git worktree, merged by hand without checks or a review. */
const createStockDriver: ChatDriverFactory = (harness, repo) => {
  const worktree = createGitWorktree(repo)
  return {
    async openSession() {
      await worktree.add()
      return harness.openSession(worktree.path)
    },
    merge() {
      worktree.git("add", "-A")
      worktree.git("commit", "-qm", "Work")
      repo.git("merge", "-q", "--squash", worktree.branch)
      repo.git("commit", "-qm", "Land")
      worktree.remove()
    },
  }
}

const createPluginDriver: ChatDriverFactory = (harness, repo) => ({
  openSession: () => harness.openSession(repo.path),
  merge: (session) => session.runCommand("/merge"),
})

/** Runs one chat, and asserts that its last edits have reached `repo`. */
async function runChat(
  driver: ChatDriver,
  { harness, repo, project }: { harness: HostHarness; repo: GitDirectory; project: Project },
): Promise<ChatDurations> {
  let session: TestSession
  let files: FileContents = {}
  let mergeOutput: unknown
  function runWriteTurn(): Promise<unknown> {
    files = generateEdits(project, WRITES_PER_TURN)
    return session.runTurn(...Object.entries(files).map(([path, text]) => harness.tools.write(path, text)))
  }
  const durations = {
    "first turn": await measureDuration(async () => {
      session = await driver.openSession()
      await runWriteTurn()
    }),
    "later turn": await measureDuration(runWriteTurn),
    merge: await measureDuration(async () => {
      mergeOutput = await driver.merge(session)
    }),
  }
  for (const [path, text] of Object.entries(files)) assert.equal(repo.read(path), text, `${path}: ${mergeOutput}`)
  return durations
}

/** Runs chats in a new host, after one that is not counted, in which the host loads most of its code. */
async function runChats(kind: HostKind, generation: Generation, project: Project): Promise<ChatDurations[]> {
  const repo = await project.clone()
  repo.commit(createSettingsFile({ checks: {} }))
  const createDriver = kind === "plugin" ? createPluginDriver : createStockDriver
  return withHost(generation, kind, async (harness) => {
    await waitUntilIdle()
    const chats: ChatDurations[] = []
    while (chats.length <= CHAT_COUNTS[kind]) {
      chats.push(await runChat(createDriver(harness, repo), { harness, repo, project }))
    }
    return chats.slice(1)
  })
}

/** Formats the speed-up of `step` on the `kind` of host over stock opencode, with its range over `rounds`. */
function compareStep(rounds: readonly Round[], { step, kind, minSpeedup }: StepComparison): Result {
  const getMedianMs = (chats: ChatDurations[]): number => computeMedian(chats.map((durations) => durations[step]))
  const pairs = rounds.map((round) => [getMedianMs(round.stock), getMedianMs(round[kind])] as const)
  const speedups = pairs.map(([baselineMs, measuredMs]) => baselineMs / measuredMs)
  const range = [Math.min(...speedups), Math.max(...speedups)].map(formatNumber).join(" to ")
  const result = formatSpeedup(summarizePairs(pairs), minSpeedup)
  return { ...result, variant: step, ratio: `${result.ratio} (speed-ups of ${range})` }
}

/**
 * Each round is compared on its own, which cancels out a machine's varying speed. Only one host runs at a time, since
 * Codeforge would otherwise do its background work while the baseline runs.
 */
async function compareChats(generation: Generation, project: Project, roundCount: number): Promise<Result[]> {
  const rounds: Round[] = []
  while (rounds.length < roundCount) {
    rounds.push({
      plugin: await runChats("plugin", generation, project),
      stock: await runChats("stock", generation, project),
      minimal: await runChats("minimal", generation, project),
    })
  }
  const upperBound = compareStep(rounds, { step: "later turn", kind: "minimal" })
  return [
    ...STEPS.map((step) => compareStep(rounds, { step, kind: "plugin", minSpeedup: MIN_SPEEDUPS[generation][step] })),
    { ...upperBound, variant: "upper bound of a later turn: no plugin and no snapshots" },
  ]
}

export const chatBenchmark: ProjectBenchmark = {
  title: "A new chat, two turns and a merge",
  run: (project, pairCount) => runOnEachHost((generation) => compareChats(generation, project, pairCount)),
}
