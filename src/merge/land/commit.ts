import { join } from "node:path"
import { createsNewFiles, PRE_COMMIT_CHECK } from "../../checks/index.ts"
import { applyEntriesToTree, type CommitInfo, commitStaged, diffTrees, listCommits } from "../../git/index.ts"
import { getDismissedFindings } from "../../review/index.ts"
import {
  backUpCommandWrites,
  type CommitSetup,
  checkOutRevisions,
  type PlannedCommit,
  prepareCommit,
  type ReviewRecord,
  runSessionCommand,
  type SessionState,
  setRevisions,
  snapshotSessionWorktree,
} from "../../session/index.ts"
import { CodeforgeError, getPaths, listDirectory, type ObjectId, removePath } from "../../util/index.ts"
import { getWorktreeEnvironment } from "../../worktree/index.ts"
import type { MergeAttempt, MergeRun } from "../merge-run.ts"
import { buildCommitMessage, formatGeneratedMessage, formatTrailers, type Provenance } from "./commit-message.ts"

export type CommitResult =
  | { readonly status: "committed"; readonly commit: CommitInfo; readonly trailers: readonly string[] }
  /** A hook edited `paths`. Its edits have joined the change, and there is no commit. */
  | { readonly status: "rewritten"; readonly paths: readonly string[]; readonly didHooksPass: boolean }

/** The commits of one landing. The last one has the tree of the change, and the trailers. */
interface CommitSeries {
  readonly earlierCommits: readonly PlannedCommit[]
  readonly lastMessage: string
}

interface GitCommitResult {
  /** Missing if `git commit` failed. */
  readonly commit: CommitInfo | undefined
  readonly hasHooks: boolean
  readonly timedOut: boolean
  readonly output: string
}

/** Returns `-m`, or else the reviewer's message, the plan's title or the chat's title. */
export async function resolveCommitMessage(run: MergeRun, { criteria }: MergeAttempt): Promise<string> {
  const { request, host, session } = run
  if (request.message?.trim()) return request.message
  const text =
    run.reviewerCommitMessage ||
    criteria.plan?.title.trim() ||
    (await host.getSessionInfo(session.hostSessionId)).title.trim()
  return formatGeneratedMessage(text || "Merge a session's change")
}

/** Returns the commits that a landing creates, oldest first. The last one has the tree of the change. */
export async function listCommitsToLand(run: MergeRun, attempt: MergeAttempt): Promise<CommitSeries> {
  const { agentCommits = [], change } = attempt
  const lastAgentCommit = agentCommits.at(-1)
  if (lastAgentCommit?.tree !== change.to) {
    return { earlierCommits: agentCommits, lastMessage: await resolveCommitMessage(run, attempt) }
  }
  if (run.request.message) run.output.notes.push("-m is not used: the agent has committed the whole change.")
  return { earlierCommits: agentCommits.slice(0, -1), lastMessage: lastAgentCommit.message }
}

/**
 * Creates `commits` on the base commit, with the user's identity and signing, and returns the last one. As in a rebase,
 * pre-commit and commit-msg do not run again: they ran when the agent committed.
 */
async function createEarlierCommits(
  run: MergeRun,
  target: string,
  commits: readonly PlannedCommit[],
): Promise<ObjectId | undefined> {
  let parent = run.session.revisions.baseCommit
  for (const { tree, message } of commits) {
    const request = { branch: target, parent, tree, message: buildCommitMessage(message, []), verify: false }
    const result = await runGitCommit(run, request)
    const { commit } = result
    if (commit?.tree !== tree || commit.parents.join() !== (parent ?? "")) return abortCommit(run, message, result)
    parent = commit.oid
  }
  return parent
}

function getReviewTrailerValue({ review }: SessionState, approval: ReviewRecord | undefined): Provenance["review"] {
  if (!approval) return "forced"
  return getDismissedFindings(review.records).length > 0 ? "overridden" : "approved"
}

interface GitCommitRequest extends CommitSetup {
  readonly message: string
  /** Whether to run the pre-commit and commit-msg hooks. */
  readonly verify: boolean
  /** Whether to omit the pre-commit hook alone. */
  readonly skipsPreCommit?: boolean
}

/** Runs `git commit` in the worktree, with the user's identity, hooks and signing. */
async function runGitCommit(run: MergeRun, request: GitCommitRequest): Promise<GitCommitResult> {
  const {
    message,
    verify,
    skipsPreCommit = run.request.skipChecks?.includes(PRE_COMMIT_CHECK.name),
    ...setup
  } = request
  const { session, settings, signal } = run
  const { worktree } = session
  const hooksDirectory = await prepareCommit(session, setup)
  // `--no-verify` would skip the commit-msg hook too.
  if (skipsPreCommit) await removePath(join(hooksDirectory, "pre-commit"))
  const env = getWorktreeEnvironment(session)
  const options = { hooksDirectory, verify, env, timeoutMs: settings.check_timeout_ms, signal }
  const { code, timedOut, output } = await runSessionCommand(session, options, (commitOptions) =>
    commitStaged(worktree, message, commitOptions),
  )
  const [commit] = code === 0 ? await listCommits(worktree, "HEAD", 1) : []
  return { commit, hasHooks: listDirectory(hooksDirectory).length > 0, timedOut, output }
}

/**
 * Whether the pre-commit hook has staged files in `commit`, and makes all of those edits without the change too. For
 * existing files outside the change, the pass of its check proves that. For new files, the hook runs on the base tree.
 */
async function hasUnrelatedHookEdits(
  run: MergeRun,
  attempt: MergeAttempt,
  { commit }: GitCommitResult,
): Promise<boolean> {
  const { change, checkRun } = attempt
  const hasPassedCheck = checkRun?.results.some(
    ({ name, outcome }) => name === PRE_COMMIT_CHECK.name && outcome === "passed",
  )
  if (!commit || commit.tree === change.to || !hasPassedCheck) return false
  const changedPaths = new Set(getPaths(change.entries))
  const { session, settings, signal } = run
  const edits = await diffTrees(session.checkout, change.to, commit.tree)
  if (edits.some(({ path }) => changedPaths.has(path))) return false
  return (
    edits.every(({ before }) => before) || createsNewFiles({ session, settings, signal }, PRE_COMMIT_CHECK, change.from)
  )
}

/**
 * Returns the work tree plus the edits of hooks that join the change: what they staged, and their unstaged edits to
 * the files that match `isAccepted`. Their other writes are backed up, and the next checkout reverts them.
 */
async function collectHookEdits(
  { session, output }: MergeRun,
  { commit, hasHooks, timedOut }: GitCommitResult,
  isAccepted: (path: string) => boolean,
): Promise<ObjectId> {
  const { checkout, revisions } = session
  const stagedTree = commit?.tree ?? revisions.workTree
  if (!hasHooks || timedOut) return stagedTree
  const { tree: treeOnDisk } = await snapshotSessionWorktree(session)
  const writes = await diffTrees(checkout, revisions.workTree, treeOnDisk)
  const edits = writes.filter(({ before, path }) => before && isAccepted(path))
  const tree = await applyEntriesToTree(checkout, stagedTree, edits)
  const revertNotice = await backUpCommandWrites(session, tree, await applyEntriesToTree(checkout, tree, writes))
  if (revertNotice) output.notes.push(revertNotice)
  return tree
}

function getFailureReason({ commit, timedOut }: GitCommitResult): string {
  if (commit) return "a hook changed the commit's content, its parent or its Codeforge trailers"
  return timedOut ? "the commit's hooks or signing timed out" : "git commit failed"
}

/** Restores the worktree after the commit with `message` has failed, and throws. */
async function abortCommit({ session }: MergeRun, message: string, result: GitCommitResult): Promise<never> {
  await checkOutRevisions(session)
  throw new CodeforgeError("COMMIT_FAILED", `Not merged: ${getFailureReason(result)}.`, {
    hint: 'Fix that and run /merge again, or give another message with /merge -m "…". Neither needs a new review.',
    details: [`Subject: ${message.trim().split("\n", 1)[0]}`, result.output],
  })
}

/**
 * Creates the commits to land in the session's worktree, and leaves its HEAD on the last one. None of the user's
 * branches moves. `approval` is `undefined` in a forced merge. Throws if git or a hook rejects the commit.
 */
export async function commitChange(
  run: MergeRun,
  attempt: MergeAttempt,
  approval: ReviewRecord | undefined,
): Promise<CommitResult> {
  const { session } = run
  const { checkout, revisions } = session
  const checks = attempt.checkRun?.results ?? []
  const { earlierCommits, lastMessage: message } = await listCommitsToLand(run, attempt)
  const trailers = formatTrailers({
    review: getReviewTrailerValue(session.state, approval),
    digest: attempt.change.digest,
    checks,
    planId: attempt.criteria.plan?.id,
    commitCount: earlierCommits.length + 1,
  })
  const parent = await createEarlierCommits(run, attempt.target, earlierCommits)
  const request = {
    branch: attempt.target,
    parent,
    tree: revisions.workTree,
    message: buildCommitMessage(message, trailers),
    verify: !run.skipsCommitHooks,
  }
  let result = await runGitCommit(run, request)
  if (await hasUnrelatedHookEdits(run, attempt, result))
    result = await runGitCommit(run, { ...request, skipsPreCommit: true })
  const { commit } = result
  const changedPaths = new Set(getPaths(attempt.change.entries))
  // The pre-commit check has added the other edits that the change causes. A forced merge has not run that check.
  const acceptsAllEdits = !approval && !commit
  const rewrittenTree = await collectHookEdits(run, result, (path) => acceptsAllEdits || changedPaths.has(path))
  if (rewrittenTree !== revisions.workTree) {
    await setRevisions(session, { ...revisions, workTree: rewrittenTree })
    const paths = getPaths(await diffTrees(checkout, revisions.workTree, rewrittenTree))
    return { status: "rewritten", paths, didHooksPass: commit !== undefined }
  }

  const hasExpectedParent = commit?.parents.join() === (parent ?? "")
  if (!commit || !hasExpectedParent || !trailers.every((line) => commit.trailers.includes(line))) {
    return abortCommit(run, message, result)
  }
  for (const { name, outcome } of checks) {
    if (outcome === "waived") session.recordAuditEvent("check-skipped", name, { commit: commit.oid })
  }
  return { status: "committed", commit, trailers }
}
