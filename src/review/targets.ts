import { runChecks } from "../checks/index.ts"
import { connectForge, fetchPullRequest } from "../forge/index.ts"
import { computeChange, diffTrees, type FileDiff } from "../git/index.ts"
import {
  captureWorktreeState,
  getPendingChange,
  getSessionChange,
  type LockedSession,
  rebaseChange,
  type Session,
} from "../session/index.ts"
import { readSettings, type Settings } from "../storage/index.ts"
import {
  type Change,
  CodeforgeError,
  computeSha256,
  formatCount,
  getPaths,
  getPendingChangeId,
  type Host,
  toSingleLine,
} from "../util/index.ts"
import { parsePullRepository, type ReviewDirective } from "./directive.ts"
import { readDiffsWithRenames } from "./read-diffs.ts"
import { CHANGE_TARGET_KEY, getPlanTargetKey } from "./records.ts"
import {
  loadReviewCriteria,
  type ReviewContext,
  type ReviewCriteria,
  type ReviewedCode,
  type ReviewTarget,
} from "./review-context.ts"

type CodeTarget = ReviewTarget & { readonly code: ReviewedCode }

const DECISION_HASH_LENGTH = 12

function createNothingToReviewError(reason: string): CodeforgeError {
  return new CodeforgeError("NOTHING_TO_REVIEW", `There is nothing to review: ${reason}. No reviewer was called.`, {
    hint: "Ask again once there is a change.",
  })
}

/** Returns the target for a review of `change`, the session's whole change. */
export function createSessionTarget(session: Session, change: Change, diffs: readonly FileDiff[]): CodeTarget {
  return {
    mode: "session",
    key: CHANGE_TARGET_KEY,
    digest: change.digest,
    label: `the session's change, ${formatCount(change.entries.length, "file")}`,
    ids: [`session:${session.hostSessionId}`],
    code: { change, diffs, allFileIds: change.entries.map(getPendingChangeId) },
  }
}

function createDecisionTarget(text: string): ReviewTarget {
  const key = `decision:${computeSha256(toSingleLine(text)).slice(0, DECISION_HASH_LENGTH)}`
  return { mode: "decision", key, digest: key, label: "a decision", ids: [key] }
}

function createPlanTarget(planId: string, { planDigest, spec }: ReviewCriteria): ReviewTarget {
  const key = getPlanTargetKey(planId)
  return { mode: "plan", key, digest: computeSha256(`${planDigest} ${spec?.digest}`), label: planId, ids: [key] }
}

/** Captures the worktree, and returns the target for the session's whole change or for the requested pending changes. */
async function captureChangeTarget(session: LockedSession, { mode, pendingIds }: ReviewDirective): Promise<CodeTarget> {
  if (!session.state.identity.isolated) {
    throw createNothingToReviewError("this chat works in the checkout (/isolate off), and has no change")
  }
  const snapshot = await captureWorktreeState(session)
  const { baseCommit, baseTree } = session.revisions
  await rebaseChange(session, { onto: { baseCommit, baseTree }, snapshot })
  const sessionChange = await getSessionChange(session)
  const change = mode === "session" ? sessionChange : await getPendingChange(session, pendingIds)
  if (change.entries.length === 0) throw createNothingToReviewError("this session has changed nothing")
  const diffs = await readDiffsWithRenames(session.checkout, change)
  if (mode === "session") return createSessionTarget(session, change, diffs)
  return {
    mode: "pending",
    key: CHANGE_TARGET_KEY,
    digest: change.digest,
    label: formatCount(change.entries.length, "pending change"),
    ids: change.entries.map(getPendingChangeId),
    code: { change, diffs, allFileIds: sessionChange.entries.map(getPendingChangeId) },
  }
}

/** Returns the paths of the session's change that `/merge --only` or a choice of pending changes leaves out of `target`. */
export async function findUnselectedPaths({ session, target }: ReviewContext): Promise<Set<string>> {
  if (target.key !== CHANGE_TARGET_KEY || !target.code) return new Set()
  const { change, allFileIds } = target.code
  const { excluded } = session.state.change
  if (!excluded && change.entries.length === allFileIds.length) return new Set()
  const { baseTree, workTree } = excluded?.whole ?? session.revisions
  const paths = new Set(getPaths(await diffTrees(session.checkout, baseTree, workTree)))
  for (const { path } of change.entries) paths.delete(path)
  return paths
}

/** Fetches the pull request `pullNumber` and returns its target. It is never checked out, so its code never runs. */
export async function loadPullRequestTarget(
  { checkout }: Session,
  settings: Settings,
  { pullNumber = 0, pullRepository }: ReviewDirective,
): Promise<CodeTarget> {
  const forge = await connectForge(checkout, settings.forge)
  const { pullRequest, base, head } = await fetchPullRequest(checkout, forge, pullNumber)
  if (pullRepository && pullRepository !== parsePullRepository(pullRequest.url, pullNumber)) {
    const summary = `That pull request belongs to another repository, ${pullRepository}. No reviewer was called.`
    throw new CodeforgeError("NOTHING_TO_REVIEW", summary, {
      hint: `Review it in a clone of that repository. For ${pullRequest.url}, give pr_number=${pullNumber} without the URL.`,
    })
  }
  const change = await computeChange(checkout, base, head)
  if (change.entries.length === 0) throw createNothingToReviewError(`pull request #${pullNumber} changes nothing`)
  return {
    mode: "pull",
    key: `pull:${pullNumber}`,
    digest: change.digest,
    label: `pull request #${pullNumber}, ${JSON.stringify(toSingleLine(pullRequest.title))}`,
    ids: [],
    pullRequest: { number: pullNumber, description: pullRequest.body },
    code: { change, diffs: await readDiffsWithRenames(checkout, change), allFileIds: [] },
  }
}

/** Loads the inputs of a review that is started outside a merge. For the session's own change, runs the checks. */
export async function loadReviewContext(
  session: Session,
  host: Host,
  directive: ReviewDirective,
): Promise<ReviewContext> {
  const { mode, profileSelector, text: note } = directive
  const settings = readSettings(session.checkout)
  const baseContext = { session, settings, note, checks: [] }
  const loadCriteria = (planId?: string, change?: Change): Promise<ReviewCriteria> =>
    loadReviewCriteria(session, host, { profileSelector, planId, change })

  if (mode === "decision") return { ...baseContext, target: createDecisionTarget(note), criteria: await loadCriteria() }
  if (mode === "pull") {
    const target = await loadPullRequestTarget(session, settings, directive)
    return { ...baseContext, target, criteria: await loadCriteria(directive.planId, target.code.change) }
  }
  const planId = directive.planId ?? session.state.change.planId
  if (mode === "plan") {
    if (!planId) {
      throw new CodeforgeError("NOTHING_TO_REVIEW", "There is no plan to review. No reviewer was called.", {
        hint: "Name one with plan_id=<id>.",
      })
    }
    const criteria = await loadCriteria(planId)
    return { ...baseContext, target: createPlanTarget(planId, criteria), criteria }
  }
  return session.withLock(async (lockedSession) => {
    const target = await captureChangeTarget(lockedSession, directive)
    const { change, diffs } = target.code
    const criteria = await loadCriteria(planId, change)
    const onStart = (name: string): void =>
      host.showNotification(session.hostSessionId, `Running the check "${name}" for the review`, "progress")
    const checks = await runChecks({ session: lockedSession, settings, onStart }, change, diffs)
    return { ...baseContext, target, criteria, checks }
  })
}
