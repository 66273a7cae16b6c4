import { CODEFORGE_REF_PREFIX, fetchRef, findMergeBase } from "../git/index.ts"
import { CodeforgeError, type ObjectId } from "../util/index.ts"
import type { Forge, PullRequest } from "./forge.ts"

export interface FetchedPullRequest {
  readonly pullRequest: PullRequest
  /** The merge base of the pull request's head and its base branch. */
  readonly base: ObjectId
  readonly head: ObjectId
}

/** Fetches the commits of pull request `number` into refs/codeforge/pulls/. Changes no file and no other ref. */
export async function fetchPullRequest(checkout: string, forge: Forge, number: number): Promise<FetchedPullRequest> {
  const pullRequest = await forge.getPullRequest(number)
  const { baseBranch, url } = pullRequest

  async function fetchRequiredRef(remoteRef: string, localName: string): Promise<ObjectId> {
    const commit = await fetchRef(checkout, {
      remote: forge.remote,
      source: remoteRef,
      destination: `${CODEFORGE_REF_PREFIX}/pulls/${number}/${localName}`,
    })
    if (commit) return commit
    // GitLab deletes the head ref 14 days after closing, and a base branch may be deleted at any time.
    const hint = pullRequest.isOpen
      ? `Check that it is the repository of ${url}.`
      : `The pull request is closed, so the forge may have deleted that ref. Read it at ${url}.`
    throw new CodeforgeError("PULL_REQUEST_FETCH_FAILED", `${forge.remote} has no ${remoteRef}.`, { hint })
  }

  const head = await fetchRequiredRef(forge.getHeadRef(number), "head")
  if (head !== pullRequest.headCommit) {
    const summary = `The forge and ${forge.remote} disagree on the head of pull request ${number}.`
    throw new CodeforgeError("PULL_REQUEST_HEAD_MISMATCH", summary, {
      hint: `If it was just pushed to, try again. Otherwise check that ${forge.remote} is the repository of ${url}.`,
      details: [`forge: ${pullRequest.headCommit}`, `${forge.remote}: ${head}`],
    })
  }
  const baseBranchTip = await fetchRequiredRef(`refs/heads/${baseBranch}`, "target")
  const base = await findMergeBase(checkout, baseBranchTip, [head])
  if (base) return { pullRequest, base, head }
  const summary = `Pull request ${number} shares no history with ${baseBranch} in this clone.`
  throw new CodeforgeError("PULL_REQUEST_FETCH_FAILED", summary, {
    hint: "If the clone is shallow, run `git fetch --unshallow`, then try again.",
  })
}
