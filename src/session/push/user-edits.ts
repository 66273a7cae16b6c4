import {
  containsEdit,
  getBranchTip,
  listCommitEntries,
  listUncommittedEntries,
  listUnpublishedCommits,
  readStashEntries,
  STASH_REF,
  toUncommittedEdit,
  type UncommittedEdit,
} from "../../git/index.ts"
import type { ObjectId } from "../../util/index.ts"
import type { Session } from "../session.ts"

/** Returns the user's uncommitted edits in the session's base. What an apply copied there is the agent's, not theirs. */
export async function listUserEdits({ checkout, revisions, state }: Session): Promise<UncommittedEdit[]> {
  const entries = await listUncommittedEntries(checkout, revisions.baseCommit, revisions.baseTree)
  const includedPaths = new Map(Object.entries(state.change.includedUncommittedPaths))
  return entries.map(toUncommittedEdit).flatMap((edit) => {
    const appliedVersion = includedPaths.get(edit.path)?.version
    if (appliedVersion === undefined) return [edit]
    const appliedBlob = /[0-9a-f]{40,64}/.exec(appliedVersion)?.[0]
    return appliedBlob === edit.after ? [] : [{ ...edit, before: appliedBlob }]
  })
}

/** Returns the paths in which `commits`, of the repository `gitDir`, hold a current or reverted edit of the user's. */
export async function findPathsWithUserEdits(
  session: Session,
  gitDir: string,
  commits: readonly ObjectId[],
): Promise<string[]> {
  const editsByPath = new Map<string, UncommittedEdit[]>()
  for (const edit of [...(await listUserEdits(session)), ...session.state.sync.revertedUserEdits]) {
    editsByPath.set(edit.path, [...(editsByPath.get(edit.path) ?? []), edit])
  }
  if (editsByPath.size === 0) return []
  const paths = new Set<string>()
  for (const { path, after } of await listCommitEntries(gitDir, commits)) {
    for (const edit of editsByPath.get(path) ?? []) {
      if (!paths.has(path) && (await containsEdit(session.checkout, edit, { cwd: gitDir, oid: after?.oid }))) {
        paths.add(path)
      }
    }
  }
  return [...paths]
}

/** Returns the user's stash entries and edited paths that pushing `tips` from the repository `gitDir` would publish. */
export async function findPublishedUserWork(
  session: Session,
  gitDir: string,
  tips: readonly ObjectId[],
): Promise<string[]> {
  const { checkout, revisions, state } = session
  const targetTip = state.change.target && (await getBranchTip(checkout, state.change.target))
  const userCommits = [revisions.baseCommit, targetTip].flatMap((commit) => commit || [])
  const commits = await listUnpublishedCommits(gitDir, tips, userCommits)
  const stashEntries = await readStashEntries(checkout, STASH_REF)
  const stashNames = stashEntries.flatMap(({ oid }, index) => (commits.includes(oid) ? [`stash@{${index}}`] : []))
  return [...stashNames, ...(await findPathsWithUserEdits(session, gitDir, commits))]
}
