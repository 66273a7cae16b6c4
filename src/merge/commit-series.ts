// The agent's commits as `/merge --no-squash` lands them.

import { containsSecret, findSecrets } from "../checks/index.ts"
import { computeChange, readFileDiffs } from "../git/index.ts"
import { findPathsWithUserEdits, listAgentCommits, type PlannedCommit, replayCommits } from "../session/index.ts"
import { type Change, CodeforgeError } from "../util/index.ts"
import { removeTrailers } from "./land/commit-message.ts"
import type { MergeRun } from "./merge-run.ts"
import { createPathMatcher } from "./paths.ts"

/** Throws if the diff or the message of one of `commits`, the first of which is on `change.from`, has a secret. */
async function assertNoSecrets(cwd: string, change: Change, commits: readonly PlannedCommit[]): Promise<void> {
  const details: string[] = []
  for (const [index, { tree, message }] of commits.entries()) {
    const commitChange = await computeChange(cwd, commits[index - 1]?.tree ?? change.from, tree)
    const secrets = await findSecrets(await readFileDiffs(cwd, commitChange))
    const locations = secrets.map(({ path, line, kind }) => `${path}:${line} (${kind})`)
    if (await containsSecret("COMMIT_EDITMSG", message)) locations.push("its message")
    details.push(...locations.map((location) => `Commit ${index + 1} of ${commits.length}: ${location}`))
  }
  if (details.length === 0) return
  throw new CodeforgeError("COMMIT_HAS_SECRET", "Not merged: a commit of the agent's adds a secret.", {
    hint: "Have the agent rewrite its commits without it, or run /merge without --no-squash.",
    details,
  })
}

/**
 * Returns the agent's commits, replayed on the base of `change`. They omit the files outside `--only`, and those in
 * which they hold the user's uncommitted edits. Throws if one has a secret, unless the user has skipped that check.
 */
export async function planAgentCommits({ session, request }: MergeRun, change: Change): Promise<PlannedCommit[]> {
  const { checkout } = session
  const commits = await listAgentCommits(session)
  const commitIds = commits.map(({ oid }) => oid)
  const userPaths = new Set(await findPathsWithUserEdits(session, checkout, commitIds))
  const isSelected = createPathMatcher(request.only)
  const plannedCommits = await replayCommits(checkout, commits, {
    onto: change.from,
    conflictSource: change.to,
    isOmitted: (path) => userPaths.has(path) || !isSelected(path),
  })
  if (!request.force && !request.skipChecks?.includes("secrets"))
    await assertNoSecrets(checkout, change, plannedCommits)
  // A commit that /undo-merge returned has the trailers of its earlier landing.
  return plannedCommits.map((commit) => ({ ...commit, message: removeTrailers(commit.message) || "(no message)" }))
}
