// Decides whether a blocker goes to the coder, or needs the user.
import { type CheckResult, formatMissingIgnoredFiles, getOutputTail, runCheckOnTree } from "../checks/index.ts"
import { diffTrees, mergeTrees } from "../git/index.ts"
import { CodeforgeError, formatMessage, getPaths, type ObjectId } from "../util/index.ts"
import type { MergeCandidate } from "./candidate.ts"
import type { MergeBlocker } from "./gate.ts"
import { createCheckContext, type MergeRun } from "./merge-run.ts"
import { formatSkipHint } from "./pause.ts"
import { getBlockerDetails } from "./summary.ts"

interface UnfixableFailure extends CheckResult {
  /** The check's output on the tree without the change, if it ran there. */
  readonly baselineOutput?: string
}

/** The cause of failing checks. Only `change` is worth a fix round. */
type FailureDiagnosis =
  | { readonly cause: "change" }
  | {
      readonly cause: "needs-user-files" | "needs-excluded-paths"
      readonly checkName: string
      readonly paths: readonly string[]
    }
  | { readonly cause: "timeout" | "preexisting"; readonly failures: readonly UnfixableFailure[] }

/** Reruns each of `failures` with the user's uncommitted files, with the paths outside `--only`, and without the change. */
async function diagnoseFailures(
  run: MergeRun,
  { change, targetWorktree }: MergeCandidate,
  failures: readonly CheckResult[],
): Promise<FailureDiagnosis> {
  const timedOutCheck = failures.find(({ outcome }) => outcome === "timed out")
  if (timedOutCheck) return { cause: "timeout", failures: [timedOutCheck] }

  const { checkout } = run.session
  const { baseTree } = run.session.revisions
  const { excluded } = run.session.state.change
  const userTree = targetWorktree?.snapshot.tree ?? baseTree
  const context = createCheckContext(run, (name) => `Finding out why "${name}" fails`)
  const preexistingFailures: UnfixableFailure[] = []
  for (const failure of failures) {
    const { name, run: command } = failure
    if (!command || failure.needsIgnoredFiles) continue
    const rerunCheck = (tree: ObjectId): Promise<CheckResult> => runCheckOnTree(context, { name, run: command }, tree)
    if (userTree !== baseTree) {
      const { tree } = await mergeTrees(checkout, { ancestor: baseTree, ours: change.to, theirs: userTree })
      if ((await rerunCheck(tree)).outcome === "passed") {
        const paths = getPaths(await diffTrees(checkout, baseTree, userTree))
        return { cause: "needs-user-files", checkName: name, paths }
      }
    }
    if (excluded && (await rerunCheck(excluded.whole.workTree)).outcome === "passed") {
      const paths = getPaths(await diffTrees(checkout, excluded.selected.workTree, excluded.whole.workTree))
      return { cause: "needs-excluded-paths", checkName: name, paths }
    }
    const baseline = await rerunCheck(change.from)
    if (baseline.outcome !== "passed") preexistingFailures.push({ ...failure, baselineOutput: baseline.output })
  }
  return preexistingFailures.length > 0 ? { cause: "preexisting", failures: preexistingFailures } : { cause: "change" }
}

/** Shows both outputs if they differ, since skipping the check would also hide failures that the change adds. */
function formatFailureOutput({ output, baselineOutput = output }: UnfixableFailure): string[] {
  if (baselineOutput === output) return getOutputTail(output)
  return [
    formatMessage("Without the change:", getOutputTail(baselineOutput)),
    formatMessage("With it, which may add failures of its own:", getOutputTail(output)),
  ]
}

async function findCheckPauseReason(
  run: MergeRun,
  candidate: MergeCandidate,
  blocker: Extract<MergeBlocker, { status: "failing" }>,
): Promise<string | undefined> {
  const diagnosis = await diagnoseFailures(run, candidate, blocker.failures)
  if (diagnosis.cause === "change") {
    if (!run.mayNeedForeignCommits) return undefined
    // The coder would reimplement the content of those commits.
    const summary = "Not merged: a check fails without the commits that were left out."
    throw new CodeforgeError("CHECK_NEEDS_FOREIGN_COMMITS", summary, {
      hint: `If the change needs them, pull or merge them into ${candidate.target} first. Otherwise run /merge again to start the coder.`,
      details: getBlockerDetails(blocker),
    })
  }
  if (diagnosis.cause === "needs-user-files") {
    const summary = `Not merged: the check "${diagnosis.checkName}" passes only with your uncommitted files.`
    throw new CodeforgeError("CHECK_NEEDS_UNCOMMITTED_FILES", summary, {
      hint: "Run /merge --with-mine [paths] to review and commit them with the change, or commit them first.",
      details: diagnosis.paths,
    })
  }
  if ("paths" in diagnosis) {
    const summary = `Not merged: the check "${diagnosis.checkName}" passes only with the rest of the change.`
    throw new CodeforgeError("CHECK_NEEDS_EXCLUDED_PATHS", summary, {
      hint: "Add the paths that it needs to --only, or run /merge without it.",
      details: diagnosis.paths,
    })
  }
  const { cause, failures } = diagnosis
  const description = cause === "timeout" ? "timed out (check_timeout_ms)" : "fails without this change too"
  const reasons = failures.map((failure) =>
    formatMessage(`Paused: the check "${failure.name}" ${description}.`, formatFailureOutput(failure)),
  )
  const checkNames = failures.map(({ name }) => name)
  const missingFilesNotice = failures.map(formatMissingIgnoredFiles).find(Boolean)
  return [...reasons, missingFilesNotice, formatSkipHint(run, checkNames)].filter(Boolean).join("\n")
}

/**
 * Returns the reason to pause the merge, or `undefined` if the coder should fix `blocker`. May rerun failing checks,
 * and throws if one needs files or commits that are not part of the change.
 */
export async function findPauseReason(
  run: MergeRun,
  candidate: MergeCandidate,
  blocker: MergeBlocker,
): Promise<string | undefined> {
  if (blocker.status === "conflicted") return undefined
  if (blocker.status === "failing") return findCheckPauseReason(run, candidate, blocker)
  const { verdict, notes } = blocker.rejection
  if (verdict === "BLOCK" && run.settings.block_always_pause) {
    return formatMessage("Paused: the reviewer blocked this change.", [notes])
  }
  if (run.settings.auto_coder_on_request_changes) return undefined
  return formatMessage("Paused: the reviewer asks for changes.", getBlockerDetails(blocker))
}
