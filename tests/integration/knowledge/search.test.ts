import { expect, it, onTestFinished, vi } from "vitest"
import { recordLesson } from "../../../src/knowledge/lessons.ts"
import { writePlan } from "../../../src/knowledge/plans.ts"
import { KnowledgeBase } from "../../../src/knowledge/search.ts"
import { createTempDirectory, openDirectory } from "../../helpers/repo.ts"

function createProject() {
  const stateDirectory = createTempDirectory()
  const checkout = openDirectory(createTempDirectory())
  checkout.write({
    "AGENTS.md":
      "## Lessons\n- Migrations in `*.sql` must be reversible.\n- 修改src/auth/时要检查令牌过期。\n- Be brief.\n",
    "docs/adr/0001-cents.md": `# Store money as cents\n${"Filler.\n".repeat(100)}Floats drift.\n`,
  })
  recordLesson(stateDirectory, {
    kind: "fixed",
    text: "parseHTTPHeader dropped cookies",
    paths: ["src/net/raw_socket.ts"],
  })
  recordLesson(stateDirectory, { kind: "blocked", text: "数据库连接没有关闭", paths: ["src/db.ts"] })
  const plan = writePlan(stateDirectory, { title: "Cache prices", content: "Expire entries hourly." })
  return { stateDirectory, checkout, plan, knowledgeBase: new KnowledgeBase(stateDirectory, checkout.path) }
}

it.each([
  ["http header", "finding", "src/net/raw_socket.ts"],
  ["parsehttpheader", "finding", "src/net/raw_socket.ts"],
  ["rawSocket", "finding", "src/net/raw_socket.ts"],
  ["关闭数据库", "lesson", "src/db.ts"],
  ["令牌过期", "lesson", "AGENTS.md"],
  ["a migration", "lesson", "AGENTS.md"],
  ["caching the entry", "plan", expect.stringMatching(/^plan-/)],
  ["money", "decision", "docs/adr/0001-cents.md"],
])("ranks first for the query %j a %s", async (query, kind, source) => {
  expect(await createProject().knowledgeBase.search(query, 1)).toMatchObject([{ kind, source }])
})

it("does not count documents of an excluded kind towards the limit", async () => {
  const { knowledgeBase } = createProject()
  const query = "store money cents hourly"
  expect(await knowledgeBase.search(query, 1)).toMatchObject([{ kind: "decision" }])
  expect(await knowledgeBase.search(query, 1, { excludedKind: "decision" })).toMatchObject([{ kind: "plan" }])
})

it("does not split a surrogate pair at the end of an excerpt", async () => {
  const { stateDirectory, knowledgeBase } = createProject()
  writePlan(stateDirectory, { title: "Emoji", content: `a${"😀".repeat(300)}` })
  const [{ excerpt }] = await knowledgeBase.search("emoji", 1)
  expect(excerpt).toMatch(/😀.?…$/u)
  expect(excerpt.isWellFormed()).toBe(true)
})

it("starts an excerpt at the matching line, and ignores stop words and statuses", async () => {
  const { knowledgeBase } = createProject()
  expect(await knowledgeBase.search("floats", 5)).toMatchObject([
    { title: "Store money as cents", excerpt: "Floats drift." },
  ])
  expect(await knowledgeBase.search("the open zebra", 5)).toEqual([])
})

it("starts an excerpt at a line that matches only after stemming", async () => {
  const { stateDirectory, knowledgeBase } = createProject()
  writePlan(stateDirectory, { title: "Uploads", content: `${"Filler.\n".repeat(100)}Retry on timeout.` })
  expect(await knowledgeBase.search("retries", 5)).toMatchObject([{ excerpt: "Retry on timeout." }])
})

it("reindexes added, revised and removed documents, and lists a repeated lesson once", async () => {
  const { stateDirectory, checkout, plan, knowledgeBase } = createProject()
  expect(await knowledgeBase.search("hourly money", 5)).toHaveLength(2)
  writePlan(stateDirectory, { title: "Cache prices", content: "Expire daily.", planId: plan.id })
  checkout.runShell("rm -r docs")
  for (const path of ["a.ts", "b.ts"])
    recordLesson(stateDirectory, { kind: "fixed", text: "Daily job overlaps", paths: [path] })
  expect(await knowledgeBase.search("hourly money", 5)).toEqual([])
  expect((await knowledgeBase.search("daily", 5)).map((result) => result.source).sort()).toEqual([
    "b.ts, a.ts",
    plan.id,
  ])
})

it("yields to the event loop while indexing, and a concurrent search waits for the full index", async () => {
  const { knowledgeBase } = createProject()
  // Every reading of the clock advances it by a second, so each document exceeds the time slice.
  let now = 0
  const clock = vi.spyOn(performance, "now").mockImplementation(() => (now += 1000))
  onTestFinished(() => clock.mockRestore())
  const events = []
  setImmediate(() => events.push("other work"))
  const recordResultCount = async (query) => events.push((await knowledgeBase.search(query, 5)).length)
  await Promise.all([recordResultCount("cookies"), recordResultCount("money")])
  expect(events).toEqual(["other work", 1, 1])
})

it("skips a damaged plan", async () => {
  const { stateDirectory, plan, knowledgeBase } = createProject()
  openDirectory(stateDirectory).write({ [`plans/${plan.id}.json`]: "{" })
  expect(await knowledgeBase.search("prices cookies", 5)).toMatchObject([{ kind: "finding" }])
})

it("returns only the lessons that concern the changed files", async () => {
  const { knowledgeBase } = createProject()
  expect(await knowledgeBase.findRelevantLessons(["src/other.ts", "README.md"])).toEqual([])
  const results = await knowledgeBase.findRelevantLessons(["db/1.sql", "src/auth/login.ts", "src/db.ts"])
  expect(results.map((result) => result.source)).toEqual(["AGENTS.md", "AGENTS.md", "src/db.ts"])
})

it("returns at most five lessons, ordered by path overlap and then recency", async () => {
  const { stateDirectory, knowledgeBase } = createProject()
  for (const text of "123456") recordLesson(stateDirectory, { kind: "fixed", text, paths: ["a.ts"] })
  recordLesson(stateDirectory, { kind: "blocked", text: "Broad", paths: ["a.ts", "b.ts"] })
  expect((await knowledgeBase.findRelevantLessons(["a.ts"])).map((result) => result.excerpt).join("")).toBe("65432")
})
