import { type CommitInfo, diffTrees } from "../../git/index.ts"
import { backUpOverwrittenEdits, describeEndedRefs, type ReviewRecord } from "../../session/index.ts"
import { getPaths } from "../../util/index.ts"
import { formatBackupNotice } from "../../worktree/index.ts"
import type { MergeAttempt, MergeRun } from "../merge-run.ts"
import { formatLandingSummary } from "../summary.ts"
import { createPreLandingTree } from "../user-files.ts"
import { getCommitCount } from "./commit-message.ts"
import { type WriteRequest, writeToCheckout } from "./transaction.ts"

export interface LandRequest {
  readonly attempt: MergeAttempt
  /** The squash commit of `attempt.change`. */
  readonly commit: CommitInfo
  /** Codeforge's trailers of `commit`, for the audit log. */
  readonly trailers: readonly string[]
  /** Missing if the merge was forced. */
  readonly approval?: ReviewRecord
}

/**
 * Advances the target branch and its working tree to `commit`, and resets the session. Requires the merge lock.
 * Returns the text for the chat, or `undefined` if the target has moved and nothing was written.
 */
export async function landCommit(
  { session, settings }: MergeRun,
  { attempt, commit, trailers, approval }: LandRequest,
): Promise<string | undefined> {
  const { target, targetTip, targetWorktree, change } = attempt
  const { state, checkout, repository } = session
  const excludedTree = state.change.excluded?.whole.workTree
  const from = await createPreLandingTree(session, change)
  const overwrittenEditsNotice = await backUpOverwrittenEdits(session, from, change.to)
  const request: WriteRequest = {
    directory: targetWorktree?.path,
    from,
    to: change.to,
    branch: { name: target, tip: targetTip, commit: commit.oid },
    event: approval ? "merged" : "forced",
    hasAgentCommits: Boolean(attempt.agentCommits?.length),
    summary: `${commit.subject} (into ${target}; ${trailers.join("; ")})`,
  }
  const result = await writeToCheckout(session, request, settings.check_timeout_ms)
  if (!result) return undefined

  const ignoredFilesNotice =
    result.ignoredFilesBackup &&
    formatBackupNotice(
      repository,
      result.ignoredFilesBackup,
      "The session also wrote ignored files, which do not land:",
    )
  return formatLandingSummary({
    target,
    commit,
    commitCount: getCommitCount(commit),
    entries: change.entries,
    state,
    approval,
    checks: attempt.checkRun?.results ?? [],
    excludedPaths: excludedTree ? getPaths(await diffTrees(checkout, change.to, excludedTree)) : [],
    // After `--only` the change goes on, and keeps its refs.
    endedRefsNotice: excludedTree ? undefined : describeEndedRefs(session),
    overwrittenEditsNotice,
    ignoredFilesNotice,
  })
}
