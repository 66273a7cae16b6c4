// Real git repositories for tests, built from a map of paths to contents.
import { execFileSync } from "node:child_process"
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"

const MAX_OUTPUT_BYTES = 256 * 1024 * 1024

export const createTempDirectory = (prefix = "scratch-") =>
  realpathSync(mkdtempSync(join(process.env.CODEFORGE_TEST_ROOT ?? tmpdir(), prefix)))

/** Returns a file map that holds the settings file with `values`. */
export const createSettingsFile = (values) => ({ ".codeforge/merge-loop.json": JSON.stringify(values) })

/** Returns file and git helpers that are bound to the working tree at `path`. */
export function openDirectory(path) {
  const runProgram = (program, args) =>
    execFileSync(program, args, { cwd: path, encoding: "utf8", stdio: "pipe", maxBuffer: MAX_OUTPUT_BYTES }).trimEnd()
  const directory = {
    path,
    resolvePath: (file) => join(path, file),
    git: (...args) => runProgram("git", args),
    runShell: (script) => runProgram("bash", ["-ec", script]),
    read: (file) => (existsSync(join(path, file)) ? readFileSync(join(path, file), "utf8") : undefined),
    /** Files whose content starts with `#!` are made executable. */
    write(files) {
      for (const [file, content] of Object.entries(files)) {
        mkdirSync(dirname(join(path, file)), { recursive: true })
        writeFileSync(join(path, file), content, { mode: String(content).startsWith("#!") ? 0o755 : 0o644 })
      }
    },
    commit(files, message = "A commit by the user") {
      directory.write(files)
      directory.git("add", "--", ...Object.keys(files))
      directory.git("commit", "-qm", message, "--", ...Object.keys(files))
    },
    getStatus: () => directory.git("status", "--porcelain", "-uall"),
    countCommits: (ref = "main") => Number(directory.git("rev-list", "--count", ref)),
    listChangedFiles(commit = "main") {
      const output = directory.git("diff-tree", "-r", "-z", "--root", "--no-commit-id", "--name-only", commit)
      return output.split("\0").filter(Boolean)
    },
  }
  return directory
}

export function createRepo(files = { "a.txt": "one\n" }, { commit = true } = {}) {
  const repo = openDirectory(createTempDirectory("repo-"))
  repo.git("init", "-qb", "main")
  repo.write(files)
  // The unique message gives each repository its own root commit, which opencode uses as the project id.
  if (commit) repo.runShell(`git add -A && git commit -qm "Start ${repo.path.slice(-6)}"`)
  return repo
}
