import type { CapturedOutput, ObjectId } from "../util/index.ts"
import { createGitClient } from "./client.ts"
import { type GitOptions, runGit, runGitAndCapture, toConfigArgs } from "./run.ts"
import { importWorktreeObjects } from "./store/object-store.ts"

export interface CommitOptions extends GitOptions {
  /** The checkout's hooks. A relative `core.hooksPath` would resolve to the session's copy, which an agent can edit. */
  readonly hooksDirectory: string
  /** Whether to run the pre-commit and commit-msg hooks. */
  readonly verify: boolean
}

/** Commits the index of a session's worktree with the user's identity, signing and hooks. A failure is returned, not thrown. */
export async function commitStaged(
  directory: string,
  message: string,
  { hooksDirectory, verify, ...options }: CommitOptions,
): Promise<CapturedOutput> {
  const config = toConfigArgs({
    "core.hooksPath": hooksDirectory,
    "maintenance.auto": false,
    "i18n.commitEncoding": "UTF-8",
  })
  const flags = ["--quiet", verify ? "--verify" : "--no-verify", "--cleanup=whitespace", "--file=-"]
  const result = await runGitAndCapture(directory, [...config, "commit", ...flags], { ...options, input: message })
  importWorktreeObjects(directory)
  return result
}

/**
 * Fast-forwards the branch and files of `directory` to `commit`. Git fails instead of overwriting any local file,
 * including ignored ones. A failure is returned, not thrown.
 */
export function fastForward(directory: string, commit: ObjectId, timeoutMs: number): Promise<CapturedOutput> {
  const flags = ["--ff-only", "--no-overwrite-ignore", "--no-autostash", "--no-squash", "--no-verify-signatures"]
  const args = ["-c", "maintenance.auto=false", "merge", "--quiet", "--no-stat", ...flags, commit]
  return runGitAndCapture(directory, args, { timeoutMs, env: { GIT_REFLOG_ACTION: "codeforge" } })
}

export interface CommitInfo {
  readonly oid: ObjectId
  readonly tree: ObjectId
  readonly parents: readonly ObjectId[]
  readonly subject: string
  /** "Key: value" lines. */
  readonly trailers: readonly string[]
  /** The whole message, with the subject and the trailers. */
  readonly message: string
}

const COMMIT_FORMAT = "%H%n%T%n%P%n%s%n%(trailers:only,unfold)%n%B"
/** Overrides the configuration that changes the output of `git log`. */
export const LOG_FLAGS = ["--no-show-signature", "--encoding=UTF-8"]

function parseCommit(record: string): CommitInfo {
  const [oid = "", tree = "", parents = "", subject = "", ...lines] = record.split("\n")
  const blankLineIndex = lines.indexOf("")
  const trailers = lines.slice(0, blankLineIndex)
  const message = lines.slice(blankLineIndex + 1).join("\n")
  return { oid, tree, subject, parents: parents.split(" ").filter(Boolean), trailers, message }
}

/** Returns the commits of the revision `range`, oldest first. With `maxCount`, only that many of the newest. */
export async function listCommits(cwd: string, range: string, maxCount = -1): Promise<CommitInfo[]> {
  // Not simple-git's log: its separators can occur in a commit message, and so could forge a trailer.
  const flags = [...LOG_FLAGS, "-z", "--reverse", `--max-count=${maxCount}`, `--format=${COMMIT_FORMAT}`]
  const output = await runGit(cwd, ["-c", "trailer.separators=:", "log", ...flags, "--end-of-options", range, "--"])
  return output.split("\0").filter(Boolean).map(parseCommit)
}

/** Returns the subjects of the newest `maxCount` commits that `commit` reaches, oldest first. Merges are skipped. */
export async function listCommitSubjects(cwd: string, commit: ObjectId, maxCount: number): Promise<string[]> {
  const args = [...LOG_FLAGS, "--reverse", "--no-merges", commit]
  // simple-git passes an option whose value is null as a bare argument.
  const options = Object.fromEntries(args.map((arg) => [arg, null]))
  const log = await createGitClient(cwd).log({ ...options, maxCount, format: { subject: "%s" } })
  return log.all.map(({ subject }) => subject)
}
