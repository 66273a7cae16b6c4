import { expect, onTestFinished, test, vi } from "vitest"
import { formatMergeProgress, formatSidebar, formatSummary } from "../../../plugins/sidebar/lines.ts"
import { getRepository } from "../../../plugins/sidebar/repository-lookup.ts"
import { createRepo } from "../../helpers/repo.ts"

const files = [{ path: "src/cart.ts", added: 12, removed: 3 }]
const STATUS = { id: "1a2b3c4d", title: "Cart", target: "main", state: "working", worktree: "/w", files } as const

function removeStyles(lines) {
  return lines.map(({ left, right = [] }) => [...left, ...right].map(({ text }) => text).join(""))
}

const renderSidebar = (overrides) => removeStyles(formatSidebar({ ...STATUS, ...overrides }))
const renderSummary = (overrides) => removeStyles(formatSummary({ ...STATUS, ...overrides }))

test("shows the target, the files and the diffstat of a change", () => {
  expect(renderSidebar({})).toEqual([
    "Codeforge → main",
    "/merge reviews and lands it",
    "1 file changed +12 -3",
    "src/cart.ts +12 -3",
  ])
  expect(renderSummary({})).toEqual(["1 file to /merge +12 -3"])
})

test("shows the link to the change's pull request, and how to update it", () => {
  const status = { state: "approved", pullRequest: { number: 7, url: "https://github.com/o/r/pull/7" } }
  expect(renderSidebar(status).slice(1, 4)).toEqual([
    "/merge --pr updates the pull request",
    "Pull request #7",
    "https://github.com/o/r/pull/7",
  ])
  expect(renderSummary(status)).toEqual(["Pull request #7"])
})

test("shows a pending question, unless a merge is running", () => {
  const decision = { question: "The reviewer blocked it.", options: ["retry", "force"] }
  expect(renderSidebar({ decision }).slice(1, 4)).toEqual([decision.question, "/decide 1  retry", "/decide 2  force"])
  expect(renderSummary({ decision })).toEqual(["Waiting: /decide"])
  expect(renderSidebar({ decision, stage: "Checks" }).slice(1, 3)).toEqual([
    "● Checks",
    "Stop: Esc twice or /merge --cancel",
  ])
  expect(renderSummary({ decision, stage: "Checks" })).toEqual([])
})

test("fits a long stage and the cancel hint in the 73 columns that an 80-column terminal leaves", () => {
  const [row] = removeStyles(formatMergeProgress({ ...STATUS, stage: `Running the check "${"x".repeat(80)}"` }))
  expect(row).toMatch(/^● Running the check .*\/merge --cancel$/)
  expect(row.length).toBeLessThanOrEqual(73)
  expect(formatMergeProgress(STATUS), "without a running merge").toEqual([])
})

test("lists the first five open findings without Markdown markup", () => {
  const finding = { id: "F1", severity: "major", path: "src/cart.ts", line: 6, message: "`total` is **negative**." }
  const lines = renderSidebar({ findings: Array(7).fill(finding) })
  expect(lines.slice(2, 5)).toEqual(["7 open findings", "F1 major src/cart.ts:6", "total is negative."])
  expect(lines).toContain("… and 2 more")
})

test("shows why a merge stopped instead of the /merge hint", () => {
  const stopped = "Not merged: the merge was stopped."
  expect(renderSidebar({ stopped, state: "approved" })[1]).toBe(stopped)
  expect(renderSummary({ stopped })).toEqual(["Not merged"])
})

test("shows conflicts instead of the /merge hint", () => {
  const conflicts = ["a.ts"]
  expect(renderSidebar({ conflicts })[1]).toBe("Conflicts in a.ts")
  expect(renderSummary({ conflicts })).toEqual(["1 conflict"])
})

test("warns when isolation is off", () => {
  expect(removeStyles(formatSummary("not isolated"))).toEqual(["Isolation off"])
  expect(removeStyles(formatSidebar("not isolated"))[1]).toContain("no gate")
})

test("suggests /merge when the pending question is about an older change", () => {
  expect(renderSidebar({ decision: { isOutdated: true } })[1]).toContain("/merge starts again")
})

test("truncates long file lists and paths, and replaces control characters", () => {
  const manyFiles = Array(500).fill({ path: `${"deep/".repeat(20)}\u001bend.ts`, added: 1, removed: 0 })
  const lines = renderSidebar({ files: manyFiles })
  expect(lines.slice(-2)).toEqual(["…deep/deep/deep/deep/deep/ end.ts +1", "… and 488 more: /session-diff"])
})

test("counts a wide character as two columns when truncating a path", () => {
  const lines = renderSidebar({ files: [{ path: "文".repeat(30), added: 1, removed: 0 }] })
  expect(lines.at(-1)).toBe(`…${"文".repeat(16)} +1`)
})

test("shows no summary for a session without a change", () => {
  expect(removeStyles(formatSidebar(undefined))).toEqual(["Codeforge", "Nothing to merge"])
  expect(formatSummary(undefined)).toEqual([])
})

test("retries a failed repository lookup after a delay", async () => {
  const repo = createRepo()
  const config = repo.read(".git/config")
  repo.write({ ".git/config": "[unterminated" })
  vi.useFakeTimers({ toFake: ["setTimeout"] })
  onTestFinished(() => void vi.useRealTimers())
  await expect(getRepository(repo.path)).rejects.toThrow()
  repo.write({ ".git/config": config })
  await expect(getRepository(repo.path)).rejects.toThrow()
  vi.advanceTimersByTime(3000)
  expect(await getRepository(repo.path)).toMatchObject({ checkout: repo.path })
})
