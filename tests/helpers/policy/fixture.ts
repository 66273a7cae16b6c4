import { mkdirSync, symlinkSync } from "node:fs"
import { join } from "node:path"
import { evaluateToolCall } from "../../../src/policy/evaluate.ts"
import { createRepositoryQueries } from "../../../src/session/repository-queries.ts"
import { createRepo, createTempDirectory, openDirectory } from "../repo.ts"

/**
 * Creates a checkout with the committed `files`, and two session worktrees: aaaaaaaa (the caller's) and bbbbbbbb.
 * `dataPrefix` starts the data directory's name.
 */
export function createPolicyFixture({ files = { "a.txt": "one\n", "src/b.txt": "two\n" }, dataPrefix = "data-" } = {}) {
  const repo = createRepo(files)
  const dataDirectory = createTempDirectory(dataPrefix)
  const symlinkDirectory = repo.resolvePath(".git/codeforge")
  const getGitDir = (id) => join(symlinkDirectory, "git", id)
  mkdirSync(join(symlinkDirectory, "git"), { recursive: true })
  const [worktree, otherWorktree] = ["aaaaaaaa", "bbbbbbbb"].map((id) => {
    repo.git("clone", "-q", "--separate-git-dir", getGitDir(id), ".", join(dataDirectory, id))
    symlinkSync(join(dataDirectory, id), join(symlinkDirectory, id))
    return openDirectory(join(dataDirectory, id))
  })
  const symlinkPath = join(symlinkDirectory, "aaaaaaaa")
  const context = {
    agent: "build",
    isPrimary: true,
    checkout: repo.path,
    workingDirectory: repo.path,
    gitCommonDir: repo.resolvePath(".git"),
    dataDirectory,
    symlinkDirectory,
    session: {
      worktree: worktree.path,
      accessPath: symlinkPath,
      gitDir: getGitDir("aaaaaaaa"),
      pushGuardDirectory: join(getGitDir("aaaaaaaa"), "push-guard"),
      target: "main",
    },
    reviewerRead: "repository",
  }

  function evaluateCall(call, contextOverrides = {}) {
    const effectiveContext = { ...context, ...contextOverrides }
    return evaluateToolCall(call, effectiveContext, createRepositoryQueries(effectiveContext))
  }

  const evaluateCommand = (command, contextOverrides = {}) => evaluateCall({ kind: "shell", command }, contextOverrides)

  /** Executes `command` as the policy rewrites it, and returns its stdout. */
  async function runCommand(command) {
    const { call } = await evaluateCommand(command)
    return openDirectory(call.workdir).runShell(call.command)
  }

  return { repo, worktree, otherWorktree, context, symlinkPath, evaluateCall, evaluateCommand, runCommand }
}
