// The common part of the fake forges: a loopback HTTP server, a real bare repository, and in-memory pull requests.
import { once } from "node:events"
import { createServer } from "node:http"
import { text as readText } from "node:stream/consumers"
import { createTempDirectory, openDirectory } from "../repo.ts"

export const OWNER_TOKEN = "s3cret-of-the-owner"
/** `owner` and `writer` have write access, `reader` has read access, and `stranger` is not a member. */
export const USERS = ["owner", "writer", "reader", "stranger"]

const MAX_PAGE_SIZE = 100

export const createResponse = (status, body, headers = {}) => ({ status, body, headers })

/** Returns the page of `items` that `url` requests, with a `Link` header if there is another page. */
export function createPageResponse(items, url, defaultPageSize) {
  const pageSize = Math.min(Number(url.searchParams.get("per_page") ?? defaultPageSize), MAX_PAGE_SIZE)
  const page = Number(url.searchParams.get("page") ?? 1)
  const nextUrl = new URL(url)
  nextUrl.searchParams.set("page", page + 1)
  const headers = page * pageSize < items.length ? { link: `<${nextUrl}>; rel="next"` } : {}
  return createResponse(200, items.slice((page - 1) * pageSize, page * pageSize), headers)
}

function createBareRepository() {
  const bare = openDirectory(createTempDirectory("forge-"))
  bare.git("init", "-q", "--bare", "-b", "main")
  return bare
}

/** A pull request has `isFromFork` set if its branch is in `state.fork`. */
function createState(url, getHeadRef) {
  const bare = createBareRepository()
  let lastCommentId = 1000
  const state = {
    url,
    bare,
    fork: undefined,
    pulls: [],
    getBranchTip: (branch, isFromFork = false) =>
      (isFromFork ? state.fork : bare).git("for-each-ref", "--format=%(objectname)", `refs/heads/${branch}`),
    /** Moves the pull request's head ref to the tip of its branch, as a forge does, and returns that commit. */
    updateHeadRef({ number, branch, isFromFork }) {
      if (isFromFork) bare.git("fetch", "-q", state.fork.path, `+refs/heads/${branch}:${getHeadRef(number)}`)
      else bare.git("update-ref", getHeadRef(number), `refs/heads/${branch}`)
      return state.getBranchTip(branch, isFromFork)
    },
    createPull(fields) {
      const pull = { number: state.pulls.length + 1, open: true, comments: [], inline: [], ...fields }
      state.pulls.push(pull)
      return pull
    },
    appendComment(comments, fields) {
      comments.push({ id: ++lastCommentId, author: "owner", ...fields })
      return comments.at(-1)
    },
    /** Returns the files that the pull request changes up to `commit`, with rename detection as on a forge. */
    listChangedFiles(pull, commit = state.updateHeadRef(pull)) {
      const runDiff = (...args) => bare.git("diff", "-M", `${pull.target}...${commit}`, ...args)
      return (runDiff("--name-status").match(/.+/g) ?? []).map((row) => {
        const [, oldPath, newPath = oldPath] = row.split("\t")
        return { oldPath, newPath, patch: /^@@.*/ms.exec(runDiff("-U0", "--", oldPath, newPath))?.[0] }
      })
    },
    isAddedLine(pull, { commit, path, line }) {
      const patch = state.listChangedFiles(pull, commit).find(({ newPath }) => newPath === path)?.patch ?? ""
      const hunks = [...patch.matchAll(/^@@ \S+ \+(\d+)(?:,(\d+))?/gm)]
      return hunks.some(([, start, count = 1]) => line >= Number(start) && line < Number(start) + Number(count))
    },
  }
  return state
}

function callHandler(api, state, { method, path, url, body, isFork }) {
  const number = /^\/(?:pulls|issues|merge_requests)\/(\d+)/.exec(path)?.[1]
  // The fork has no pull requests of its own.
  const pull = isFork ? undefined : state.pulls[number - 1]
  if (number && !pull) return api.notFoundResponse
  const [, memberRoute, user] = /^(\/collaborators|\/members\/all)\/([^/]+)/.exec(path) ?? []
  const handler = api.createRoutes(state)[`${method} ${memberRoute ?? path.replace(/\d+/g, ":n")}`]
  return handler?.({ url, body, pull, user, isFork }) ?? api.notFoundResponse
}

function routeRequest(api, state, request) {
  const { url, headers } = request
  if (headers.authorization?.replace(/^(Bearer|token) /i, "") !== OWNER_TOKEN) return api.unauthorizedResponse
  const basePaths = [api.repository, state.forkName].filter(Boolean).map(api.getBasePath)
  const basePath = basePaths.find((candidate) => `${url.pathname}/`.startsWith(`${candidate}/`))
  if (!basePath) return api.notFoundResponse
  const routedRequest = { ...request, path: url.pathname.slice(basePath.length), isFork: basePath !== basePaths[0] }
  api.validateRequest?.(routedRequest)
  const response = callHandler(api, state, routedRequest)
  return api.completeResponse?.(routedRequest, response) ?? response
}

/** Starts a fake forge that serves one empty repository through `api`. gitea.ts wraps a real server the same way. */
export async function startFakeForgeServer(api) {
  const requests = []
  const overrides = []
  const failures = []
  /** An exception, such as a violation of the API's description, becomes a response and is rethrown by `stop`. */
  function handleRequest(request) {
    const overrideIndex = overrides.findIndex(({ isMatch }) => isMatch(request))
    if (overrideIndex >= 0) return overrides.splice(overrideIndex, 1)[0].response
    try {
      return routeRequest(api, state, request)
    } catch (error) {
      failures.push(error)
      return createResponse(500, { message: error.message })
    }
  }
  const server = createServer(async (incoming, outgoing) => {
    const { method, headers } = incoming
    const body = JSON.parse((await readText(incoming)) || "{}")
    const request = { method, headers, url: new URL(incoming.url, url), body }
    requests.push(request)
    const response = handleRequest(request)
    outgoing.writeHead(response.status, { "content-type": "application/json", ...response.headers })
    outgoing.end(JSON.stringify(response.body))
  })
  await once(server.listen(0, "127.0.0.1"), "listening")
  const url = `http://127.0.0.1:${server.address().port}`
  const state = createState(url, api.getHeadRef)
  const getPull = (number) => state.pulls[number - 1]
  function addRemote(repo, name, { repository, bare }) {
    const remoteUrl = `${url}/${repository}.git`
    repo.git("remote", "add", name, remoteUrl)
    repo.git("config", `url.${bare.path}.insteadOf`, remoteUrl)
    repo.git("push", "-q", name, "main")
  }

  return {
    url,
    pageSize: MAX_PAGE_SIZE,
    /** The environment variables that point Codeforge at this server. */
    env: api.createEnv(url),
    /** Adds this forge as the remote `origin` of `repo`, and pushes main. */
    addAsOrigin: (repo) => addRemote(repo, "origin", { repository: api.repository, bare: state.bare }),
    /** Creates a fork as `origin` of `repo`, whose `origin` becomes `upstream`. Returns its owner's `env`. */
    async addFork(repo, forkName = "stranger/app") {
      Object.assign(state, { fork: createBareRepository(), forkName })
      repo.git("remote", "rename", "origin", "upstream")
      addRemote(repo, "origin", { repository: forkName, bare: state.fork })
      return api.createEnv(url)
    },
    async readPullRequest(number) {
      const { title, body, target, branch, isFromFork = false } = getPull(number)
      return { title, body, target, branch, isFromFork, isDraft: api.isDraft(getPull(number)) }
    },
    /** Changes `title`, `body` or `target`, as a person would. */
    editPullRequest: async (number, fields) => Object.assign(getPull(number), fields),
    /** `author` is one of `USERS`. */
    addComment: async (number, author, text) => state.appendComment(getPull(number).comments, { author, text }),
    listComments: async (number) => getPull(number).comments.map(({ text }) => text),
    listInlineComments: async (number) => getPull(number).inline.map(({ id, author, ...comment }) => comment),
    closePullRequest: async (number) => Object.assign(getPull(number), { open: false }),
    async stop() {
      server.close().closeAllConnections()
      if (failures.length > 0) throw failures[0]
    },

    // The real Gitea's wrapper lacks the following members.
    bare: state.bare,
    pulls: state.pulls,
    requests,
    /** Sends `response` instead of the normal one to the next request that `isMatch` accepts. */
    respondOnce: (response, isMatch = () => true) => overrides.push({ response, isMatch }),
  }
}
