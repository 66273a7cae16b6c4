import { expect, it } from "vitest"
import { formatSpec, readSpec } from "../../../src/knowledge/specs.ts"
import { createTempDirectory, openDirectory } from "../../helpers/repo.ts"

const HANDOFF = "needs:\n  - id: 1.10\n    text: Show tax\nacceptance:\n  - { id: A1, text: Totals include tax }\n"
const TASKS = "# Tasks\n-\u00A0[x]\u00A0Add rates\n1. [ ] Round totals\n"
const addBomAndCrlf = (text) => `\uFEFF${text.replaceAll("\n", "\r\n")}`

function createCheckout(files = {}) {
  const checkout = openDirectory(createTempDirectory())
  openDirectory(checkout.resolvePath(".codeforge/specs/tax")).write({
    "handoff.yaml": HANDOFF,
    "tasks.md": TASKS,
    ...files,
  })
  return checkout
}
const readSpecWithFiles = (files = {}) => readSpec(createCheckout(files).path, "tax")

it("parses needs, acceptance criteria and tasks, and formats them as block quotes", async () => {
  const spec = await readSpecWithFiles()
  expect(spec.needs).toEqual([{ id: "1.10", text: "Show tax" }])
  expect(spec.tasks.map((task) => task.isDone)).toEqual([true, false])
  expect(formatSpec(spec)).toContain("Acceptance criteria:\n> - A1: Totals include tax")
})

it("keeps the digest when only checkboxes, byte order marks or line endings change", async () => {
  const files = { "handoff.yaml": addBomAndCrlf(HANDOFF), "tasks.md": addBomAndCrlf(TASKS.replace("[ ]", "[X]")) }
  expect((await readSpecWithFiles(files)).digest).toBe((await readSpecWithFiles()).digest)
})

it("changes the digest on any other edit, and on a new file", async () => {
  const edits = [
    {},
    { "handoff.yaml": HANDOFF.replace("Show", "Hide") },
    { "tasks.md": `${TASKS}- [ ] More\n` },
    { "art/a.png": Buffer.of(0xfe) },
    { "art/a.png": Buffer.of(0xff) },
  ]
  const specs = await Promise.all(edits.map(readSpecWithFiles))
  expect(new Set(specs.map((spec) => spec.digest)).size).toBe(edits.length)
})

it.each([
  ["needs: [", "INVALID_SPEC", "not valid YAML"],
  ["needs: []", "INVALID_SPEC", "has no acceptance"],
  ["needs: [Show tax]\nacceptance:", "INVALID_SPEC", "item 1 of needs lacks an id or a text"],
  [`${HANDOFF}  - { id: A1, text: Again }`, "INVALID_SPEC", "uses the id A1 twice"],
  ["#".repeat(200_001), "LIMIT_EXCEEDED", "larger than 200,000 bytes"],
])("rejects a malformed handoff.yaml (%#)", async (text, code, expectedSummary) => {
  await expect(readSpecWithFiles({ "handoff.yaml": text })).rejects.toMatchObject({
    code,
    summary: expect.stringContaining(expectedSummary),
  })
})

it.each(["", "..", "../specs/tax", "/tax", "a\\b", "C:x"])("rejects the slug %j", async (slug) => {
  await expect(readSpec(createCheckout().path, slug)).rejects.toMatchObject({ code: "INVALID_ARGUMENT" })
})

it("lists the existing specs when the requested one is missing", async () => {
  await expect(readSpec(createCheckout().path, "vat")).rejects.toMatchObject({
    code: "SPEC_NOT_FOUND",
    details: ["tax"],
  })
})

it.each([".codeforge", ".codeforge/specs/tax", ".codeforge/specs/tax/tasks.md"])(
  "rejects a symlink at %s",
  async (path) => {
    const checkout = createCheckout()
    checkout.runShell(`mv ${path} moved && ln -s "$PWD/moved" ${path}`)
    await expect(readSpec(checkout.path, "tax")).rejects.toMatchObject({
      code: "INVALID_SPEC",
      summary: expect.stringContaining(`${path} is a symlink`),
    })
  },
)
