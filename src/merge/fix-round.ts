import { formatSubagentFailure, runSubagent } from "../agents/index.ts"
import { formatCheckDetails } from "../checks/index.ts"
import { diffTrees } from "../git/index.ts"
import { formatPath, formatSection, formatTask, getOpenFindings } from "../review/index.ts"
import {
  captureWorktreeState,
  clearConflictState,
  formatStoreCommand,
  retainTree,
  type Session,
  setRevisions,
} from "../session/index.ts"
import {
  CodeforgeError,
  formatBlockquote,
  formatBulletList,
  formatFinding,
  getPaths,
  joinParagraphs,
  type ObjectId,
} from "../util/index.ts"
import { recordCoderEdits } from "./coder-changes.ts"
import type { MergeBlocker } from "./gate.ts"
import { type MergeAttempt, type MergeRun, reportStage } from "./merge-run.ts"
import { createPathMatcher } from "./paths.ts"
import { listChangedPaths } from "./selection.ts"
import { formatRoundResult, getUnfixedDetails } from "./summary.ts"

export interface FixRequest {
  readonly attempt: MergeAttempt
  readonly blocker: MergeBlocker
  /** The round's number, for the progress message and the audit log. */
  readonly round: number
}

export interface FixResult {
  readonly changedPaths: readonly string[]
  /** The coder's final reply. */
  readonly reply: string
}

function getBlockerName(blocker: MergeBlocker): string {
  if (blocker.status === "failing") return blocker.failures.map(({ name }) => name).join(", ")
  return blocker.status === "conflicted" ? "a conflict" : "the findings"
}

function formatBlockerSection(blocker: MergeBlocker, target: string): string | undefined {
  switch (blocker.status) {
    case "conflicted":
      return formatSection(
        "Conflicts to resolve",
        joinParagraphs(
          `The change conflicts with ${target}, or with the user's edits, in these files:\n${formatBulletList(blocker.paths.map(formatPath))}`,
          `Between the markers, this session's side comes first. Keep the intent of both sides, and remove the conflict's markers. If a file has none, one side deleted it or it is binary: compare with \`git show ${target}:<path>\`.`,
        ),
      )
    case "failing":
      return formatSection("Checks that fail", blocker.failures.map(formatCheckDetails).join("\n\n"))
    case "rejected": {
      const { verdict, notes } = blocker.rejection
      const findings = formatBulletList(getOpenFindings(blocker.rejection).map(formatFinding))
      return formatSection(`The reviewer's verdict: ${verdict}`, joinParagraphs(formatBlockquote(notes), findings))
    }
  }
}

function buildCoderPrompt(run: MergeRun, { attempt, blocker }: FixRequest): string {
  const { state } = run.session
  const { only } = run.request
  return joinParagraphs(
    "A merge of this session's change has stopped. Fix the problems below in the current files. The checks and the review run again when you finish, so do not commit or merge. End with a short summary of what you did.",
    only &&
      `The user merges only these paths, and edits elsewhere do not land:\n${formatBulletList(only.map((path) => formatPath(path || ".")))}`,
    formatBlockerSection(blocker, attempt.target),
    formatTask(state, attempt.criteria),
    formatSection("Files in the change", formatBulletList(getPaths(state.change.files).map(formatPath))),
  )
}

/** The trees are only in the object store, so a plain `git diff` in the checkout would not find them. */
function formatDiffCommand({ checkout }: Session, from: ObjectId, to: ObjectId): string {
  return `${formatStoreCommand(checkout)} diff ${from.slice(0, 12)} ${to.slice(0, 12)}`
}

function createUnfinishedError(details: readonly string[]): CodeforgeError {
  return new CodeforgeError("FIX_NOT_FINISHED", "Not merged: the fix was not finished.", {
    hint: "Run /merge to continue.",
    details,
  })
}

/** Runs the coder and captures its edits. If it does not finish, applies `abort_dirty_strategy` and throws. */
async function runCoder(run: MergeRun, request: FixRequest): Promise<FixResult> {
  const { session, host, settings, signal, coderIds } = run
  const { round } = request
  const initialRevisions = session.revisions
  const result = await runSubagent(host, {
    parentId: session.hostSessionId,
    agent: "coder",
    title: `Fix, round ${round}`,
    prompt: buildCoderPrompt(run, request),
    signal,
    timeoutMs: settings.coder_timeout_ms,
    fallbackModels: settings.fallback_models,
    onStart: (hostSessionId) => coderIds.add(hostSessionId),
  }).finally(() => coderIds.clear())

  const snapshot = await captureWorktreeState(session)
  const { workTree } = session.revisions
  const changedPaths = getPaths(await diffTrees(session.checkout, initialRevisions.workTree, workTree))
  const summary = `${result.outcome}: ${changedPaths.join(", ") || "no edits"}`
  session.recordAuditEvent("fix", summary, { round, usage: result.usage })

  if (result.outcome !== "finished" && settings.abort_dirty_strategy === "rollback" && changedPaths.length > 0) {
    await retainTree(session, workTree)
    await setRevisions(session, initialRevisions, snapshot)
    throw createUnfinishedError([
      formatSubagentFailure("coder", result),
      `Its edits were rolled back; see them with: ${formatDiffCommand(session, initialRevisions.workTree, workTree)}`,
    ])
  }
  await recordCoderEdits(session, { from: initialRevisions.workTree, to: workTree, blocker: request.blocker })
  if (result.outcome !== "finished") {
    throw createUnfinishedError([formatSubagentFailure("coder", result), "The work is kept, with any edits it made."])
  }
  return { changedPaths, reply: result.text }
}

/** Has the coder fix `request.blocker` in the worktree. Throws if it does not finish, or reverts the whole change. */
export async function runFixRound(run: MergeRun, request: FixRequest): Promise<FixResult> {
  const { session, settings } = run
  const { attempt, blocker, round } = request
  const roundResult = formatRoundResult(blocker, { round, maxRounds: settings.max_review_loops })
  await run.host.postMessage(session.hostSessionId, roundResult)
  reportStage(run, `Fixing ${getBlockerName(blocker)}, round ${round} of ${settings.max_review_loops}`)
  const result = await runCoder(run, request)
  // Conflicts without markers count as resolved once the coder has seen them. Remaining markers still block.
  if (blocker.status === "conflicted") clearConflictState(session, blocker.paths)
  if (listChangedPaths(session.state).some(createPathMatcher(run.request.only))) return result

  await retainTree(session, attempt.change.to)
  session.update({ merge: { coderChangedPaths: [], coderDiff: undefined } })
  const revertedPart = run.request.only ? "all the paths of --only" : "the whole change"
  throw new CodeforgeError("CHANGE_REVERTED", `Nothing is left to merge: the coder reverted ${revertedPart}.`, {
    hint: `To see the reverted change: ${formatDiffCommand(session, attempt.change.from, attempt.change.to)}`,
    details: getUnfixedDetails(blocker, result.reply),
  })
}
