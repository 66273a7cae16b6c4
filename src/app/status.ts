// The status of sessions, as the sidebar, /sessions and `codeforge sessions` show it.

import pLimit from "p-limit"
import type { FileStat } from "../git/index.ts"
import { getOptionDescriptions } from "../merge/index.ts"
import { CHANGE_TARGET_KEY, findApprovals, findLatestReview, getOpenFindings } from "../review/index.ts"
import {
  type BranchTipCache,
  type DiscardedChange,
  isQuestionOutdated,
  listDiscardedChanges,
  predictTargetConflicts,
  type Repository,
  Session,
  type SessionState,
} from "../session/index.ts"
import { type Finding, logAndIgnore } from "../util/index.ts"

const MAX_CONCURRENT_PREDICTIONS = 4

/** The keys are those of `codeforge sessions --json`. */
export interface SessionStatus {
  readonly id: string
  readonly title: string
  /** The branch that the change will land on. */
  readonly target: string | undefined
  readonly state: "working" | "reviewing" | "approved" | "awaiting" | "discarded"
  /** The worktree's path; empty for a discarded change. */
  readonly worktree: string
  readonly files: readonly FileStat[]
  /** The stage of the running merge, such as "Review, round 2 of 3". */
  readonly stage?: string
  /** The paths with unresolved conflicts or, after `addTargetConflicts`, those that conflict with the target. */
  readonly conflicts?: readonly string[]
  /** The open findings of the change's latest review, if there are any. */
  readonly findings?: readonly Finding[]
  /** Why the latest merge failed, unless the change has been edited since. */
  readonly stopped?: string
  /** The pull request that `/merge --pr` opened for the change. */
  readonly pullRequest?: { readonly number: number; readonly url?: string }
  /** The pending question. */
  readonly decision?: {
    readonly id: string
    readonly question: string
    readonly options: readonly string[]
    /** What each option of a paused merge does. */
    readonly descriptions?: readonly string[]
    /** Whether the change has been edited since the question was asked. */
    readonly isOutdated: boolean
    /** An answer that was given outside the chat. The session applies it in its next turn. */
    readonly answer?: string
  }
}

/** Whether the latest review of the change is a code review that approves its current digest. */
function isApproved({ review, change }: SessionState): boolean {
  const latestReview = findLatestReview(review.records, CHANGE_TARGET_KEY)
  if (!latestReview?.profiles.includes("code")) return false
  return findApprovals([latestReview], change.digest ?? "").length > 0
}

function getDisplayState(state: SessionState, isMerging: boolean): SessionStatus["state"] {
  if (isMerging) return "reviewing"
  if (state.question) return "awaiting"
  return isApproved(state) ? "approved" : "working"
}

function getFailureReason({ merge, change }: SessionState, isMerging: boolean): string | undefined {
  if (merge.stage && !isMerging) return `Not merged: opencode stopped during the merge (${merge.stage}). Run /merge.`
  return merge.lastFailure?.digest === change.digest ? merge.lastFailure?.reason : undefined
}

function getQuestionStatus(state: SessionState): SessionStatus["decision"] {
  if (!state.question) return undefined
  const { id, text, options, answer } = state.question
  const descriptions = getOptionDescriptions(state.question)
  return {
    id,
    question: text,
    options,
    descriptions,
    isOutdated: isQuestionOutdated(state, state.question),
    answer: answer?.text,
  }
}

function toSessionStatus({ id, worktree, state, hasChange, isMerging }: Session): SessionStatus | undefined {
  if (!hasChange && !state.question && !isMerging) return undefined
  const { target, files, conflictedPaths } = state.change
  const findings = getOpenFindings(findLatestReview(state.review.records, CHANGE_TARGET_KEY))
  const { number, url } = state.merge.pullRequest ?? {}
  return {
    id,
    title: state.identity.title,
    target,
    state: getDisplayState(state, isMerging),
    worktree,
    files,
    stage: isMerging ? state.merge.stage : undefined,
    conflicts: conflictedPaths.length > 0 ? conflictedPaths : undefined,
    findings: findings.length > 0 ? findings : undefined,
    stopped: getFailureReason(state, isMerging),
    pullRequest: number === undefined ? undefined : { number, url },
    decision: getQuestionStatus(state),
  }
}

function toDiscardedStatus({ name, state }: DiscardedChange): SessionStatus {
  const { target, files } = state.change
  return { id: name, title: state.identity.title, target, files, state: "discarded", worktree: "" }
}

/** Whether the host session works in its own worktree, and not directly in the checkout. */
export function isIsolated(repository: Repository, hostSessionId: string): boolean {
  return new Session(repository, hostSessionId).state.identity.isolated
}

/**
 * Returns the stored status, or `undefined` if the session has no change, question or running merge. It reads one
 * record and does not run git, so it can be polled.
 */
export function getSessionStatus(repository: Repository, hostSessionId: string): SessionStatus | undefined {
  return toSessionStatus(new Session(repository, hostSessionId))
}

/** Returns the status of every session that has one, most recently active first, and then of each discarded change. */
export function listSessionStatuses(repository: Repository): SessionStatus[] {
  const sessions = Session.listAll(repository)
  sessions.sort((first, second) => second.state.identity.lastActiveAt - first.state.identity.lastActiveAt)
  const liveStatuses = sessions.flatMap((session) => toSessionStatus(session) ?? [])
  return [...liveStatuses, ...listDiscardedChanges(repository).map(toDiscardedStatus)]
}

/** Returns `status` with the conflicts that a merge would now meet on the target. Unlike the stored status, it runs git. */
export async function addTargetConflicts(
  repository: Repository,
  status: SessionStatus,
  branchTips?: BranchTipCache,
): Promise<SessionStatus> {
  const isIdle = status.state !== "discarded" && status.state !== "reviewing"
  const session = isIdle && !status.conflicts ? Session.load(repository, status.id) : undefined
  const conflicts =
    session && (await predictTargetConflicts(session, branchTips).catch(logAndIgnore("predict conflicts")))
  return conflicts?.length ? { ...status, conflicts } : status
}

/** As `listSessionStatuses`, with each session's conflicts with its target. */
export async function loadSessionStatuses(repository: Repository): Promise<SessionStatus[]> {
  const statuses = listSessionStatuses(repository)
  const branchTips: BranchTipCache = new Map()
  return pLimit(MAX_CONCURRENT_PREDICTIONS).map(statuses, (status) =>
    addTargetConflicts(repository, status, branchTips),
  )
}
