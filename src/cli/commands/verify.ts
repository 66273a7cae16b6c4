import { CodeforgeError, formatCount, joinParagraphs } from "../../util/index.ts"
import { type CommitStatus, verifyRange } from "../commit-verification.ts"
import type { CommandOutput } from "../output.ts"
import { getWorkingTreeRoot } from "../repository.ts"

const FAILURE_REASONS: Partial<Record<CommitStatus, string>> = {
  unreviewed: "it has no Codeforge trailers, or is a merge with edits of its own",
  altered: "its change is not the one that passed the gate, as after an amend or a rebase",
  forced: "it was landed with /merge --force",
  overridden: "it was landed after /merge --dismiss overruled a finding",
}

const MISSING_TRAILERS_NOTE = [
  "Without trailers, a commit that went around /merge looks like a reviewed one whose message a forge replaced.",
  "GitLab's default squash message is the title alone. Verify the merge request's own commits, or set the project's",
  "squash commit message template to %{all_commits}.",
].join("\n")

const OVERRIDE_STATUSES: readonly CommitStatus[] = ["forced", "overridden"]

interface VerifyOptions {
  /** Whether commits from `/merge --force` and `/merge --dismiss` pass. */
  readonly allowForced: boolean
  /** Whether a range with no commits passes. */
  readonly allowEmpty?: boolean
}

/** Checks that each commit in the git revision range `range` is the change that its trailers describe. */
export async function runVerify(directory: string, range: string, options: VerifyOptions): Promise<CommandOutput> {
  const verified = await verifyRange(await getWorkingTreeRoot(directory), range)
  // In CI an empty range is usually a mistake, and must not be reported as verified.
  if (verified.length === 0 && !options.allowEmpty) {
    throw new CodeforgeError("EMPTY_RANGE", `${range} has no commits.`, {
      hint: "Check the order of its ends, or add --allow-empty.",
    })
  }
  const commits = verified.map((commit) => ({
    ...commit,
    ok: OVERRIDE_STATUSES.includes(commit.status) ? options.allowForced : !FAILURE_REASONS[commit.status],
  }))
  const failed = commits.filter(({ ok }) => !ok)
  const reasons = new Set(failed.map(({ status }) => `${status}: ${FAILURE_REASONS[status]}.`))
  const total = formatCount(commits.length, "commit")
  const hasFindings = failed.length > 0
  return {
    table: commits.map(({ ok, commit, status, subject }) => [ok ? "ok" : "FAIL", commit.slice(0, 12), status, subject]),
    text: joinParagraphs(
      [...reasons].join("\n"),
      failed.some(({ status }) => status === "unreviewed") && MISSING_TRAILERS_NOTE,
      hasFindings ? `${failed.length} of ${total} failed.` : `${total} verified.`,
    ),
    json: { ok: !hasFindings, commits },
    hasFindings,
    colorRules: [
      [/^ok/, "green"],
      [/^FAIL/, "red"],
    ],
  }
}
