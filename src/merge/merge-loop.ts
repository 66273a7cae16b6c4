// The merge loop: rebase the change, evaluate the gate, run the step that the gate requires, and repeat.

import { type CheckResult, getFailedChecks, runChecks } from "../checks/index.ts"
import { applyEntriesToTree } from "../git/index.ts"
import { readPlan } from "../knowledge/index.ts"
import { loadReviewCriteria, readDiffsWithRenames } from "../review/index.ts"
import { type ReviewRecord, setRevisions } from "../session/index.ts"
import { CodeforgeError, formatMessage, getPaths, isApproval } from "../util/index.ts"
import { findPauseReason } from "./blockers.ts"
import { rebaseOntoTarget } from "./candidate.ts"
import { planAgentCommits } from "./commit-series.ts"
import { ConcurrentReview } from "./concurrent-review.ts"
import { endDryRun } from "./dry-run.ts"
import { runFixRound } from "./fix-round.ts"
import { evaluateMergeGate, type GateResult, type MergeBlocker } from "./gate.ts"
import { commitChange } from "./land/commit.ts"
import { landCommit } from "./land/land-commit.ts"
import { endHeldMerge } from "./landing-hold.ts"
import {
  consumeRound,
  createCheckContext,
  getCurrentRound,
  hasRoundsLeft,
  isLandingAuthorized,
  joinMergeQueue,
  leaveMergeQueue,
  type MergeAttempt,
  type MergeRun,
  prepareForSubagent,
  recordLostRace,
  reportStage,
} from "./merge-run.ts"
import { formatOutOfRounds, formatSkipHint, pauseMerge } from "./pause.ts"
import { publishPullRequest } from "./pull-request.ts"
import type { MergeOutcome } from "./request.ts"
import { type EndedReview, resetReviewState, runReviewers, storeVerdict } from "./review-round.ts"
import { assertWithinSelection } from "./selection.ts"
import {
  formatApprovedSummary,
  formatCandidateNotes,
  getBlockerDetails,
  getRoundCause,
  getUnfixedDetails,
} from "./summary.ts"

/** A formatter may need a second pass before its output is stable. */
const MAX_CONSECUTIVE_REWRITES = 2

/** What the loop does after a step. */
type Transition =
  /** The change or the target may differ now. The results in `previous` are reused if neither does. */
  | { readonly next: "rebase"; readonly previous?: MergeAttempt }
  | { readonly next: "evaluate"; readonly attempt: MergeAttempt }
  | { readonly next: "pause"; readonly reason: string }
  | { readonly next: "end"; readonly outcome: MergeOutcome }

/** Runs the loop until the change lands, is pushed or approved, or the merge pauses. Throws if it cannot go on. */
export async function runMergeLoop(run: MergeRun): Promise<MergeOutcome> {
  try {
    if (run.request.force && !run.request.pr) await joinMergeQueue(run)
    let attempt = await runRebaseStep(run)
    // After the rebase, so that a merge that fails its preconditions dismisses no rejection.
    if (run.request.resetReviewState) resetReviewState(run)
    while (true) {
      run.signal.throwIfAborted()
      const transition = await runRequiredStep(run, attempt)
      if (transition.next === "end") return transition.outcome
      run.signal.throwIfAborted()
      if (transition.next === "pause") {
        const { reason } = transition
        return await (run.request.dryRun ? endDryRun(run, attempt, reason) : pauseMerge(run, reason))
      }
      attempt = transition.next === "rebase" ? await runRebaseStep(run, transition.previous) : transition.attempt
    }
  } finally {
    await leaveMergeQueue(run)
  }
}

/** Rebases the change onto the target's tip, and loads the criteria for its review. */
async function runRebaseStep(run: MergeRun, previous?: MergeAttempt): Promise<MergeAttempt> {
  const { session, host, request } = run
  const candidate = await rebaseOntoTarget(session, request)
  run.output.notes.push(...formatCandidateNotes(candidate, session.state))
  run.mayNeedForeignCommits ||= candidate.foreignCommits.length > 0

  const { change } = candidate
  const isUnchanged = previous?.change.from === change.from && previous.change.to === change.to
  const reusable = isUnchanged ? previous : undefined
  const agentCommits = request.noSquash ? (reusable?.agentCommits ?? (await planAgentCommits(run, change))) : undefined
  const { planId } = session.state.change
  if (request.force) {
    const plan = planId ? readPlan(session.repository.stateDirectory, planId) : undefined
    return { ...candidate, agentCommits, criteria: { profiles: [], warnings: [], plan } }
  }
  const criteria = await loadReviewCriteria(session, host, { planId, change })
  return { ...candidate, agentCommits, criteria, diffs: reusable?.diffs, checkRun: reusable?.checkRun }
}

function evaluateGate({ session, request }: MergeRun, attempt: MergeAttempt): GateResult {
  const reviews = session.state.review.records
  return evaluateMergeGate({ ...attempt, sessionChange: attempt.change, reviews, isForced: request.force === true })
}

/** Evaluates the gate, and runs the step for its first unmet requirement, or lands the change if there is none. */
function runRequiredStep(run: MergeRun, attempt: MergeAttempt): Promise<Transition> {
  const gate = evaluateGate(run, attempt)
  switch (gate.status) {
    case "unchecked":
      return runCheckStep(run, attempt)
    case "unreviewed":
      if (gate.staleReason) run.output.notes.push(`${gate.staleReason} It was reviewed again.`)
      return runReviewStep(run, attempt)
    case "conflicted":
    case "failing":
      return runFixStep(run, attempt, gate)
    case "rejected":
      run.output.reviewReport = gate.rejection.report
      return runFixStep(run, attempt, gate)
    case "approved":
      run.output.reviewReport = gate.approval.report
      run.lastVerdict = { targetTip: attempt.targetTip, isApproval: true }
      run.reviewerCommitMessage = gate.approval.commitMessage?.trim() || run.reviewerCommitMessage
      return runLandStep(run, attempt, gate.approval)
    case "forced":
      return runLandStep(run, attempt, undefined)
  }
}

/** Returns true if passing checks would lead straight to a review: one that is needed, and ends no round or race. */
function isReviewNext(run: MergeRun, attempt: MergeAttempt): boolean {
  const gate = evaluateGate(run, { ...attempt, checkRun: { tree: attempt.change.to, results: [] } })
  return gate.status === "unreviewed" && !run.lastVerdict && hasRoundsLeft(run)
}

/** Runs the checks. If they take long and a review is next, that runs beside them. */
async function runCheckStep(run: MergeRun, uncheckedAttempt: MergeAttempt): Promise<Transition> {
  const { change } = uncheckedAttempt
  const diffs = await readDiffsWithRenames(run.session.checkout, change)
  const concurrentReview = new ConcurrentReview(run, { ...uncheckedAttempt, diffs })
  const context = {
    ...createCheckContext(run, (name) => `Running the check "${name}"`),
    ...(isReviewNext(run, uncheckedAttempt) && concurrentReview.checkCallbacks),
  }
  const { results, ended } = await concurrentReview.waitForResults(runChecks(context, change, diffs))
  const rewritingCheck = results.find(({ edits }) => edits)
  const attempt = { ...uncheckedAttempt, diffs, checkRun: { tree: change.to, results } }
  const transition = ended ? await handleEndedReview(run, attempt, ended) : ({ next: "evaluate", attempt } as const)
  if (rewritingCheck) return addCheckEdits(run, rewritingCheck)
  run.rewritingCheckNames = []
  if (getFailedChecks(results).length === 0) run.mayNeedForeignCommits = false
  return transition
}

/** Adds a check's edits to the change, or pauses if that check never stops editing. */
async function addCheckEdits(run: MergeRun, { name, edits = [] }: CheckResult): Promise<Transition> {
  const paths = getPaths(edits)
  assertWithinSelection(run.request, { paths, author: `the check "${name}"` })
  const rewriteCount = run.rewritingCheckNames.filter((earlierName) => earlierName === name).length
  if (rewriteCount >= MAX_CONSECUTIVE_REWRITES) {
    const summary = `Paused: the check "${name}" rewrites these files every time it runs.`
    return { next: "pause", reason: formatMessage(summary, paths, formatSkipHint(run, [name])) }
  }
  const { checkout, revisions } = run.session
  const workTree = await applyEntriesToTree(checkout, revisions.workTree, edits)
  await setRevisions(run.session, { ...revisions, workTree })
  run.rewritingCheckNames = [...run.rewritingCheckNames, name]
  run.lastVerdict = undefined
  run.output.notes.push(
    formatMessage(`The check "${name}" rewrote these files, and its edits joined the change:`, paths),
  )
  return { next: "rebase" }
}

async function runReviewStep(run: MergeRun, attempt: MergeAttempt): Promise<Transition> {
  const hadVerdict = run.lastVerdict !== undefined
  const { hasLostRace } = await prepareForSubagent(run, attempt)
  const wasEditedDuringReview = hadVerdict && !hasLostRace
  if (wasEditedDuringReview) {
    const cause = "the change or its plan was edited during the review"
    if (run.request.dryRun) return { next: "pause", reason: `Not approved: ${cause}.` }
    consumeRound(run, cause)
  }
  if (!hasRoundsLeft(run)) return { next: "pause", reason: formatOutOfRounds(run, []) }
  return handleEndedReview(run, attempt, await runReviewers(run, attempt))
}

/** Stores the verdict. The change may have been edited during the review, so the gate is evaluated after a rebase. */
async function handleEndedReview(run: MergeRun, attempt: MergeAttempt, ended: EndedReview): Promise<Transition> {
  const { verdict } = await storeVerdict(run, ended)
  run.lastVerdict = { targetTip: attempt.targetTip, isApproval: isApproval(verdict) }
  if (isApproval(verdict) && isLandingAuthorized(run) && !run.request.pr) await joinMergeQueue(run)
  return { next: "rebase", previous: attempt }
}

async function runFixStep(run: MergeRun, attempt: MergeAttempt, blocker: MergeBlocker): Promise<Transition> {
  if (run.request.force) {
    throw new CodeforgeError("UNRESOLVED_CONFLICT", "Not merged: even --force never lands a conflict.", {
      hint: "Have the agent resolve it, or run /merge.",
      details: getBlockerDetails(blocker),
    })
  }
  const { hasLostRace } = await prepareForSubagent(run, attempt)
  const reason = await findPauseReason(run, attempt, blocker)
  if (reason) return { next: "pause", reason }
  if (run.request.dryRun) {
    return {
      next: "pause",
      reason: formatMessage("A merge would have the coder fix this:", getBlockerDetails(blocker)),
    }
  }

  const round = getCurrentRound(run)
  // A blocker that another landing caused in an approved change consumes no round.
  if (!hasLostRace) {
    consumeRound(run, getRoundCause(blocker))
    if (!hasRoundsLeft(run)) {
      return { next: "pause", reason: formatOutOfRounds(run, getUnfixedDetails(blocker, run.coderReply)) }
    }
  }
  const { changedPaths, reply } = await runFixRound(run, { attempt, blocker, round })
  run.coderReply = reply
  // A check may pass without an edit, as after an install. A rejection applies until the content changes.
  if (changedPaths.length > 0 || blocker.status !== "rejected") return { next: "rebase" }
  return {
    next: "pause",
    reason: formatMessage("Paused: the coder changed nothing.", getUnfixedDetails(blocker, reply)),
  }
}

/** Commits the change, then lands the commit or publishes it. `approval` is `undefined` in a forced merge. */
async function runLandStep(
  run: MergeRun,
  attempt: MergeAttempt,
  approval: ReviewRecord | undefined,
): Promise<Transition> {
  const { session, request } = run
  if (run.request.dryRun) return { next: "end", outcome: await endDryRun(run, attempt) }
  if (session.state.merge.isLandingHeld) {
    return { next: "end", outcome: endHeldMerge(session.state, { isForced: !approval }) }
  }
  if (!isLandingAuthorized(run)) {
    return { next: "end", outcome: { status: "approved", text: formatApprovedSummary(session.state) } }
  }
  if (!request.pr && !run.releaseMergeLock) {
    // The target may move while this merge waits for the lock.
    await joinMergeQueue(run)
    return { next: "rebase", previous: attempt }
  }

  reportStage(run, request.pr ? "Pushing" : "Landing")
  const result = await commitChange(run, attempt, approval)
  if (result.status === "rewritten") return handleHookEdits(run, result.paths, result.didHooksPass)
  // The user may have stopped the merge while the commit hooks ran.
  if (run.signal.aborted || !isLandingAuthorized(run)) return { next: "rebase", previous: attempt }
  const { commit } = result
  if (request.pr) {
    const text = await publishPullRequest(run, { attempt, commit, approval })
    session.update({ merge: { roundsUsed: 0 } })
    return { next: "end", outcome: { status: "done", text } }
  }
  const text = await landCommit(run, { attempt, commit, trailers: result.trailers, approval })
  if (text !== undefined) return { next: "end", outcome: { status: "merged", text } }
  recordLostRace(run, attempt)
  return { next: "rebase", previous: attempt }
}

/** A hook's edits to `paths` have joined the change, so it needs another round, unless it is forced and the hooks passed. */
function handleHookEdits(run: MergeRun, paths: readonly string[], didHooksPass: boolean): Transition {
  assertWithinSelection(run.request, { paths, author: "a commit hook" })
  run.lastVerdict = undefined
  run.output.notes.push(formatMessage("A commit hook rewrote these files, and its edits joined the change:", paths))
  if (run.request.force && didHooksPass && !run.skipsCommitHooks) {
    run.skipsCommitHooks = true
    return { next: "rebase" }
  }
  consumeRound(run, "a commit hook rewrote files")
  return hasRoundsLeft(run) ? { next: "rebase" } : { next: "pause", reason: formatOutOfRounds(run, paths) }
}
