import { expect, test } from "vitest"
import { createHarness, submitVerdict } from "../../helpers/harness.ts"
import { createRepo, createSettingsFile } from "../../helpers/repo.ts"

/** Merges `changes` from two plugin instances. Every review waits until all have started, so that the merges race. */
async function mergeConcurrently(project, changes, coder = undefined) {
  const repo = createRepo(project)
  const worlds = [await createHarness(repo), await createHarness(repo)]
  const chats = changes.map((_, index) => worlds[index % 2].createChat())
  await Promise.all(chats.map((chat, index) => chat.write(changes[index])))
  const countReviews = () => worlds.flatMap((harness) => harness.reviewerPrompts).length
  for (const harness of worlds) {
    harness.coder = coder ?? harness.coder
    harness.reviewer = async (reviewer) => {
      await expect.poll(countReviews, { timeout: 50_000 }).toBeGreaterThanOrEqual(changes.length)
      return submitVerdict("APPROVE")(reviewer)
    }
  }
  const statuses = (await Promise.all(chats.map((chat) => chat.runCommand("/merge")))).map(({ status }) => status)
  return { repo, statuses, reviewCount: countReviews() }
}

test("reviews concurrent merges in parallel, and lands only trees that passed the checks", async () => {
  const command = 'ls | tr "\\n" " " >> "$HOME/checked.$$"'
  const changes = Array.from({ length: 4 }, (_, index) => ({ [`f${index}.txt`]: "x\n" }))
  const { repo, statuses, reviewCount } = await mergeConcurrently(
    createSettingsFile({ checks: { test: command } }),
    changes,
  )
  expect(statuses).toEqual(changes.map(() => "merged"))
  expect(reviewCount).toBe(4)
  expect(repo.getStatus()).toBe("")
  const checkedTrees = repo.runShell("for file in ~/checked.*; do echo $(cat $file); done").split("\n")
  const landedTrees = repo.runShell(
    "for commit in $(git rev-list -4 main); do echo $(git ls-tree --name-only $commit | grep txt); done",
  )
  expect(checkedTrees).toEqual(expect.arrayContaining(landedTrees.split("\n")))
})

test("lands only one of two changes that pass separately and fail together", async () => {
  const project = createSettingsFile({ checks: { test: "! { test -e x.txt && test -e y.txt; }" } })
  const { repo, statuses } = await mergeConcurrently(project, [{ "x.txt": "x\n" }, { "y.txt": "y\n" }])
  expect(statuses.sort()).toEqual(["awaiting", "merged"])
  expect(repo.countCommits()).toBe(2)
})

test("lands every session without conflict markers when all conflict in one file", async () => {
  const changes = Array.from({ length: 3 }, (_, index) => ({ "list.txt": `start\nitem ${index}\n` }))
  const keepBothSides = (coder) => coder.runShell("grep -v '^[<=>]' list.txt > kept; mv kept list.txt")
  const { repo, statuses } = await mergeConcurrently({ "list.txt": "start\n" }, changes, keepBothSides)
  expect(statuses).toEqual(changes.map(() => "merged"))
  expect(repo.runShell("sort list.txt")).toBe("item 0\nitem 1\nitem 2\nstart")
  expect(repo.git("log", "-p", "main")).not.toContain("<<<<<<<")
})
