// Saves changes and sessions' refs as ordinary branches, which remain usable without Codeforge.

import {
  advanceBranch,
  createInternalCommit,
  getCommitTree,
  listBranchTips,
  mergeTrees,
  publishCommits,
  resolveRevision,
  restorePathsInTree,
} from "../git/index.ts"
import { getSessionChange, listEndedRefs, type SessionState } from "../session/index.ts"
import { type ObjectId, toSingleLine } from "../util/index.ts"

export interface SavedBranch {
  readonly branch: string
  readonly title: string
  /** Paths in which the change cannot be separated from the user's uncommitted edits, and so includes them. */
  readonly mixed: readonly string[]
}

interface SavedCommit {
  readonly commit: ObjectId
  /** A commit that the user's repository has, and that `commit` builds on. */
  readonly baseCommit: ObjectId | undefined
}

/**
 * Creates `codeforge-saved/<name>` at `commit`, and returns its name. An existing branch with the same tree is reused,
 * so that an interrupted run can be repeated; one with another tree causes a numeric suffix.
 */
async function createSavedBranch(checkout: string, name: string, { commit, baseCommit }: SavedCommit): Promise<string> {
  const tips = await listBranchTips(checkout, `codeforge-saved/${name}*`)
  for (let attempt = 1; ; attempt++) {
    const branch = `codeforge-saved/${name}${attempt > 1 ? `.${attempt}` : ""}`
    const tip = tips.get(branch)
    if (!tip) {
      await publishCommits(checkout, commit, baseCommit)
      await advanceBranch(checkout, branch, { from: undefined, to: commit })
      return branch
    }
    if ((await getCommitTree(checkout, tip)) === (await getCommitTree(checkout, commit))) return branch
  }
}

/** Saves the change in `state` as one commit on its base commit. Returns `undefined` if the change is empty. */
export async function saveChangeAsBranch(
  checkout: string,
  name: string,
  state: SessionState,
): Promise<SavedBranch | undefined> {
  const { revisions } = state
  const { title } = state.identity
  if (!revisions) return undefined
  const change = await getSessionChange({ checkout, revisions, state })
  if (change.entries.length === 0) return undefined
  const { baseCommit, workTree } = revisions
  const merged = await mergeTrees(checkout, {
    ancestor: change.from,
    ours: workTree,
    theirs: await getCommitTree(checkout, baseCommit),
  })
  const tree = await restorePathsInTree(checkout, merged.tree, { source: workTree, paths: merged.conflicts })
  const message = `Unreviewed: ${toSingleLine(title) || `the change of session ${name}`}`
  const commit = await createInternalCommit(checkout, tree, { parents: baseCommit ? [baseCommit] : [], message })
  return { branch: await createSavedBranch(checkout, name, { commit, baseCommit }), title, mixed: merged.conflicts }
}

/** Saves the branches, tags and stash entries of ended changes as branches. `git stash apply` accepts the last kind. */
export async function saveEndedRefsAsBranches(checkout: string): Promise<SavedBranch[]> {
  const saved: SavedBranch[] = []
  for (const { label, oid, baseCommit } of await listEndedRefs(checkout)) {
    const commit = await resolveRevision(checkout, `${oid}^{commit}`)
    if (!commit) continue
    const branch = await createSavedBranch(checkout, label, { commit, baseCommit })
    const title = "An agent's branch, tag or stash entry, which may hold your uncommitted edits too"
    saved.push({ branch, title, mixed: [] })
  }
  return saved
}
