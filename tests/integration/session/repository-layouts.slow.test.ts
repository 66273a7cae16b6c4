import { describe, expect, test } from "vitest"
import { createHarness, createHarnessWithChange } from "../../helpers/harness.ts"
import { createRepo, createTempDirectory, openDirectory } from "../../helpers/repo.ts"
import { runScriptAndMerge } from "../../helpers/session/fixtures.ts"

describe("repository layouts", () => {
  test("a merge creates the first commit of a repository without commits", async () => {
    const harness = await createHarness(createRepo({ "mine.txt": "x\n" }, { commit: false }))
    const { output } = await runScriptAndMerge(harness, "cat mine.txt; echo new > b.txt")
    expect(output).toBe("x")
    expect(harness.repo.countCommits()).toBe(1)
    expect(harness.repo.listChangedFiles()).toEqual(["b.txt"])
    expect(harness.repo.getStatus()).toBe("?? mine.txt")
  })

  test("a merge on a detached HEAD requires --into", async () => {
    const harness = await createHarness()
    harness.repo.git("checkout", "-q", "--detach")
    const { chat, text } = await runScriptAndMerge(harness, "echo new > b.txt")
    expect(text).toMatch(/on no branch.*--into/s)
    await chat.runCommand("/merge --into main")
    expect(harness.repo.listChangedFiles()).toEqual(["b.txt"])
  })

  test("/apply resolves paths from the subdirectory in which the host started", async () => {
    const repo = createRepo({ "pkg/a.txt": "one\n" })
    const harness = await createHarness(repo, { directory: repo.resolvePath("pkg") })
    const chat = harness.createChat()
    await chat.write({ "b.txt": "new\n", "../top.txt": "top\n" })
    await chat.runCommand("/apply b.txt")
    expect(repo.getStatus()).toBe("?? pkg/b.txt")
  })

  test("a merge lands on the branch of the linked worktree in which the host started", async () => {
    const main = createRepo()
    const linked = openDirectory(`${createTempDirectory()}/linked`)
    main.git("worktree", "add", "-qb", "topic", linked.path)
    await runScriptAndMerge(await createHarness(linked), "echo new > b.txt")
    expect(linked.read("b.txt")).toBe("new\n")
    expect(linked.getStatus()).toBe("")
    expect(main.countCommits("main")).toBe(1)
    expect(main.countCommits("topic")).toBe(2)
  })

  test.each(["merge", "rebase"])("a merge is refused while a %s is in progress in the checkout", async (operation) => {
    const { chat, repo } = await createHarnessWithChange()
    repo.runShell(
      "git switch -qc side; echo side > a.txt; git commit -qam side; git switch -q main; echo main > a.txt; git commit -qam main",
    )
    repo.runShell(`git ${operation} side || true`)
    expect(await chat.runShell("cat a.txt")).toBe("one")
    expect((await chat.runCommand("/merge --into main")).text).toContain(`a ${operation} is under way`)
    repo.git(operation, "--abort")
    expect((await chat.runCommand("/merge")).status).toBe("merged")
  })

  test("a merge lands in a shallow clone", async () => {
    const origin = createRepo()
    origin.commit({ "c.txt": "c\n" })
    const clone = openDirectory(createTempDirectory())
    clone.git("clone", "-q", "--depth=1", `file://${origin.path}`, ".")
    await runScriptAndMerge(await createHarness(clone), "echo new > b.txt")
    expect(clone.countCommits()).toBe(2)
    expect(clone.listChangedFiles()).toEqual(["b.txt"])
  })

  test.each([false, true])(
    "a merge keeps the files outside a sparse checkout's cone (pooled worktree: %s)",
    async (isPooled) => {
      const harness = await createHarness(createRepo({ "in/a.txt": "a\n", "out/z.txt": "z\n" }))
      harness.repo.git("sparse-checkout", "set", "in")
      if (isPooled) await harness.codeforge.maintenance.run()
      const { output } = await runScriptAndMerge(harness, "ls; echo b > in/b.txt; mkdir new; echo n > new/n.txt")
      expect(output).toBe("in")
      expect(harness.repo.listChangedFiles()).toEqual(["in/b.txt", "new/n.txt"])
      expect(harness.repo.getStatus()).toBe("")
    },
  )

  test("a merge lands in a repository with SHA-256 object ids", async () => {
    const repo = openDirectory(createTempDirectory())
    repo.runShell("git init -qb main --object-format=sha256; echo one > a.txt; git add .; git commit -qm Start")
    await runScriptAndMerge(await createHarness(repo), "rm a.txt; echo new > b.txt")
    expect(repo.listChangedFiles()).toEqual(["a.txt", "b.txt"])
  })
})
