import { expect, test } from "vitest"
import { parseStatus } from "../../../src/git/status-parser.ts"

const parseRecords = (...records) => parseStatus(Buffer.from(records.map((record) => `${record}\0`).join("")))

test("parses the commit and a non-ASCII branch name, and skips other headers", () => {
  const status = parseRecords("# branch.oid abc", "# branch.head café", "# branch.upstream origin/main", "# stash 2")
  expect(status).toEqual({ head: "abc", branch: "café", entries: [] })
})

test("an unborn branch has no head", () => {
  expect(parseRecords("# branch.oid (initial)", "# branch.head main")).toEqual({ branch: "main", entries: [] })
})

test("a detached HEAD has no branch", () => {
  expect(parseRecords("# branch.oid abc", "# branch.head (detached)")).toEqual({ head: "abc", entries: [] })
})

test.each([
  ["an unstaged edit", "1 .M N... 100644 100644 100644 aa bb", { isUnstaged: true, modifiedBlob: "bb" }],
  ["a staged edit", "1 M. N... 100644 100644 100644 aa bb", {}],
  ["a staged and an unstaged edit", "1 MM N... 100644 100644 100644 aa bb", { isUnstaged: true }],
  ["an unstaged mode change", "1 .M N... 100644 100644 100755 aa aa", { isUnstaged: true }],
  ["an unstaged deletion", "1 .D N... 100644 100644 000000 aa aa", { isUnstaged: true }],
  ["a conflict", "u UU N... 100644 100644 100644 100644 aa bb cc", { kind: "unmerged", isUnstaged: true }],
  ["an untracked file", "?", { kind: "untracked" }],
  ["an ignored file", "!", { kind: "ignored" }],
])("parses %s whose path has spaces and a newline", (_name, fields, expected) => {
  const rawPath = " .M  b\nc "
  const record = `${fields} ${rawPath}`
  const defaults = { kind: "changed", record, rawPath, isUnstaged: false, isEditedSubmodule: false }
  expect(parseRecords(record).entries).toEqual([{ ...defaults, ...expected }])
})

test.each([
  ["SC..", false],
  ["S.M.", true],
  ["S..U", true],
  ["SCMU", true],
])("the submodule state %s sets isEditedSubmodule to %s", (state, isEditedSubmodule) => {
  expect(parseRecords(`1 .M ${state} 160000 160000 160000 aa aa lib`).entries).toMatchObject([{ isEditedSubmodule }])
})

test("preserves the bytes of a path that is not UTF-8", () => {
  expect(parseStatus(Buffer.from("? \xff/\0", "latin1")).entries).toMatchObject([{ rawPath: "\xff/" }])
})
