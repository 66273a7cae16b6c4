// The outcome of `/merge --dry-run`.
import { formatMessage, joinParagraphs } from "../util/index.ts"
import { listCommitsToLand } from "./land/commit.ts"
import type { MergeAttempt, MergeRun } from "./merge-run.ts"
import { formatMergeCommand, type MergeOutcome } from "./request.ts"
import { formatDiffStat } from "./summary.ts"

/** Returns the diffstat and the commit message that a merge of `attempt` would have. */
async function formatPreview(run: MergeRun, attempt: MergeAttempt): Promise<string> {
  const { files } = run.session.state.change
  const fileStats = files.map(({ path, renamedFrom, added, removed }) => {
    const name = renamedFrom ? `${renamedFrom} -> ${path}` : path
    return `${name} +${added} -${removed}`
  })
  const { earlierCommits, lastMessage } = await listCommitsToLand(run, attempt)
  const messages = [...earlierCommits.map(({ message }) => message), lastMessage]
  return joinParagraphs(
    formatMessage(`Change: ${formatDiffStat(files)}, for ${attempt.target}`, fileStats),
    formatMessage(messages.length > 1 ? "Commit messages, oldest first:" : "Commit message:", messages),
  )
}

/** Ends a dry run. `failureReason` says why a merge would not land the change, and is omitted after an approval. */
export async function endDryRun(run: MergeRun, attempt: MergeAttempt, failureReason?: string): Promise<MergeOutcome> {
  const preview = await formatPreview(run, attempt)
  const command = formatMergeCommand({ ...run.request, dryRun: false })
  if (!failureReason) {
    const result = `Dry run: approved, and nothing was merged. ${command} needs no second review.`
    return { status: "approved", text: joinParagraphs(preview, result) }
  }
  const reason = failureReason.replace(/^Paused\b/gm, "A merge would pause")
  return { status: "failed", text: joinParagraphs(preview, reason, "Dry run: nothing was fixed or merged.") }
}
