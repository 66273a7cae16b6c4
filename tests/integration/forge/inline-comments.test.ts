import { describe, expect, onTestFinished, test } from "vitest"
import { connectForge } from "../../../src/forge/connect.ts"
import { startFakeGitHub } from "../../helpers/forge/fake-github.ts"
import { startFakeGitLab } from "../../helpers/forge/fake-gitlab.ts"
import { createResponse } from "../../helpers/forge/fake-server.ts"
import { createGiteaRepository, hasGitea } from "../../helpers/forge/gitea.ts"
import { captureError, stubForgeVariables } from "../../helpers/forge/support.ts"
import { createRepo } from "../../helpers/repo.ts"

const LINES = "one\ntwo\nthree\nfour\n"
const NEW_FILE_COMMENT = { path: "b.txt", line: 1, text: "New." }
const ADDED_LINE_COMMENT = { path: "moved.txt", line: 5, text: "Added." }
const UNCHANGED_LINE_COMMENT = { path: "moved.txt", line: 1, text: "Moved." }

/** Creates a pull request that renames a file, adds a line to it, and adds another file. */
async function createPullRequestFixture(startServer) {
  const server = await startServer()
  onTestFinished(() => server.stop())
  stubForgeVariables(server.env)
  const repo = createRepo({ "old.txt": LINES })
  await server.addAsOrigin(repo)
  function pushFiles(files) {
    repo.write(files)
    repo.runShell("git add -A; git commit -qm Work; git push -q origin work")
    return repo.git("rev-parse", "work")
  }
  repo.runShell("git checkout -qb work; rm old.txt")
  const commit = pushFiles({ "moved.txt": `${LINES}five\n`, "b.txt": "new\n" })
  const forge = await connectForge(repo.path)
  await forge.createPullRequest({ branch: "work", target: "main", title: "Work", body: "" })
  return { server, forge, commit, pushFiles }
}

const attachCommit = (commit, ...comments) => comments.map((comment) => ({ ...comment, commit }))

describe.each([
  ["GitHub", startFakeGitHub, "could not be resolved"],
  ["GitLab", startFakeGitLab, "line_code"],
])("on a fake %s", (_, startServer, expectedMessage) => {
  test("comments attach to the reviewed commit even after a later push", async () => {
    const { server, forge, commit, pushFiles } = await createPullRequestFixture(startServer)
    pushFiles({ "b.txt": "above\nnew\n" })
    await forge.createInlineComments(1, commit, [NEW_FILE_COMMENT])
    expect(await server.listInlineComments(1)).toEqual(attachCommit(commit, NEW_FILE_COMMENT))
  })

  test("a rejected comment on an unchanged line of a renamed file does not prevent the others", async () => {
    const { server, forge, commit } = await createPullRequestFixture(startServer)
    const error = await captureError(
      forge.createInlineComments(1, commit, [UNCHANGED_LINE_COMMENT, ADDED_LINE_COMMENT, NEW_FILE_COMMENT]),
    )
    expect(error.code).toBe("FORGE_REQUEST_FAILED")
    expect(error.message).toContain(expectedMessage)
    expect(await server.listInlineComments(1)).toEqual(attachCommit(commit, ADDED_LINE_COMMENT, NEW_FILE_COMMENT))
  })
})

test("comments are retried once GitHub has processed the push", async () => {
  const { server, forge, commit, pushFiles } = await createPullRequestFixture(startFakeGitHub)
  const stalePullRequest = {
    number: 1,
    title: "",
    html_url: "",
    state: "open",
    head: { sha: commit, ref: "" },
    base: { ref: "" },
  }
  const newerCommit = pushFiles({ "b.txt": "newer\n" })
  server.respondOnce(createResponse(422, { message: "commit_id is not part of the pull request" }))
  server.respondOnce(createResponse(200, stalePullRequest))
  await forge.createInlineComments(1, newerCommit, [NEW_FILE_COMMENT])
  expect(await server.listInlineComments(1)).toEqual(attachCommit(newerCommit, NEW_FILE_COMMENT))
})

test.runIf(hasGitea)(
  "on Gitea, comments attach to any line of the head commit, and are refused for other commits",
  async () => {
    const { server, forge, commit, pushFiles } = await createPullRequestFixture(createGiteaRepository)
    const newerCommit = pushFiles({ "b.txt": "above\nnew\n" })
    await expect(forge.createInlineComments(1, commit, [NEW_FILE_COMMENT])).rejects.toMatchObject({
      code: "PULL_REQUEST_HEAD_MISMATCH",
    })
    await forge.createInlineComments(1, newerCommit, [UNCHANGED_LINE_COMMENT, ADDED_LINE_COMMENT])
    const posted = await server.listInlineComments(1)
    expect(posted.toSorted((a, b) => a.line - b.line)).toEqual(
      attachCommit(newerCommit, UNCHANGED_LINE_COMMENT, ADDED_LINE_COMMENT),
    )
  },
)

test.runIf(hasGitea)("on Gitea, comments are refused while they would submit the user's pending review", async () => {
  const { server, forge, commit } = await createPullRequestFixture(createGiteaRepository)
  const comments = [{ path: "b.txt", new_position: 1, body: "An unfinished thought" }]
  await server.requestRepository("POST", "/pulls/1/reviews", { event: "PENDING", body: "Draft", comments })
  await expect(forge.createInlineComments(1, commit, [ADDED_LINE_COMMENT])).rejects.toMatchObject({
    code: "PULL_REQUEST_REVIEW_PENDING",
  })
  expect(await server.requestRepository("GET", "/pulls/1/reviews")).toMatchObject([{ state: "PENDING" }])
})
