import { expect, test } from "vitest"
import { parseReviewDirective } from "../../../src/review/directive.ts"

test.each([
  ["review_target=plan_only plan_id=`plan-1`. [Session Merge Review]", { mode: "plan", planId: "plan-1" }],
  ["**review_target=plan_only** and **plan_id=plan-1**", { mode: "plan", planId: "plan-1" }],
  ["Can you review plan_id=plan-1?", { planId: "plan-1" }],
  ["review_target=decision_only pr_number=3", { mode: "decision" }],
  [
    "[Session Merge Review] pr_number=3 review_target=code:python.",
    { mode: "session", profileSelector: "code:python" },
  ],
  ["pr_number=3", { mode: "pull", pullNumber: 3 }],
  ["Please look at PR #12", { mode: "pull", pullNumber: 12 }],
  ["see https://example.com/a/b/pull/7/files", { mode: "pull", pullNumber: 7, pullRepository: "a/b" }],
  ["https://example.com/a/b/c/-/merge_requests/7", { pullNumber: 7, pullRepository: "a/b/c" }],
  ["pr_number=3 ports https://example.com/a/b/pull/7", { pullNumber: 3, pullRepository: undefined }],
  ["This fixes #12 in pc-0a1b2c", { mode: "pending", pendingIds: ["pc-0a1b2c"] }],
  ["review_target= please", { mode: "pending", profileSelector: undefined }],
  ["review_target=Plan_only", { mode: "pending", profileSelector: "Plan_only" }],
])("parses the mode and parameters of %j", (text, expected) => {
  expect(parseReviewDirective(text)).toMatchObject(expected)
})
