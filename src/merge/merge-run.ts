// The in-memory state of one running merge: its progress, its rounds and its position in the merge queue.

import type { CheckContext } from "../checks/index.ts"
import type { FileDiff } from "../git/index.ts"
import type { ReviewCoordinator, ReviewCriteria } from "../review/index.ts"
import type { LockedSession, PlannedCommit, Session } from "../session/index.ts"
import type { ReleaseLock, Settings } from "../storage/index.ts"
import { CodeforgeError, type Host, type ObjectId } from "../util/index.ts"
import type { MergeCandidate } from "./candidate.ts"
import type { CheckRun } from "./gate.ts"
import { acquireMergeLock } from "./land/transaction.ts"
import { CANCEL_HINT } from "./landing-hold.ts"
import type { MergeRequest } from "./request.ts"

const MAX_LOST_RACES = 10
/** After this many lost races a merge holds the merge lock through reviews and fixes, so that it cannot starve. */
const LOST_RACES_BEFORE_HOLDING_LOCK = 2

/** The services that a merge uses. */
export interface MergeContext {
  readonly session: Session
  readonly host: Host
  readonly reviewCoordinator: ReviewCoordinator
  readonly signal: AbortSignal
  /** The merge adds the host session ids of its running coders. Only they may edit files while it runs. */
  readonly coderIds: Set<string>
}

/** The text that precedes a merge's outcome, also if the merge throws. */
export interface MergeOutput {
  /** The report of the review that last opened or closed the gate. */
  reviewReport?: string
  readonly notes: string[]
}

/** One merge, from its request to its outcome. */
export interface MergeRun extends MergeContext {
  readonly session: LockedSession
  readonly request: MergeRequest
  readonly settings: Settings
  /** In ms since the epoch. Determines the merge's position in the queue. */
  readonly startedAt: number
  readonly output: MergeOutput
  /** Set while this merge holds the merge lock. */
  releaseMergeLock?: ReleaseLock
  /** How often the target moved between an approval and the landing. */
  lostRaceCount: number
  /** The latest verdict and the target's tip at that time. Cleared by the next fix, review or automatic edit. */
  lastVerdict?: { readonly targetTip: ObjectId | undefined; readonly isApproval: boolean }
  /** Set in a forced merge once the hooks have accepted and edited the change, so that they do not edit it forever. */
  skipsCommitHooks?: boolean
  /** The latest commit message from an approval. The review of a hook's edit may not provide one. */
  reviewerCommitMessage?: string
  /** The name of the check for each edit that joined the change since the checks last left it unchanged. */
  rewritingCheckNames: readonly string[]
  /** Set once foreign commits are dropped from the change, until the checks have passed without them. */
  mayNeedForeignCommits?: boolean
  /** The coder's final reply in the latest fix round. */
  coderReply?: string
}

/** A candidate, with the inputs of the gate that have been computed for it so far. */
export interface MergeAttempt extends MergeCandidate {
  readonly criteria: ReviewCriteria
  readonly diffs?: readonly FileDiff[]
  readonly checkRun?: CheckRun
  /** With `--no-squash`, the commits to land. The last one may lack edits that the agent has not committed. */
  readonly agentCommits?: readonly PlannedCommit[]
}

/** Stores `stage` as the merge's current step, and shows it in the chat. */
export function reportStage({ session, host }: MergeRun, stage: string): void {
  session.update({ merge: { stage } })
  host.showNotification(session.hostSessionId, `${stage}\n${CANCEL_HINT}`, "progress")
}

/** Returns the context for running checks in `run`. `formatStage` gives the progress message for a check's name. */
export function createCheckContext(run: MergeRun, formatStage: (name: string) => string): CheckContext {
  const { session, settings, signal, request, output } = run
  const onStart = (name: string): void => reportStage(run, formatStage(name))
  return {
    session,
    settings,
    signal,
    skippedNames: request.skipChecks,
    notes: output.notes,
    onStart,
    includesCommitHook: true,
  }
}

/** Returns the number of the current round, starting at 1. */
export function getCurrentRound({ session }: MergeRun): number {
  return session.state.merge.roundsUsed + 1
}

/** Counts the current round as used. `cause` is a phrase that says why the change did not land in it. */
export function consumeRound(run: MergeRun, cause: string): void {
  const round = getCurrentRound(run)
  const earlierCauses = run.session.state.merge.roundCauses?.filter((earlier) => earlier.round < round) ?? []
  run.session.update({ merge: { roundsUsed: round, roundCauses: [...earlierCauses, { round, cause }] } })
}

export function hasRoundsLeft(run: MergeRun): boolean {
  return getCurrentRound(run) <= run.settings.max_review_loops
}

/** Returns true if an approved change may land or be pushed without another command from the user. */
export function isLandingAuthorized({ session, request, settings }: MergeRun): boolean {
  if (request.dryRun || session.state.merge.isLandingHeld) return false
  return request.userAuthorized || settings.auto_merge
}

/** Waits for the merge lock, unless `run` already holds it. */
export async function joinMergeQueue(run: MergeRun): Promise<void> {
  run.releaseMergeLock ??= await acquireMergeLock(run.session.repository, {
    enqueuedAt: run.startedAt,
    signal: run.signal,
    onWait: () => reportStage(run, "Waiting in the merge queue"),
  })
}

/** Releases the merge lock, if `run` holds it. */
export async function leaveMergeQueue(run: MergeRun): Promise<void> {
  await run.releaseMergeLock?.()
  run.releaseMergeLock = undefined
}

/** Counts a move of the target. Throws past `MAX_LOST_RACES`, since the user's own commits bypass the queue. */
export function recordLostRace(run: MergeRun, { target }: MergeAttempt): void {
  run.lostRaceCount += 1
  if (run.lostRaceCount <= MAX_LOST_RACES) return
  throw new CodeforgeError("TARGET_KEEPS_MOVING", `Not merged: ${target} keeps moving before the change can land.`, {
    hint: `Run /merge again when nothing else is committing to ${target}.`,
  })
}

/**
 * Prepares for a review or a fix: clears `lastVerdict`, and releases the merge lock unless the merge has lost too many
 * races. `hasLostRace` is true if the step is needed because the target moved after an approval.
 */
export async function prepareForSubagent(run: MergeRun, attempt: MergeAttempt): Promise<{ hasLostRace: boolean }> {
  const hasLostRace = run.lastVerdict?.isApproval === true && run.lastVerdict.targetTip !== attempt.targetTip
  run.lastVerdict = undefined
  if (hasLostRace) recordLostRace(run, attempt)
  if (run.lostRaceCount < LOST_RACES_BEFORE_HOLDING_LOCK) await leaveMergeQueue(run)
  return { hasLostRace }
}
