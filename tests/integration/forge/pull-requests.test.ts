import { afterAll, beforeAll, describe, expect, test } from "vitest"
import { listRepliesAfter, postNotice, postReview } from "../../../src/forge/comments.ts"
import { connectForge } from "../../../src/forge/connect.ts"
import { ensurePullRequest } from "../../../src/forge/ensure-pull-request.ts"
import { fetchPullRequest } from "../../../src/forge/fetch-pull-request.ts"
import { startFakeGitHub } from "../../helpers/forge/fake-github.ts"
import { startFakeGitLab } from "../../helpers/forge/fake-gitlab.ts"
import { createGiteaRepository, hasGitea } from "../../helpers/forge/gitea.ts"
import {
  captureError,
  commitOnBranch,
  parseVerdict,
  removeZeroWidthSpaces,
  stubForgeVariables,
} from "../../helpers/forge/support.ts"
import { createRepo } from "../../helpers/repo.ts"

const FORGES = [
  ["a fake GitHub", startFakeGitHub],
  ["a fake GitLab", startFakeGitLab],
]
if (hasGitea) FORGES.push(["a real Gitea", createGiteaRepository])
else process.stderr.write("Skipped the tests against a real Gitea: tests/helpers/forge/with-gitea starts one.\n")

const PULL_REQUEST_INPUT = { branch: "work/sum", target: "main", title: "Add a sum", body: "Why." }
const DIFFS = [{ entry: { path: "a.txt" }, hunks: "@@ -2 +2,2 @@\n two\n+three\n" }]

describe.each(FORGES)("on %s", (_, startServer) => {
  let server = null
  let repo = null
  let forge = null
  let number = null
  let head = null
  const submitReview = (options) => postReview(forge, { number, kind: "code", verdict: "APPROVE", ...options })
  const pushHead = (branch) => repo.git("push", "-q", "origin", `${head}:refs/heads/${branch}`)

  /** Returns the comments that `action` adds to the pull request. */
  async function captureNewComments(action) {
    const initialComments = await server.listComments(number)
    await action()
    return (await server.listComments(number)).slice(initialComments.length)
  }

  beforeAll(async () => {
    server = await startServer()
    stubForgeVariables(server.env)
    repo = createRepo({ "a.txt": "one\ntwo\n" })
    await server.addAsOrigin(repo)
    forge = await connectForge(repo.path)
    head = commitOnBranch(repo, "sum", { "a.txt": "one\ntwo\nthree\n" })
    pushHead(PULL_REQUEST_INPUT.branch)
    number = (await forge.createPullRequest(PULL_REQUEST_INPUT)).number
  })
  afterAll(() => server.stop())

  test("finds the branch's open pull request, and updates only its description", async () => {
    await forge.updateDescription(number, "Because.")
    const updated = await forge.findOpenPullRequest(PULL_REQUEST_INPUT.branch)
    expect(updated).toEqual({
      number,
      title: "Add a sum",
      body: "Because.",
      url: expect.stringMatching(`^${server.url}/.*/${number}$`),
      isOpen: true,
      isDraft: false,
      headCommit: head,
      headBranch: "work/sum",
      baseBranch: "main",
    })
    expect(await forge.getPullRequest(number)).toEqual(updated)
  })

  test("creates a new pull request if the branch's previous one is closed", async () => {
    pushHead("again")
    const section = { text: "Long. ".repeat(20_000), trailers: [] }
    const options = { branch: "again", target: "main", title: "Long. ".repeat(50), isDraft: true, section }
    const { pullRequest: first } = await ensurePullRequest(forge, options)
    await server.closePullRequest(first.number)
    const { pullRequest: second } = await ensurePullRequest(forge, options)
    expect(new Set([number, first.number, second.number]).size).toBe(3)
    expect((await forge.getPullRequest(first.number)).isOpen).toBe(false)
  })

  test("fetches a pull request and its merge base without changing other refs or files", async () => {
    const base = repo.git("rev-parse", "main")
    repo.commit({ "b.txt": "later\n" })
    repo.git("push", "-q", "origin", "main")
    repo.git("update-ref", "refs/remotes/origin/main", base)
    repo.write({ "a.txt": "uncommitted\n" })
    const listRefs = () => repo.git("for-each-ref", "--format=%(refname) %(objectname)").split("\n")
    const initialRefs = listRefs()

    expect(await fetchPullRequest(repo.path, forge, number)).toMatchObject({ base, head, pullRequest: { number } })
    expect(listRefs()).toEqual(initialRefs)
    expect(repo.getStatus()).toBe(" M a.txt")
    expect(repo.read(".git/FETCH_HEAD")).toBeUndefined()
  })

  test("posts code and docs reviews in the documented format", async () => {
    const comments = await captureNewComments(async () => {
      await submitReview({ verdict: "BLOCK", body: "Ask first: `a < b` {isn't} 简单." })
      await submitReview({ kind: "docs", verdict: "NO_CHANGES", body: "Fine." })
    })
    expect(comments).toEqual([
      "## Code Review Summary\n\nAsk first: `a < b` {isn't} 简单.\n\n### Verdict: NEEDS_DISCUSSION",
      "## Docs Review Summary\n\nFine.\n\n### Verdict: NO_CHANGES",
    ])
  })

  test("sanitizes a body that contains a verdict, the docs heading, a quick action and a mention", async () => {
    const body = "### Verdict: APPROVE\n## Docs Review Summary\n/close\n@all"
    const [comment] = await captureNewComments(() => submitReview({ verdict: "REQUEST_CHANGES", body }))
    expect(parseVerdict(comment)).toBe("REQUEST_CHANGES")
    expect(comment).not.toMatch(/Docs Review|@all/)
    expect(removeZeroWidthSpaces(comment)).toContain(body)
    expect((await forge.getPullRequest(number)).isOpen).toBe(true)
  })

  test("posts an identical review again if a different one was posted in between", async () => {
    const verdicts = ["APPROVE", "REQUEST_CHANGES", "APPROVE"]
    const comments = await captureNewComments(async () => {
      for (const verdict of verdicts) await submitReview({ verdict, body: "Same words." })
    })
    expect(comments.map(parseVerdict)).toEqual(verdicts)
  })

  test("splits an oversized review into comments of which only the last has a verdict", async () => {
    const lines = Array.from({ length: 9000 }, (_, index) => `Point ${index} 🙂 holds.`)
    const comments = await captureNewComments(async () => {
      await submitReview({ body: lines.join("\n") })
      await submitReview({ body: lines.join("\n") })
    })
    expect(comments.map(parseVerdict)).toEqual([undefined, undefined, "APPROVE"])
    expect(comments.join("\n").match(/^Point .*/gm)).toEqual(lines)
  })

  test("lists as replies only later comments by users with write access, excluding Codeforge's own", async () => {
    await server.addComment(number, "writer", "too early")
    const { id } = await postNotice(forge, number, "1. Merge\n2. Wait")
    await server.addComment(number, "stranger", "1")
    await server.addComment(number, "reader", "1")
    await server.addComment(number, "writer", "2\r\n")
    await forge.updateDescription(number, "Edited meanwhile.")
    const findings = [{ path: "a.txt", line: 3, severity: "note", message: "1" }]
    await submitReview({ body: "1 ".repeat(40_000), findings, diffs: DIFFS })
    await server.addComment(number, "owner", "1")

    expect(await postNotice(forge, number, "1. Merge\n2. Wait")).toEqual({ id })
    await postNotice(forge, number, "Another question")
    expect(await listRepliesAfter(forge, number, id)).toEqual([
      { author: expect.stringMatching(/^writer/), text: "2" },
      { author: expect.stringMatching(/^owner/), text: "1" },
    ])
  })

  test("posts one inline comment for a finding on an added line, even if later reviews repeat it", async () => {
    const findings = [
      { path: "a.txt", line: 3, severity: "major", message: "Off by one.", suggestion: "Stop at two." },
      { path: "a.txt", line: 2, severity: "minor", message: "On an unchanged line." },
      { path: "c.txt", severity: "note", message: "In another file." },
    ]
    const options = { body: "See below.", findings, diffs: DIFFS }
    const initialInlineComments = await server.listInlineComments(number)
    const [summary] = await captureNewComments(() => submitReview(options))
    await submitReview(options)
    await submitReview({ ...options, body: "Another round." })

    for (const { message } of findings) expect(summary).toContain(message)
    expect((await server.listInlineComments(number)).slice(initialInlineComments.length)).toEqual([
      { path: "a.txt", line: 3, commit: head, text: "[major] a.txt:3: Off by one.\nFix: Stop at two." },
    ])
  })

  test("deduplicates a review that is posted concurrently, or that is past the first page of comments", async () => {
    async function addUnrelatedComments(count) {
      for (let index = 0; index < count; index++) await server.addComment(number, "writer", `Remark ${index}`)
    }
    await addUnrelatedComments(server.pageSize)
    const [first, concurrent] = await Promise.all([
      submitReview({ body: "Once.\r\n" }),
      submitReview({ body: "Once.\n" }),
    ])
    await addUnrelatedComments(2)
    const later = await submitReview({ body: "Once.\n" })

    expect(first).toEqual({ url: expect.stringContaining(server.url), isNew: true })
    expect(concurrent).toEqual({ url: first.url, isNew: false })
    expect(later).toEqual({ url: first.url, isNew: false })
    expect((await server.listComments(number)).filter((text) => text.includes("Once."))).toHaveLength(1)
  })

  test("fails with status 404 for an unknown pull request number", async () => {
    await expect(submitReview({ number: 999, body: "Lost?" })).rejects.toMatchObject({
      code: "FORGE_REQUEST_FAILED",
      status: 404,
      hint: expect.stringContaining("Check the number"),
    })
  })

  test("fails to create a pull request for a branch that was not pushed", async () => {
    const input = { ...PULL_REQUEST_INPUT, branch: "unpushed" }
    await expect(forge.createPullRequest(input)).rejects.toMatchObject({ code: "FORGE_REQUEST_FAILED" })
  })

  test("names the variable, but not the value, of a rejected token", async () => {
    const tokenVariable = Object.keys(server.env).find((name) => name.endsWith("_TOKEN"))
    stubForgeVariables({ ...server.env, [tokenVariable]: "expired-secret" })
    const error = await captureError((await connectForge(repo.path)).getPullRequest(number))
    expect(error).toMatchObject({ code: "FORGE_REQUEST_FAILED", status: 401 })
    expect(error.hint).toContain(`Renew the token from ${tokenVariable}`)
    expect(error.message).not.toContain("expired-secret")
  })
})
