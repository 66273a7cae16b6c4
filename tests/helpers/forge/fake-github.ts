// A fake of GitHub Enterprise's REST API: pulls, their files, issue comments, reviews and collaborators' permissions.
import { createPageResponse, createResponse, OWNER_TOKEN, startFakeForgeServer, USERS } from "./fake-server.ts"
import { completeResponse, validateRequest } from "./github-openapi.ts"

const PERMISSIONS = { owner: "admin", writer: "write", reader: "read", stranger: "none" }

const createValidationError = (error) => createResponse(422, { message: "Validation Failed", errors: [error] })
const isTooLong = (body) => [...(body ?? "")].length > 65_536
const BODY_TOO_LONG_RESPONSE = createValidationError({
  code: "custom",
  field: "body",
  message: "body is too long (maximum is 65536 characters)",
})

function createRoutes(state) {
  const getPullUrl = (pull) => `${state.url}/team/app/pull/${pull.number}`
  const serializePull = (pull) => ({
    number: pull.number,
    title: pull.title,
    body: pull.body || null,
    state: pull.open ? "open" : "closed",
    draft: pull.isDraft ?? false,
    html_url: getPullUrl(pull),
    head: { ref: pull.branch, label: getHeadLabel(pull), sha: state.updateHeadRef(pull) },
    base: { ref: pull.target },
  })
  const serializeComment = (pull, { id, author, text }) => ({
    id,
    body: text,
    html_url: `${getPullUrl(pull)}#issuecomment-${id}`,
    user: { id: USERS.indexOf(author) + 1, login: author },
  })
  const getHeadLabel = ({ branch, isFromFork }) => `${isFromFork ? state.forkName.split("/")[0] : "team"}:${branch}`
  /** A `head` without an owner filters nothing. */
  const listOpenPulls = (head) =>
    state.pulls.filter((pull) => pull.open && (!head?.includes(":") || getHeadLabel(pull) === head))

  return {
    "GET /pulls": ({ url, isFork }) =>
      createPageResponse(isFork ? [] : listOpenPulls(url.searchParams.get("head")).map(serializePull), url, 30),
    "POST /pulls"({ isFork, body: { head, head_repo: headRepository, base, title, body, draft } }) {
      if (isFork) throw new Error("A pull request was opened inside the fork.")
      if (isTooLong(body)) return BODY_TOO_LONG_RESPONSE
      const [branch, owner = "team"] = head.split(":").reverse()
      // A fork with the same owner can only be named by `head_repo`.
      const isFromFork = owner !== "team" || (headRepository ?? "team/app") !== "team/app"
      if (!state.getBranchTip(branch, isFromFork) || getHeadLabel({ branch, isFromFork }) !== `${owner}:${branch}`)
        return createValidationError({ resource: "PullRequest", field: "head", code: "invalid" })
      if (listOpenPulls(`${owner}:${branch}`).length)
        return createValidationError({ code: "custom", message: "A pull request already exists" })
      const pull = state.createPull({ branch, isFromFork, target: base, title, body, isDraft: draft })
      return createResponse(201, serializePull(pull))
    },
    "GET /pulls/:n": ({ pull }) => createResponse(200, serializePull(pull)),
    "PATCH /pulls/:n": ({ pull, body: { base, ...fields } }) =>
      createResponse(200, serializePull(Object.assign(pull, fields, base && { target: base }))),
    "GET /issues/:n/comments": ({ pull, url }) =>
      createPageResponse(
        pull.comments.map((comment) => serializeComment(pull, comment)),
        url,
        30,
      ),
    "POST /issues/:n/comments"({ pull, body: { body } }) {
      if (isTooLong(body)) return BODY_TOO_LONG_RESPONSE
      return createResponse(201, serializeComment(pull, state.appendComment(pull.comments, { text: body })))
    },
    "GET /pulls/:n/files"({ pull, url }) {
      const files = state.listChangedFiles(pull).map(({ newPath, patch }) => ({ filename: newPath, patch }))
      return createPageResponse(files, url, 30)
    },
    "POST /pulls/:n/reviews"({ pull, body: { event, body, comments, commit_id: commit = state.updateHeadRef(pull) } }) {
      if (event !== "COMMENT" || !body) return createValidationError("A review that comments needs a body")
      if (!comments.every(({ path, line }) => state.isAddedLine(pull, { commit, path, line })))
        return createValidationError("Line could not be resolved")
      for (const { path, line, body } of comments) state.appendComment(pull.inline, { path, line, commit, text: body })
      return createResponse(200, { state: "COMMENTED" })
    },
    "GET /collaborators": ({ user }) => PERMISSIONS[user] && createResponse(200, { permission: PERMISSIONS[user] }),
  }
}

export const startFakeGitHub = () =>
  startFakeForgeServer({
    repository: "team/app",
    getBasePath: (repository) => `/api/v3/repos/${repository}`,
    isDraft: (pull) => pull.isDraft ?? false,
    getHeadRef: (number) => `refs/pull/${number}/head`,
    createEnv: (url) => ({ GITHUB_API_URL: `${url}/api/v3`, GITHUB_TOKEN: OWNER_TOKEN }),
    unauthorizedResponse: createResponse(401, { message: "Bad credentials" }),
    notFoundResponse: createResponse(404, { message: "Not Found" }),
    createRoutes,
    validateRequest,
    completeResponse,
  })
