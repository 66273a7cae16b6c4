// `/merge --pr`: pushes the approved commit, opens or updates its pull request, and posts the verdict.
import { join as joinShellWords } from "shlex"
import {
  connectForge,
  type EnsuredPullRequest,
  ensurePullRequest,
  type Forge,
  ForgeHttpError,
  findForgeRemotes,
} from "../forge/index.ts"
import { type CommitInfo, createTreeReader, fetchBranch } from "../git/index.ts"
import { checkOutRevisions, type ReviewRecord, type Session } from "../session/index.ts"
import type { Settings } from "../storage/index.ts"
import { CodeforgeError, formatMessage, logError, type ObjectId, toSingleLine } from "../util/index.ts"
import { resolveCommitMessage } from "./land/commit.ts"
import type { MergeAttempt, MergeRun } from "./merge-run.ts"
import { fetchRequestedBranch, type PushRemote, pushPullRequestBranch } from "./pull-request-branch.ts"
import { buildDescriptionSection } from "./pull-request-description.ts"
import { postVerdict } from "./pull-request-verdict.ts"
import type { MergeRequest } from "./request.ts"

export interface PullRequestContent {
  readonly attempt: MergeAttempt
  /** The commit to push. */
  readonly commit: CommitInfo
  /** Missing if the merge was forced. */
  readonly approval: ReviewRecord | undefined
}

/** The remote to push to, with its forge or the reason why it has none. */
type Destination = PushRemote & ({ readonly forge: Forge } | { readonly noForge: CodeforgeError })

interface PushedContent extends PullRequestContent {
  /** The message for the change as a whole, without Codeforge's trailers. */
  readonly message: string
  readonly title: string
  readonly branch: string
  /** The tip of `branch`: `commit`, or an equivalent one from an earlier round. */
  readonly tip: ObjectId
}

const NEXT_STEP = "The change stays open here: run /merge --pr again after more work."
const FORCED_NOTE = "Forced, without checks or review."
const SECTION_NOTES = {
  current: undefined,
  edited: "Somebody has edited Codeforge's section of the description, so its text was left as it is.",
  missing: "The description has no section of Codeforge's, so it was left as it is.",
} as const

async function findDestination({ checkout }: Session, settings: Settings): Promise<Destination> {
  const { push, pushRepository } = await findForgeRemotes(checkout)
  const remote = push?.name ?? "origin"
  const fetchSource = pushRepository?.remote ?? remote
  try {
    return { remote, fetchSource, forge: await connectForge(checkout, settings.forge) }
  } catch (error) {
    const isNoForge = error instanceof CodeforgeError && error.code === "FORGE_NOT_DETECTED"
    if (!isNoForge || !push) throw error
    return { remote, fetchSource, noForge: error }
  }
}

/** Throws if there is no remote, no token, or `--branch` cannot be used, so that no check or review is wasted. */
export async function assertPublishable(session: Session, request: MergeRequest, settings: Settings): Promise<void> {
  const { fetchSource } = await findDestination(session, settings)
  if (request.branch !== undefined) await fetchRequestedBranch(session, fetchSource, request.branch)
}

/** Returns a sentence for each way in which an existing pull request differs from what a new one would be. */
function listKeptDifferences(ensured: EnsuredPullRequest, target: string, request: MergeRequest): string[] {
  const { baseBranch, isDraft } = ensured.pullRequest
  return [
    SECTION_NOTES[ensured.sectionStatus],
    baseBranch !== target && `It targets ${baseBranch}, while the checks and the review ran on ${target}.`,
    request.draft && !isDraft && "It is not a draft: --draft applies only to a new pull request.",
  ].filter((note) => typeof note === "string")
}

/** Throws if `target` is known to be missing from the forge, whose own error for that does not name the cause. */
async function assertTargetOnForge({ checkout }: Session, { remote }: Forge, target: string): Promise<void> {
  try {
    if (await fetchBranch(checkout, remote, target)) return
  } catch (error) {
    logError(`fetch the target ${target}`, error)
    return
  }
  throw new CodeforgeError("INVALID_TARGET", `No pull request was opened: ${remote} has no branch named ${target}.`, {
    hint: `Run \`git push ${joinShellWords([remote, target])}\` and then /merge --pr, or choose another target with /merge --pr --into <branch>.`,
  })
}

/** Opens or updates the pull request of the pushed branch, and posts the verdict. Returns the text for the chat. */
async function submitPullRequest(run: MergeRun, forge: Forge, content: PushedContent): Promise<string> {
  const { session, request } = run
  const { attempt, approval, title, branch, tip } = content
  const { target, targetTip, checkRun } = attempt
  const ensured = await ensurePullRequest(forge, {
    branch,
    previousNumber: session.state.merge.pullRequest?.number,
    target,
    title,
    isDraft: request.draft,
    section: buildDescriptionSection({
      ...content,
      files: session.state.change.files,
      checks: checkRun?.results ?? [],
    }),
    targetFiles: targetTip ? createTreeReader(session.checkout, targetTip) : undefined,
  }).catch(async (error) => {
    if (error instanceof ForgeHttpError) await assertTargetOnForge(session, forge, target)
    throw error
  })
  const { number, url, isDraft } = ensured.pullRequest
  session.update({ merge: { pullRequest: { pushed: [], ...session.state.merge.pullRequest, branch, number, url } } })
  session.recordAuditEvent("pull-request", `${url} (${approval ? "approved" : "forced"})`, { commit: tip })

  const details = listKeptDifferences(ensured, target, request)
  if (!approval) details.push(FORCED_NOTE)
  // A forced update posts a verdict too, so that the newest one is not an approval of replaced content.
  if (approval || !ensured.isNew) details.push(...(await postVerdict(session, forge, ensured.pullRequest, content)))
  const status = ensured.isNew ? `is open${isDraft ? " as a draft" : ""}` : "is up to date"
  return formatMessage(`Pull request #${number} ${status}: ${url}`, details, NEXT_STEP)
}

/** Pushes `content.commit` and, if the remote is on a forge, submits its pull request. Returns the text for the chat. */
export async function publishPullRequest(run: MergeRun, content: PullRequestContent): Promise<string> {
  const { session, request, settings } = run
  // The change stays open, so the worktree's HEAD moves back from the squash commit.
  await checkOutRevisions(session)
  // Looked up again, because a token may have expired during the checks and the review.
  const destination = await findDestination(session, settings)
  const { remote, fetchSource } = destination
  const { attempt, commit } = content
  const message = await resolveCommitMessage(run, attempt)
  // With --no-squash, the last commit's subject describes only a part of the change.
  const title = attempt.agentCommits?.length ? toSingleLine(message.trim().replace(/\n.*/s, "")) : commit.subject
  const pushed = await pushPullRequestBranch(session, {
    remote,
    fetchSource,
    commit,
    title,
    requestedBranch: request.branch,
  })
  if ("forge" in destination)
    return submitPullRequest(run, destination.forge, { ...content, ...pushed, message, title })

  const outcome = content.approval ? "approved" : "forced"
  session.recordAuditEvent("pull-request", `${pushed.branch} on ${remote} (${outcome})`, { commit: pushed.tip })
  const { summary, hint } = destination.noForge
  const details = [`${summary} ${hint}`, ...(content.approval ? [] : [FORCED_NOTE])]
  return formatMessage(
    `Pushed the branch ${pushed.branch} to ${remote}. No pull request was opened.`,
    details,
    NEXT_STEP,
  )
}
