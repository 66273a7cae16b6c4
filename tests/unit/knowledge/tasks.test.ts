import { expect, it } from "vitest"
import { findCompletedTasks } from "../../../src/knowledge/tasks.ts"

it("finds the tasks that a diff checks off, but not checked tasks that only moved", () => {
  const hunks = "@@ -1,3 +1,4 @@\n-- [x] Moved\n-- [ ] Round\n - [x] Old\n+- [X] Round\r\n+- [x] Moved\n+- [ ] Later\n"
  const diffs = [".codeforge/specs/tax/tasks.md", "docs/tasks.md"].map((path) => ({ entry: { path }, hunks }))
  expect(findCompletedTasks(diffs)).toEqual(["Round"])
})
