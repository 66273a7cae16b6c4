// Names the remote branch of a session's pull request, and pushes to it.
import { join as joinShellWords } from "shlex"
import { type CommitInfo, fetchBranch, isAncestor, isValidBranchName, listCommits } from "../git/index.ts"
import { pushSessionCommit, type Session } from "../session/index.ts"
import { CodeforgeError, type ObjectId } from "../util/index.ts"

/** Keeps a subject such as "Release" from naming a branch that CI deploys. */
const BRANCH_PREFIX = "codeforge/"
const MAX_SLUG_LENGTH = 50

interface RemoteBranch {
  readonly branch: string
  /** Missing if the remote has no such branch. */
  readonly tip: ObjectId | undefined
}

export interface PushRemote {
  /** The name of the remote to push to. */
  readonly remote: string
  /** Where to fetch the pushed branches from: `remote`, or its push URL if that names another repository. */
  readonly fetchSource: string
}

export interface PushRequest extends PushRemote {
  readonly commit: CommitInfo
  /** The pull request's title, after which a new branch is named. */
  readonly title: string
  /** The name from `--branch`. */
  readonly requestedBranch?: string
}

/** Returns the ASCII words of `subject` in lower case, joined by hyphens, up to `MAX_SLUG_LENGTH` characters. */
function createSlug(subject: string): string {
  const plainText = subject.normalize("NFKD").replace(/[\p{M}'’]/gu, "")
  const slug = (plainText.toLowerCase().match(/[a-z0-9]+/g) ?? []).join("-")
  if (slug.length <= MAX_SLUG_LENGTH) return slug
  return slug.slice(0, MAX_SLUG_LENGTH + 1).replace(/-[^-]*$|.$/, "")
}

function hasPushed({ state }: Session, commit: ObjectId): boolean {
  return state.merge.pullRequest?.pushed.includes(commit) === true
}

function createUnavailableBranchError(reason: string): CodeforgeError {
  return new CodeforgeError("PULL_REQUEST_BRANCH_UNAVAILABLE", `Not pushed: ${reason}.`, {
    hint: "Give --branch the name of a new branch, or leave it out.",
  })
}

/**
 * Fetches `branch`, the name from `--branch`. Throws unless it is new or the session's own: each round replaces the
 * branch's commit, which must never happen to a branch that people work on.
 */
export async function fetchRequestedBranch(session: Session, source: string, branch: string): Promise<RemoteBranch> {
  if (!(await isValidBranchName(session.checkout, branch))) {
    throw createUnavailableBranchError(`${JSON.stringify(branch)} is not a valid branch name`)
  }
  if (branch === session.state.change.target) throw createUnavailableBranchError(`${branch} is the change's target`)
  const tip = await fetchBranch(session.checkout, source, branch)
  if (!tip || hasPushed(session, tip) || branch === session.state.merge.pullRequest?.branch) return { branch, tip }
  throw createUnavailableBranchError(`${source} already has a branch called ${branch}`)
}

/** Returns the requested branch, or else the one of the earlier rounds, or else a new one named after the title. */
async function selectBranch(session: Session, request: PushRequest): Promise<RemoteBranch> {
  const { fetchSource, commit, title, requestedBranch } = request
  if (requestedBranch) return fetchRequestedBranch(session, fetchSource, requestedBranch)
  const storedBranch = session.state.merge.pullRequest?.branch
  if (storedBranch) return { branch: storedBranch, tip: await fetchBranch(session.checkout, fetchSource, storedBranch) }
  const name = BRANCH_PREFIX + (createSlug(title) || session.id)
  const existingTip = await fetchBranch(session.checkout, fetchSource, name)
  return { branch: existingTip ? `${name}-${commit.oid.slice(0, 6)}` : name, tip: undefined }
}

/** Returns true if the commits differ at most in their dates and signatures. */
function areCommitsEquivalent(first: CommitInfo, second: CommitInfo): boolean {
  const serializeCommit = ({ tree, parents, message }: CommitInfo): string => JSON.stringify([tree, parents, message])
  return serializeCommit(first) === serializeCommit(second)
}

/** Returns true if the session pushed `remoteTip`, or the agent has merged it into the change. */
async function canReplaceRemoteTip(session: Session, remoteTip: ObjectId): Promise<boolean> {
  if (hasPushed(session, remoteTip)) return true
  const { headCommit } = session.revisions
  return headCommit !== undefined && isAncestor(session.checkout, remoteTip, headCommit)
}

/**
 * Replaces the tip of the session's remote branch with the request's commit, unless they are equivalent. Returns the
 * branch and its tip. Throws if that would discard another person's commit.
 */
export async function pushPullRequestBranch(
  session: Session,
  request: PushRequest,
): Promise<{ branch: string; tip: ObjectId }> {
  const { remote, fetchSource, commit } = request
  const { branch, tip } = await selectBranch(session, request)
  if (tip && !(await canReplaceRemoteTip(session, tip))) {
    throw new CodeforgeError("PULL_REQUEST_BRANCH_DIVERGED", `Not pushed: somebody else has pushed to ${branch}.`, {
      hint: `Have the agent commit its work and run \`git pull --no-rebase ${joinShellWords([fetchSource, branch])}\`, then run /merge --pr again.`,
    })
  }
  const stored = session.state.merge.pullRequest
  const pushed = [...(stored?.pushed ?? []), commit.oid]
  // Stored before the push, so that the commit is recognized as this session's after a crash.
  session.update({ merge: { pullRequest: { ...(stored?.branch === branch && stored), branch, pushed } } })

  const [remoteCommit] = tip ? await listCommits(session.checkout, tip, 1) : []
  if (remoteCommit && areCommitsEquivalent(remoteCommit, commit)) return { branch, tip: remoteCommit.oid }
  await pushSessionCommit(session, { remote, commit: commit.oid, branch, expectedTip: tip })
  return { branch, tip: commit.oid }
}
