import { join as joinShellWords } from "shlex"
import type { FindingDismissal } from "../review/index.ts"
import type { ErrorCode } from "../util/index.ts"

/** The arguments of one merge, from `/merge`, `session_merge` or the answer to a pause. */
export interface MergeRequest {
  /** The user asked for the change to land, so the merge does not stop at `approved`. */
  readonly userAuthorized: boolean
  /** Dismisses earlier rejections and resets the round count. Set only when a person starts the merge. */
  readonly resetReviewState?: boolean
  /** Resumes a paused merge. Some of the paths in `only` and `withMine` may no longer select a file. */
  readonly isResumed?: boolean
  readonly planId?: string
  /** The commit message, from `-m`. */
  readonly message?: string
  /** Skips the checks and the review. */
  readonly force?: boolean
  /** The names of the checks to skip. */
  readonly skipChecks?: string[]
  /** Runs the checks and one review, and fixes and lands nothing. */
  readonly dryRun?: boolean
  /** The findings that the user overrules. The other findings of their review still apply. */
  readonly dismissals?: readonly FindingDismissal[]
  /** The files and directories to merge. The rest of the change stays in the session. */
  readonly only?: string[]
  /** Lands the agent's commits, and what is uncommitted as a last one, instead of one squash commit. */
  readonly noSquash?: boolean
  /** The target branch, in place of the one that the change began on. */
  readonly into?: string
  /** The user's uncommitted paths to include in the change. An empty list includes all of them. */
  readonly withMine?: string[]
  /** Publishes a pull request instead of landing. */
  readonly pr?: boolean
  /** Opens a new pull request as a draft. */
  readonly draft?: boolean
  /** The name of the pull request's branch. */
  readonly branch?: string
}

export interface MergeOutcome {
  /** `done` means that a pull request was opened or updated, and `awaiting` that a question is open. */
  readonly status: "merged" | "done" | "approved" | "awaiting" | "failed"
  readonly text: string
  /** Set if the merge failed with an error. */
  readonly errorCode?: ErrorCode
}

/** Returns the `/merge` command line that repeats `request`, without its plan id, `--force` and `--dismiss`. */
export function formatMergeCommand(request: MergeRequest): string {
  const { message, dryRun, into, pr, skipChecks = [], only, withMine } = request
  const args: string[] = []
  if (message) args.push("-m", message)
  if (dryRun) args.push("--dry-run")
  if (request.noSquash) args.push("--no-squash")
  if (into) args.push("--into", into)
  if (pr) args.push("--pr")
  if (request.draft) args.push("--draft")
  if (request.branch) args.push("--branch", request.branch)
  for (const name of skipChecks) args.push("--skip-check", name)
  if (only) args.push("--only", ...only)
  if (withMine) args.push("--with-mine", ...withMine)
  return `/merge ${joinShellWords(args)}`.trim()
}
