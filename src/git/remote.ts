import {
  AGENT_ENV_VARIABLE,
  type CapturedOutput,
  CodeforgeError,
  computeSha256,
  logInfo,
  type ObjectId,
  PUSH_CHECK_VARIABLE,
} from "../util/index.ts"
import { createGitClient } from "./client.ts"
import { getCommonDir, getGitDir } from "./directories.ts"
import { CODEFORGE_REF_PREFIX } from "./refs.ts"
import { type GitOptions, queryGit, runGit, runGitAndCapture, spawnGit, toConfigArgs } from "./run.ts"
import { getLfsStorage } from "./store/lfs.ts"
import { ensureObjectStore, mergeShallowFile } from "./store/object-store.ts"

export interface Remote {
  readonly name: string
  /** The URL after `insteadOf` rewriting, then the configured one. Either may contain a password. */
  readonly urls: readonly string[]
  /** The URLs that a push goes to, after rewriting, then the configured `pushurl` values. */
  readonly pushUrls: readonly string[]
}

const TRANSFER_TIMEOUT_MINUTES = 10
const LIST_TIMEOUT_MS = 10_000
const NON_INTERACTIVE_ENV: NodeJS.ProcessEnv = { GCM_INTERACTIVE: "never", SSH_ASKPASS_REQUIRE: "never" }
/** Updates only the destination ref: not FETCH_HEAD, tags, remote-tracking branches or submodules. */
const FETCH_FLAGS = ["--quiet", "--no-write-fetch-head", "--no-tags", "--refmap=", "--no-recurse-submodules"]

/** Returns the repository's remotes, sorted by name. */
export async function listRemotes(cwd: string): Promise<Remote[]> {
  const client = createGitClient(cwd)
  async function readRemote({ name }: { name: string }): Promise<Remote> {
    const [rewrittenUrl, configuredUrl, rewrittenPushUrls, configuredPushUrls] = await Promise.all([
      queryGit(cwd, ["remote", "get-url", "--", name]),
      client.getConfig(`remote.${name}.url`),
      queryGit(cwd, ["remote", "get-url", "--push", "--all", "--", name]),
      client.getConfig(`remote.${name}.pushurl`),
    ])
    return {
      name,
      urls: [rewrittenUrl, configuredUrl.value].filter((url) => typeof url === "string"),
      pushUrls: [...(rewrittenPushUrls?.split("\n") ?? []), ...configuredPushUrls.values],
    }
  }
  return Promise.all((await client.getRemotes()).map(readRemote))
}

/** Runs a fetch or a push. simple-git is unsuitable: it removes GIT_SSH_COMMAND, and lets ssh prompt on the terminal. */
function runTransfer(cwd: string, args: readonly string[], { env, launcher }: GitOptions): Promise<CapturedOutput> {
  const timeoutMs = TRANSFER_TIMEOUT_MINUTES * 60_000
  return runGitAndCapture(cwd, args, { env: { ...NON_INTERACTIVE_ENV, ...env }, launcher, timeoutMs })
}

/** Returns the error details of a failed transfer, with the credentials in URLs removed. */
function getFailureDetails({ output, timedOut }: CapturedOutput): string[] {
  const redactedOutput = output.replace(/:\/\/[^\s/]*@/g, "://")
  return timedOut ? [`Timed out after ${TRANSFER_TIMEOUT_MINUTES} minutes.`, redactedOutput] : [redactedOutput]
}

export interface FetchOptions {
  readonly remote: string
  /** The full name of the ref on the remote. */
  readonly source: string
  /** The full name of the object store's ref to overwrite. */
  readonly destination: string
}

/** Fetches one ref into the object store and returns its object id, or `undefined` if the remote has no such ref. */
export async function fetchRef(
  cwd: string,
  { remote, source, destination }: FetchOptions,
): Promise<ObjectId | undefined> {
  // Only git's English message distinguishes a missing ref from other failures.
  const args = ["fetch", ...FETCH_FLAGS, "--", remote, `+${source}:${destination}`]
  const store = await ensureObjectStore(cwd)
  mergeShallowFile({ from: getCommonDir(getGitDir(cwd)), to: store })
  // `cwd` stays the checkout, because the remote's URL may be a relative path.
  const result = await runTransfer(cwd, args, { env: { LC_ALL: "C", GIT_DIR: store } })
  if (result.code === 0) return runGit(store, ["rev-parse", "--verify", destination])
  if (result.output.includes("couldn't find remote ref")) return undefined
  throw new CodeforgeError("FETCH_FAILED", `Could not fetch ${source} from ${remote}.`, {
    hint: `Make \`git fetch ${remote}\` work without a prompt, then try again.`,
    details: getFailureDetails(result),
  })
}

/** Fetches `branch` from `remote` and returns its tip, or `undefined` if the remote has no such branch. */
export function fetchBranch(cwd: string, remote: string, branch: string): Promise<ObjectId | undefined> {
  // The name is hashed, since a ref for the branch "a" would conflict with a later one for "a/b".
  const destination = `${CODEFORGE_REF_PREFIX}/fetched/${computeSha256(`${remote} ${branch}`).slice(0, 16)}`
  return fetchRef(cwd, { remote, source: `refs/heads/${branch}`, destination })
}

export interface PushOptions {
  readonly remote: string
  readonly commit: ObjectId
  readonly branch: string
  /** The commit that the remote branch must be at. If undefined, the branch must not exist. */
  readonly expectedTip: ObjectId | undefined
}

/** Calls `run` with `options`, to which it may add a launcher and variables. */
type CommandWrapper = (
  options: GitOptions,
  run: (options: GitOptions) => Promise<CapturedOutput>,
) => Promise<CapturedOutput>

/** Sets a remote branch to `commit`, with `--force-with-lease`. `wrapCommand` runs git, and with it the pre-push hook. */
export async function pushCommit(
  cwd: string,
  { remote, commit, branch, expectedTip }: PushOptions,
  wrapCommand: CommandWrapper = (options, run) => run(options),
): Promise<void> {
  const ref = `refs/heads/${branch}`
  const flags = ["--porcelain", "--no-follow-tags", `--force-with-lease=${ref}:${expectedTip ?? ""}`]
  // The user's pre-push hook may run the session's code. The session's own rules are for the agent's pushes.
  const env = { [AGENT_ENV_VARIABLE]: "1", [PUSH_CHECK_VARIABLE]: "off" }
  // Git LFS uploads only from its own storage, and snapshots are in the object store's.
  const config = toConfigArgs({ "lfs.storage": getLfsStorage(cwd) })
  const args = [...config, "push", ...flags, "--", remote, `${commit}:${ref}`]
  const result = await wrapCommand({ env }, (options) => runTransfer(cwd, args, options))
  if (result.code === 0) return
  if (/^!\t.*\(stale info\)$/m.test(result.output)) {
    throw new CodeforgeError("REMOTE_BRANCH_CHANGED", `Not pushed: someone else has changed ${branch} on ${remote}.`, {
      hint: "Bring their commits into this change, or delete that branch if they are not needed, then try again.",
    })
  }
  throw new CodeforgeError("PUSH_FAILED", `Could not push ${branch} to ${remote}.`, {
    hint: `Fix what git or its hook reports (\`git push ${remote}\` must work without a prompt), then try again.`,
    details: getFailureDetails(result),
  })
}

/** Returns the object ids of the branches and tags on `remote`. Logs a failure, and then returns none. */
async function listRemoteTips(cwd: string, remote: string): Promise<ObjectId[]> {
  const args = ["ls-remote", "--quiet", "--heads", "--tags", "--", remote]
  const options = { env: NON_INTERACTIVE_ENV, timeoutMs: LIST_TIMEOUT_MS, useObjectStore: false }
  const { code, timedOut, stdout, stderr } = await spawnGit(cwd, args, options)
  if (code !== 0) logInfo(`Could not list the refs of ${remote}: ${timedOut ? "timed out" : stderr}`)
  return stdout.toString().match(/^[0-9a-f]{40,64}(?=\t)/gm) ?? []
}

/**
 * Returns true if a remote has `commit`. The remotes that answer are asked too, because a session's push updates none
 * of the user's remote-tracking branches.
 */
export async function isOnRemote(cwd: string, commit: ObjectId): Promise<boolean> {
  async function isReachableFromRemotes(remoteTips: readonly ObjectId[]): Promise<boolean> {
    const args = ["rev-list", "--ignore-missing", "--max-count=1", "--stdin", commit, "--not", "--remotes", "--"]
    return (await runGit(cwd, args, { input: remoteTips.map((tip) => `^${tip}\n`).join("") })) === ""
  }
  if (await isReachableFromRemotes([])) return true
  const remotes = await createGitClient(cwd).getRemotes()
  const remoteTips = await Promise.all(remotes.map(({ name }) => listRemoteTips(cwd, name)))
  return isReachableFromRemotes(remoteTips.flat())
}
