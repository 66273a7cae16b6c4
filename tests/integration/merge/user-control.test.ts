// /merge --dry-run and --dismiss, and the reason that a pause gives.
import { describe, expect, test } from "vitest"
import { runProgram } from "../../../src/cli/program.ts"
import { createHarnessWithChange, createMajorFinding, runInSequence, submitVerdict } from "../../helpers/harness.ts"
import { createSettingsFile, createTempDirectory, openDirectory } from "../../helpers/repo.ts"

const createChange = (settings) =>
  createHarnessWithChange({ "b.txt": "new\n" }, { "a.txt": "one\n", ...createSettingsFile(settings) })
const FINDINGS = [createMajorFinding("b.txt", "Use a constant."), createMajorFinding("b.txt", "Add a test.")]

describe("--dry-run", () => {
  test("fixes and lands nothing, even with auto_merge, and its approval serves the next merge", async () => {
    const { harness, chat, repo } = await createChange({ auto_merge: true })
    harness.reviewer = runInSequence(
      submitVerdict("BLOCK", { findings: FINDINGS }),
      submitVerdict("REQUEST_CHANGES", { findings: FINDINGS }),
      submitVerdict("APPROVE", { commitMessage: "Add the b file" }),
    )
    for (const verdict of ["BLOCK", "REQUEST_CHANGES"]) {
      const result = await chat.runCommand("/merge --dry-run")
      expect(result, verdict).toMatchObject({ status: "failed", text: expect.stringContaining("Use a constant.") })
      expect(chat.session.state.question, verdict).toBeUndefined()
    }
    const { status, text } = await chat.runCommand("/merge --dry-run")
    expect(status).toBe("approved")
    expect(text).toMatch(/b\.txt \+1 -0.*Add the b file/s)
    expect(repo.countCommits(), "commits").toBe(1)
    expect(harness.coderPrompts, "coder runs").toHaveLength(0)

    expect((await chat.runCommand("/merge")).status).toBe("merged")
    expect(harness.reviewerPrompts, "reviews").toHaveLength(3)
  })
})

describe("--dismiss", () => {
  test("lands once no blocking finding is left and the checks pass, on record and as a lesson", async () => {
    const flags = openDirectory(createTempDirectory())
    const checks = { test: `test ! -e ${flags.resolvePath("fail")}` }
    const { harness, chat, repo } = await createChange({ auto_coder_on_request_changes: false, checks })
    harness.reviewer = submitVerdict("REQUEST_CHANGES", { findings: FINDINGS })
    await chat.runCommand("/merge")
    expect((await chat.runCommand('/merge --dismiss F9 --reason "x"')).errorCode).toBe("FINDING_NOT_FOUND")
    expect((await chat.runCommand('/merge --dismiss f1 --reason "House style"')).status, "F2 is open").toBe("awaiting")

    repo.commit({ "c.txt": "The tree that passed is outdated.\n" })
    flags.write({ fail: "" })
    expect((await chat.runCommand('/merge --dismiss F2 --reason "Covered"')).status, "failing check").toBe("awaiting")
    flags.runShell("rm fail")
    expect((await chat.runCommand("/merge")).status).toBe("merged")
    expect(harness.reviewerPrompts, "reviews").toHaveLength(1)
    expect(repo.git("log", "-1", "--format=%B")).toContain("Codeforge-Review: overridden")
    const auditSummaries = harness
      .readAuditLog()
      .flatMap(({ event, summary }) => (event === "dismissed" ? summary : []))
    expect(auditSummaries).toEqual([expect.stringContaining("House style"), expect.stringContaining("Covered")])
    expect((await runProgram(["verify", "HEAD~..HEAD"], repo.path)).exitCode, "verify").toBe(0)
    expect((await runProgram(["verify", "HEAD~..HEAD", "--no-forced"], repo.path)).exitCode, "--no-forced").toBe(1)

    const otherChat = harness.createChat()
    await otherChat.write({ "b.txt": "newer\n" })
    await otherChat.runCommand("/merge --dry-run")
    expect(harness.reviewerPrompts.at(-1), "lesson").toMatch(/House style.*Use a constant/)
  })

  test("keeps a dismissed finding from the coder, and dismissed if a later review repeats it", async () => {
    const { harness, chat } = await createChange({})
    harness.reviewer = runInSequence(
      submitVerdict("REQUEST_CHANGES", { findings: FINDINGS }),
      submitVerdict("REQUEST_CHANGES", { findings: [FINDINGS[0]] }),
    )
    harness.coder = (coder) => coder.write("b.txt", "tested\n")
    await chat.runCommand("/merge --dry-run")
    expect((await chat.runCommand('/merge --dismiss F1 --reason "House style"')).status).toBe("merged")
    expect(harness.coderPrompts).toEqual([expect.stringContaining("Add a test.")])
    expect(harness.coderPrompts[0]).not.toContain("Use a constant.")
    expect(harness.reviewerPrompts[1]).toMatch(/Do not raise these again.*Use a constant/s)
  })

  test("cannot be done by a reviewer, or to a BLOCK", async () => {
    const { harness, chat, repo } = await createChange({ auto_coder_on_request_changes: false })
    harness.reviewer = runInSequence(
      submitVerdict("REQUEST_CHANGES", { findings: [{ ...FINDINGS[0], dismissalReason: "Submitted." }] }),
      submitVerdict("BLOCK", { findings: [FINDINGS[0]] }),
    )
    expect((await chat.runCommand("/merge")).status).not.toBe("merged")
    await chat.runCommand("/merge")
    expect((await chat.runCommand('/merge --dismiss F1 --reason "x"')).errorCode).toBe("BLOCK_NOT_DISMISSIBLE")
    expect(repo.countCommits()).toBe(1)
  })
})

test("a pause names what used each round, and says so if no review has run", async () => {
  const { harness, chat, repo } = await createChange({ checks: { test: "test ! -e broken.txt" } })
  repo.commit({ "b.txt": "the user's\n" })
  harness.coder = (coder) => coder.runShell("echo resolved > b.txt; echo x >> broken.txt")
  const { status, text } = await chat.runCommand("/merge")
  expect(status).toBe("awaiting")
  expect(text).toContain("No review has been recorded.")
  expect(text.match(/Round \d: .*/g)).toEqual([
    "Round 1: a conflict in 1 file",
    'Round 2: the check "test" failed',
    'Round 3: the check "test" failed',
  ])
})
