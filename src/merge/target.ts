import {
  findBranchWorktree,
  findOperationInProgress,
  getBranchTip,
  type Snapshot,
  snapshotCheckout,
} from "../git/index.ts"
import type { Session } from "../session/index.ts"
import { CodeforgeError, isWithin, lstatIfExists, type ObjectId } from "../util/index.ts"
import type { MergeRequest } from "./request.ts"

/** The branch that a merge lands on. */
export interface MergeTarget {
  /** The branch's name. */
  readonly target: string
  /** `undefined` if the branch has no commits yet. */
  readonly targetTip: ObjectId | undefined
  /** The user's working tree that has the branch checked out, if there is one. */
  readonly targetWorktree?: { readonly path: string; readonly snapshot: Snapshot }
}

/** Throws if a git operation such as a rebase is in progress on `target` in the working tree `directory`. */
async function assertNoOperationInProgress(directory: string, target: string, isOnTarget: boolean): Promise<void> {
  const operation = await findOperationInProgress(directory)
  if (!operation || (!isOnTarget && operation.branch !== target)) return
  const summary = `Not merged: a ${operation.name} is under way in ${directory}.`
  throw new CodeforgeError("GIT_OPERATION_IN_PROGRESS", summary, {
    hint: "Finish or abort it, then run /merge again.",
  })
}

function createNotOnTargetError(target: string | undefined, currentBranch: string | undefined): CodeforgeError {
  const targetDescription = target ? `this change is for ${target}` : "this change began on no branch"
  const commands = [target, currentBranch].filter(Boolean).map((branch) => `/merge --into ${branch}`)
  const summary = `Not merged: ${targetDescription}, and your checkout is on ${currentBranch ?? "no branch"}.`
  return new CodeforgeError("CHECKOUT_NOT_ON_TARGET", summary, {
    hint: `Choose with ${commands.join(" or ") || "/merge --into <branch>"}.`,
  })
}

/**
 * Returns the branch that `request` merges into. Throws if it cannot be updated, or if the checkout is on another
 * branch and `request` has neither `into` nor `pr`.
 */
export async function resolveMergeTarget(
  session: Session,
  request: MergeRequest,
  checkoutSnapshot: Snapshot,
): Promise<MergeTarget> {
  const { checkout } = session
  const target = request.into ?? session.state.change.target
  if (!target) throw createNotOnTargetError(target, checkoutSnapshot.branch)
  const isOnTarget = checkoutSnapshot.branch === target
  if (!request.pr) await assertNoOperationInProgress(checkout, target, isOnTarget)
  if (isOnTarget) {
    return { target, targetTip: checkoutSnapshot.head, targetWorktree: { path: checkout, snapshot: checkoutSnapshot } }
  }
  if (!request.into && !request.pr) throw createNotOnTargetError(target, checkoutSnapshot.branch)

  const [targetTip, path] = await Promise.all([getBranchTip(checkout, target), findBranchWorktree(checkout, target)])
  if (!targetTip) {
    throw new CodeforgeError("INVALID_TARGET", `Not merged: there is no branch named ${target}.`, {
      hint: "Create it, or name another with /merge --into.",
    })
  }
  if (request.pr || !path || !lstatIfExists(path)) return { target, targetTip }
  if (isWithin(session.repository.dataDirectory, path)) {
    throw new CodeforgeError("INVALID_TARGET", `Not merged: ${target} is checked out in a session's worktree.`, {
      hint: "Name another branch with /merge --into.",
      details: [path],
    })
  }
  await assertNoOperationInProgress(path, target, true)
  return { target, targetTip, targetWorktree: { path, snapshot: await snapshotCheckout(path) } }
}
