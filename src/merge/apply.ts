// Copies pending changes into the checkout without committing them.
import { runChecks } from "../checks/index.ts"
import { readFileDiffs, snapshotCheckout } from "../git/index.ts"
import { loadReviewCriteria } from "../review/index.ts"
import {
  backUpOverwrittenEdits,
  filterChange,
  findUnresolvedConflicts,
  getPendingChange,
  getSessionChange,
  type LockedSession,
  type Session,
  syncFromCheckout,
} from "../session/index.ts"
import { readSettings, SETTINGS_FILE } from "../storage/index.ts"
import {
  type Change,
  CodeforgeError,
  formatCount,
  formatMessage,
  getPaths,
  type Host,
  joinParagraphs,
} from "../util/index.ts"
import { evaluateMergeGate, type GateInput } from "./gate.ts"
import { acquireMergeLock, writeToCheckout } from "./land/transaction.ts"
import { findOverwrittenIgnoredFiles, selectPaths } from "./paths.ts"
import { formatOpenQuestion } from "./questions.ts"
import { getBlockerDetails } from "./summary.ts"

/** Settings and profiles are read from the checkout, so applying one would let a session configure its own gate. */
function isGateConfiguration(path: string): boolean {
  return path.toLowerCase() === SETTINGS_FILE || /^review-profiles\//i.test(path)
}

/** Returns the gate's inputs that come from the session. Throws if `change` is empty or configures the gate. */
async function loadGateInput(session: Session, change: Change): Promise<Omit<GateInput, "criteria" | "isForced">> {
  if (change.entries.length === 0) {
    throw new CodeforgeError("NOTHING_TO_APPLY", "Nothing to apply: the checkout has all that this session has.", {
      hint: "Ask for a change first.",
    })
  }
  const paths = new Set(getPaths(change.entries))
  const configurationPaths = [...paths].filter(isGateConfiguration)
  if (configurationPaths.length > 0) {
    const summary = "Not applied: these files configure the checks or the review, so they can only land by /merge."
    throw new CodeforgeError("GATE_CONFIGURATION_PROTECTED", summary, {
      hint: "Name the other files.",
      details: configurationPaths,
    })
  }
  const sessionChange = await getSessionChange(session)
  const conflictedPaths = (await findUnresolvedConflicts(session, sessionChange)).filter((path) => paths.has(path))
  return { change, sessionChange, conflictedPaths, reviews: session.state.review.records }
}

function assertGateOpen(input: GateInput): void {
  const gate = evaluateMergeGate(input)
  if (gate.status === "approved" || gate.status === "forced") return
  if (gate.status === "unchecked" || gate.status === "unreviewed") {
    const summary = "Not applied: exactly this set of pending changes has no approval."
    throw new CodeforgeError("APPLY_NOT_APPROVED", summary, {
      hint: "Have the reviewer review these ids, then apply the same ids. Only the user can skip that, with /apply.",
      details: gate.status === "unreviewed" && gate.staleReason ? [gate.staleReason] : [],
    })
  }
  throw new CodeforgeError("APPLY_BLOCKED", "Not applied: this must be fixed first.", {
    hint: "Fix it in the session, then try again.",
    details: getBlockerDetails(gate),
  })
}

/** Throws if the checkout is not on the change's target, or has ignored files that `change` would overwrite. */
async function assertCheckoutWritable({ checkout, state }: Session, change: Change): Promise<void> {
  const { branch, ignored } = await snapshotCheckout(checkout)
  const { target } = state.change
  if (branch !== target) {
    const summary = `Not applied: this change is for ${target ?? "no branch"}, and the checkout is on ${branch ?? "none"}.`
    throw new CodeforgeError("CHECKOUT_NOT_ON_TARGET", summary, { hint: "Switch back first." })
  }
  const ignoredPaths = findOverwrittenIgnoredFiles(checkout, ignored, change.entries)
  if (ignoredPaths.length > 0) {
    const summary = "Not applied: it would overwrite ignored files in the checkout."
    throw new CodeforgeError("IGNORED_FILES_OVERLAP", summary, {
      hint: "Move them away first.",
      details: ignoredPaths,
    })
  }
}

/** Writes `input.change` to the checkout if the gate is open, and returns the text for the chat. */
async function copyToCheckout(session: LockedSession, input: GateInput): Promise<string> {
  assertGateOpen(input)
  const { from, to, entries } = input.change
  const paths = getPaths(entries)
  const reviewStatus = input.isForced ? "unreviewed" : "approved"
  const releaseMergeLock = await acquireMergeLock(session.repository)
  try {
    await assertCheckoutWritable(session, input.change)
    const overwrittenEditsNotice = await backUpOverwrittenEdits(session, from, to)
    const summary = `${reviewStatus}, trees ${from.slice(0, 12)} to ${to.slice(0, 12)}: ${paths.join(", ")}`
    await writeToCheckout(session, { directory: session.checkout, from, to, event: "applied", summary })
    const text = formatMessage(
      `Applied ${formatCount(paths.length, "file")} to the checkout, uncommitted and ${reviewStatus}:`,
      paths,
      "The next /merge reviews and commits them, with any edits that you make to them.",
    )
    return joinParagraphs(text, overwrittenEditsNotice)
  } finally {
    await releaseMergeLock()
  }
}

/**
 * Runs the user's `/apply`: copies `paths`, or the whole change if there are none, without checks or review. Returns
 * the text for the chat.
 */
export async function applyUnreviewedChanges(session: LockedSession, paths: readonly string[]): Promise<string> {
  await syncFromCheckout(session)
  const pendingChange = await getPendingChange(session)
  const selectedPaths = new Set(selectPaths(getPaths(pendingChange.entries), paths, "changed by this session"))
  const change = await filterChange(session.checkout, pendingChange, ({ path }) => selectedPaths.has(path))
  const input = await loadGateInput(session, change)
  return copyToCheckout(session, { ...input, criteria: { profiles: [], warnings: [] }, isForced: true })
}

export interface ApplyOptions {
  readonly host: Host
  /** The ids of the pending changes to apply. An empty list selects all of them. */
  readonly ids: readonly string[]
  /** Aborts the checks. */
  readonly signal: AbortSignal
}

/**
 * Runs an agent's apply, which needs an approval of exactly the selected files and passing checks. Returns the text
 * for the model.
 */
export async function applyApprovedChanges(
  session: LockedSession,
  { host, ids, signal }: ApplyOptions,
): Promise<string> {
  const settings = readSettings(session.checkout)
  await syncFromCheckout(session)
  const { question } = session.state
  if (question?.pausedMerge) {
    throw new CodeforgeError("MERGE_PAUSED", "Not applied: the merge is paused for the user.", {
      hint: formatOpenQuestion(session, question),
    })
  }
  const change = await getPendingChange(session, ids)
  const criteria = await loadReviewCriteria(session, host, { planId: session.state.change.planId, change })
  const input = { ...(await loadGateInput(session, change)), criteria, isForced: false }
  // Checks are slow, so every other requirement is tested first.
  assertGateOpen({ ...input, checkRun: { tree: change.to, results: [] } })
  const results = await runChecks({ session, settings, signal }, change, await readFileDiffs(session.checkout, change))
  return copyToCheckout(session, { ...input, checkRun: { tree: change.to, results } })
}
