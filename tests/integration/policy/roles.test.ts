import { symlinkSync } from "node:fs"
import { describe, expect, test } from "vitest"
import { filterReviewerSearchOutput } from "../../../src/policy/rules/reviewer-reads.ts"
import { createRepositoryQueries } from "../../../src/session/repository-queries.ts"
import { createPolicyFixture } from "../../helpers/policy/fixture.ts"

const COMMITTED_PATHS = [
  "a.txt",
  "Deploy.PEM",
  ".env.example",
  "review-profiles/code.md",
  "docs/adr/x.md",
  ".codeforge/specs/x/handoff.yaml",
]
const { worktree, otherWorktree, context, symlinkPath, evaluateCall } = createPolicyFixture({
  files: { ".gitignore": "build/\n", ...Object.fromEntries(COMMITTED_PATHS.map((path) => [path, "text\n"])) },
})
worktree.write({ "build/out.js": "built\n", "build/nested/x.js": "built\n" })
worktree.git("init", "-q", "build/nested")
symlinkSync("Deploy.PEM", worktree.resolvePath("link-to-key"))
symlinkSync("build", worktree.resolvePath("link-to-build"))
symlinkSync(otherWorktree.resolvePath("a.txt"), worktree.resolvePath("link-to-other-session"))
symlinkSync("a.txt", worktree.resolvePath("link-to-code.md"))

const createToolCall = (name, args = {}) => ({ kind: "other", name, args })

/** Returns false if `call` is denied with one of `expectedCodes`. Rethrows any other error. */
async function isAllowed(call, contextOverrides, expectedCodes) {
  try {
    await evaluateCall(call, contextOverrides)
    return true
  } catch (error) {
    if (expectedCodes.includes(error.code)) return false
    throw error
  }
}

test.each([
  [{ kind: "write", path: "a.txt" }, "build codeforge coder general"],
  [{ kind: "write", path: "docs/guide.md" }, "build codeforge coder docs-reviewer general"],
  [{ kind: "write", path: "link-to-code.md" }, "build codeforge coder general"],
  [{ kind: "patch", text: "*** Update File: README.md\n*** Move to: a.ts" }, "build codeforge coder general"],
  [{ kind: "shell", command: "ls" }, "build codeforge coder general"],
  [{ kind: "delegate", agent: "coder", prompt: "" }, "build codeforge general"],
  [createToolCall("webfetch"), "build codeforge coder general"],
  [createToolCall("todowrite"), "build codeforge planner coder reviewer docs-reviewer general"],
  [createToolCall("review_approval"), "reviewer"],
  [createToolCall("session_merge"), "build codeforge"],
  [createToolCall("pending_changes", { action: "diff" }), "build codeforge reviewer"],
  [createToolCall("pending_changes", { action: "apply" }), "build codeforge"],
  [createToolCall("github_merge_pull_request"), ""],
  [createToolCall("opencode_session_move"), ""],
])("allows %j only for the agents %j", async (call, expectedAgents) => {
  const denialCodes = ["TOOL_NOT_ALLOWED", "DOCUMENTATION_ONLY", "PULL_REQUEST_MERGE_DENIED", "WORKTREE_PROTECTED"]
  const allowedAgents = []
  for (const agent of ["build", "codeforge", "planner", "coder", "reviewer", "docs-reviewer", "general"]) {
    const isPrimary = agent === "build" || agent === "codeforge"
    if (await isAllowed(call, { agent, isPrimary }, denialCodes)) allowedAgents.push(agent)
  }
  expect(allowedAgents.join(" ")).toBe(expectedAgents)
})

describe("the reviewer", () => {
  test.each([
    ["a.txt", "repository"],
    ["review-profiles/code.md", "repository adr strict"],
    [".codeforge/specs/x/handoff.yaml", "repository adr strict"],
    ["docs/adr/x.md", "repository adr"],
    ["Deploy.PEM", ""],
    [".env.example", ""],
    ["link-to-key", ""],
    ["build/out.js", ""],
    ["build/nested/x.js", ""],
    ["link-to-build/out.js", ""],
    ["link-to-other-session", ""],
    [".git/config", ""],
    ["/", ""],
  ])("may read %s only in the modes %j", async (path, expectedModes) => {
    const allowedModes = []
    for (const reviewerRead of ["repository", "adr", "strict"]) {
      const overrides = { agent: "reviewer", reviewerRead }
      if (await isAllowed({ kind: "read", path }, overrides, ["REVIEWER_READ_DENIED"])) allowedModes.push(reviewerRead)
    }
    expect(allowedModes.join(" ")).toBe(expectedModes)
  })

  function filterOutput(output, agent = "reviewer") {
    const call = { kind: "search", path: symlinkPath }
    return filterReviewerSearchOutput({ call, output }, { ...context, agent }, createRepositoryQueries(context))
  }

  test.each([
    ["symlink", symlinkPath],
    ["real", worktree.path],
  ])("sees only readable files in search output that uses the worktree's %s path", async (_, root) => {
    const readablePath = `${root}/a.txt`
    const deniedPaths = ["Deploy.PEM", "link-to-key", "build/out.js"].map((path) => `${root}/${path}`)
    const formatMatches = (path, text) => `${path}:\n  Line 1: ${text}\n\n  Line 2: ${text}\n`
    const grepOutput = [
      "Found 8 matches",
      ...deniedPaths.map((path) => formatMatches(path, "secret")),
      formatMatches(readablePath, "text"),
    ].join("\n")
    const globOutput = [...deniedPaths, readablePath].join("\n")
    expect(await filterOutput(grepOutput)).toBe(`${readablePath}:\n  Line 1: text\n  Line 2: text`)
    expect(await filterOutput(globOutput)).toBe(readablePath)
    expect(await filterOutput(grepOutput, "coder")).toBe(grepOutput)
  })

  test("gets the same output for no match, a match in a denied file, and an unknown format", async () => {
    const noMatchOutput = await filterOutput("No files found")
    const deniedMatch = `Found 1 matches\n${symlinkPath}/Deploy.PEM:\n  Line 1: secret\n\n(Results truncated.)`
    expect(await filterOutput(deniedMatch)).toBe(noMatchOutput)
    expect(await filterOutput("Deploy.PEM:1:secret")).toBe(noMatchOutput)
  })
})
