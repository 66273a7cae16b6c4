import { describe, expect, test } from "vitest"
import { parseDiffEntries, parseDiffLines } from "../../../src/git/diff.ts"
import { parseNumstat } from "../../../src/git/diff-stat.ts"
import { isBinaryContent, PatchParser } from "../../../src/git/patch-parser.ts"

const HUNK = "@@ -1 +1 @@\n-old\n+café\n"
const BINARY_HUNK = `@@ -0,0 +1 @@\n+${"\0\x01".repeat(100)}\n`

const formatSection = (path, hunks) => `diff --git a/${path} b/${path}\n--- a/${path}\n+++ b/${path}\n${hunks}`

function parsePatch(patch, chunkSize = Number.POSITIVE_INFINITY) {
  const parser = new PatchParser(10_000)
  for (let bytes = Buffer.from(patch); bytes.length > 0; bytes = bytes.subarray(chunkSize)) {
    parser.write(bytes.subarray(0, chunkSize))
  }
  return parser.end()
}

describe("PatchParser", () => {
  test("returns the same hunks for every chunk size", () => {
    const patch = formatSection("a", HUNK) + formatSection("b", BINARY_HUNK) + formatSection("c", HUNK + HUNK)
    for (let chunkSize = 1; chunkSize <= patch.length; chunkSize++) {
      expect(parsePatch(patch, chunkSize), `chunk size ${chunkSize}`).toEqual([HUNK, undefined, HUNK + HUNK])
    }
  })

  test("returns no files for empty input", () => {
    expect(parsePatch("")).toEqual([])
  })

  test("returns empty hunks for a mode change", () => {
    const modeChange = "diff --git a/run b/run\nold mode 100644\nnew mode 100755\n"
    expect(parsePatch(modeChange + formatSection("z", HUNK))).toEqual(["", HUNK])
  })

  test("joins the two sections of a type change", () => {
    const deletion = "@@ -1 +0,0 @@\n-text\n"
    const addition = "@@ -0,0 +1 @@\n+target\n"
    expect(parsePatch(formatSection("a", deletion) + formatSection("a", addition))).toEqual([deletion + addition])
  })

  test("does not split at a patch header inside a file's content", () => {
    const hunks = "@@ -1 +1,2 @@\n diff --git a/x b/x\n+diff --git a/y b/y\n"
    expect(parsePatch(formatSection("fix.patch", hunks))).toEqual([hunks])
  })

  test("counts finished text sections towards the limit, but not finished binary sections", () => {
    const parser = new PatchParser(200)
    parser.write(Buffer.from(formatSection("a", BINARY_HUNK) + formatSection("b", HUNK)))
    expect(parser.isOverLimit).toBe(false)
    parser.write(Buffer.from(formatSection("c", HUNK) + formatSection("d", HUNK) + formatSection("e", HUNK)))
    expect(parser.isOverLimit).toBe(true)
  })
})

test.each([
  { name: "source code with one NUL", text: `\0${"const a = 1\n".repeat(5)}`, expected: false },
  { name: "control characters without a NUL", text: "\x01\x02\x03", expected: false },
  { name: "mostly unprintable bytes with a NUL", text: "PNG\0\x01\x02\ufffd", expected: true },
])("isBinaryContent is $expected for $name", ({ text, expected }) => {
  expect(isBinaryContent(text)).toBe(expected)
})

test("parseDiffLines numbers removed lines in the old file and other lines in the new file", () => {
  const hunks = "@@ -3,2 +7,2 @@ run()\n \n--- a\n+++ b\n\\ No newline at end of file\n@@ -20 +30 @@\n+@@ -1 +1 @@\n"
  expect([...parseDiffLines(hunks)]).toEqual([
    { kind: "header", line: 7, text: "@@ -3,2 +7,2 @@ run()" },
    { kind: "context", line: 7, text: "" },
    { kind: "removed", line: 4, text: "-- a" },
    { kind: "added", line: 8, text: "++ b" },
    { kind: "header", line: 9, text: "\\ No newline at end of file" },
    { kind: "header", line: 30, text: "@@ -20 +30 @@" },
    { kind: "added", line: 30, text: "@@ -1 +1 @@" },
  ])
})

test("parseDiffEntries omits the missing side and preserves the bytes of a path that is not UTF-8", () => {
  const output = Buffer.from(":000000 100755 00 aa A\0a b\n\0:100644 000000 bb 00 D\0\xff.txt\0", "latin1")
  expect(parseDiffEntries(output)).toEqual([
    { path: "a b\n", rawPath: "a b\n", after: { mode: "100755", oid: "aa" } },
    { path: "\ufffd.txt", rawPath: "\xff.txt", before: { mode: "100644", oid: "bb" } },
  ])
})

test("parseNumstat parses renames, binary files and paths with tabs", () => {
  const output = Buffer.from(["1\t2\ta\tb", "3\t0\t", "old.ts", "new.ts", "-\t-\tlogo.png", ""].join("\0"))
  expect(parseNumstat(output)).toEqual([
    { path: "a\tb", added: 1, removed: 2 },
    { path: "new.ts", renamedFrom: "old.ts", added: 3, removed: 0 },
    { path: "logo.png", added: 0, removed: 0 },
  ])
})
