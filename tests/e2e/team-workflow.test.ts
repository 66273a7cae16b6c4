// Plans, decisions, pull requests and a complex repository, on each real host.
import { afterAll, describe, expect, test } from "vitest"
import { startFakeGitHub } from "../helpers/forge/fake-github.ts"
import { parseVerdict } from "../helpers/forge/support.ts"
import { GENERATIONS } from "../helpers/hosts/binary.ts"
import { createToolCall, createVerdictCall } from "../helpers/hosts/model-script.ts"
import { useHost } from "../helpers/hosts/use-host.ts"
import { createRepo, createSettingsFile } from "../helpers/repo.ts"

describe.each(GENERATIONS)("opencode %i", async (generation) => {
  const forge = await startFakeGitHub()
  afterAll(() => forge.stop())
  const { createSession, createSessionWithChange } = useHost({ generation, env: forge.env })
  const turnOptions = { agent: "codeforge" }

  test("the orchestrator plans, waits for a decision, and has its coder's work reviewed against the spec", async () => {
    const spec = { ".codeforge/specs/notes/handoff.yaml": "needs: []\nacceptance:\n- {id: A1, text: Notes exist}\n" }
    const { repo, session, tools, script } = await createSession(spec)
    const [planWriteOutput] = await session.sendPrompt(
      "Plan it.",
      [createToolCall("plan_write", { title: "Add notes", content: "写笔记 first", spec: "notes" })],
      turnOptions,
    )
    const [planId] = planWriteOutput.match(/plan-[\d-]+\d/)
    const steps = [
      tools.delegate("reviewer", `review_target=plan_only plan_id=${planId}`),
      createToolCall("smart_search", { query: "笔记" }),
      createToolCall("request_decision", { question: "Which file?", options: ["notes.txt", "NOTES.md"] }),
    ]
    expect((await session.sendPrompt("Go on.", steps, turnOptions)).slice(1).join()).toMatch(
      /plan: Add notes.*codeforge: awaiting/s,
    )
    expect(script.reviewerRuns[0].prompt).toContain("A1: Notes exist")

    script.coder = () => [tools.write("notes.txt", "notes\n")]
    await session.runCommand("/decide 1", [tools.delegate("coder", `plan_id=${planId}`)])
    await expect.poll(() => session.lastRun.requests.length).toBe(2)
    expect(session.lastRun.prompt).toMatch(/The answer:\s+notes.txt/)
    script.reviewer = () => [createVerdictCall("APPROVE", { criteria: ["A1"] })]
    expect(await session.runCommand("/merge")).toContain("Criterion A1: covered")
    expect(repo.git("log", "-1", "--format=%s %(trailers:key=Codeforge-Plan,valueonly)")).toBe(`Add notes ${planId}`)
  })

  test("/merge --pr opens a pull request, and a reviewer reviews it by number", async () => {
    const { repo, session, tools, script } = await createSessionWithChange()
    forge.addAsOrigin(repo)
    expect(await session.runCommand("/merge --pr")).toMatch(/Pull request #1.*codeforge: done$/s)
    script.reviewer = () => [
      createToolCall("post_review", { pr_number: 1, verdict: "REQUEST_CHANGES", body: "Say more." }),
    ]
    await session.runTurn(tools.delegate("reviewer", "pr_number=1"))
    expect(script.reviewerRuns[1].prompt).toContain("first draft")
    expect((await forge.listComments(1)).map(parseVerdict)).toEqual(["APPROVE", "REQUEST_CHANGES"])
    expect(repo.countCommits()).toBe(1)
  })

  test("lands a change with ignored dependencies, a submodule, a conflict, a secret and a formatting hook", async () => {
    const checks = { test: "test -e node_modules/x/i.js && test -e lib/a.txt" }
    const { repo, session, tools, script } = await createSession({
      "a.txt": "one\n",
      ".gitignore": "node_modules\n",
      ...createSettingsFile({ checks, max_review_loops: 4 }),
    })
    repo.runShell(
      `git -c protocol.file.allow=always submodule add -q ${createRepo().path} lib; git commit -qm Submodule`,
    )
    repo.write({ "node_modules/x/i.js": "", ".git/hooks/commit-msg": "#!/bin/sh\necho BOTH > a.txt; git add a.txt\n" })
    await session.runTurn(
      tools.write("a.txt", "agent\n"),
      tools.write("key.js", `key = "ghp_${"a1B2c3D4e5F6".repeat(3)}"\n`),
    )
    repo.runShell("echo user > a.txt; git commit -qnam User")
    await session.runTurn()
    expect(session.lastRun.prompt).toContain("conflicts with this session's change")

    script.coder = ({ round }) => [round === 0 ? tools.write("a.txt", "both\n") : tools.shell("rm key.js")]
    await session.runCommand("/merge")
    expect(script.coderRuns[1].prompt).toContain("key.js:1 adds a secret")
    expect(repo.listChangedFiles()).toEqual(["a.txt"])
    expect(repo.read("a.txt")).toBe("BOTH\n")
    expect(script.reviewerRuns).toHaveLength(2)
  })
})
