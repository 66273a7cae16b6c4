import { afterEach, beforeEach, expect, test, vi } from "vitest"
import { fetchBranch, isOnRemote, pushCommit } from "../../../src/git/remote.ts"
import { startFakeGitHub } from "../../helpers/forge/fake-github.ts"
import { captureError, commitOnBranch } from "../../helpers/forge/support.ts"
import { createRepo, createTempDirectory, openDirectory } from "../../helpers/repo.ts"

let repo = null
let bare = null
let localCommit = null
const pushLocalCommit = (expected) =>
  pushCommit(repo.path, { remote: "origin", commit: localCommit, branch: "work", expectedTip: expected })

beforeEach(() => {
  bare = openDirectory(createTempDirectory())
  bare.git("init", "-q", "--bare")
  repo = createRepo()
  repo.git("remote", "add", "origin", bare.path)
  localCommit = commitOnBranch(repo, "local", { "a.txt": "local\n" })
})
afterEach(() => vi.unstubAllEnvs())

test("a push overwrites the remote branch only if it is at the expected commit", async () => {
  expect(await fetchBranch(repo.path, "origin", "work")).toBeUndefined()
  const remoteCommit = commitOnBranch(repo, "theirs", { "a.txt": "theirs\n" })
  repo.git("push", "-q", "origin", "theirs:work")

  for (const staleCommit of [undefined, repo.git("rev-parse", "main")]) {
    await expect(pushLocalCommit(staleCommit)).rejects.toMatchObject({ code: "REMOTE_BRANCH_CHANGED" })
  }
  expect(await fetchBranch(repo.path, "origin", "work")).toBe(remoteCommit)
  await pushLocalCommit(remoteCommit)
  expect(await fetchBranch(repo.path, "origin", "work")).toBe(localCommit)
})

test("a push aborts and shows the hook's output when pre-push fails", async () => {
  repo.write({ ".git/hooks/pre-push": "#!/bin/sh\necho 'Not on Fridays'\nexit 1" })
  await expect(pushLocalCommit()).rejects.toMatchObject({
    code: "PUSH_FAILED",
    message: expect.stringContaining("Not on Fridays"),
  })
  expect(bare.git("for-each-ref")).toBe("")
})

test("push and fetch use the user's GIT_SSH_COMMAND", async () => {
  repo.write({ "own-ssh": '#!/bin/sh\nexec sh -c "$2"' })
  vi.stubEnv("GIT_SSH_COMMAND", repo.resolvePath("own-ssh"))
  vi.stubEnv("GIT_SSH_VARIANT", "simple")
  repo.git("remote", "set-url", "origin", `localhost:${bare.path}`)
  await pushLocalCommit()
  expect(await fetchBranch(repo.path, "origin", "work")).toBe(localCommit)
})

test("push and fetch fail without prompting for a password, and without showing the URL's token", async () => {
  const server = await startFakeGitHub()
  repo.git("remote", "set-url", "origin", `${server.url.replace("://", "://url-secret@")}/team/app.git`)
  const pushError = await captureError(pushLocalCommit())
  const fetchError = await captureError(fetchBranch(repo.path, "origin", "work"))
  await server.stop()
  expect(pushError.code).toBe("PUSH_FAILED")
  expect(fetchError.code).toBe("FETCH_FAILED")
  for (const error of [pushError, fetchError]) {
    expect(error.message).toContain("without a prompt")
    expect(error.message).not.toContain("url-secret")
  }
})

test("isOnRemote finds a commit whose branch is in the middle of a thousand remote refs", async () => {
  repo.git("push", "-q", bare.path, "main", "local:branch-1500-work")
  const mainCommit = repo.git("rev-parse", "main")
  const lines = Array.from({ length: 1000 }, (_, index) => `${mainCommit} refs/heads/branch-${1000 + index}\n`)
  bare.write({ "packed-refs": lines.join("") })
  expect(await isOnRemote(repo.path, localCommit)).toBe(true)
})
