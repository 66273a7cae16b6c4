// Takes back a session's latest landing: moves the target back, or else makes its revert the session's change.
import {
  diffTrees,
  findBranchWorktree,
  findOperationInProgress,
  getBranchTip,
  getCommitTree,
  isOnRemote,
  listCommits,
  resolveRevision,
  restorePathsInTree,
  type Snapshot,
  snapshotCheckout,
} from "../git/index.ts"
import {
  captureWorktreeState,
  captureWorktreeStateIfPresent,
  filterStillUncommitted,
  type Landing,
  type LockedSession,
  rebaseChange,
  recordUserPrompt,
  setRevisions,
} from "../session/index.ts"
import { CodeforgeError, formatMessage, getPaths, joinParagraphs, lstatIfExists, type ObjectId } from "../util/index.ts"
import { acquireMergeLock, writeToCheckout } from "./land/transaction.ts"
import { findOverlappingPaths, findOverwrittenIgnoredFiles } from "./paths.ts"
import { formatDiffStat } from "./summary.ts"

/** A landing, and the current state of its target. */
interface UndoTarget extends Landing {
  /** The short id and the subject of `commit`. */
  readonly label: string
  readonly tip: ObjectId
  /** The user's working tree that has the target checked out, if there is one. */
  readonly directory?: string
  readonly snapshot?: Snapshot
}

function createNothingToUndoError(reason: string): CodeforgeError {
  return new CodeforgeError("NOTHING_TO_UNDO", `Nothing to undo: ${reason}.`, {
    hint: "To undo another commit, ask the agent to revert it.",
  })
}

async function assertNoOperationInProgress(directory: string): Promise<void> {
  const operation = await findOperationInProgress(directory)
  if (!operation) return
  const summary = `Not undone: a ${operation.name} is under way in ${directory}.`
  throw new CodeforgeError("GIT_OPERATION_IN_PROGRESS", summary, {
    hint: "Finish or abort it, then run /undo-merge again.",
  })
}

async function loadUndoTarget({ checkout, state }: LockedSession): Promise<UndoTarget> {
  const { landing } = state
  if (!landing) throw createNothingToUndoError("this chat has no landing to take back")
  const tip = await getBranchTip(checkout, landing.target)
  if (!tip) throw createNothingToUndoError(`the branch ${landing.target} no longer exists`)
  const shortId = landing.commit.slice(0, 7)
  if (!(await resolveRevision(checkout, `${landing.commit}^{commit}`))) {
    throw createNothingToUndoError(`the commit ${shortId} no longer exists`)
  }
  const [commit] = await listCommits(checkout, landing.commit, 1)
  const path = await findBranchWorktree(checkout, landing.target)
  const directory = path && lstatIfExists(path) ? path : undefined
  for (const worktree of new Set([checkout, directory ?? checkout])) await assertNoOperationInProgress(worktree)
  const snapshot = directory ? await snapshotCheckout(directory) : undefined
  return { ...landing, label: `${shortId} (${commit?.subject})`, tip, directory, snapshot }
}

/** Returns why the landing must stay in the target's history, or `undefined` if it need not. */
async function findRevertReason(cwd: string, undo: UndoTarget): Promise<string | undefined> {
  const { target, tip, commit, previousTip } = undo
  if (tip !== commit) return `${target} has moved since`
  const [firstCommit] = previousTip ? await listCommits(cwd, `${previousTip}..${commit}`) : []
  return (await isOnRemote(cwd, firstCommit?.oid ?? commit)) ? "it has been pushed" : undefined
}

function createHasChangeError(reason: string): CodeforgeError {
  return new CodeforgeError("SESSION_HAS_CHANGE", `Not undone: ${reason}.`, {
    hint: "Run /discard-session first. /restore-session brings that change back, here or in another chat.",
  })
}

/** Rebases the session's change onto the target, with the user's uncommitted edits if their checkout is on it. */
async function rebaseOntoUndoTarget(session: LockedSession, { target, tip }: UndoTarget): Promise<readonly string[]> {
  const { checkout } = session
  const snapshot = await captureWorktreeState(session)
  const checkoutSnapshot = await snapshotCheckout(checkout)
  const isOnTarget = checkoutSnapshot.branch === target
  return rebaseChange(session, {
    onto: { baseCommit: tip, baseTree: isOnTarget ? checkoutSnapshot.tree : await getCommitTree(checkout, tip) },
    snapshot,
    change: {
      target,
      includedUncommittedPaths: isOnTarget ? filterStillUncommitted(session.state, checkoutSnapshot) : {},
    },
  })
}

/** Throws if going from the tree `from` to the tree `to` would overwrite uncommitted or ignored files of the user's. */
async function assertNoUserFilesOverwritten(
  { directory, snapshot }: UndoTarget,
  { from, to }: { readonly from: ObjectId; readonly to: ObjectId },
): Promise<void> {
  if (!directory || !snapshot) return
  const entries = await diffTrees(directory, from, to)
  const dirtyPaths = findOverlappingPaths(getPaths(entries), snapshot.dirty)
  const details = [...dirtyPaths, ...findOverwrittenIgnoredFiles(directory, snapshot.ignored, entries)]
  if (details.length === 0) return
  const summary = "Not undone: it would overwrite your uncommitted or ignored files."
  throw new CodeforgeError("UNCOMMITTED_EDITS_OVERLAP", summary, {
    hint: "Stash or move them, then run /undo-merge again.",
    details,
  })
}

/** Moves the target and its working tree back to `previousTip`, and returns the landed change to the session. */
async function moveTargetBack(session: LockedSession, undo: UndoTarget, previousTip: ObjectId): Promise<string> {
  const { checkout } = session
  const { target, commit, label, directory, includedPaths } = undo
  if (session.hasChange && session.state.change.target !== target) {
    throw createHasChangeError(`the landing is on ${target}, and this chat has a change for another branch`)
  }
  const from = await getCommitTree(checkout, commit)
  const previousTree = await getCommitTree(checkout, previousTip)
  await assertNoUserFilesOverwritten(undo, { from, to: previousTree })
  await rebaseOntoUndoTarget(session, undo)

  // Files that came from the checkout may hold the user's own edits, so they stay there.
  const keptPaths = directory === checkout ? includedPaths : []
  session.update({ landing: session.state.landing && { ...session.state.landing, includedPaths: keptPaths } })
  const to = await restorePathsInTree(checkout, previousTree, { source: from, paths: keptPaths })
  const summary = `${label}; ${target} moved back to ${previousTip.slice(0, 7)}`
  const branch = { name: target, tip: commit, commit: previousTip }
  if (!(await writeToCheckout(session, { directory, from, to, branch, event: "undone", summary }))) {
    throw new CodeforgeError("CHECKOUT_CHANGED", `Not undone: ${target} has just moved.`, {
      hint: "Run /undo-merge again.",
    })
  }
  const { files } = session.state.change
  return joinParagraphs(
    `Undid ${label}: ${target} is back at ${previousTip.slice(0, 7)}.`,
    formatMessage(`The change is in this session again (${formatDiffStat(files)}):`, getPaths(files)),
    keptPaths.length > 0 &&
      formatMessage("These files stay in your checkout, uncommitted, as after /apply:", keptPaths),
  )
}

/** Makes the revert of the landing the session's change. `reason` says why the target cannot move back. */
async function prepareRevert(session: LockedSession, undo: UndoTarget, reason: string): Promise<string> {
  const { checkout } = session
  const { target, commit, previousTip, label } = undo
  if (session.hasChange) throw createHasChangeError(`${reason}, so it takes a revert, and this chat has another change`)
  // Opens the worktree and sets the target, so that the revert is a complete change as soon as it is stored.
  await rebaseOntoUndoTarget(session, undo)
  const baseTree = await getCommitTree(checkout, commit)
  await setRevisions(session, { baseCommit: commit, baseTree, workTree: await getCommitTree(checkout, previousTip) })
  const conflictedPaths = await rebaseOntoUndoTarget(session, undo)
  if (!session.hasChange && conflictedPaths.length === 0) {
    throw createNothingToUndoError(`${target} no longer has the edits of ${label}`)
  }
  recordUserPrompt(session, `Revert ${label}.`)
  session.recordAuditEvent("undone", `${label}; its revert is the session's change, since ${reason}`, { commit })
  const { files } = session.state.change
  return joinParagraphs(
    `${label} stays on ${target}, because ${reason}.`,
    formatMessage(`Its revert is now this session's change (${formatDiffStat(files)}):`, getPaths(files)),
    conflictedPaths.length > 0 &&
      formatMessage("It conflicts with later edits, for the coder to resolve:", conflictedPaths),
    "/merge reviews and lands it.",
  )
}

/** Runs the user's `/undo-merge`, and returns the text for the chat. */
export async function undoMerge(session: LockedSession): Promise<string> {
  if (!session.state.identity.isolated) {
    throw new CodeforgeError("SESSION_NOT_ISOLATED", "Not undone: this chat works directly in the checkout.", {
      hint: "Run /isolate on first.",
    })
  }
  const releaseMergeLock = await acquireMergeLock(session.repository)
  try {
    const undo = await loadUndoTarget(session)
    await captureWorktreeStateIfPresent(session)
    const reason = await findRevertReason(session.checkout, undo)
    if (!reason && undo.previousTip) return await moveTargetBack(session, undo, undo.previousTip)
    return await prepareRevert(session, undo, reason ?? `${undo.target} has no earlier commit`)
  } finally {
    await releaseMergeLock()
  }
}
