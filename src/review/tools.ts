import type { ReviewContext } from "./review-context.ts"

/** Returns the names of the reviewer's tools that the review of `context` has no use for. */
export function listUnneededTools({ target, round }: ReviewContext): string[] {
  const isNeededByTool = {
    post_review: target.mode === "pull",
    pending_changes: !round && (target.mode === "pending" || target.mode === "session"),
    // A request for code already has the plan, and the lessons and decision records for the changed files.
    plan_read: target.mode === "plan",
    smart_search: !target.code,
  }
  return Object.entries(isNeededByTool).flatMap(([name, isNeeded]) => (isNeeded ? [] : [name]))
}
