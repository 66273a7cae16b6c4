// The time that the plugin takes before each tool call.

import type { ToolCall } from "../src/policy/types.ts"
import { createHarness } from "../tests/helpers/harness.ts"
import { generateEdits } from "./projects.ts"
import { formatMilliseconds, type ProjectBenchmark } from "./report.ts"
import { computePercentile, waitUntilIdle } from "./timing.ts"

const MAX_DURATION_MS = 2
const ROUNDS_PER_PAIR = 10

/** Returns typical tool calls on the file `path`, all of which the policy allows. */
function createTypicalCalls(checkout: string, path: string): ToolCall[] {
  const commands = [
    "npm test",
    "git status --short && git diff --stat",
    `grep -rn "combine" "${checkout}" | sort | head -20`,
    `sed -i 's/item/entry/' "${path}"`,
    "mkdir -p out && cat > out/notes.txt <<'END'\nSome notes.\nEND",
    'git add -A && git commit -m "Work in progress"',
  ]
  return [
    { kind: "read", path },
    { kind: "read", path: `${checkout}/${path}` },
    { kind: "write", path },
    { kind: "write", path: `${checkout}/new/file.ts` },
    { kind: "search" },
    { kind: "patch", text: `*** Begin Patch\n*** Update File: ${path}\n@@\n-old\n+new\n*** End Patch` },
    { kind: "other", name: "webfetch", args: { url: "https://example.com" } },
    ...commands.map((command): ToolCall => ({ kind: "shell", command })),
  ]
}

function categorizeCall(call: ToolCall, hasUnknownEffects: boolean) {
  if (hasUnknownEffects) return "watched commands"
  return call.kind === "shell" ? "plain commands" : "file tools"
}

/**
 * Times the whole hook: the evaluation, its repository queries, and the snapshot before a command with unknown effects.
 */
export const policyBenchmark: ProjectBenchmark = {
  title: "Policy time for a tool call, 95th percentile",
  async run(project, pairCount) {
    const harness = await createHarness(await project.clone())
    const chat = harness.createChat()
    await chat.write(generateEdits(project, 10))
    const caller = { hostSessionId: chat.id, agent: "build" }
    const durations = {
      "file tools": [] as number[],
      "plain commands": [] as number[],
      "watched commands": [] as number[],
    }
    await chat.runTurn(async () => {
      await waitUntilIdle()
      for (let round = 0; round < pairCount * ROUNDS_PER_PAIR; round++) {
        for (const call of createTypicalCalls(harness.repo.path, String(project.paths[round % project.paths.length]))) {
          const start = performance.now()
          const { hasUnknownEffects } = await harness.codeforge.beforeToolCall(caller, call)
          durations[categorizeCall(call, hasUnknownEffects)].push(performance.now() - start)
        }
      }
    })
    return Object.entries(durations).map(([variant, samples]) => {
      const durationMs = computePercentile(samples, 0.95)
      return {
        variant,
        measured: formatMilliseconds(durationMs),
        target: `under ${MAX_DURATION_MS} ms`,
        meetsTarget: durationMs < MAX_DURATION_MS,
      }
    })
  },
}
