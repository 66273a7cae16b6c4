import { describe, expect, test } from "vitest"
import { listSubmodules } from "../../../src/git/submodules.ts"
import { createHarness } from "../../helpers/harness.ts"
import { createRepo } from "../../helpers/repo.ts"
import { runScriptAndMerge } from "../../helpers/session/fixtures.ts"

describe("file types", () => {
  test("unusual names, modes, symlinks and line endings land byte for byte", async () => {
    const harness = await createHarness(
      createRepo({ "a.txt": "one\n", "becomes-directory": "x\n", "becomes-link": "x\n", "dir/f": "x\n" }),
    )
    const chat = harness.createChat()
    const names = String.raw`'with space' $'line\nbreak' '-dash' '中文.txt' '*' ':(top)x' '"quote"'`
    await chat.write({
      "make.sh": String.raw`for name in ${names}; do echo x > "./$name"; done
        [ "$(uname)" = Darwin ] || echo x > $'latin\xe9'
        printf 'a\r\nb\r\n' > crlf; printf 'no end' > open; : > empty; head -c 4000 /dev/urandom > binary; chmod +x a.txt
        rm -r becomes-directory becomes-link dir make.sh; mkdir becomes-directory; echo x > becomes-directory/f; ln -s a.txt becomes-link; echo x > dir`,
    })
    const tree = await chat.runShell("bash make.sh; git add -A; git write-tree")
    expect((await chat.runCommand("/merge")).status).toBe("merged")
    expect(harness.repo.git("rev-parse", "main^{tree}")).toEqual(tree)
    expect(harness.repo.getStatus()).toBe("")
  })

  test("a file whose committed line endings violate .gitattributes does not join the change", async () => {
    const repo = createRepo({ "old.txt": "a\r\nb\r\n" })
    repo.commit({ ".gitattributes": "*.txt text eol=lf\n" })
    await runScriptAndMerge(await createHarness(repo), "touch old.txt; echo new > b.txt")
    expect(repo.listChangedFiles()).toEqual(["b.txt"])
  })

  test("with core.autocrlf, the worktree and an applied file have CRLF line endings", async () => {
    const repo = createRepo()
    repo.runShell("git config core.autocrlf true; rm a.txt; git checkout -q a.txt")
    const harness = await createHarness(repo)
    const { output } = await runScriptAndMerge(harness, String.raw`wc -c < a.txt; printf 'two\r\n' > a.txt`, "/apply")
    expect(output.trim()).toBe("5")
    expect(repo.read("a.txt")).toBe("two\r\n")
    expect(repo.git("diff", "--numstat")).toBe("1\t1\ta.txt")
  })

  test("clean and smudge filters apply, and writes are denied with the cause while one fails", async () => {
    const repo = createRepo({ ".gitattributes": "*.sec filter=rot\n" })
    repo.runShell(
      "git config filter.rot.clean 'tr a-z b-za'; git config filter.rot.smudge 'tr b-za a-z'; git config filter.rot.required true",
    )
    repo.commit({ "x.sec": "abc\n" })
    const harness = await createHarness(repo)
    const { output } = await runScriptAndMerge(harness, "cat x.sec; echo hal > x.sec")
    expect(output).toBe("abc")
    expect(repo.read("x.sec")).toBe("hal\n")
    expect(repo.git("show", "main:x.sec")).toBe("ibm")

    repo.commit({ "y.sec": "new\n" })
    repo.git("config", "filter.rot.smudge", "false")
    const chat = harness.createChat()
    expect(await chat.runTurn((model) => model.write("b.txt", "x\n"))).toMatch(/no worktree.*smudge filter rot failed/s)
    repo.git("config", "filter.rot.smudge", "tr b-za a-z")
    expect(await chat.runShell("cat x.sec")).toBe("hal")
    expect(chat.session.hasChange).toBe(false)
    expect(repo.getStatus()).toBe("")
  })

  test("the files of the agent's nested repository land, and those of the user's are visible but do not", async () => {
    const harness = await createHarness()
    harness.repo.runShell("git init -q theirs; echo t > theirs/t.txt")
    const { output } = await runScriptAndMerge(harness, "cat theirs/t.txt; git init -q app; echo x > app/x.txt")
    expect(output).toBe("t")
    expect(harness.repo.listChangedFiles()).toEqual(["app/x.txt"])
  })

  test("a submodule is checked out offline, its uncommitted edits block a merge, and its commits are retained", async () => {
    const [library, repo] = [createRepo({ "lib.txt": "1\n" }), createRepo()]
    repo.runShell(
      `git -c protocol.file.allow=always submodule add -q ${library.path} lib; git commit -qm Submodule; rm -rf ${library.path}`,
    )
    const { chat, output, text } = await runScriptAndMerge(
      await createHarness(repo),
      "cat lib/lib.txt; echo 2 > lib/lib.txt; echo new > b.txt",
    )
    expect(output).toBe("1")
    expect(text).toContain("submodules have uncommitted edits")
    await chat.runCommand("/discard-session")
    await chat.runCommand("/restore-session")
    await chat.runShell("cd lib && git commit -qam Two")
    expect((await chat.runCommand("/merge")).text).toContain("git submodule update")
    expect(
      repo.runShell(
        "cd lib; git worktree prune; git gc -q --prune=now; cd ..; git submodule update -q --no-fetch; cat lib/lib.txt",
      ),
    ).toBe("2")
  })
})

test("listSubmodules finds submodules at any depth and with any name", async () => {
  const repo = createRepo({ "lib/a.txt": "one\n" })
  const commit = repo.git("rev-parse", "HEAD")
  const paths = ["deep/er/é b\tc", "lib/inner", "top"]
  for (const path of paths) repo.git("update-index", "--add", "--cacheinfo", "160000", commit, path)
  expect(await listSubmodules(repo.path, repo.git("write-tree"))).toEqual(paths.map((path) => ({ path, commit })))
})
