// Decides whether a session may make a push, from the refs and objects that git is about to send.
import { existsSync } from "node:fs"
import { join, resolve } from "node:path"
import { getCurrentBranch, getGitDir, isAncestor } from "../../git/index.ts"
import { CodeforgeError, isWithin, type ObjectId } from "../../util/index.ts"
import { resolveRealPath } from "../real-path.ts"
import type { Session } from "../session.ts"
import { listOwnBranchTips, recordPushedBranch } from "./own-branches.ts"
import { findPublishedUserWork } from "./user-edits.ts"

const BRANCH_PREFIX = "refs/heads/"
const NEW_BRANCH_HINT =
  "Push to a new branch, as in `git push origin HEAD:refs/heads/my-topic`, or ask the user to /merge first or to push it themselves."

export interface RefUpdate {
  /** The full name of the ref on the remote. */
  readonly ref: string
  /** `undefined` if the push creates the ref. */
  readonly oldOid: ObjectId | undefined
  /** `undefined` if the push deletes the ref. */
  readonly newOid: ObjectId | undefined
}

export interface Push {
  /** The git directory of the repository that pushes: the session's, a submodule's or a clone's. */
  readonly gitDir: string
  /** The directory against which a relative `url` is resolved. */
  readonly directory: string
  readonly url: string
  readonly updates: readonly RefUpdate[]
}

/** Returns the git directory that `push` goes to, if that is on this file system. */
function findLocalDestination({ directory, url }: Push): string | undefined {
  const path = resolve(directory, url.startsWith("file://") ? decodeURI(url.slice("file://".length)) : url)
  const existingPath = [path, `${path}.git`].find(existsSync)
  if (!existingPath) return undefined
  return resolveRealPath(existsSync(join(existingPath, ".git")) ? getGitDir(existingPath) : existingPath)
}

/** Whether one of the user's branches or tags in `refs` contains `commit`. The agent can move the session's copies. */
async function hasLanded(checkout: string, commit: ObjectId, refs: readonly string[]): Promise<boolean> {
  for (const ref of refs) {
    if (/^refs\/(heads|tags)\//.test(ref) && (await isAncestor(checkout, commit, ref))) return true
  }
  return false
}

/** Whether `update` creates a branch, or changes one that still contains a commit that this session pushed to it. */
async function isOwnBranch(session: Session, push: Push, { ref, oldOid, newOid }: RefUpdate): Promise<boolean> {
  if (!ref.startsWith(BRANCH_PREFIX)) return false
  if (!oldOid) return newOid !== undefined
  // The name alone proves nothing: the hook also runs for a dry run, and for a push that the remote then rejects.
  for (const tip of listOwnBranchTips(session, { url: push.url, ref })) {
    if (tip === oldOid || (await isAncestor(push.gitDir, tip, oldOid))) return true
  }
  return false
}

/** Returns why `update` is denied, for a ref that the session does not own; `undefined` if it is allowed. */
async function findDenialReason(
  { gitDir }: Push,
  { ref, oldOid, newOid }: RefUpdate,
  isLanded: boolean,
): Promise<string | undefined> {
  if (!newOid) return oldOid && "this session did not create it, and may not delete it"
  if (!isLanded) return "these commits have not landed"
  if (!oldOid) return undefined
  const isFastForward = ref.startsWith(BRANCH_PREFIX) && (await isAncestor(gitDir, oldOid, newOid))
  return isFastForward ? undefined : "this would overwrite what is on the remote"
}

async function assertNoUserEdits(session: Session, { gitDir }: Push, commits: readonly ObjectId[]): Promise<void> {
  const paths = commits.length > 0 ? await findPublishedUserWork(session, gitDir, commits) : []
  if (paths.length === 0) return
  const summary = "Refused: this push would publish the user's uncommitted work."
  throw new CodeforgeError("PUSH_PUBLISHES_USER_EDITS", summary, {
    hint: "Push commits that hold only your own edits, or ask the user to commit theirs first. /merge --pr leaves theirs out.",
    details: paths,
  })
}

/**
 * Throws unless every update in `push` creates a branch, changes one that `session` created, or adds commits that
 * have landed. Records the session's branches for later pushes.
 */
export async function authorizePush(session: Session, push: Push): Promise<void> {
  const destination = findLocalDestination(push)
  if (destination && isWithin(session.gitDir, destination)) return
  if (destination && isWithin(session.repository.gitCommonDir, destination)) {
    throw new CodeforgeError("PUSH_DENIED", "Refused: this would push into the user's own repository.", {
      hint: "Your change reaches it when the user runs /merge. They can type /isolate off to let you work there.",
    })
  }

  const target = session.state.change.target ?? (await getCurrentBranch(session.checkout))
  const targetRefs = target ? [BRANCH_PREFIX + target] : []
  const ownUpdates: RefUpdate[] = []
  const unlandedCommits: ObjectId[] = []
  const denials: string[] = []
  for (const update of push.updates) {
    const { ref, newOid } = update
    const isLanded = newOid !== undefined && (await hasLanded(session.checkout, newOid, [...targetRefs, ref]))
    if (newOid && !isLanded) unlandedCommits.push(newOid)
    // The target gets only landed commits, even on a remote that does not have it yet.
    if (!targetRefs.includes(ref) && (await isOwnBranch(session, push, update))) {
      ownUpdates.push(update)
    } else {
      const reason = await findDenialReason(push, update, isLanded)
      if (reason) denials.push(`${ref}: ${reason}`)
    }
  }
  if (denials.length > 0) {
    const summary = "Refused: a session may push only to branches that it created, or push commits that have landed."
    throw new CodeforgeError("PUSH_DENIED", summary, { hint: NEW_BRANCH_HINT, details: denials })
  }
  await assertNoUserEdits(session, push, unlandedCommits)
  for (const { ref, newOid } of ownUpdates) if (newOid) recordPushedBranch(session, { url: push.url, ref }, newOid)
}
