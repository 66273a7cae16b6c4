import { connectForge, postReview } from "../forge/index.ts"
import { diffTrees, type FileDiff, getLineChanges, snapshotCheckout } from "../git/index.ts"
import { isDocumentation } from "../policy/index.ts"
import { captureWorktreeState, getSessionChange, type Session } from "../session/index.ts"
import { readSettings } from "../storage/index.ts"
import { CodeforgeError, formatBlockquote, formatBulletList, joinParagraphs, type ObjectId } from "../util/index.ts"
import { parseReviewDirective } from "./directive.ts"
import { findExcludedFiles } from "./excluded-files.ts"
import { formatPostedReview, type ReviewComment } from "./posting.ts"
import { readDiffsWithRenames } from "./read-diffs.ts"
import { formatSection } from "./request/context.ts"
import { formatFileSummary, formatNumberedDiff } from "./request/diff.ts"
import { loadPullRequestTarget } from "./targets.ts"

/** Snapshots the files that the docs-reviewer edits: the worktree, or the checkout if isolation is off. */
export async function captureCurrentTree(session: Session): Promise<ObjectId> {
  if (!session.state.identity.isolated) return (await snapshotCheckout(session.checkout)).tree
  await session.withLock(captureWorktreeState)
  return session.revisions.workTree
}

/** Returns the diffs of the pull request that `prompt` names, or of the session if it names none or the session's own. */
async function loadDiffs(session: Session, prompt: string): Promise<readonly FileDiff[]> {
  const directive = parseReviewDirective(prompt)
  const { pullNumber } = directive
  if (pullNumber && pullNumber !== session.state.merge.pullRequest?.number) {
    const target = await loadPullRequestTarget(session, readSettings(session.checkout), directive)
    return target.code.diffs
  }
  return session.hasChange ? readDiffsWithRenames(session.checkout, await getSessionChange(session)) : []
}

/** Returns the docs-reviewer's prompt: the caller's `prompt`, all changed paths, and the diffs that fit `characterBudget`. */
export async function buildDocsReviewRequest(
  session: Session,
  prompt: string,
  characterBudget: number,
): Promise<string> {
  const diffs = await loadDiffs(session, prompt)
  const excludedFiles = findExcludedFiles(diffs)
  const fileSummaries: string[] = []
  const diffBlocks: string[] = []
  let remainingBudget = characterBudget
  for (const diff of diffs) {
    const diffLength = getLineChanges(diff).hunks.length
    if (excludedFiles.has(diff.entry.path) || diffLength > remainingBudget) {
      const reason = excludedFiles.get(diff.entry.path) ?? "too large for this request; read the file"
      fileSummaries.push(`${formatFileSummary(diff)} [not shown: ${reason}]`)
      continue
    }
    remainingBudget -= diffLength
    fileSummaries.push(formatFileSummary(diff))
    diffBlocks.push(...formatNumberedDiff(diff))
  }
  return joinParagraphs(
    formatSection("The caller's note", formatBlockquote(prompt)),
    formatSection("Changed files", formatBulletList(fileSummaries) || "None."),
    formatSection("Diff", diffBlocks.join("\n\n")),
  )
}

/**
 * Posts a docs review on a pull request, and returns the tool's reply. `initialTree` is the tree from when the
 * docs-reviewer started: the verdict FIXED requires a documentation edit since then.
 */
export async function postDocsReview(
  session: Session,
  initialTree: ObjectId | undefined,
  comment: ReviewComment<"APPROVE" | "FIXED" | "NO_CHANGES">,
): Promise<string> {
  const edits = initialTree ? await diffTrees(session.checkout, initialTree, await captureCurrentTree(session)) : []
  const hasDocumentationEdits = edits.some(({ path }) => isDocumentation(path))
  if (comment.verdict === "FIXED" && !hasDocumentationEdits) {
    const summary = "Not posted: FIXED means that you changed documentation, and you have not."
    throw new CodeforgeError("REVIEW_NOT_POSTED", summary, {
      hint: "Make the edits, or post another verdict.",
    })
  }
  const forge = await connectForge(session.checkout, readSettings(session.checkout).forge)
  const result = await postReview(forge, { ...comment, kind: "docs" })
  return joinParagraphs(
    formatPostedReview(result),
    hasDocumentationEdits &&
      "Your edits are in this session's change. They reach the pull request only when that is merged or pushed.",
  )
}
