// The remote branches that a session created, each with the commits that it pushed there.
import { appendFileSync } from "node:fs"
import { join } from "node:path"
import { getPushGuardDirectory } from "../../git/index.ts"
import { computeSha256, type ObjectId, readTextIfExists } from "../../util/index.ts"
import type { Session } from "../session.ts"
import type { SessionState } from "../state.ts"

export interface RemoteBranch {
  readonly url: string
  /** The full name of the branch on the remote. */
  readonly ref: string
}

type PushedBranch = SessionState["sync"]["pushedBranches"][number]

/** Identifies a branch without storing the password that its URL may contain. */
function getBranchKey({ url, ref }: RemoteBranch): string {
  return computeSha256(`${url.replace(/\/\/[^/]*@/, "//")} ${ref}`)
}

/** The hook writes here, because the session's state is read-only in the sandbox. */
function getPushLogPath({ gitDir }: Session): string {
  return join(getPushGuardDirectory(gitDir), "pushed-branches")
}

function listPushedBranches(session: Session): PushedBranch[] {
  const log = readTextIfExists(getPushLogPath(session)) ?? ""
  const loggedBranches = [...log.matchAll(/^(\w+) ([0-9a-f]{40,64})$/gm)].map(([, key = "", oid = ""]) => ({
    key,
    oid,
  }))
  const branches = [...session.state.sync.pushedBranches, ...loggedBranches]
  return [...new Map(branches.map((branch) => [branch.key + branch.oid, branch])).values()]
}

export function recordPushedBranch(session: Session, branch: RemoteBranch, oid: ObjectId): void {
  appendFileSync(getPushLogPath(session), `${getBranchKey(branch)} ${oid}\n`)
}

/** Returns the commits that the agent or `/merge --pr` pushed to `branch` as the session's own, newest first. */
export function listOwnBranchTips(session: Session, branch: RemoteBranch): ObjectId[] {
  const { pullRequest } = session.state.merge
  const pullRequestTips = pullRequest && branch.ref === `refs/heads/${pullRequest.branch}` ? pullRequest.pushed : []
  const branchKey = getBranchKey(branch)
  const agentTips = listPushedBranches(session).flatMap(({ key, oid }) => (key === branchKey ? [oid] : []))
  return [...pullRequestTips, ...agentTips].reverse()
}

/** Copies what the hook has recorded into the session's state, which outlives the session's git directory. */
export function savePushedBranches(session: Session): void {
  session.update({ sync: { pushedBranches: listPushedBranches(session) } })
}
