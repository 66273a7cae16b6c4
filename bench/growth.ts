// Measures how the duration of each tool, command and subcommand grows when every input is ten times its base size.

import { readFileSync } from "node:fs"
import { delimiter, dirname } from "node:path"
import { resolvePackagePath } from "../src/util/files.ts"
import { startFakeGitHub } from "../tests/helpers/forge/fake-github.ts"
import { createHarness } from "../tests/helpers/harness.ts"
import { HostHarness } from "../tests/helpers/hosts/harness.ts"
import { createSettingsFile } from "../tests/helpers/repo.ts"
import { type FileContents, generateEdits, generateProject, type Project, sampleProject } from "./projects.ts"
import { formatMilliseconds, formatNumber, formatTableHeader, formatTableRow } from "./report.ts"
import { generateText, populateKnowledge } from "./search.ts"
import { runInterleaved, summarizePairs } from "./timing.ts"
import { BASE_SIZES, type StepDurations, Walkthrough, type WalkthroughFixture } from "./walkthrough.ts"
import { addIdleSessions } from "./worktrees.ts"

const SCALE = 10

type Forge = Awaited<ReturnType<typeof startFakeGitHub>>

/**
 * Returns one decision record per path, and the template. The README is omitted so that /adr-init has a file to add.
 */
function generateDecisionRecords(paths: readonly string[]): FileContents {
  const records = paths.map((path, index) => [
    `docs/adr/choice-${index}.md`,
    `---\ntitle: Choice ${index}\nstatus: Accepted\ndate: 2026-01-31\ndeciders: [Team]\ncode-refs: [${path}]\n---\n\n${generateText(150)}\n`,
  ])
  return {
    ...Object.fromEntries(records),
    "docs/adr/template.md": readFileSync(resolvePackagePath("assets/adr/template.md"), "utf8"),
  }
}

/** Clones `project`, with a store at `scale` times the base sizes. `host` provides an opencode for `codeforge doctor`. */
async function createFixture(
  project: Project,
  { scale, forge, host }: { scale: number; forge: Forge; host: HostHarness },
): Promise<WalkthroughFixture> {
  const repo = await project.clone()
  repo.commit(generateDecisionRecords(project.paths.slice(0, BASE_SIZES.decisionRecords * scale)))
  repo.commit(createSettingsFile({ checks: { test: "true" } }))
  forge.addAsOrigin(repo)
  const harness = await createHarness(repo)
  populateKnowledge(harness, BASE_SIZES.knowledgeEntries * scale)
  const otherSession = harness.createChat()
  await otherSession.write(generateEdits(project, BASE_SIZES.changedFiles))
  addIdleSessions(otherSession.session, BASE_SIZES.sessions * scale - 2)
  for (let event = 0; event < BASE_SIZES.auditEvents * scale; event++) {
    otherSession.session.recordAuditEvent("review", generateText(10), {
      report: generateText(100),
      usage: { requests: 1, tokens: 9000, cost: 0.03 },
    })
  }
  const env = {
    ...host.env,
    ...forge.env,
    PATH: dirname(host.ensureBinary()) + delimiter + process.env.PATH,
  }
  return { project, harness, scale, env, getLatestPullNumber: () => forge.pulls.length }
}

async function runWalkthrough(fixture: WalkthroughFixture, forge: Forge, isLast: boolean): Promise<StepDurations> {
  Object.assign(process.env, forge.env)
  const walkthrough = new Walkthrough(fixture)
  await walkthrough.run()
  // This removes all of Codeforge's data, so only the last walkthrough measures it.
  if (isLast) await walkthrough.timeCli("clean --uninstall --yes", /state were removed/)
  return walkthrough.durations
}

function formatGrowthTable(
  runs: readonly (readonly [base: StepDurations, scaled: StepDurations])[],
  fileCount: number,
): string {
  const rows = [...(runs.at(-1)?.[0].keys() ?? [])].map((name) => {
    const runsWithStep = runs.filter(([base]) => base.has(name))
    const { baselineMs, measuredMs, ratio } = summarizePairs(
      runsWithStep.map(([base, scaled]) => [Number(base.get(name)), Number(scaled.get(name))]),
    )
    return formatTableRow([
      `\`${name}\``,
      formatMilliseconds(baselineMs),
      formatMilliseconds(measuredMs),
      `${ratio.toFixed(1)}x`,
      ratio <= SCALE ? "yes" : "no",
    ])
  })
  const { changedFiles, sessions, auditEvents, knowledgeEntries, decisionRecords } = BASE_SIZES
  return [
    `\nThe usual size is ${formatNumber(fileCount)} files, ${changedFiles} of them changed, ${sessions} sessions, ${formatNumber(auditEvents)} audit events, ${formatNumber(knowledgeEntries)} lessons and plans, and ${decisionRecords} decision records.`,
    formatTableHeader(["What", "Usual size", "Ten times that", "Growth", `${SCALE}x at most`]),
    ...rows,
  ].join("\n")
}

/** Runs `pairCount` walkthroughs on `largeProject` and on a tenth of it, and returns the results as a Markdown table. */
export async function measureGrowth(
  pairCount: number,
  largeProject = generateProject(BASE_SIZES.files * SCALE),
): Promise<string> {
  const baseProject = await sampleProject(largeProject, SCALE)
  const host = await HostHarness.prepare({ generation: 1 })
  const forges = await Promise.all([startFakeGitHub(), startFakeGitHub()])
  async function createTrial(project: Project, scale: number, forge: Forge) {
    const fixture = await createFixture(project, { scale, forge, host })
    let runCount = 0
    return () => runWalkthrough(fixture, forge, ++runCount === pairCount)
  }
  try {
    const runBase = await createTrial(baseProject, 1, forges[0])
    const runLarge = await createTrial(largeProject, SCALE, forges[1])
    return formatGrowthTable(await runInterleaved(pairCount, runBase, runLarge), baseProject.fileCount)
  } finally {
    await Promise.all([host, ...forges].map((server) => server.stop()))
  }
}
