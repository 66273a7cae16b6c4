import { existsSync, renameSync } from "node:fs"
import { describe, expect, test } from "vitest"
import { getObjectStore } from "../../../src/git/directories.ts"
import { collectGarbage } from "../../../src/session/garbage-collection.ts"
import { openRepository } from "../../../src/session/repository.ts"
import { createHarness, createHarnessWithChange } from "../../helpers/harness.ts"
import { createRepo, createSettingsFile, createTempDirectory, openDirectory } from "../../helpers/repo.ts"
import {
  isCommandAvailable,
  listChangedPaths,
  pruneObjects,
  runScriptAndMerge,
} from "../../helpers/session/fixtures.ts"

const readUserState = (repo) =>
  repo.runShell(
    "git for-each-ref refs/{heads,tags,remotes}; git stash list; git status -s; cat .git/config; ls .git/hooks",
  )
const listFiles = (repo, directory) => repo.runShell(`find ${directory} -type f | sort`)
const createUnsandboxedRepo = (files = {}) =>
  createRepo({ "a.txt": "one\n", ...createSettingsFile({ sandbox: "off" }), ...files })

describe("a session's git directory", () => {
  test("shows the user's refs, stash and config at each turn, and keeps the session's own until the change ends", async () => {
    const repo = createUnsandboxedRepo()
    repo.runShell("git branch wip; git branch gone; git tag v1; echo mine > a.txt; git stash push -qm mine")
    const expectedState = readUserState(repo)
    const chat = (await createHarness(repo)).createChat()
    await chat.runShell(
      `git branch -D wip; git tag -d v1; git stash clear; git config user.email agent@example.com; git config branch.topic.remote origin
      echo stashed > a.txt; git stash push -m agent; git switch main; echo new > b.txt; git add b.txt; git commit -m B; git branch topic`,
    )
    expect(readUserState(repo), "the user's repository").toBe(expectedState)

    repo.runShell("git branch -D gone; git branch gone/later")
    const output = await chat.runShell(
      "git branch --format='%(HEAD)%(refname:short)'; git tag; git stash list --format=%gs; git config user.email; git config branch.topic.remote; git rev-list --count main",
    )
    expect(output.split("\n")).toEqual([
      `*${chat.session.branch}`,
      ...[" gone/later", " main", " topic", " wip", "v1", `On ${chat.session.branch}: agent`, "On main: mine"],
      ...["test@example.com", "origin", "1"],
    ])
    expect(listChangedPaths(chat)).toEqual(["b.txt"])

    await chat.runCommand("/merge")
    const { endedRefs } = chat.session.state.retention
    expect(endedRefs.map(({ name }) => name)).toEqual(["refs/heads/main", "refs/heads/topic", "stash@{0}"])
    expect(await chat.runShell("git branch --list topic; git stash list --format=%gs")).toBe("On main: mine")
    pruneObjects(repo)
    repo.git("fetch", "-q", getObjectStore(repo.path), `${endedRefs[2].storeRef}:refs/heads/recovered`)
    expect(repo.git("show", "recovered:a.txt")).toBe("stashed")
  })

  test("the landing commit has the target's branch name and identity, and survives a hook that runs git init", async () => {
    const repo = createUnsandboxedRepo()
    repo.write({
      ".git/work.inc": "[user]\nemail = work@example.com\n",
      ".git/hooks/pre-commit":
        '#!/bin/sh\ncd "$(mktemp -d "$HOME/test-XXXX")"; git init -q; touch x; git add x; git commit -qm Test\n',
      ".git/hooks/commit-msg": '#!/bin/sh\nsed -i.bak "1s|^|$(git branch --show-current): |" "$1"\n',
    })
    repo.runShell("git branch work/ABC-1; git config includeIf.onbranch:work/.path work.inc")
    const script = "git config user.name Agent; echo new > b.txt; git add b.txt; git commit -qm B"
    await runScriptAndMerge(await createHarness(repo), script, '/merge --into work/ABC-1 -m "Add b"')
    expect(repo.git("log", "-1", "--format=%an %ae %s", "work/ABC-1")).toBe(
      "Test User work@example.com work/ABC-1: Add b",
    )
    expect(repo.listChangedFiles("work/ABC-1")).toEqual(["b.txt"])
    expect(repo.git("config", "core.bare")).toBe("false")
  })

  test("a moved repository keeps its sessions, and a copy gets its own worktrees", async () => {
    const { harness, chat, repo } = await createHarnessWithChange()
    await chat.runShell("git add -A; git commit -qm B; git branch topic")
    const moved = openDirectory(`${createTempDirectory()}/renamed`)
    renameSync(repo.path, moved.path)
    chat.worktree.write({ "uncaptured.txt": "x\n" })
    const movedChat = (await createHarness(moved)).createChat(chat.id)
    expect((await openRepository(chat.worktree.path)).checkout).toBe(moved.path)
    expect(await movedChat.runShell("git log -1 --format=%s topic")).toBe("B")

    moved.runShell(`cp -a . ${repo.path}`)
    expect((await openRepository(repo.path)).worktreesDirectory).not.toBe(harness.repository.worktreesDirectory)
    await movedChat.runCommand("/merge")
    expect(moved.listChangedFiles()).toEqual(["b.txt", "uncaptured.txt"])
    expect(repo.countCommits(), "commits of the copy").toBe(1)
  })

  test("a session without a change continues after the user amends and prunes its base commit", async () => {
    const harness = await createHarness()
    const chat = harness.createChat()
    await chat.runShell("true")
    harness.repo.runShell("echo amended > a.txt; git commit -qa --amend -m Amended")
    pruneObjects(harness.repo)
    expect(await chat.runShell("cat a.txt; git status -s")).toBe("amended")
    expect(harness.warnings).toEqual([])
  })
})

describe("the object store", () => {
  test("the user's objects and refs have nothing private, and neither garbage collection loses work", async () => {
    const repo = createRepo()
    repo.runShell("echo staged > staged.txt; git add staged.txt; echo private > private.txt")
    const expectedObjects = listFiles(repo, ".git/objects")
    const harness = await createHarness(repo)
    const chat = harness.createChat()
    await chat.runShell("echo new > b.txt; cp staged.txt copy.txt; git add -A; git commit -qm Work")
    await chat.runCommand("/discard-session")
    expect(listFiles(repo, ".git/objects")).toBe(expectedObjects)
    expect(repo.git("rev-list", "--objects", "--all")).toBe(repo.git("rev-list", "--objects", "main"))

    repo.runShell("git rm -qf staged.txt; git commit -q --amend -m Amended")
    pruneObjects(repo)
    const store = openDirectory(getObjectStore(repo.path))
    const garbage = store.runShell(
      "echo garbage | git hash-object -w --stdin; find objects -exec touch -t 202001010000 {} +",
    )
    expect((await collectGarbage(harness.repository, { eager: true })).failures).toEqual([])
    expect(store.runShell(`echo ${garbage} | git cat-file --batch-check`)).toContain("missing")
    await chat.runCommand("/restore-session")
    await chat.runCommand("/merge")
    expect(repo.git("show", "main:copy.txt", "main:b.txt")).toBe("staged\nnew")
    expect(repo.runShell("git fsck --no-dangling 2>&1; git for-each-ref refs/codeforge")).toBe("")
  })

  test.skipIf(!isCommandAvailable("git", "lfs", "version")).each(["lfs", "custom-storage"])(
    "an LFS object enters the user's .git/%s only by landing, and survives git lfs prune until then",
    async (storage) => {
      const repo = createRepo()
      if (storage !== "lfs") repo.git("config", "lfs.storage", storage)
      repo.runShell(
        "git lfs install --local; git lfs track '*.bin'; echo large > x.bin; git add -A; git commit -qm LFS",
      )
      repo.write({ "private.bin": "private\n" })
      const expectedObjects = listFiles(repo, `.git/${storage}/objects`)
      const chat = (await createHarness(repo)).createChat()
      expect(await chat.runShell("cat x.bin private.bin; echo larger > x.bin")).toBe("large\nprivate")
      await chat.runCommand("/discard-session")
      expect(listFiles(repo, `.git/${storage}/objects`)).toBe(expectedObjects)
      repo.git("lfs", "prune")
      await chat.runCommand("/restore-session")
      await chat.runCommand("/merge")
      expect(repo.read("x.bin")).toBe("larger\n")
      expect(repo.git("show", "main:x.bin")).toContain("oid sha256")
      expect(listFiles(repo, `.git/${storage}/objects`).split("\n")).toHaveLength(2)
    },
  )
})

describe("repository kinds", () => {
  test("a partial, sparse clone lands a change without the missing blobs", async () => {
    const origin = createRepo({ "in/a.txt": "old\n", "out/z.txt": "z\n" })
    origin.commit({ "in/a.txt": "a\n" })
    origin.git("config", "uploadpack.allowFilter", "true")
    const clone = openDirectory(createTempDirectory())
    clone.runShell(`git clone -q --filter=blob:none --sparse file://${origin.path} .; git sparse-checkout set in`)
    const { output } = await runScriptAndMerge(await createHarness(clone), "git show HEAD~:in/a.txt; echo b > in/b.txt")
    expect(output).toBe("old")
    expect(clone.listChangedFiles()).toEqual(["in/b.txt"])
    expect(clone.runShell("git rev-list --objects --missing=print main | grep -c '^?'"), "missing blobs").toBe("2")
  })

  test.skipIf(!isCommandAvailable("git-crypt", "--version"))(
    "git-crypt files are decrypted, and land encrypted",
    async () => {
      const repo = createRepo({ ".gitattributes": "*.sec filter=git-crypt diff=git-crypt\n" })
      repo.runShell("git-crypt init")
      repo.commit({ "x.sec": "plain\n" })
      const { output } = await runScriptAndMerge(
        await createHarness(repo),
        "cat x.sec; echo edited > x.sec",
        "/merge --force",
      )
      expect(output).toBe("plain")
      expect(repo.read("x.sec")).toBe("edited\n")
      expect(repo.git("cat-file", "blob", "main:x.sec")).toContain("GITCRYPT")
    },
  )

  test.skipIf(!isCommandAvailable("git", "init", "--ref-format=reftable", createTempDirectory()))(
    "under reftable the agent can commit, and a cherry-pick in progress blocks a merge",
    async () => {
      const repo = openDirectory(createTempDirectory())
      repo.runShell("git init -qb main --ref-format=reftable; echo one > a.txt; git add .; git commit -qm Start")
      repo.runShell("git switch -qc side; echo side > a.txt; git commit -qam Side; git switch -q main")
      repo.commit({ "a.txt": "main\n" })
      const chat = (await createHarness(repo)).createChat()
      expect(await chat.runShell("echo new > b.txt; git add .; git commit -qm B; git log -1 --format=%s side")).toBe(
        "Side",
      )
      repo.runShell("git cherry-pick side || true")
      expect((await chat.runCommand("/merge")).text).toContain("a cherry-pick is under way")
      repo.git("cherry-pick", "--abort")
      await chat.runCommand("/merge")
      expect(repo.listChangedFiles()).toEqual(["b.txt"])
    },
  )

  test("submodule commands in a session leave the user's submodule unchanged", async () => {
    const [library, repo] = [createRepo({ "lib.txt": "1\n" }), createUnsandboxedRepo()]
    repo.runShell(`git -c protocol.file.allow=always submodule add -q ${library.path} lib; git commit -qm Submodule`)
    const readModules = () => repo.runShell("find .git/modules -type f ! -name index | sort | xargs cksum")
    const expectedModules = readModules()
    const chat = (await createHarness(repo)).createChat()
    const script =
      "git submodule -q update --init; cd lib; echo 2 > lib.txt; git commit -qam Two; git branch topic; cat lib.txt"
    expect(await chat.runShell(script)).toBe("2")
    await chat.runCommand("/discard-session")
    expect(readModules()).toBe(expectedModules)
    expect(existsSync(chat.session.gitDir)).toBe(false)
    await chat.runCommand("/restore-session")
    expect(chat.worktree.read("lib/lib.txt")).toBe("2\n")
  })
})
