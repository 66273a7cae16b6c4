// A fake of GitLab's REST API: merge requests, diff versions, notes, discussions and members.
import { createPageResponse, createResponse, OWNER_TOKEN, startFakeForgeServer, USERS } from "./fake-server.ts"

const ACCESS_LEVELS = { owner: 50, writer: 30, reader: 20 }
const PROJECT_ID = 7
const FORK_ID = 8

const getProjectId = (isFork) => (isFork ? FORK_ID : PROJECT_ID)
const isDraft = ({ title }) => /^(\[draft\]|\(draft\)|draft:)/i.test(title)

function createRoutes(state) {
  const serializeMergeRequest = (pull) => ({
    iid: pull.number,
    title: pull.title,
    description: pull.body || null,
    state: pull.open ? "opened" : "closed",
    draft: isDraft(pull),
    web_url: `${state.url}/team/web/app/-/merge_requests/${pull.number}`,
    sha: state.updateHeadRef(pull),
    source_branch: pull.branch,
    target_branch: pull.target,
    source_project_id: getProjectId(pull.isFromFork),
    target_project_id: PROJECT_ID,
  })
  /** Returns one diff version per commit, newest first. */
  const listDiffVersions = (pull) =>
    state.bare
      .git("rev-list", `${pull.target}..${state.updateHeadRef(pull)}`)
      .split("\n")
      .map((commit, index, all) => ({
        id: all.length - index,
        base_commit_sha: state.bare.git("merge-base", pull.target, commit),
        start_commit_sha: state.getBranchTip(pull.target),
        head_commit_sha: commit,
      }))
  const serializeNote = ({ id, author, text, path, system = false }) => ({
    id,
    body: text,
    system,
    type: path ? "DiffNote" : null,
    author: { id: USERS.indexOf(author) + 1, username: author },
  })
  const listOpenPulls = (branch, sourceProjectId) =>
    state.pulls
      .filter((pull) => pull.open && (!branch || pull.branch === branch))
      .filter((pull) => !sourceProjectId || getProjectId(pull.isFromFork) === Number(sourceProjectId))
  /** Executes a `/close` quick action in `text`, and returns the text without it. */
  function applyQuickActions(pull, text) {
    if (/^\/close\s*$/im.test(text.replaceAll("\r", ""))) pull.open = false
    return text.replace(/^\/close\s*$/gim, "").trimEnd()
  }

  return {
    "GET ": ({ isFork }) => createResponse(200, { id: getProjectId(isFork) }),
    /** Lists the merge requests that target the project. */
    "GET /merge_requests"({ url, isFork }) {
      const pulls = listOpenPulls(url.searchParams.get("source_branch"), url.searchParams.get("source_project_id"))
      return createPageResponse(isFork ? [] : pulls.map(serializeMergeRequest), url, 20)
    },
    /** The project in the path is the source, and also the default target. */
    "POST /merge_requests"({ isFork, body }) {
      const { source_branch: branch, target_branch: target, title, description } = body
      if ((body.target_project_id ?? getProjectId(isFork)) !== PROJECT_ID)
        throw new Error("A merge request was opened inside the fork.")
      if (title.length > 255) return createResponse(400, { message: { title: ["is too long"] } })
      if (!state.getBranchTip(branch, isFork))
        return createResponse(400, { message: { source_branch: ["does not exist"] } })
      if (listOpenPulls(branch, getProjectId(isFork)).length)
        return createResponse(409, { message: ["Another open merge request already exists"] })
      const pull = state.createPull({ branch, isFromFork: isFork, target, title, events: [], hasDiff: false })
      return createResponse(
        201,
        serializeMergeRequest(Object.assign(pull, { body: applyQuickActions(pull, description) })),
      )
    },
    "GET /merge_requests/:n": ({ pull }) => createResponse(200, serializeMergeRequest(pull)),
    /** GitLab computes a new merge request's diff asynchronously. The fake does so after the first request. */
    "GET /merge_requests/:n/versions"({ pull, url }) {
      const versions = pull.hasDiff ? listDiffVersions(pull) : []
      pull.hasDiff = true
      return createPageResponse(versions, url, 20)
    },
    "GET /merge_requests/:n/versions/:n"({ pull, url }) {
      const version = listDiffVersions(pull).find(({ id }) => url.pathname.endsWith(`/${id}`))
      const files = state.listChangedFiles(pull, version.head_commit_sha)
      return createResponse(200, {
        ...version,
        diffs: files.map(({ oldPath, newPath }) => ({ old_path: oldPath, new_path: newPath })),
      })
    },
    "PUT /merge_requests/:n"({ pull, body: { title = pull.title, description, target_branch: target = pull.target } }) {
      state.appendComment(pull.events, { system: true, text: "changed the description" })
      return createResponse(
        200,
        serializeMergeRequest(Object.assign(pull, { title, target, body: applyQuickActions(pull, description) })),
      )
    },
    "GET /merge_requests/:n/notes"({ pull, url }) {
      const direction = url.searchParams.get("sort") === "asc" ? 1 : -1
      const notes = [...pull.comments, ...pull.inline, ...pull.events].sort((a, b) => direction * (a.id - b.id))
      return createPageResponse(notes.map(serializeNote), url, 20)
    },
    "POST /merge_requests/:n/notes": ({ pull, body }) =>
      createResponse(
        201,
        serializeNote(state.appendComment(pull.comments, { text: applyQuickActions(pull, body.body) })),
      ),
    "POST /merge_requests/:n/discussions"({ pull, body: { body, position } }) {
      const { new_path: path, new_line: line, head_sha: commit } = position
      const hasMatchingVersion = listDiffVersions(pull).some((version) =>
        ["base", "start", "head"].every((end) => version[`${end}_commit_sha`] === position[`${end}_sha`]),
      )
      const hasMatchingPaths = state
        .listChangedFiles(pull, commit)
        .some(({ oldPath, newPath }) => oldPath === position.old_path && newPath === path)
      if (!hasMatchingVersion || !hasMatchingPaths || !state.isAddedLine(pull, { commit, path, line }))
        return createResponse(400, { message: "400 Bad request - line_code" })
      return createResponse(201, {
        notes: [
          serializeNote(state.appendComment(pull.inline, { path, line, commit, text: applyQuickActions(pull, body) })),
        ],
      })
    },
    "GET /members/all"({ user }) {
      const level = ACCESS_LEVELS[USERS[user - 1]]
      return level && createResponse(200, { access_level: level })
    },
  }
}

export const startFakeGitLab = () =>
  startFakeForgeServer({
    repository: "team/web/app",
    getBasePath: (repository) => `/api/v4/projects/${encodeURIComponent(repository)}`,
    isDraft,
    getHeadRef: (number) => `refs/merge-requests/${number}/head`,
    createEnv: (url) => ({ GITLAB_HOST: url, GITLAB_TOKEN: OWNER_TOKEN }),
    unauthorizedResponse: createResponse(401, { message: "401 Unauthorized" }),
    notFoundResponse: createResponse(404, { message: "404 Not found" }),
    createRoutes,
  })
