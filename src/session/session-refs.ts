// Keeps the branches, tags and stash entries that a session makes in its private git directory.

import { isDeepStrictEqual } from "node:util"
import {
  BASE_REF_NAME,
  CODEFORGE_REF_PREFIX,
  ensureObjectStore,
  importObjects,
  isGitDir,
  listChangedRefs,
  readRefs,
  releaseObjects,
  resetChangedRefs,
  retainObjects,
  type SessionRef,
} from "../git/index.ts"
import type { ObjectId } from "../util/index.ts"
import { createBackupRefs } from "./backup-refs.ts"
import { leaveCommitBranch } from "./commit-branch.ts"
import type { LockedSession, Session } from "./session.ts"

/** Returns the branches and tags that the session has made or moved, apart from its branch, and its stash entries. */
async function listSessionRefs({ gitDir, branch, state }: Session): Promise<SessionRef[]> {
  if (!isGitDir(gitDir)) return state.retention.sessionRefs
  const { commitBranch } = state.worktree
  const overrides = commitBranch && { [`refs/heads/${commitBranch.name}`]: commitBranch.previousTip }
  return listChangedRefs(gitDir, { ...overrides, [`refs/heads/${branch}`]: undefined })
}

/** Returns one unique ref name component for each of `refs`, such as "1-feature-login" or "2-stash-0". */
function toRefComponent({ name }: SessionRef, index: number): string {
  const words = name.replace(/^refs\/\w+\//, "").match(/[\p{L}\p{N}_]+/gu) ?? []
  return [index + 1, ...words].join("-")
}

function mapByRefComponent(refs: readonly SessionRef[]): Record<string, ObjectId> {
  return Object.fromEntries(refs.map((ref, index) => [toRefComponent(ref, index), ref.oid]))
}

function getStorePrefix({ id }: Session): string {
  return `${CODEFORGE_REF_PREFIX}/session-refs/${id}`
}

/** Copies the session's own refs into the object store, where the user's `git gc` cannot affect them. Returns them. */
export async function saveSessionRefs(session: LockedSession): Promise<SessionRef[]> {
  const { checkout, gitDir, state } = session
  const sessionRefs = await listSessionRefs(session)
  if (isDeepStrictEqual(sessionRefs, state.retention.sessionRefs)) return sessionRefs
  importObjects({ from: gitDir, to: await ensureObjectStore(checkout) })
  await releaseObjects(checkout, getStorePrefix(session))
  if (sessionRefs.length > 0) {
    const objects = { refs: mapByRefComponent(sessionRefs), baseCommit: state.revisions?.baseCommit }
    await retainObjects(checkout, getStorePrefix(session), objects)
  }
  session.update({ retention: { sessionRefs } })
  return sessionRefs
}

/**
 * Moves the session's own refs to backup refs, which expire after `retention_days`, and lists them in
 * `retention.endedRefs`. Call it when a change ends.
 */
export async function endSessionRefs(session: LockedSession): Promise<void> {
  const sessionRefs = await saveSessionRefs(session)
  if (sessionRefs.length === 0) return session.update({ retention: { endedRefs: [] } })
  const prefix = await createBackupRefs(session, mapByRefComponent(sessionRefs))
  const endedRefs = sessionRefs.map((ref, index) => ({
    name: ref.name,
    storeRef: `${prefix}/${toRefComponent(ref, index)}`,
  }))
  if (isGitDir(session.gitDir)) {
    await leaveCommitBranch(session)
    await resetChangedRefs(session, session.branch)
  }
  await releaseObjects(session.checkout, getStorePrefix(session))
  session.update({ retention: { sessionRefs: [], endedRefs } })
}

/** A ref that `endSessionRefs` has kept. */
export interface EndedRef {
  /** The session's id and the words of the ref's name, such as "3f9a1c2e-stash-0". */
  readonly label: string
  readonly oid: ObjectId
  readonly baseCommit: ObjectId | undefined
}

/** Returns the refs of all ended changes that have not expired yet. */
export async function listEndedRefs(checkout: string): Promise<EndedRef[]> {
  const refs = await readRefs(await ensureObjectStore(checkout))
  return [...refs].flatMap(([ref, oid]) => {
    const [, prefix, id, words] = /^(.*\/replaced\/\d+-(\w+))\/\d+(.*)$/.exec(ref) ?? []
    return prefix ? { label: `${id}${words}`, oid, baseCommit: refs.get(`${prefix}/${BASE_REF_NAME}`) } : []
  })
}
