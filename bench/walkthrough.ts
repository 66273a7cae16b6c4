// Runs every tool, slash command and subcommand, in an order that gives each of them real work.
import assert from "node:assert/strict"
import { execFile } from "node:child_process"
import { fileURLToPath } from "node:url"
import { promisify } from "node:util"
import { createMajorFinding, submitVerdict } from "../tests/helpers/harness.ts"
import { generateEdits, type Project, type TestHarness } from "./projects.ts"
import { generateText } from "./search.ts"
import { measureDuration, waitUntilIdle } from "./timing.ts"

const CLI_PATH = fileURLToPath(new URL("../bin/codeforge.js", import.meta.url))

export interface WalkthroughFixture {
  readonly project: Project
  readonly harness: TestHarness
  /** The factor by which `BASE_SIZES` are multiplied. */
  readonly scale: number
  /** The complete environment of the `codeforge` command. */
  readonly env: NodeJS.ProcessEnv
  getLatestPullNumber(): number
}

export const BASE_SIZES = {
  files: 1000,
  changedFiles: 10,
  sessions: 10,
  auditEvents: 1000,
  knowledgeEntries: 1000,
  decisionRecords: 10,
}

/** The duration in ms of each step, by its name. */
export type StepDurations = Map<string, number>

/** Times each step in one session. Each step's output is asserted, so that a quick error does not count as a result. */
export class Walkthrough {
  readonly durations: StepDurations = new Map()
  private readonly chat: ReturnType<TestHarness["createChat"]>

  constructor(private readonly fixture: WalkthroughFixture) {
    this.chat = fixture.harness.createChat(undefined, "codeforge")
  }

  async run(): Promise<StepDurations> {
    for (const runPhase of [
      this.runQueries,
      this.runDecisions,
      this.runPullRequest,
      this.runMerges,
      this.runMergeOptions,
      this.runDiscards,
    ]) {
      await this.writeChange()
      await waitUntilIdle()
      await runPhase.call(this)
    }
    await this.runMaintenance()
    return this.durations
  }

  /** Times `codeforge <line> <extraArguments>`, including Node's start-up. `line` also names the step. */
  timeCli(line: string, expected: RegExp, ...extraArguments: string[]): Promise<string> {
    const { harness, env } = this.fixture
    const options = { cwd: harness.repo.path, env, maxBuffer: 2 ** 30 }
    return this.timeStep(`codeforge ${line}`, expected, async () => {
      const running = promisify(execFile)(process.execPath, [CLI_PATH, ...line.split(" "), ...extraArguments], options)
      const { stdout, stderr } = await running.catch((failure) => failure)
      return stdout + stderr
    })
  }

  private async runQueries(): Promise<void> {
    const { id } = this.chat.session
    const planWriteOutput = await this.timeTool("plan_write", /Stored/, {
      title: "A plan",
      content: generateText(150 * this.fixture.scale),
    })
    await this.timeTool("plan_read", /# A plan/, { plan_id: /plan-[\d-]+/.exec(planWriteOutput)?.[0] })
    await this.timeTool("smart_search", /\n>/, { query: generateText(3) })
    await this.timeTool("session_merge", /working/, { action: "status" })
    await this.timeTool("pending_changes", /pc-/, { action: "list" })
    for (const action of ["show", "diff"]) await this.timeTool("pending_changes", /###/, { action })
    await this.timeCommand("/sessions", /working/)
    await this.timeCommand("/session-diff", /Worktree:/)
    await this.timeCli("--version", /^\d/)
    await this.timeCli("sessions", /working/)
    await this.timeCli("diff", /\+export/, id)
    await this.timeCli("path", new RegExp(`${id}\n$`), id)
    await this.timeCli("log", /Total:/)
    await this.timeCli("adr-check", /are valid/)
    await this.timeCli("doctor", /Codeforge loads/)
    await this.timeCli("install", /Codeforge loads/)
    await this.timeCli("doctor --checks", /passe[sd]/)
  }

  private async runDecisions(): Promise<void> {
    const requestDecision = () =>
      this.timeTool("request_decision", /Which/, { question: "Which?", options: ["This", "That"] })
    await requestDecision()
    await this.timeCommand("/decide 1", /This/)
    await requestDecision()
    await this.timeCli("decide", /Recorded/, this.chat.session.id, "1")
  }

  private async runPullRequest(): Promise<void> {
    const { harness, getLatestPullNumber } = this.fixture
    harness.repo.git("push", "-q", "origin", "main")
    await this.timeCommand("/merge --pr", /\/pull\/\d/)
    const review = { pr_number: getLatestPullNumber(), verdict: "APPROVE", body: "It is sound." }
    for (const [agent, tool] of Object.entries({ reviewer: "post_review", "docs-reviewer": "post_docs_review" })) {
      const postReview = (subagent) => this.timeStep(tool, /Review posted/, () => subagent.callTool(tool, review))
      const output = await this.chat.runTurn((model) =>
        model.delegate(agent, `pr_number=${review.pr_number}`, postReview),
      )
      assert(this.durations.has(tool), output)
    }
    await this.chat.runCommand("/discard-session")
  }

  private async runMerges(): Promise<void> {
    await this.chat.runTurn(async (model) => {
      const submitApproval = (reviewer) =>
        this.timeStep("review_approval", /^## Review Summary/m, () => submitVerdict("APPROVE")(reviewer))
      const output = await this.timeStep("a delegated review", /APPROVE/, () =>
        model.delegate("reviewer", "Go.", submitApproval),
      )
      assert(this.durations.has("review_approval"), output)
    })
    await this.timeTool("pending_changes", /^Applied/, { action: "apply" })
    await this.writeChange()
    await this.timeCommand("/apply", /^Applied/)
    await this.timeCommand("/merge --force", /codeforge: merged/)
    await this.writeChange()
    await this.timeTool("session_merge", /codeforge: approved/, { action: "merge" })
    await this.writeChange()
    await this.timeCommand("/merge", /codeforge: merged/)
    await this.timeCli("verify", /2 commits verified/, "HEAD~2..HEAD")
  }

  private async runMergeOptions(): Promise<void> {
    const { harness, project } = this.fixture
    const [path] = project.paths
    harness.reviewer = submitVerdict("REQUEST_CHANGES", { findings: [createMajorFinding(path)] })
    const report = await this.timeCommand("/merge --dry-run", /codeforge: failed/)
    harness.reviewer = submitVerdict("APPROVE")
    await this.timeCommand("/merge --dismiss", /codeforge: merged/, `${/\bF\d+/.exec(report)} --reason Intended`)
    await this.timeCommand("/undo-merge", /^Undid/)
    await this.timeCommand("/merge --only", /codeforge: merged/, path)
    await this.chat.runShell("git commit -qam 'By the agent'")
    await this.writeChange()
    await this.timeCommand("/merge --no-squash", /codeforge: merged/)
  }

  private async runDiscards(): Promise<void> {
    const { id } = this.chat.session
    const [path = ""] = this.fixture.project.paths
    await this.timeCommand("/discard-session --only", /keeps the rest/, path)
    await this.writeChange()
    await this.timeCli("discard --only", /keeps the rest/, path, "--", id)
    await this.timeCli("discard", /^Discarded/, id)
    await this.writeChange()
    await this.timeCommand("/discard-session", /^Discarded/)
    await this.fixture.harness.codeforge.maintenance.run()
    await this.timeCommand("/restore-session", /^Restored/)
    await this.timeTool("session_merge", /^Discarded/, { action: "discard" })
    await this.fixture.harness.codeforge.maintenance.run()
    await this.timeCli("restore", /^Restored/, this.chat.session.id)
    await this.timeTool("pending_changes", /^Discarded/, { action: "discard" })
    await this.writeChange()
    await this.timeCommand("/discard-session --purge --yes", /^Permanently deleted/)
  }

  private async runMaintenance(): Promise<void> {
    await this.timeStep("maintenance", /^$/, () => this.fixture.harness.codeforge.maintenance.run().then(() => ""))
    await this.timeCommand("/adr-init", /^Added/)
    await this.chat.runCommand("/discard-session")
    await this.timeCommand("/isolate off", /is off/)
    await this.timeCommand("/isolate on", /is on/)
    await this.timeCli("clean", /^Cleaned/m)
  }

  private async writeChange(): Promise<void> {
    const { project, harness, scale } = this.fixture
    if (!this.chat.session.hasChange) await harness.codeforge.maintenance.run()
    await this.chat.runTurn(async () =>
      this.chat.worktree.write(generateEdits(project, BASE_SIZES.changedFiles * scale)),
    )
  }

  private async timeStep(name: string, expected: RegExp, operation: () => Promise<string>): Promise<string> {
    let output = ""
    const durationMs = await measureDuration(async () => {
      output = await operation()
    })
    assert(expected.test(output), `${name} returned unexpected output: ${output.slice(0, 2000)}`)
    this.durations.set(name, durationMs)
    return output
  }

  private timeTool(name: string, expected: RegExp, args: Record<string, unknown>): Promise<string> {
    const label = args.action ? `${name} ${args.action}` : name
    return this.chat.runTurn((model) => this.timeStep(label, expected, () => model.callTool(name, args)))
  }

  /** Times the slash command `<line> <extraArguments>`. `line` also names the step. */
  private timeCommand(line: string, expected: RegExp, extraArguments = ""): Promise<string> {
    const command = `${line} ${extraArguments}`.trim()
    return this.timeStep(line, expected, async () => (await this.chat.runCommand(command)).text)
  }
}
