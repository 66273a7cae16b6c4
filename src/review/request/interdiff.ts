import { findSecrets } from "../../checks/index.ts"
import { computeChange, type FileDiff, readFileDiffs, resolveRevision } from "../../git/index.ts"
import { filterChange, type ReviewRecord } from "../../session/index.ts"
import {
  type Change,
  type Finding,
  formatFileVersion,
  getPaths,
  getPendingChangeId,
  isApproval,
  isBlockingFinding,
} from "../../util/index.ts"
import { findExcludedFiles } from "../excluded-files.ts"
import { readDiffsWithRenames } from "../read-diffs.ts"
import { meetsCriteria } from "../records.ts"
import type { ReviewContext, ReviewCriteria } from "../review-context.ts"

/** The difference between the current change and the one that was last reviewed. */
export interface Interdiff {
  /** Files whose whole diff must be shown: new, rebased or previously excluded, or with a blocking finding. */
  readonly fullDiffPaths: ReadonlySet<string>
  /** The edits since the previous review, in files that it covered. */
  readonly diffs: readonly FileDiff[]
  /** Files that were reviewed and are no longer changed. */
  readonly revertedPaths: readonly string[]
  /** The open findings and notes in files that are not shown again, which the reviewer therefore cannot recheck. */
  readonly retainedFindings: readonly Finding[]
}

/** Whether `review` covered every file under the same `criteria`, so that unchanged files can be skipped. */
function isReusableReview(review: ReviewRecord, criteria: ReviewCriteria): boolean {
  const hasItemizedRejection = review.verdict === "REQUEST_CHANGES" && review.findings.some(isBlockingFinding)
  return (isApproval(review.verdict) || hasItemizedRejection) && !review.dismissed && meetsCriteria(review, criteria)
}

/** Returns the change that `review` covered, or `undefined` if it is unknown or git has pruned its trees. */
async function loadReviewedChange(cwd: string, { reviewedRange }: ReviewRecord): Promise<Change | undefined> {
  if (!reviewedRange) return undefined
  const { from, to } = reviewedRange
  const trees = await Promise.all([from, to].map((revision) => resolveRevision(cwd, `${revision}^{tree}`)))
  return trees.includes(undefined) ? undefined : computeChange(cwd, from, to)
}

async function readSelectedDiffs(cwd: string, change: Change, paths: ReadonlySet<string>): Promise<FileDiff[]> {
  return readFileDiffs(cwd, await filterChange(cwd, change, ({ path }) => paths.has(path)))
}

/** Returns the `paths` whose content the previous reviewer may not have seen. Their interdiff could leak a secret. */
async function findPreviouslyExcludedPaths(
  cwd: string,
  reviewedChange: Change,
  paths: ReadonlySet<string>,
): Promise<string[]> {
  const diffs = await readSelectedDiffs(cwd, reviewedChange, paths)
  return [...findExcludedFiles(diffs).keys(), ...getPaths(await findSecrets(diffs))]
}

function getRenameKey({ rename }: FileDiff): string | undefined {
  return rename && `${rename.from.rawPath}\0${rename.to.rawPath}`
}

/** Returns the paths in `diffs` whose rename was added, removed or paired differently since `reviewedChange`. */
async function findChangedRenames(cwd: string, reviewedChange: Change, diffs: readonly FileDiff[]): Promise<string[]> {
  const hadDeletions = reviewedChange.entries.some(({ after }) => !after)
  const reviewedDiffs = hadDeletions ? await readDiffsWithRenames(cwd, reviewedChange) : []
  const reviewedKeys = new Map(reviewedDiffs.map((diff) => [diff.entry.path, getRenameKey(diff)]))
  return diffs.filter((diff) => getRenameKey(diff) !== reviewedKeys.get(diff.entry.path)).map(({ entry }) => entry.path)
}

/** Returns what changed since `previousReview`, or `undefined` if the whole target must be reviewed. */
export async function computeInterdiff(
  previousReview: ReviewRecord | undefined,
  { session: { checkout }, target: { code, digest }, criteria, unselectedPaths }: ReviewContext,
): Promise<Interdiff | undefined> {
  if (!code || !previousReview || !isReusableReview(previousReview, criteria)) return undefined
  // A repeated request for the same content asks for a second opinion on all of it.
  if (previousReview.digest === digest) return undefined
  const reviewedChange = await loadReviewedChange(checkout, previousReview)
  if (!reviewedChange) return undefined

  const reviewedEntries = new Map(reviewedChange.entries.map((entry) => [entry.path, entry]))
  const rejectedPaths = new Set(getPaths(previousReview.findings.filter(isBlockingFinding)))
  const fullDiffPaths = new Set<string>()
  const editedPaths = new Set<string>()
  for (const entry of code.change.entries) {
    const reviewedEntry = reviewedEntries.get(entry.path)
    const hasSameBase = reviewedEntry && formatFileVersion(reviewedEntry.before) === formatFileVersion(entry.before)
    if (!hasSameBase || rejectedPaths.has(entry.path)) fullDiffPaths.add(entry.path)
    if (hasSameBase && getPendingChangeId(reviewedEntry) !== getPendingChangeId(entry)) editedPaths.add(entry.path)
  }
  // A renamed file's edits are shown under its new path.
  for (const { rename } of code.diffs) {
    if (rename && fullDiffPaths.has(rename.from.path)) fullDiffPaths.add(rename.to.path)
  }
  const unreviewedPaths = [
    ...(await findChangedRenames(checkout, reviewedChange, code.diffs)),
    ...(await findPreviouslyExcludedPaths(checkout, reviewedChange, editedPaths)),
  ]
  for (const path of unreviewedPaths) {
    fullDiffPaths.add(path)
    editedPaths.delete(path)
  }

  const changeSinceReview = await computeChange(checkout, reviewedChange.to, code.change.to)
  const currentPaths = new Set(getPaths(code.change.entries))
  return {
    fullDiffPaths,
    diffs: await readSelectedDiffs(checkout, changeSinceReview, editedPaths),
    revertedPaths: getPaths(reviewedChange.entries).filter(
      (path) => !currentPaths.has(path) && !unselectedPaths?.has(path),
    ),
    retainedFindings: previousReview.findings.filter(
      ({ path, dismissalReason }) =>
        !dismissalReason && currentPaths.has(path) && !fullDiffPaths.has(path) && !editedPaths.has(path),
    ),
  }
}
