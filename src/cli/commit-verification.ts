import pLimit from "p-limit"
import {
  type CommitInfo,
  computeChange,
  findMergeBase,
  GitError,
  getCommitTree,
  isShallowRepository,
  listCommits,
  mergeTrees,
} from "../git/index.ts"
import { getCommitCount, TRAILER_DIGEST_LENGTH, TRAILERS } from "../merge/index.ts"
import { CodeforgeError, type ObjectId } from "../util/index.ts"

const MAX_CONCURRENT_COMMITS = 8

/** `merge` is a merge commit with no edits of its own; `altered` is a commit that does not match its digest. */
export type CommitStatus = "approved" | "overridden" | "forced" | "merge" | "unreviewed" | "altered"

export interface VerifiedCommit {
  readonly commit: ObjectId
  readonly subject: string
  readonly status: CommitStatus
}

/**
 * Returns the values of the lines with `key` anywhere in the message. Git takes only the last paragraph for trailers,
 * but a forge that squashes a pull request adds paragraphs after Codeforge's, and `git merge --squash` indents them.
 */
function getTrailerValues({ message }: CommitInfo, key: string): string[] {
  const lines = message.split("\n").map((line) => line.trim())
  return lines.filter((line) => line.startsWith(`${key}:`)).map((line) => line.slice(key.length + 1).trim())
}

/** Whether `commit` has exactly the tree that git merges from its two parents, and so no unreviewed lines. */
async function isCleanMerge(cwd: string, commit: CommitInfo): Promise<boolean> {
  const [ours, theirs, ...otherParents] = commit.parents
  if (!ours || !theirs || otherParents.length > 0) return false
  const ancestor = await getCommitTree(cwd, await findMergeBase(cwd, ours, [theirs]))
  const merged = await mergeTrees(cwd, {
    ancestor,
    ours: await getCommitTree(cwd, ours),
    theirs: await getCommitTree(cwd, theirs),
  })
  return merged.conflicts.length === 0 && merged.tree === commit.tree
}

/** Whether the digest in the trailers of `commit` is that of the change from before `firstCommit` up to `commit`. */
async function hasMatchingDigest(cwd: string, commit: CommitInfo, firstCommit = commit): Promise<boolean> {
  const parent = firstCommit.parents[0] ?? (await getCommitTree(cwd, undefined))
  const { digest } = await computeChange(cwd, parent, commit.tree)
  // Commits from earlier versions have the whole digest.
  const expectedDigests = [digest.slice(0, TRAILER_DIGEST_LENGTH), digest]
  return getTrailerValues(commit, TRAILERS.change).some((value) => expectedDigests.includes(value))
}

interface CommitVerdict {
  readonly status: CommitStatus
  /** The commits of the `/merge --no-squash` series that the commit ends. They share its status. */
  readonly series?: readonly CommitInfo[]
}

async function verifyCommit(cwd: string, commit: CommitInfo): Promise<CommitVerdict> {
  if (commit.parents.length > 1) return { status: (await isCleanMerge(cwd, commit)) ? "merge" : "unreviewed" }
  const reviewValues = getTrailerValues(commit, TRAILERS.review)
  const claimedStatus = (["forced", "overridden", "approved"] as const).find((status) => reviewValues.includes(status))
  if (!claimedStatus) return { status: "unreviewed" }
  // A forge may have squashed a series into one commit, which still has the trailers of the series.
  if (await hasMatchingDigest(cwd, commit)) return { status: claimedStatus }
  const series = await listCommits(cwd, commit.oid, getCommitCount(commit))
  const isLinear = series.every(({ parents }) => parents.length <= 1)
  return { status: isLinear && (await hasMatchingDigest(cwd, commit, series[0])) ? claimedStatus : "altered", series }
}

async function listRangeCommits(cwd: string, range: string): Promise<CommitInfo[]> {
  try {
    return await listCommits(cwd, range)
  } catch (error) {
    if (!(error instanceof GitError)) throw error
    throw new CodeforgeError("INVALID_RANGE", `Git cannot list the range ${range}.`, {
      hint: "Give a range such as origin/main..HEAD, and fetch both of its ends first.",
      details: [error.stderr.trim()],
      cause: error,
    })
  }
}

/** Compares each commit of `range`, oldest first, with what its trailers claim. */
export async function verifyRange(cwd: string, range: string): Promise<VerifiedCommit[]> {
  const commits = await listRangeCommits(cwd, range)
  // At the boundary of a shallow clone a commit looks like a root commit, and its ancestors would go unchecked.
  if (commits.some(({ parents }) => parents.length === 0) && (await isShallowRepository(cwd))) {
    throw new CodeforgeError("SHALLOW_CLONE", `The range ${range} extends past the history of this shallow clone.`, {
      hint: "Run `git fetch --unshallow`, or give actions/checkout `fetch-depth: 0`.",
    })
  }
  const seriesStatuses = new Map<ObjectId, CommitStatus>()
  const verifiedCommits = await pLimit(MAX_CONCURRENT_COMMITS).map(commits, async (commit) => {
    const { status, series = [] } = await verifyCommit(cwd, commit)
    for (const { oid } of series) seriesStatuses.set(oid, status)
    return { commit: commit.oid, subject: commit.subject, status }
  })
  // Only the last commit of a series has trailers.
  return verifiedCommits.map((verified) => {
    const seriesStatus = verified.status === "unreviewed" ? seriesStatuses.get(verified.commit) : undefined
    return { ...verified, status: seriesStatus ?? verified.status }
  })
}
