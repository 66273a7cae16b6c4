// Discarding and listing sessions, compared with the equivalent git commands.

import assert from "node:assert/strict"
import { execFile } from "node:child_process"
import { randomUUID } from "node:crypto"
import { promisify } from "node:util"
import { Session } from "../src/session/session.ts"
import { createHarness } from "../tests/helpers/harness.ts"
import { createTempDirectory, openDirectory } from "../tests/helpers/repo.ts"
import { type GitDirectory, generateEdits, type Project, refreshIndex, type TestHarness } from "./projects.ts"
import { formatSpeedup, type ProjectBenchmark } from "./report.ts"
import { type Comparison, compareTrials, measureWhenIdle } from "./timing.ts"

const CHANGED_FILE_COUNT = 10
const SESSION_COUNT = 100

/** Returns a directory with functions that add and remove a git worktree there, on a new branch. */
export function createGitWorktree(repo: GitDirectory) {
  const directory = openDirectory(createTempDirectory("worktree-"))
  const branch = `topic-${randomUUID()}`
  return {
    ...directory,
    branch,
    // While the event loop is blocked, a host's client would not notice that its idle connection was closed.
    add: () => promisify(execFile)("git", ["worktree", "add", "-q", "-b", branch, directory.path], { cwd: repo.path }),
    remove: () => repo.git("worktree", "remove", "--force", directory.path),
  }
}

async function createGitWorktreeWithChange(project: Project, repo: GitDirectory) {
  const worktree = createGitWorktree(repo)
  await worktree.add()
  await refreshIndex(worktree)
  worktree.write(generateEdits(project, CHANGED_FILE_COUNT))
  return worktree
}

/** Creates a session with a change in a pooled worktree, the usual case. Its index is not refreshed. */
async function createSessionWithChange(project: Project, harness: TestHarness) {
  await harness.codeforge.maintenance.run()
  const chat = harness.createChat()
  await chat.write(generateEdits(project, CHANGED_FILE_COUNT))
  assert(chat.session.hasChange, `The session has no change. ${harness.warnings}`)
  return chat
}

/** Stores `count` more sessions with a copy of this one's change and no worktree, as after eviction. */
export function addIdleSessions({ repository, state }: Session, count: number): void {
  for (let index = 0; index < count; index++) {
    const session = new Session(repository, `ses_idle_${index}`)
    const files = state.change.files.map((file) => ({ ...file, path: `part${Math.floor(index / 2)}/${file.path}` }))
    session.update(state, { identity: { id: session.id, hostSessionId: session.hostSessionId }, change: { files } })
  }
}

/** Baseline: removing a worktree and its branch, which is not restorable. Codeforge resets its worktree later. */
async function compareDiscarding(project: Project, pairCount: number): Promise<Comparison> {
  const repo = await project.clone()
  const harness = await createHarness(repo)
  return compareTrials(
    pairCount,
    async () => {
      const worktree = await createGitWorktreeWithChange(project, repo)
      return measureWhenIdle(() => {
        worktree.remove()
        repo.git("branch", "-qD", worktree.branch)
      })
    },
    async () => {
      const chat = await createSessionWithChange(project, harness)
      return measureWhenIdle(async () => {
        const { text } = await chat.runCommand("/discard-session")
        assert(!chat.session.hasChange, text)
      })
    },
  )
}

/** Baseline: `git status` once for each session. The same worktree is used for all, which favors the baseline. */
async function compareListing(project: Project, pairCount: number): Promise<Comparison> {
  const repo = await project.clone()
  const harness = await createHarness(repo)
  const worktree = await createGitWorktreeWithChange(project, repo)
  const chat = await createSessionWithChange(project, harness)
  addIdleSessions(chat.session, SESSION_COUNT - 1)
  return compareTrials(
    Math.min(pairCount, 3),
    () =>
      measureWhenIdle(() => worktree.runShell(`for session in {1..${SESSION_COUNT}}; do git status --porcelain; done`)),
    () =>
      measureWhenIdle(async () => {
        const { text } = await chat.runCommand("/sessions")
        assert(text.split("\n").length > SESSION_COUNT, text)
      }),
  )
}

export const WORKTREE_BENCHMARKS: Record<string, ProjectBenchmark> = {
  discard: {
    title: "Discard, restorable",
    run: async (project, pairCount) => [formatSpeedup(await compareDiscarding(project, pairCount), 3)],
  },
  sessions: {
    title: "`/sessions` with 100 sessions",
    run: async (project, pairCount) => [formatSpeedup(await compareListing(project, pairCount), 5)],
  },
}
