import { expect, test } from "vitest"
import type { Generation } from "../helpers/hosts/binary.ts"
import { createToolCall, createVerdictCall } from "../helpers/hosts/model-script.ts"
import { useHost } from "../helpers/hosts/use-host.ts"
import { createSettingsFile } from "../helpers/repo.ts"

const REQUESTS_PER_CLEAN_MERGE = { 1: 3, 2: 1 }

/** Defines the tests that every host must pass. Each host has its own test file, so that they run in parallel. */
export function defineWorkflowTests(generation: Generation): void {
  const { createSession, createSessionWithChange, blockReviewer } = useHost({ generation })

  test("keeps a change out of the checkout until /merge lands it as one reviewed commit", async () => {
    const { harness, repo, session, tools, script } = await createSession({ "a.txt": "one\n", "mine.txt": "old\n" })
    repo.write({ "mine.txt": "unsaved thoughts\n" })
    const outputs = await session.runTurn(
      tools.edit(repo.resolvePath("a.txt"), "one", "two"),
      tools.write("lib/new.txt", "brand new\n"),
      tools.shell("cat a.txt mine.txt | tee both.txt; echo mark=$CODEFORGE_AGENT"),
    )
    expect(outputs[2]).toContain("two\nunsaved thoughts\nmark=1")
    expect(repo.getStatus()).toBe(" M mine.txt")

    const requestCount = harness.model.requests.length
    expect(await session.runCommand('/merge -m "Count to two"')).toMatch(/codeforge: merged$/)
    expect(harness.model.requests.length - requestCount).toBe(REQUESTS_PER_CLEAN_MERGE[generation])
    expect(script.reviewerRuns[0].prompt).toContain("brand new")
    expect(repo.git("log", "-1", "--format=%B")).toMatch(/^Count to two\n[\s\S]*Codeforge-Review: approved/)
    expect(repo.listChangedFiles()).toEqual(["a.txt", "both.txt", "lib/new.txt"])
    expect(repo.countCommits()).toBe(2)
    expect(repo.getStatus()).toBe(" M mine.txt")
    expect(repo.git("branch")).toBe("* main")

    await session.runTurn(tools.write("next.txt", "more\n"))
    await session.runCommand("/merge")
    expect(repo.listChangedFiles()).toEqual(["next.txt"])
    expect(session.permissionPrompts).toEqual([])
  })

  test("the coder fixes a failing check and then a finding, on the session's model", async () => {
    const { repo, session, tools, script } = await createSession(
      createSettingsFile({ checks: { spelling: "! grep teh notes.txt" } }),
    )
    await session.sendPrompt("Take notes.", [tools.write("notes.txt", "teh plan\n")], { model: "other" })
    const findings = [{ path: "notes.txt", line: 1, severity: "major", message: "Start with a capital" }]
    script.reviewer = ({ round }) => [
      round === 0 ? createVerdictCall("REQUEST_CHANGES", { findings }) : createVerdictCall("APPROVE"),
    ]
    script.coder = ({ round }) => [tools.write("notes.txt", round === 0 ? "the plan\n" : "The plan\n")]

    expect(await session.runCommand("/merge"), "each round's result, then the coder's diff").toMatch(
      /Round 1 of 3.*Round 2 of 3.*Start with a capital.*\+The plan/s,
    )
    expect(script.coderRuns.map((fix) => fix.prompt)).toEqual([
      expect.stringContaining("teh plan"),
      expect.stringContaining("Start with a capital"),
    ])
    expect([...script.reviewerRuns, ...script.coderRuns].map((run) => run.requests[0].model)).toEqual(
      Array(4).fill("other"),
    )
    expect(repo.countCommits()).toBe(2)
    expect(repo.read("notes.txt")).toBe("The plan\n")
  })

  test("a blocked merge waits for /decide, whatever the model calls", async () => {
    const { repo, session, script } = await createSessionWithChange(createSettingsFile({ auto_merge: true }))
    script.reviewer = () => [createVerdictCall("BLOCK")]
    expect(await session.runCommand("/merge")).toMatch(/codeforge: awaiting$/)

    await session.runTurn(
      createVerdictCall("APPROVE"),
      createToolCall("session_merge", { action: "merge" }),
      createToolCall("session_merge", { action: "merge", force: true }),
    )
    expect(script.reviewerRuns).toHaveLength(1)
    expect(repo.countCommits()).toBe(1)

    await session.runCommand("/decide force")
    expect(repo.git("log", "-1", "--format=%(trailers)")).toContain("Codeforge-Review: forced")
  })

  test("a model's discard requires the user's confirmation, and can be restored", async () => {
    const { harness, session, tools } = await createSessionWithChange()
    const discardAndListFiles = () =>
      session.runTurn(createToolCall("session_merge", { action: "discard" }), tools.shell("ls"))
    expect((await discardAndListFiles())[1]).toContain("notes.txt")
    session.allowsPermissions = true
    expect((await discardAndListFiles())[1]).not.toContain("notes.txt")
    expect(session.permissionPrompts).toEqual(Array(2).fill(expect.stringMatching(/^Codeforge: .*discard/i)))

    const requestCount = harness.model.requests.length
    expect(await session.runCommand("/sessions")).toContain("discarded")
    await session.runCommand("/restore-session")
    expect(await session.runCommand("/session-diff")).toContain("notes.txt")
    await session.runCommand("/discard-session")
    expect(await session.runCommand("/merge --fast")).toMatch(/--fast[\s\S]*codeforge: failed$/)
    expect(harness.model.requests.length).toBe(requestCount)
  })

  test("git commands, pushes, shell redirections and patches do not change the checkout", async () => {
    const { repo, session, tools } = await createSessionWithChange()
    repo.git("remote", "add", "self", repo.path)
    const outputs = await session.runTurn(
      tools.shell("git add -A && git commit -qm Notes && git update-ref refs/heads/main HEAD"),
      tools.write(repo.resolvePath(".git/hooks/pre-commit"), "exit 0\n"),
      tools.shell(`echo changed > ${repo.resolvePath("a.txt")}`),
      tools.shell("git push self HEAD:refs/heads/topic"),
    )
    expect(outputs[0]).toContain("only in this chat's copy")
    expect(outputs[1]).toContain("Refused")
    expect(outputs[3]).toContain("would push into the user's own repository")
    await session.sendPrompt(
      "Patch it.",
      [tools.patch(`*** Begin Patch\n*** Delete File: ${repo.resolvePath("a.txt")}\n*** End Patch`)],
      {
        model: "gpt-5",
      },
    )
    expect(repo.countCommits()).toBe(1)
    expect(repo.getStatus()).toBe("")
    expect(await session.runCommand("/session-diff")).toContain("a.txt")
  })

  test.runIf(process.platform === "linux")("sandboxes the agent's script, but not the user's !command", async () => {
    const { harness, repo, session, tools } = await createSession()
    repo.commit({ "generate.sh": `#!/bin/sh\necho generated > ${repo.resolvePath("a.txt")}\n` })
    expect(await session.runTurn(tools.shell("./generate.sh"))).toEqual([expect.stringContaining("are read-only here")])
    expect(repo.read("a.txt")).toBe("one\n")

    const body = { agent: "build", command: "./generate.sh" }
    await harness.client.callApi(session, "POST", `/session/${session.id}/shell`, body)
    await expect.poll(() => repo.read("a.txt"), { timeout: 10_000 }).toBe("generated\n")
  })

  test("offers each agent its own tools, and the reviewer only read-only ones", async () => {
    const { repo, session, tools, script } = await createSessionWithChange({
      "a.txt": "plain words\n",
      "id.key": "hidden words\n",
    })
    script.reviewer = () => [
      tools.write("notes.txt", "the reviewer's\n"),
      tools.shell("touch extra.txt"),
      tools.read("id.key"),
      tools.read("a.txt"),
      createVerdictCall("APPROVE"),
    ]
    await session.runTurn(tools.delegate("reviewer", "[Session Merge Review]"))
    const [review] = script.reviewerRuns
    expect(review.outputs.at(-1)).toContain("## Review Summary")
    expect(review.outputs.join()).toContain("plain words")
    expect(review.outputs.join()).not.toContain("hidden words")
    expect(review.requests[0].tools).not.toContain(tools.shell("").tool)
    expect(review.requests[0].tools).not.toContain("session_merge")
    expect(session.lastRun.requests[0].tools).toContain("session_merge")
    expect(session.lastRun.requests[0].tools).not.toContain("review_approval")

    await session.runCommand("/merge")
    expect(script.reviewerRuns).toHaveLength(1)
    expect(repo.listChangedFiles()).toEqual(["notes.txt"])
    expect(repo.read("notes.txt")).toBe("first draft\n")
  })

  test("a provider failure approves nothing", async () => {
    const { repo, session, script } = await createSessionWithChange()
    script.reviewer = () => [{ httpStatus: 400 }]
    expect(await session.runCommand("/merge")).toContain("The script fails here.")
    expect(repo.countCommits()).toBe(1)
  })

  test("stopping a running merge keeps the change", async () => {
    const { repo, session, script } = await createSessionWithChange()
    const reviewing = blockReviewer()
    const merging = session.runCommand("/merge")
    await reviewing
    await (generation === 1 ? session.interrupt() : session.runCommand("/merge --cancel"))
    await merging
    expect(repo.countCommits()).toBe(1)

    script.reset()
    await expect.poll(() => session.runCommand("/sessions")).toContain("working")
    await session.runCommand("/merge")
    expect(repo.read("notes.txt")).toBe("first draft\n")
  })

  test("/undo reverts the agent's turn and keeps the user's files", async () => {
    const { repo, session, tools } = await createSessionWithChange()
    await session.runTurn(tools.write("notes.txt", "second draft\n"))
    repo.write({ "mine.txt": "mine\n" })
    await session.undo()
    expect(await session.runTurn(tools.shell("cat notes.txt mine.txt"))).toEqual(["first draft\nmine\n"])
    expect(repo.getStatus()).toBe("?? mine.txt")
  })

  test("/undo keeps the user's later edits to the same file, and /redo reapplies the turn", async () => {
    const { repo, session, tools } = await createSession({ "a.txt": "1\n2\n3\n4\n5\n" })
    await session.runTurn(tools.edit("a.txt", "1", "agent"))
    repo.write({ "a.txt": "1\n2\n3\n4\nuser\n" })
    await session.runTurn(tools.write("b.txt", "text\n"))
    await session.undo()
    await session.undo()
    await session.redo()
    expect(await session.runTurn(tools.shell("cat a.txt b.txt"))).toEqual(["agent\n2\n3\n4\nuser\ntext\n"])
    for (let turn = 0; turn < 3; turn++) await session.undo()
    expect(await session.runTurn(tools.shell("cat *.txt"))).toEqual(["1\n2\n3\n4\nuser\n"])
  })

  test("a fork gets its own copy of the change, which is restorable after the fork is deleted", async () => {
    const { harness, repo, session, tools } = await createSessionWithChange()
    const fork = await session.fork()
    await fork.runTurn(tools.write("forked.txt", "another way\n"))
    expect(await session.runCommand("/session-diff")).not.toContain("forked.txt")
    await fork.delete()

    const otherSession = await harness.openSession(repo.path)
    await expect.poll(() => otherSession.runCommand("/sessions")).toContain("discarded")
    await otherSession.runCommand(`/restore-session ${fork.id}`)
    await otherSession.runCommand("/merge")
    expect(repo.listChangedFiles()).toEqual(["forked.txt", "notes.txt"])
  })

  test("a session in a subdirectory stays in it, with isolation on or off", async () => {
    const { harness, repo, tools } = await createSession({ "app/a.txt": "one\n" })
    const session = await harness.openSession(repo.resolvePath("app"))
    await session.runTurn(tools.write("isolated.txt", "text\n"))
    await session.runCommand("/merge")
    expect(repo.listChangedFiles()).toEqual(["app/isolated.txt"])

    const requestCount = harness.model.requests.length
    await session.runCommand("/isolate off")
    await session.runTurn(tools.write("direct.txt", "text\n"))
    await session.runCommand("/isolate on")
    await session.runTurn(tools.write("again.txt", "text\n"))
    expect(repo.getStatus()).toBe("?? app/direct.txt")
    expect(harness.model.requests.length - requestCount).toBe(4)
  })

  test("a crash during a review loses no work", async () => {
    const { harness, repo, session, script } = await createSessionWithChange()
    const reviewing = blockReviewer()
    const merging = session.runCommand("/merge").catch(() => "disconnected")
    await reviewing
    await harness.restart()
    expect(await merging).toBe("disconnected")
    expect(repo.countCommits()).toBe(1)

    script.reset()
    // The killed process's merge lock takes several seconds to expire.
    await expect.poll(() => session.runCommand("/sessions"), { interval: 1000, timeout: 30_000 }).toContain("working")
    await session.runCommand("/merge")
    expect(repo.countCommits()).toBe(2)
    expect(repo.read("notes.txt")).toBe("first draft\n")
    expect(repo.getStatus()).toBe("")
  })
}
