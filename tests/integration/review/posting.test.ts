import { afterEach, expect, onTestFinished, test, vi } from "vitest"
import { startFakeGitHub } from "../../helpers/forge/fake-github.ts"
import { parseVerdict, stubForgeVariables } from "../../helpers/forge/support.ts"
import { createHarnessWithChange, createMajorFinding, submitVerdict } from "../../helpers/harness.ts"

afterEach(() => vi.unstubAllEnvs())

/** Submits `verdict` on a pull request, pushes a commit to it, and then calls post_review. */
async function postAfterPush(verdict, extra = {}) {
  const server = await startFakeGitHub()
  onTestFinished(() => server.stop())
  stubForgeVariables(server.env)
  const { harness, chat, repo } = await createHarnessWithChange()
  server.addAsOrigin(repo)
  await chat.runCommand("/merge --pr --force")
  const { branch } = server.pulls[0]
  const reviewedCommit = server.bare.git("rev-parse", branch)
  const reply = await harness.createChat().runTurn((model) =>
    model.delegate("reviewer", "pr_number=1", async (reviewer) => {
      await submitVerdict(verdict, extra)(reviewer)
      repo.git("fetch", "-q", "origin", branch)
      repo.git("checkout", "-q", reviewedCommit)
      repo.commit({ "b.txt": "unreviewed\nnew\n" })
      repo.git("push", "-q", "origin", `HEAD:${branch}`)
      return reviewer.callTool("post_review", { pr_number: 1, verdict, body: "Read it all." })
    }),
  )
  return {
    reply,
    reviewedCommit,
    verdicts: (await server.listComments(1)).map(parseVerdict),
    inline: await server.listInlineComments(1),
  }
}

test("does not post an approval when a commit was pushed during the review", async () => {
  expect(await postAfterPush("APPROVE")).toMatchObject({ reply: expect.stringContaining("has pushed"), verdicts: [] })
})

test("posts a rejection after a push, with its findings on the reviewed commit", async () => {
  const findings = [createMajorFinding("b.txt", "Wrong.", { line: 1 })]
  const { reviewedCommit, verdicts, inline } = await postAfterPush("REQUEST_CHANGES", { findings })
  expect(verdicts).toEqual(["REQUEST_CHANGES"])
  expect(inline).toMatchObject([{ line: 1, commit: reviewedCommit }])
})
