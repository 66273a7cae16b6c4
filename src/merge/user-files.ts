// The user's uncommitted and ignored files in a merge: which belong to the change, and which it must not overwrite.
import {
  includeCaseAliases,
  listUncommittedEntries,
  restorePathsInTree,
  type Snapshot,
  snapshotCheckout,
} from "../git/index.ts"
import { filterStillUncommitted, type IncludedUncommittedPaths, type Session } from "../session/index.ts"
import {
  type Change,
  CodeforgeError,
  type DiffEntry,
  formatFileVersion,
  getPaths,
  type ObjectId,
} from "../util/index.ts"
import { createPathMatcher, findOverlappingPaths, findOverwrittenIgnoredFiles, selectPaths } from "./paths.ts"
import { formatMergeCommand, type MergeRequest } from "./request.ts"
import type { MergeTarget } from "./target.ts"

const MAX_PATHS_IN_HINT = 6

/** Throws if an applied file has edits of the user's, which a pull request must not publish. */
async function assertAppliedFilesUnedited(
  cwd: string,
  checkoutSnapshot: Snapshot,
  appliedPaths: IncludedUncommittedPaths,
): Promise<void> {
  const uncommittedEntries = await listUncommittedEntries(cwd, checkoutSnapshot.head, checkoutSnapshot.tree)
  const editedEntries = uncommittedEntries.filter(
    ({ path, after }) => Object.hasOwn(appliedPaths, path) && appliedPaths[path]?.version !== formatFileVersion(after),
  )
  if (editedEntries.length === 0) return
  throw new CodeforgeError("PUSH_PUBLISHES_USER_EDITS", "Not pushed: the change includes your uncommitted edits.", {
    hint: "Commit them first, or land the change locally with /merge.",
    details: getPaths(editedEntries),
  })
}

/**
 * Throws if a path of `--with-mine` selects no uncommitted file. This applies only when the user has just typed it:
 * they may commit the file during the merge or its pause.
 */
export async function assertWithMinePathsUncommitted(
  { checkout }: Session,
  { withMine, isResumed }: MergeRequest,
): Promise<void> {
  if (!withMine?.length || isResumed) return
  selectPaths((await snapshotCheckout(checkout)).dirty, withMine, "uncommitted files of yours")
}

export interface IncludedPathsOptions {
  readonly request: MergeRequest
  readonly checkoutSnapshot: Snapshot
  /** Whether the checkout is on the merge's target branch. */
  readonly isOnTarget: boolean
}

/** Returns the checkout's uncommitted files that belong to the change: applied earlier, or named by `--with-mine`. */
export async function resolveIncludedPaths(
  session: Session,
  { request, checkoutSnapshot, isOnTarget }: IncludedPathsOptions,
): Promise<IncludedUncommittedPaths> {
  const previousPaths = Object.entries(filterStillUncommitted(session.state, checkoutSnapshot))
  const appliedPaths = Object.fromEntries(previousPaths.filter(([, { source }]) => source === "applied"))
  if (request.pr) await assertAppliedFilesUnedited(session.checkout, checkoutSnapshot, appliedPaths)
  if (!request.withMine) return appliedPaths
  if (!isOnTarget) {
    const summary = "Not merged: --with-mine needs your checkout to be on the target."
    throw new CodeforgeError("CHECKOUT_NOT_ON_TARGET", summary, { hint: "Switch to that branch, or omit the flag." })
  }
  const { dirty } = checkoutSnapshot
  const selectedPaths = request.withMine.length === 0 ? dirty : dirty.filter(createPathMatcher(request.withMine))
  const requestedPaths = includeCaseAliases(session.checkout, selectedPaths, dirty)
  const requestedEntries = requestedPaths.map((path) => [path, { source: "requested" }] as const)
  return { ...Object.fromEntries(requestedEntries), ...appliedPaths }
}

/** Never suggests a bare `--with-mine`, which would include unrelated uncommitted files too. */
function formatOverlapHint(request: MergeRequest, overlappingPaths: readonly string[]): string {
  if (request.pr) return "Commit or stash them first."
  const withMine = [...(request.withMine ?? []), ...overlappingPaths]
  const command =
    withMine.length <= MAX_PATHS_IN_HINT ? formatMergeCommand({ ...request, withMine }) : "/merge --with-mine <paths>"
  return `Run ${command} to review and commit them together, or commit or stash them first.`
}

export interface OverwriteCheckOptions {
  readonly request: MergeRequest
  readonly targetWorktree: MergeTarget["targetWorktree"]
  /** The uncommitted files that belong to the change, and so may be overwritten. */
  readonly includedPaths: IncludedUncommittedPaths
}

/** Throws if landing `entries` would overwrite uncommitted or ignored files in the target's working tree. */
export function assertNoUserFilesOverwritten(
  entries: readonly DiffEntry[],
  { request, targetWorktree, includedPaths }: OverwriteCheckOptions,
): void {
  if (!targetWorktree) return
  const { dirty, ignored } = targetWorktree.snapshot
  const userPaths = dirty.filter((path) => !Object.hasOwn(includedPaths, path))
  const overlappingPaths = findOverlappingPaths(getPaths(entries), userPaths)
  if (overlappingPaths.length > 0) {
    const summary = "Not merged: your uncommitted edits overlap this session's change."
    throw new CodeforgeError("UNCOMMITTED_EDITS_OVERLAP", summary, {
      hint: formatOverlapHint(request, overlappingPaths),
      details: overlappingPaths,
    })
  }
  if (request.pr) return
  const ignoredPaths = findOverwrittenIgnoredFiles(targetWorktree.path, ignored, entries)
  if (ignoredPaths.length > 0) {
    const summary = "Not merged: the change would overwrite ignored files of yours."
    throw new CodeforgeError("IGNORED_FILES_OVERLAP", summary, {
      hint: "Move them away, or have the agent drop them from the change. --with-mine never takes ignored files.",
      details: ignoredPaths,
    })
  }
}

/**
 * Returns the tree from which a landing of `change` updates the checkout. An included file with edits of the user's
 * that is no longer in `change` gets its committed version in that tree, so that the landing does not touch it.
 */
export function createPreLandingTree({ checkout, revisions, state }: Session, change: Change): Promise<ObjectId> {
  const includedPaths = state.change.includedUncommittedPaths
  const changedPaths = new Set(includeCaseAliases(checkout, getPaths(change.entries), Object.keys(includedPaths)))
  const preservedPaths = Object.entries(includedPaths)
    .filter(([path, { version }]) => !version && !changedPaths.has(path))
    .map(([path]) => path)
  return restorePathsInTree(checkout, revisions.baseTree, { source: change.from, paths: preservedPaths })
}
