import { randomUUID } from "node:crypto"
import { setTimeout } from "node:timers/promises"
import { USERS } from "./fake-server.ts"

const { CODEFORGE_TEST_GITEA_URL: url, CODEFORGE_TEST_GITEA_ADMIN: admin } = process.env

export const hasGitea = Boolean(url)

async function requestAsUser(user, method, path, body) {
  const response = await fetch(`${url}/api/v1${path}`, {
    method,
    headers: { authorization: `Basic ${btoa(admin)}`, sudo: user, "content-type": "application/json" },
    body: JSON.stringify(body),
  })
  const text = await response.text()
  if (!response.ok) throw new Error(`${method} ${path}: ${response.status} ${text}`)
  return text && JSON.parse(text)
}

/** Creates a repository on the real Gitea that `with-gitea` starts. The result has the interface of a fake forge. */
export async function createGiteaRepository() {
  const suffix = randomUUID().slice(0, 8)
  const getLogin = (user) => `${user}-${suffix}`
  for (const username of USERS.map(getLogin)) {
    const account = { username, email: `${username}@example.com`, password: randomUUID(), must_change_password: false }
    await requestAsUser("root", "POST", "/admin/users", account)
  }
  const owner = getLogin("owner")
  async function createAccess(login) {
    const tokenOptions = { name: "tests", scopes: ["write:repository", "write:issue"] }
    const { sha1: token } = await requestAsUser("root", "POST", `/users/${login}/tokens`, tokenOptions)
    const remoteUrl = `${url.replace("://", `://${login}:${token}@`)}/${login}/app.git`
    return { remoteUrl, env: { GITEA_SERVER_URL: url, GITEA_TOKEN: token } }
  }
  const ownerAccess = await createAccess(owner)
  await requestAsUser(owner, "POST", "/user/repos", { name: "app", default_branch: "main" })
  const requestRepository = (method, path, body, user = "owner") =>
    requestAsUser(getLogin(user), method, `/repos/${owner}/app${path}`, body)
  await requestRepository("PUT", `/collaborators/${getLogin("writer")}`, { permission: "write" })
  await requestRepository("PUT", `/collaborators/${getLogin("reader")}`, { permission: "read" })

  return {
    url,
    pageSize: 2,
    env: ownerAccess.env,
    async addAsOrigin(repo) {
      repo.git("remote", "add", "origin", ownerAccess.remoteUrl)
      repo.git("push", "-q", "origin", "main")
      // Gitea processes the first push asynchronously, and rejects pull requests until then.
      while ((await requestRepository("GET", "")).empty) await setTimeout(50)
    },
    async addFork(repo) {
      await requestRepository("POST", "/forks", {}, "stranger")
      const { remoteUrl, env } = await createAccess(getLogin("stranger"))
      repo.git("remote", "rename", "origin", "upstream")
      repo.git("remote", "add", "origin", remoteUrl)
      return env
    },
    async readPullRequest(number) {
      const { title, body, base, head, draft } = await requestRepository("GET", `/pulls/${number}`)
      const isFromFork = head.repo_id !== base.repo_id
      return { title, body, target: base.ref, branch: head.ref, isFromFork, isDraft: draft }
    },
    editPullRequest: (number, { target, ...fields }) =>
      requestRepository("PATCH", `/pulls/${number}`, { ...fields, base: target }),
    addComment: (number, user, body) => requestRepository("POST", `/issues/${number}/comments`, { body }, user),
    listComments: async (number) =>
      (await requestRepository("GET", `/issues/${number}/comments`)).map(({ body }) => body),
    async listInlineComments(number) {
      const reviews = await requestRepository("GET", `/pulls/${number}/reviews`)
      const commentsByReview = reviews.map(async ({ id, commit_id: commit }) => {
        const comments = await requestRepository("GET", `/pulls/${number}/reviews/${id}/comments`)
        return comments.map(({ path, position, body }) => ({ path, line: position, commit, text: body }))
      })
      return (await Promise.all(commentsByReview)).flat()
    },
    closePullRequest: (number) => requestRepository("PATCH", `/pulls/${number}`, { state: "closed" }),
    async stop() {},

    /** Sends a request under the repository's path, as one of `USERS`. The fakes lack this member. */
    requestRepository,
  }
}
