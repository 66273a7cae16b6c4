import { isAbsolute } from "node:path"
import { getFailedChecks } from "../checks/index.ts"
import { createTreeReader } from "../git/index.ts"
import {
  CodeforgeError,
  type Finding,
  formatCount,
  formatFinding,
  isApproval,
  isBlockingFinding,
  type ReviewSubmission,
} from "../util/index.ts"
import type { ReviewContext } from "./review-context.ts"

/** Throws if there are any `violations`. `correction` tells the reviewer how to fix its call. */
function assertNoViolations(violations: readonly string[], reason: string, correction: string): void {
  if (violations.length === 0) return
  throw new CodeforgeError("INVALID_REVIEW", `Not recorded: ${reason}`, {
    hint: `${correction}, then call review_approval again.`,
    details: violations,
  })
}

function isProjectPath(path: string): boolean {
  return !isAbsolute(path) && !path.split("/").includes("..")
}

/** Returns a message for each finding whose path or line does not exist. A deleted file's old content is used. */
async function findInvalidLocations(
  { session, target }: ReviewContext,
  findings: readonly Finding[],
): Promise<string[]> {
  if (!target.code) return []
  const { from, to, entries } = target.code.change
  const changedPaths = new Set(entries.map(({ path }) => path))
  const deletedPaths = new Set(entries.filter(({ after }) => !after).map(({ path }) => path))
  const pathsToRead = findings
    .filter(({ path, line }) => isProjectPath(path) && (line !== undefined || !changedPaths.has(path)))
    .map(({ path }) => path)
  const deletedPathsToRead = pathsToRead.filter((path) => deletedPaths.has(path))
  const contents = new Map([
    ...(await createTreeReader(session.checkout, to).read(pathsToRead)),
    ...(await createTreeReader(session.checkout, from).read(deletedPathsToRead)),
  ])
  return findings.flatMap(({ path, line = 0 }) => {
    if (!contents.has(path) && !changedPaths.has(path)) return `${path}: there is no such file`
    const lineCount = (contents.get(path) ?? "").replace(/\n$/, "").split("\n").length
    return line > lineCount ? `${path}:${line}: the file has ${formatCount(lineCount, "line")}` : []
  })
}

/** Returns the `pendingIds` that are outside the review target. */
function findUnknownIds({ target, session }: ReviewContext, pendingIds: readonly string[]): string[] {
  const allowedIds = new Set(target.ids)
  const coversWholeChange = target.mode === "pending" && target.ids.length === target.code?.allFileIds.length
  if (coversWholeChange) allowedIds.add(`session:${session.hostSessionId}`)
  return pendingIds.filter((id) => !allowedIds.has(id))
}

/** Returns `submission` with project-relative paths. Throws INVALID_REVIEW with the correction if it is invalid. */
export async function validateSubmission(
  context: ReviewContext,
  submission: ReviewSubmission,
): Promise<ReviewSubmission> {
  const { verdict, pendingIds = [], criteria: coveredCriteria = [] } = submission
  const findings = (submission.findings ?? []).map((finding) => ({
    ...finding,
    path: context.session.toProjectPath(finding.path),
  }))
  assertNoViolations(findUnknownIds(context, pendingIds), "you were not shown these.", "Omit pendingIds")
  assertNoViolations(
    await findInvalidLocations(context, findings),
    "findings refer to a path or line that does not exist.",
    "Use the review request's paths and line numbers",
  )
  const specCriteria = context.criteria.spec?.acceptance.map(({ id }) => id)
  if (specCriteria) {
    assertNoViolations(
      coveredCriteria.filter((id) => !specCriteria.includes(id)),
      "the spec has no such criteria.",
      `Choose from ${specCriteria.join(", ")}`,
    )
  }
  if (isApproval(verdict)) {
    assertNoViolations(
      findings.filter(isBlockingFinding).map(formatFinding),
      "an approval cannot include a blocker or major finding.",
      "Request changes, or lower its severity if it is safe to land",
    )
    assertNoViolations(
      getFailedChecks(context.checks).map(({ name }) => name),
      "nothing can be approved while a check fails.",
      "Request changes",
    )
  }
  return { ...submission, findings }
}
