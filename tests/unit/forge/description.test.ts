import { expect, test } from "vitest"
import { formatSection, replaceSection } from "../../../src/forge/description.ts"
import { readPullRequestTemplate } from "../../../src/forge/template.ts"

const FIRST = { text: "First.\n\n- test: passed", trailers: ["Codeforge-Change: 1"] }
const SECOND = { text: "Second, for $& and $1.", trailers: ["Codeforge-Change: 2"] }

test("replaces the section and keeps the text around it, also after an editor has saved it with CRLF", () => {
  const description = `Before\n${formatSection(FIRST)}\n- [x] After`.replaceAll("\n", "\r\n")
  expect(replaceSection(description, SECOND)).toEqual({
    description: `Before\r\n${formatSection(SECOND)}\r\n- [x] After`,
    status: "current",
  })
})

test.each([
  ["its text was edited", (text) => text.replace("First.", "Mine.")],
  ["its start marker was removed", (text) => text.replace(/.*/, "")],
])("replaces only the trailers of a section if %s, in every later round", (_, edit) => {
  const edited = edit(formatSection(FIRST))
  const expected = { description: edited.replace("Change: 1", "Change: 2"), status: "edited" }
  expect(replaceSection(edited, SECOND)).toEqual(expected)
  expect(replaceSection(expected.description, SECOND)).toEqual(expected)
})

test("leaves a description without a section as it is", () => {
  expect(replaceSection("All mine.", SECOND)).toEqual({ description: "All mine.", status: "missing" })
})

test("a marker in the text or in a trailer does not end the section", () => {
  const section = formatSection({ text: formatSection(FIRST), trailers: ["Codeforge-Checks: a --> b passed"] })
  expect(replaceSection(section, SECOND)).toEqual({ description: formatSection(SECOND), status: "current" })
})

test.each([
  ["github", { "docs/pull_request_template.md": "Docs", ".github/PULL_REQUEST_TEMPLATE.md": "Expected" }, "Expected"],
  ["github", { ".github/PULL_REQUEST_TEMPLATE/bug.md": "One of several" }, ""],
  [
    "gitlab",
    { ".gitlab/merge_request_templates/Default.md": "Expected\n", "pull_request_template.md": "No" },
    "Expected",
  ],
  ["gitea", { ".gitea/pull_request_template.md": "---\nname: Default\n---\nExpected" }, "Expected"],
])("on %s, the template among %j is %j", async (kind, files, expected) => {
  const reader = { list: async () => Object.keys(files), read: async () => new Map(Object.entries(files)) }
  expect(await readPullRequestTemplate(reader, kind)).toBe(expected)
})
