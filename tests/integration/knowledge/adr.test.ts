import { expect, it } from "vitest"
import { createDirectoryReader } from "../../../src/git/file-reader.ts"
import {
  findApplicableAdrs,
  findNewAdrProblems,
  formatAdrProblem,
  scaffoldAdrDirectory,
  validateAdrs,
} from "../../../src/knowledge/adr.ts"
import { readTextIfExists, resolvePackagePath } from "../../../src/util/files.ts"
import { createRepo } from "../../helpers/repo.ts"

const TEMPLATE = readTextIfExists(resolvePackagePath("assets/adr/template.md"))
const VALID_FIELDS = {
  title: "Use cents",
  status: "Accepted",
  date: "2026-01-31",
  deciders: "[Team]",
  "code-refs": "[src]",
}

function createAdr(fields = {}) {
  const lines = Object.entries({ ...VALID_FIELDS, ...fields }).filter(([, value]) => value !== undefined)
  return `---\n${lines.map((line) => line.join(": ")).join("\n")}\n---\nNo floats.\n`
}

/** Returns an in-memory file reader for a project with `records`, keyed by file stem, and empty `sourcePaths`. */
function createProject(records, sourcePaths = ["src/cart.ts", "app/[id]/page.tsx"]) {
  const entries = Object.entries({ template: TEMPLATE, README: "# Records", ...records })
  const texts = new Map([
    ...entries.map(([stem, text]) => [`docs/adr/${stem}.md`, text]),
    ...sourcePaths.map((path) => [path, ""]),
  ])
  return {
    list: async (directory = "") => [...texts.keys()].filter((path) => path.startsWith(directory)),
    read: async (paths) => new Map(paths.map((path) => [path, texts.get(path)])),
  }
}

it.each([
  [{ "0001-cents": createAdr() }, "0001-cents.md: file name: It is not kebab-case"],
  [{ Use_Cents: createAdr() }, "Use_Cents.md: file name: It is not kebab-case"],
  [{ a: createAdr(), "old/a": createAdr() }, "old/a.md: file name: It is not unique"],
  [{ a: "# Plain" }, "a.md: front matter: It is missing"],
  [{ a: createAdr({ title: "a: b" }) }, "a.md: front matter: It is not valid YAML"],
  ...Object.keys(VALID_FIELDS).map((field) => [
    { a: createAdr({ [field]: undefined }) },
    `a.md: ${field}: It is missing`,
  ]),
  [{ a: createAdr({ status: "Done" }) }, 'status: "Done" is not a status. Use one of Proposed,'],
  [{ a: TEMPLATE }, 'date: "YYYY-MM-DD" is not a date'],
  [{ a: TEMPLATE }, "deciders: It is empty"],
  [{ a: createAdr({ status: "Superseded" }) }, "superseded-by: A Superseded record needs it"],
  [{ a: createAdr({ supersedes: "b.md" }), b: createAdr() }, 'supersedes: "b.md" names no other record'],
  [{ a: createAdr({ supersedes: "a", "superseded-by": "a" }) }, '"a" names no other record'],
  [{ a: createAdr({ supersedes: "b" }), b: createAdr() }, 'Add "superseded-by: a" to docs/adr/b.md'],
  [{ a: createAdr({ "superseded-by": "b" }), b: createAdr() }, 'Add "supersedes: a" to docs/adr/b.md'],
  [{ a: createAdr({ "code-refs": "[src/car]" }) }, 'code-refs: "src/car" matches no file'],
  [{ a: createAdr({ "code-refs": "[lib/**]" }) }, 'code-refs: "lib/**" matches no file'],
])("reports the file, field and fix of an invalid record (%#)", async (records, expected) => {
  expect((await validateAdrs(createProject(records))).map(formatAdrProblem).join("\n")).toContain(expected)
})

it("accepts valid records with variations in case, path syntax and date format", async () => {
  const refs = ["./src/", "src\\cart.ts:12", "src/cart.ts#total", "**/*.ts", "app/[id]/page.tsx"]
  const records = {
    a: createAdr({ supersedes: "[b]", "code-refs": JSON.stringify(refs), date: "31 Jan 2026" }),
    b: createAdr({ status: "superseded", "superseded-by": "a", "code-refs": "gone.ts" }),
    c: createAdr({ "code-refs": "[]" }).replace("title", "Title"),
  }
  expect(await validateAdrs(createProject(records))).toEqual([])
})

it.each([
  ["placeholders that are invalid YAML", TEMPLATE.replace(/^title:.*/m, "title: {a: [b")],
  ["a comment after the opening delimiter", TEMPLATE.replace("---", "--- # fill in")],
])("recognizes a template with %s", async (_, template) => {
  expect(await validateAdrs(createProject({ template }))).toEqual([])
})

it("skips a project whose template has other fields", async () => {
  const files = createProject({ template: "---\nstatus: x\n---\n", "0001-x": createAdr() })
  expect(await validateAdrs(files)).toBeUndefined()
  expect(await findNewAdrProblems(files, files)).toBeUndefined()
  expect(await findApplicableAdrs(files, ["src/cart.ts"])).toEqual([])
})

it("reports only the problems that a change introduced", async () => {
  const records = { a: createAdr({ status: "Done" }), b: createAdr({ "code-refs": "app" }) }
  const problems = await findNewAdrProblems(
    createProject({ ...records, template: "" }),
    createProject(records, ["src/cart.ts"]),
  )
  expect(problems).toMatchObject([{ file: "docs/adr/b.md", field: "code-refs" }])
})

it("finds the Accepted records whose code-refs match a changed file", async () => {
  const files = createProject({
    a: createAdr(),
    b: createAdr({ status: "Proposed" }),
    c: createAdr({ "code-refs": "app" }),
  })
  expect(await findApplicableAdrs(files, ["src/new.ts"])).toEqual([
    { path: "docs/adr/a.md", title: "Use cents", text: "No floats." },
  ])
})

it("scaffolds only the files that are missing", async () => {
  const repo = createRepo({ "docs/adr/readme.md": "Mine" })
  expect(await scaffoldAdrDirectory(repo.path)).toEqual(["docs/adr/template.md"])
  expect(await scaffoldAdrDirectory(repo.path)).toEqual([])
  expect(await validateAdrs(createDirectoryReader(repo.path))).toEqual([])
})

it("refuses to scaffold through a symlink", async () => {
  const repo = createRepo({ "elsewhere/a": "" })
  repo.runShell("ln -s elsewhere docs")
  await expect(scaffoldAdrDirectory(repo.path)).rejects.toMatchObject({
    code: "NOT_A_DIRECTORY",
    summary: expect.stringContaining("docs is a symlink"),
  })
  expect(repo.getStatus()).toBe("?? docs")
})
