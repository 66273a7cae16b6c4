import { afterEach, expect, test, vi } from "vitest"
import { listCommitSubjects } from "../../../src/git/commit.ts"
import { getGitVersion } from "../../../src/git/config.ts"
import { listBranchTips } from "../../../src/git/refs.ts"
import { listRemotes } from "../../../src/git/remote.ts"
import { createRepo } from "../../helpers/repo.ts"

afterEach(() => vi.unstubAllEnvs())

test("getGitVersion returns the installed version, and undefined without git", async () => {
  const repo = createRepo()
  expect(repo.git("version")).toContain(`git version ${await getGitVersion(repo.path)}`)
  vi.stubEnv("PATH", repo.path)
  expect(await getGitVersion(repo.path)).toBeUndefined()
})

test("listBranchTips returns the full commit id of each matching branch", async () => {
  const repo = createRepo()
  repo.runShell("git branch saved/a && git checkout -qb saved/b")
  const commit = repo.git("rev-parse", "HEAD")
  expect(Object.fromEntries(await listBranchTips(repo.path, "saved/*"))).toEqual({
    "saved/a": commit,
    "saved/b": commit,
  })
})

test("listCommitSubjects returns the newest subjects oldest first, and skips merges", async () => {
  const repo = createRepo()
  repo.runShell("git checkout -qb topic && git commit -qm 'First: café' --allow-empty && git checkout -q main")
  repo.runShell("git merge -q --no-ff topic && git commit -qm Second -m Body --allow-empty")
  repo.runShell("git commit -qm Third --allow-empty")
  const subjects = await listCommitSubjects(repo.path, repo.git("rev-parse", "HEAD"), 10)
  expect(subjects).toHaveLength(4)
  expect(subjects).toContain("First: café")
  expect(await listCommitSubjects(repo.path, repo.git("rev-parse", "HEAD"), 2)).toEqual(["Second", "Third"])
})

test("listRemotes reads configuration from the environment, and ignores an inherited GIT_DIR", async () => {
  const repo = createRepo()
  vi.stubEnv("GIT_DIR", `${createRepo().path}/.git`)
  vi.stubEnv("GIT_CONFIG_COUNT", "1")
  vi.stubEnv("GIT_CONFIG_KEY_0", "remote.origin.url")
  vi.stubEnv("GIT_CONFIG_VALUE_0", "https://example.com/team/project.git")
  const [remote] = await listRemotes(repo.path)
  expect(remote?.name).toBe("origin")
  expect(remote?.urls).toContain("https://example.com/team/project.git")
})
