// The paths that `/merge --only` selects from a session's change.

import { listFileStatPaths, listUncommittedEntries } from "../git/index.ts"
import { captureWorktreeState, type LockedSession, type Session, type SessionState } from "../session/index.ts"
import { CodeforgeError, getPaths } from "../util/index.ts"
import { createPathMatcher, dropUnmatchedPaths, selectPaths } from "./paths.ts"
import type { MergeRequest } from "./request.ts"

/** Returns both paths of each rename in the change, and the one path of each other file. */
export function listChangedPaths({ change }: SessionState): string[] {
  return change.files.flatMap(listFileStatPaths)
}

/** Returns `paths` plus the other path of each rename that they select, so that a rename is never split. */
export function includeRenamePairs({ change }: SessionState, paths: readonly string[]): string[] {
  const renames = change.files.flatMap(({ path, renamedFrom }) => (renamedFrom ? [[renamedFrom, path]] : []))
  const isSelected = createPathMatcher(paths)
  const selectedRenames = renames.filter((pair) => pair.some(isSelected))
  return [...paths, ...selectedRenames.flat().filter((path) => !isSelected(path))]
}

/** Returns the user's uncommitted paths, as of the last sync, that `withMine` selects. */
async function selectUncommittedPaths(
  { checkout, revisions }: Session,
  withMine: readonly string[],
): Promise<string[]> {
  const entries = await listUncommittedEntries(checkout, revisions.baseCommit, revisions.baseTree)
  return withMine.length === 0 ? getPaths(entries) : getPaths(entries).filter(createPathMatcher(withMine))
}

/**
 * Returns the paths that `request` merges, or `undefined` for the whole change. They include the user's files that
 * `--with-mine` selects. Throws if a path of `--only` is not in the change or, in a resumed merge, if none is.
 */
export async function resolveSelection(session: LockedSession, request: MergeRequest): Promise<string[] | undefined> {
  const { only, withMine } = request
  if (!only) return undefined
  await captureWorktreeState(session)
  const userPaths = withMine ? await selectUncommittedPaths(session, withMine) : []
  const availablePaths = [...listChangedPaths(session.state), ...userPaths]
  selectPaths(
    availablePaths,
    request.isResumed ? dropUnmatchedPaths(availablePaths, only) : only,
    "changed by this session",
  )
  return includeRenamePairs(session.state, [...new Set([...only, ...userPaths])])
}

/** Throws if `author`, a check or a hook, rewrote `paths` that `request` excludes. Those edits could never land. */
export function assertWithinSelection(
  request: MergeRequest,
  { paths, author }: { readonly paths: readonly string[]; readonly author: string },
): void {
  const isSelected = createPathMatcher(request.only)
  const excludedPaths = paths.filter((path) => !isSelected(path))
  if (excludedPaths.length === 0) return
  throw new CodeforgeError("CHECK_NEEDS_EXCLUDED_PATHS", `Not merged: ${author} rewrites files outside --only.`, {
    hint: "Have the agent run it and keep its edits, then add these paths to --only.",
    details: excludedPaths,
  })
}
