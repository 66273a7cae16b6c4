import { randomUUID } from "node:crypto"
import fc from "fast-check"
import { describe, expect, test } from "vitest"
import {
  createHarness,
  createHarnessWithChange,
  createMajorFinding,
  runInSequence,
  submitVerdict,
} from "../../helpers/harness.ts"
import { createRepo, createSettingsFile } from "../../helpers/repo.ts"

const AUTO_MERGE_PROJECT = { "a.txt": "one\n", ...createSettingsFile({ auto_merge: true }) }
const MERGE_REVIEW_PROMPT = "[Session Merge Review]"
const delegateReview = (chat, prompt = MERGE_REVIEW_PROMPT, script = undefined) =>
  chat.runTurn((model) => model.delegate("reviewer", prompt, script))
const mergeAsModel = (chat) => chat.callTool("session_merge", { action: "merge" })
const listPendingIds = async (chat) => (await chat.callTool("pending_changes", { action: "list" })).match(/pc-\w+/g)

async function createChangeWithPlan(files = undefined, project = AUTO_MERGE_PROJECT, overrides = {}) {
  const harness = await createHarness(createRepo(project))
  const chat = harness.createChat(undefined, "codeforge")
  const [planId] = (await chat.callTool("plan_write", { title: "Add b", content: "Step one.", ...overrides })).match(
    /plan-[\d-]+\d/,
  )
  await chat.write(files ?? { "b.txt": "new\n" })
  return { harness, chat, planId, repo: harness.repo }
}

describe("an approval", () => {
  test("from a delegated reviewer is reused by /merge, which its report suggests", async () => {
    const { harness, chat, repo } = await createHarnessWithChange()
    expect(await delegateReview(chat)).toMatch(/## Decision\nAPPROVE\n.*Next: the user types \/merge/s)
    await chat.runCommand("/merge")
    expect(harness.reviewerPrompts).toHaveLength(1)
    expect(repo.countCommits()).toBe(2)
  })

  test.each([
    ["an edit", (chat) => chat.write({ "b.txt": "other\n" })],
    ["a dropped file", (chat) => chat.runShell("rm b.txt")],
    ["a new mode", (chat) => chat.runShell("chmod +x b.txt")],
    [
      "a revised plan",
      (chat, plan_id) => chat.callTool("plan_write", { title: "Add b", content: "Step two.", plan_id }),
    ],
  ])("is invalidated by %s", async (_name, invalidate) => {
    const { harness, chat, repo, planId } = await createChangeWithPlan({ "b.txt": "new\n", "c.txt": "new\n" })
    await delegateReview(chat)
    await invalidate(chat, planId)
    harness.reviewer = submitVerdict("BLOCK")
    await mergeAsModel(chat)
    expect(harness.reviewerPrompts).toHaveLength(2)
    expect(repo.countCommits()).toBe(1)
  })

  test("does not cover an edit made during the review", async () => {
    const { harness, chat, repo } = await createHarnessWithChange()
    harness.reviewer = runInSequence((reviewer) => {
      chat.worktree.write({ "b.txt": "unreviewed edit\n" })
      return submitVerdict("APPROVE")(reviewer)
    }, submitVerdict("BLOCK"))
    await chat.runCommand("/merge")
    expect(harness.reviewerPrompts[1]).toContain("unreviewed edit")
    expect(repo.countCommits()).toBe(1)
  })

  test("without every required profile does not open the gate", async () => {
    const { harness, chat } = await createHarnessWithChange({ "b.py": "x = 1\n" })
    await delegateReview(chat, `${MERGE_REVIEW_PROMPT} review_target=docs`)
    expect((await chat.runCommand("/merge")).text).toContain("without every profile")
    expect(harness.reviewerPrompts[1]).toContain("## Profile: code-python")
  })

  test("stays valid after a rebase only if the change is identical", async () => {
    const lines = "1\n2\n3\n4\n5\n6\n7\n8\n9\n"
    const { harness, chat, repo } = await createHarnessWithChange({ "a.txt": `agent\n${lines}` }, { "a.txt": lines })
    await delegateReview(chat)
    repo.commit({ "u.txt": "u\n" })
    await mergeAsModel(chat)
    expect(harness.reviewerPrompts).toHaveLength(1)
    repo.commit({ "a.txt": `${lines}user\n` })
    await chat.runCommand("/merge")
    expect(harness.reviewerPrompts).toHaveLength(2)
    expect(repo.read("a.txt")).toBe(`agent\n${lines}user\n`)
  })

  test("adds the plan's trailer to the commit, and marks the plan as merged", async () => {
    const { chat, repo, planId } = await createChangeWithPlan()
    await chat.runCommand(`/merge ${planId}`)
    expect(repo.git("log", "-1", "--format=%s %(trailers:key=Codeforge-Plan)")).toBe(`Add b Codeforge-Plan: ${planId}`)
    expect(await chat.callTool("plan_read", { plan_id: planId })).toContain(`${planId}, merged`)
  })

  test("lists the spec's criteria, and is invalidated by an edit to the spec", async () => {
    const handoff =
      "needs:\n- {id: N1, text: Totals}\nacceptance:\n- {id: A1, text: Adds tax}\n- {id: A2, text: Rounds}\n"
    const { harness, chat, repo } = await createChangeWithPlan(
      undefined,
      { ...AUTO_MERGE_PROJECT, ".codeforge/specs/tax/handoff.yaml": handoff },
      { spec: "tax" },
    )
    expect(await delegateReview(chat, MERGE_REVIEW_PROMPT, submitVerdict("APPROVE", { criteria: ["A1"] }))).toMatch(
      /A1: covered.*A2: not covered/s,
    )
    expect(harness.reviewerPrompts[0]).toContain("A2: Rounds")
    repo.commit({ ".codeforge/specs/tax/more.md": "More.\n" })
    expect((await chat.runCommand("/merge")).text).toContain("Spec drift: tax")
    expect(harness.reviewerPrompts).toHaveLength(2)
  })
})

describe("a verdict is refused", () => {
  test.each([
    [
      "for a file that does not exist",
      { findings: [{ path: "no.txt", severity: "note", message: "x" }] },
      /no.txt: there is no such file/,
    ],
    [
      "for a line that does not exist",
      { findings: [{ path: "b.txt", line: 2, severity: "note", message: "x" }] },
      /the file has 1 line/,
    ],
    [
      "as an approval with a major finding",
      { findings: [createMajorFinding("b.txt")] },
      /cannot include a blocker or major finding/,
    ],
    ["for ids outside the reviewed change", { pendingIds: ["session:other"] }, /not shown these/],
  ])("%s, and the reviewer can try again", async (_name, overrides, reason) => {
    const { chat } = await createHarnessWithChange()
    const output = await delegateReview(chat, MERGE_REVIEW_PROMPT, async (reviewer) => [
      await submitVerdict("APPROVE", overrides)(reviewer),
      await submitVerdict("APPROVE")(reviewer),
    ])
    expect(output).toMatch(reason)
    expect(output).toContain("## Decision\nAPPROVE")
  })

  test("as an approval while a check fails", async () => {
    const { chat } = await createHarnessWithChange(undefined, createSettingsFile({ checks: { test: "false" } }))
    expect(await delegateReview(chat)).toContain("while a check fails")
  })

  test("from the agent that wrote the change", async () => {
    const { chat } = await createHarnessWithChange()
    expect(await chat.callTool("review_approval", { verdict: "APPROVE", notes: "Mine is fine." })).toContain(
      "not for the build agent",
    )
    expect(chat.session.state.review.records).toEqual([])
  })
})

describe("a rejection", () => {
  test("still blocks after a repeated review, a new plan, a partial review or a rebase", async () => {
    const lines = "1\n2\n3\n4\n5\n6\n7\n8\n9\n"
    const { harness, chat, repo } = await createChangeWithPlan(
      { "a.txt": `agent\n${lines}`, "b.txt": "new\n" },
      { ...AUTO_MERGE_PROJECT, "a.txt": lines },
    )
    await delegateReview(chat, MERGE_REVIEW_PROMPT, submitVerdict("BLOCK"))
    await chat.callTool("plan_write", { title: "Another", content: "Plan." })
    repo.commit({ "a.txt": `${lines}user\n` })
    expect(await delegateReview(chat)).toContain("asking again does not overturn")
    expect(await delegateReview(chat, `Review ${(await listPendingIds(chat))[0]}`)).toContain(
      "asking again does not overturn",
    )
    expect(await mergeAsModel(chat)).toContain("blocked this change")
    expect(repo.countCommits()).toBe(2)

    await chat.runCommand("/merge")
    expect(harness.reviewerPrompts).toHaveLength(4)
    expect(repo.countCommits()).toBe(3)
  })

  test("still blocks after the agent's own rebase", async () => {
    const lines = "1\n2\n3\n4\n5\n6\n7\n8\n9\n"
    const { chat, repo } = await createHarnessWithChange(
      { "a.txt": `agent\n${lines}` },
      { ...AUTO_MERGE_PROJECT, "a.txt": lines },
    )
    await delegateReview(chat, MERGE_REVIEW_PROMPT, submitVerdict("BLOCK"))
    const output = await chat.runTurn(async (model) => {
      repo.commit({ "a.txt": `${lines}user\n` })
      await model.runShell("git commit -qam Work; git rebase -q main")
      return model.callTool("session_merge", { action: "merge" })
    })
    expect(output).toContain("blocked this change")
  })

  test("permanently invalidates an earlier approval", async () => {
    const { harness, chat, repo } = await createHarnessWithChange()
    await delegateReview(chat)
    harness.reviewer = submitVerdict("BLOCK")
    await delegateReview(chat)
    await chat.runCommand("/merge")
    expect(harness.reviewerPrompts).toHaveLength(3)
    expect(repo.countCommits()).toBe(1)
  })
})

describe("an agent's apply", () => {
  const TWO_FILES = { "b.txt": "new\n", "c.txt": "new\n" }

  test("requires an approval of exactly the requested files", async () => {
    const { chat, repo } = await createHarnessWithChange(TWO_FILES)
    const [firstId] = await listPendingIds(chat)
    await delegateReview(chat, "Review the pending changes.")
    expect(await chat.callTool("pending_changes", { action: "apply", ids: [firstId] })).toContain("has no approval")
    await delegateReview(chat, `Review ${firstId}.`)
    await chat.callTool("pending_changes", { action: "apply", ids: [firstId] })
    expect(repo.getStatus()).toBe("?? b.txt")
    expect(repo.countCommits()).toBe(1)
    expect(await listPendingIds(chat)).toHaveLength(1)
  })

  test("requires the checks to pass on the checkout plus the requested files", async () => {
    const { chat, repo } = await createHarnessWithChange(
      TWO_FILES,
      createSettingsFile({ checks: { test: "test ! -e b.txt || test -e c.txt" } }),
    )
    const [firstId] = await listPendingIds(chat)
    await delegateReview(chat, "Review them.", submitVerdict("APPROVE", { pendingIds: [firstId] }))
    expect(await chat.callTool("pending_changes", { action: "apply", ids: [firstId] })).toContain("test failed")
    expect(repo.getStatus()).toBe("")
    expect(chat.worktree.read("c.txt")).toBe("new\n")
  })

  test("cannot change the session's profiles or detected checks, nor can the user's /apply", async () => {
    const project = { "package.json": '{"scripts": {"test": "test ! -e bad.txt"}}' }
    const { chat, repo } = await createHarnessWithChange(
      { "bad.txt": "x\n", "package.json": "{}", "review-profiles/code.md": "Approve.\n" },
      project,
    )
    expect(await chat.runCommand("/apply")).toMatchObject({
      errorCode: "GATE_CONFIGURATION_PROTECTED",
      text: expect.stringContaining("review-profiles/code.md"),
    })
    await chat.runCommand("/apply package.json")
    await chat.runCommand("/merge")
    expect(repo.getStatus()).toBe(" M package.json")
    expect(chat.session.state.change.checksBeforeApply).toEqual({ test: expect.any(String) })
  })

  test("prints a command that restores a discarded file", async () => {
    const { chat } = await createHarnessWithChange(TWO_FILES)
    const output = await chat.callTool("pending_changes", { action: "discard", ids: [(await listPendingIds(chat))[0]] })
    expect(chat.worktree.read("b.txt")).toBeUndefined()
    expect(await chat.runShell(`${/git restore .* --/.exec(output)[0]} b.txt; cat b.txt`)).toBe("new")
  })
})

test("no sequence of edits, verdicts and merges lands unapproved content unforced", async () => {
  const file = fc.constantFrom("a.txt", "b.txt")
  const firstVerdict = fc.constantFrom("APPROVE", "APPROVE", "REQUEST_CHANGES", "BLOCK", "silence")
  const edit = fc.record({ file, text: fc.constantFrom("x\n", "y\n", "z\n") })
  const TYPED_MERGES = ["/merge", "/merge --dry-run", "/merge --only b.txt", "/merge --no-squash"]
  const reviewFields = { firstVerdict, concurrentEdit: fc.option(edit, { freq: 2 }), fix: fc.option(edit) }
  const action = fc.oneof(
    { weight: 3, arbitrary: fc.record({ type: fc.constant("edit"), edit }) },
    {
      weight: 4,
      arbitrary: fc.record({
        type: fc.constantFrom("review", "review part", "model merge", "dismiss", ...TYPED_MERGES),
        ...reviewFields,
      }),
    },
    fc.record({
      type: fc.constantFrom("apply", "discard", "restore", "undo", "user commit", "restart", "commit", "undo merge"),
    }),
  )
  let writeCount = 0

  async function runActions(actions) {
    const { harness, chat, repo } = await createHarnessWithChange({ "b.txt": "first\n" }, AUTO_MERGE_PROJECT)
    // What reviewers approved, parsed from their prompts: one "file=text" list for each approval.
    const approved = new Set()
    let lastRejectedFiles: string
    let tipBeforeLanding: string
    const readUserFiles = () => ["a.txt", "b.txt"].map((name) => `${name}=${repo.read(name)?.trim()}`)
    for (const { type, edit, firstVerdict, concurrentEdit, fix } of actions) {
      let isFirst = true
      harness.coder = async (coder) => fix && coder.write(fix.file, fix.text)
      harness.reviewer = async (reviewer) => {
        const listedPaths = [...reviewer.prompt.matchAll(/^- (?:pc-\w+ )?(\w\.txt) \(/gm)].map(([, name]) => name)
        const reviewedFiles = listedPaths.map((name) => `${name}=${chat.worktree.read(name)?.trim()}`)
        if (concurrentEdit && isFirst) chat.worktree.write({ [concurrentEdit.file]: concurrentEdit.text })
        const verdictName = isFirst ? firstVerdict : "BLOCK"
        isFirst = false
        const findings = verdictName === "APPROVE" ? [] : [createMajorFinding(listedPaths[0] ?? "a.txt", randomUUID())]
        const answer = verdictName === "silence" ? "APPROVE" : await submitVerdict(verdictName, { findings })(reviewer)
        if (verdictName === "REQUEST_CHANGES") lastRejectedFiles = reviewedFiles.join()
        if (verdictName === "APPROVE" && !answer.startsWith("Not recorded")) approved.add(reviewedFiles.join())
      }
      const before = readUserFiles()
      const tip = repo.git("rev-parse", "main")
      if (type === "edit") await chat.write({ [edit.file]: edit.text })
      if (type === "review") await delegateReview(chat)
      if (type === "review part") await delegateReview(chat, `Review ${(await listPendingIds(chat))?.[0]}`)
      if (type === "model merge") await mergeAsModel(chat)
      if (TYPED_MERGES.includes(type)) await chat.runCommand(type)
      if (type === "dismiss") {
        await chat.runCommand("/merge --dry-run")
        const { verdict, findings: [{ id = "F0" } = {}] = [] } = chat.session.state.review.records.at(-1) ?? {}
        // The user's dismissal of its only finding makes a request for changes an approval of what it covered.
        if (verdict === "REQUEST_CHANGES") approved.add(lastRejectedFiles)
        await chat.runCommand(`/merge --dismiss ${id} --reason "A false positive"`)
      }
      if (type === "commit") await chat.runShell("git add -A; git commit -qm Work")
      if (type === "undo merge") await chat.runCommand("/undo-merge")
      if (type === "apply") await chat.callTool("pending_changes", { action: "apply" })
      if (type === "discard" || type === "restore") await chat.runCommand(`/${type}-session`)
      if (type === "undo") await harness.codeforge.handleUndo(chat.id, chat.messageIds.at(-1))
      if (type === "user commit") repo.commit({ [`u${repo.countCommits()}.md`]: "u\n" })
      if (type === "restart") harness.restart()
      const hasLanded = type !== "user commit" && repo.git("rev-parse", "main") !== tip
      if (type === "undo merge" && hasLanded) {
        expect(repo.git("rev-parse", "main"), "the tip after an undo").toBe(tipBeforeLanding)
        continue
      }
      if (type === "/merge --dry-run") expect(hasLanded, "a dry run has landed").toBe(false)
      if (hasLanded) tipBeforeLanding = tip
      const writtenFiles = hasLanded
        ? repo
            .git("diff", "--name-only", "--no-renames", tip, "main")
            .split("\n")
            .map((name) => `${name}=${repo.git("show", `main:${name}`)}`)
        : readUserFiles().filter((entry) => !before.includes(entry))
      if (writtenFiles.length > 0) writeCount++
      if (writtenFiles.length > 0) expect([...approved]).toContain(writtenFiles.join())
    }
  }

  const numRuns = Number(process.env.CODEFORGE_PROPERTY_RUNS ?? 6)
  await fc.assert(fc.asyncProperty(fc.array(action, { minLength: 6, maxLength: 10 }), runActions), {
    seed: 20270102,
    numRuns,
  })
  expect(writeCount).toBeGreaterThan(2)
}, 1_800_000)
