import { inspect } from "node:util"
import { afterEach, beforeEach, expect, test } from "vitest"
import { listRepliesAfter, postReview } from "../../../src/forge/comments.ts"
import { connectForge } from "../../../src/forge/connect.ts"
import { fetchPullRequest } from "../../../src/forge/fetch-pull-request.ts"
import { GiteaForge } from "../../../src/forge/gitea.ts"
import { startFakeGitHub } from "../../helpers/forge/fake-github.ts"
import { createResponse, OWNER_TOKEN } from "../../helpers/forge/fake-server.ts"
import { captureError, commitOnBranch, parseVerdict, stubForgeVariables } from "../../helpers/forge/support.ts"
import { createRepo } from "../../helpers/repo.ts"

let server = null
let repo = null
let forge = null
const submitReview = (fields) =>
  postReview(forge, { number: 1, kind: "code", verdict: "APPROVE", body: "Good.", ...fields })

beforeEach(async () => {
  server = await startFakeGitHub()
  stubForgeVariables(server.env)
  repo = createRepo()
  server.addAsOrigin(repo)
  commitOnBranch(repo, "work", { "a.txt": "two\n" })
  repo.git("push", "-q", "origin", "work")
  forge = await connectForge(repo.path)
  await forge.createPullRequest({ branch: "work", target: "main", title: "Work", body: "" })
})
afterEach(() => server.stop())

test("an error response is reported with the forge's message and a hint, but without the token", async () => {
  const exhaustedQuota = { "x-ratelimit-remaining": "0", "x-ratelimit-reset": "1800000000" }
  const remainingQuota = { ...exhaustedQuota, "x-ratelimit-remaining": "4000" }
  const createGitLabQuota = (remaining) => ({ "ratelimit-remaining": remaining, "ratelimit-reset": "1800000000" })
  for (const [response, expected] of [
    [createResponse(401, { message: `No such token: ${OWNER_TOKEN}` }), /No such token: \[token\].*Renew/s],
    [
      createResponse(403, { message: "Resource not accessible" }),
      /not accessible.*GITHUB_TOKEN the missing permission/s,
    ],
    [createResponse(403, { error: "insufficient_scope" }), /insufficient_scope/],
    [
      createResponse(403, { message: "API rate limit exceeded" }, exhaustedQuota),
      /exceeded.*Wait until 2027-01-15T08:00/s,
    ],
    [createResponse(403, { message: "A secondary rate limit" }, remainingQuota), /secondary.*Wait a minute/s],
    [createResponse(429, "Retry later", createGitLabQuota("0")), /Retry later.*Wait until 2027-01-15T08:00/s],
    [
      createResponse(429, { message: { error: "Too many notes" } }, createGitLabQuota("33")),
      /Too many notes.*Wait a minute/s,
    ],
    [
      createResponse(400, { message: { title: [`is not ${OWNER_TOKEN}`] } }),
      /title.*is not \[token\].*Fix the problem/s,
    ],
    [createResponse(429, { message: "Slow down" }, { "retry-after": "42" }), /Slow down.*Wait 42 seconds/s],
    [createResponse(403, { message: "Abuse detected" }, { "retry-after": "60" }), /Wait 60 seconds/],
    [
      createResponse(429, "Later", { "retry-after": new Date(Date.now() + 600_000).toUTCString() }),
      /Wait \d{3} seconds/,
    ],
    [
      createResponse(422, { message: "Validation Failed", errors: [{ code: "locked" }] }),
      /Validation Failed.*locked.*Fix the problem/s,
    ],
    [createResponse(502, "Bad gateway"), /Bad gateway.*recovered/s],
    [createResponse(200, "<html>Sign in</html>"), /unexpected response/],
  ]) {
    server.respondOnce(response, ({ method }) => method === "POST")
    const error = await captureError(submitReview())
    expect(error.code).toBe(response.status === 200 ? "FORGE_INVALID_RESPONSE" : "FORGE_REQUEST_FAILED")
    expect(error.message).toMatch(expected)
    expect(inspect([error, forge], { depth: null })).not.toContain(OWNER_TOKEN)
  }
  expect(await server.listComments(1)).toEqual([])
  expect((await submitReview()).isNew).toBe(true)
})

test("a request is repeated once after a short Retry-After, and never after a server error", async () => {
  const failNextPost = (status) =>
    server.respondOnce(
      createResponse(status, { message: "Wait" }, { "retry-after": "0" }),
      ({ method }) => method === "POST",
    )
  failNextPost(429)
  await forge.createComment(1, "Repeated")
  for (const statuses of [[403, 403], [503]]) {
    for (const status of statuses) failNextPost(status)
    await expect(forge.createComment(1, "Rejected"), statuses.join()).rejects.toMatchObject({ status: statuses[0] })
  }
  expect(await server.listComments(1)).toEqual(["Repeated"])
})

test("a permission that the token may not read hides only that user's replies", async () => {
  const refuseNextLookup = () =>
    server.respondOnce(createResponse(403, { message: "Must have push access" }), ({ url }) =>
      url.pathname.endsWith("/permission"),
    )
  await server.addComment(1, "stranger", "1")
  refuseNextLookup()
  await expect(listRepliesAfter(forge, 1, 0)).rejects.toMatchObject({ status: 403 })
  await server.addComment(1, "owner", "2")
  refuseNextLookup()
  expect(await listRepliesAfter(forge, 1, 0)).toEqual([{ author: "owner", text: "2" }])
})

test("a connection failure is reported as an unreachable forge", async () => {
  await server.stop()
  await expect(submitReview()).rejects.toMatchObject({
    code: "FORGE_UNREACHABLE",
    hint: expect.stringContaining("Check the network"),
  })
})

test("neither a Link header nor a redirect sends the token to another server", async () => {
  const other = await startFakeGitHub()
  server.respondOnce(createResponse(200, [], { link: `<${other.url}/next>; rel="next"` }))
  await forge.listComments(1)
  server.respondOnce(createResponse(307, {}, { location: `${other.url}/moved` }))
  await captureError(forge.listComments(1))
  await other.stop()
  expect(
    other.requests.map(({ url, headers }) => ({ path: url.pathname, authorization: headers.authorization })),
  ).toEqual([{ path: "/moved", authorization: undefined }])
})

test("an interrupted multi-part review has no verdict, and a retry posts only the missing parts", async () => {
  const body = "word ".repeat(30_000)
  server.respondOnce(createResponse(500, { message: "Oops" }), (request) => request.body.body?.includes("Part 2 of 3"))
  await captureError(submitReview({ body }))
  expect((await server.listComments(1)).map(parseVerdict)).toEqual([undefined])
  await submitReview({ body })
  expect((await server.listComments(1)).map(parseVerdict)).toEqual([undefined, undefined, "APPROVE"])
})

test("a multi-part review that differs only in its first part is posted as new", async () => {
  await submitReview({ body: `Yes ${"word ".repeat(20_000)}` })
  expect((await submitReview({ body: `Nay ${"word ".repeat(20_000)}` })).isNew).toBe(true)
})

test("a finding whose inline comment is rejected still appears in the summary", async () => {
  const findings = [{ path: "a.txt", line: 9, severity: "major", message: "Outdated line." }]
  const result = await submitReview({
    findings,
    diffs: [{ entry: { path: "a.txt" }, hunks: "@@ -8,0 +9 @@\n+gone\n" }],
  })
  expect(result).toMatchObject({ isNew: true, inlineCommentError: expect.stringContaining("could not be resolved") })
  expect(await server.listComments(1)).toEqual([expect.stringContaining("Outdated line.")])
})

test("a text over the length limit is rejected before anything is posted", async () => {
  await expect(submitReview({ body: "x".repeat(1_000_001) })).rejects.toMatchObject({
    code: "LIMIT_EXCEEDED",
    hint: expect.stringContaining("1,000,000 characters"),
  })
  expect(await server.listComments(1)).toEqual([])
})

test("a description over GitHub's limit fails with GitHub's message", async () => {
  const input = { branch: "work", target: "main", title: "Work", body: "x".repeat(65_537) }
  await server.closePullRequest(1)
  await expect(forge.createPullRequest(input)).rejects.toMatchObject({
    code: "FORGE_REQUEST_FAILED",
    message: expect.stringContaining("maximum is 65536"),
  })
})

test("a missing head ref is attributed to the pull request being closed", async () => {
  await server.closePullRequest(1)
  server.bare.git("config", "uploadpack.hideRefs", "refs/pull")
  await expect(fetchPullRequest(repo.path, forge, 1)).rejects.toMatchObject({
    code: "PULL_REQUEST_FETCH_FAILED",
    message: expect.stringMatching(/has no refs\/pull.*is closed/s),
  })
})

test("fetching fails if the remote's head ref differs from the forge's head commit", async () => {
  const other = createRepo()
  other.git("update-ref", "refs/pull/1/head", "main")
  repo.git("remote", "set-url", "origin", other.path)
  await expect(fetchPullRequest(repo.path, forge, 1)).rejects.toMatchObject({ code: "PULL_REQUEST_HEAD_MISMATCH" })
})

test("on Gitea, finds a pending review on a second page, which only the total count announces", async () => {
  const endpoint = { kind: "gitea", apiUrl: server.env.GITHUB_API_URL, repository: "team/app" }
  const gitea = new GiteaForge("origin", endpoint, { value: OWNER_TOKEN })
  for (const reviews of [Array(50).fill({ state: "COMMENT" }), [{ state: "PENDING" }]]) {
    const response = createResponse(200, reviews, { "x-total-count": "51" })
    server.respondOnce(response, ({ url }) => url.pathname.endsWith("/reviews"))
  }
  await expect(gitea.createInlineComments(1, repo.git("rev-parse", "work"), [])).rejects.toMatchObject({
    code: "PULL_REQUEST_REVIEW_PENDING",
  })
})
