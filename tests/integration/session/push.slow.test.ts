import { describe, expect, test } from "vitest"
import { authorizePush } from "../../../src/session/push/authorize.ts"
import { createHarness } from "../../helpers/harness.ts"
import { createRepo, createTempDirectory, openDirectory } from "../../helpers/repo.ts"

const DENIAL = "Refused: a session may push only"

/** Returns a chat on a repository whose remote has `main` and a colleague's branch `shared`. */
async function createChatWithRemote(files = undefined) {
  const repo = createRepo(files)
  const remote = openDirectory(createTempDirectory("remote-"))
  remote.git("init", "-q", "--bare", "-b", "main")
  repo.runShell(`git remote add origin ${remote.path} && git push -q origin main main:shared`)
  const chat = (await createHarness(repo)).createChat()

  /** Decides a push of the revision `to` to `ref`, which is at the revision `from`. Returns the error's code, if any. */
  function decidePush(ref, { from = undefined, to = undefined, url = remote.path }) {
    const [oldOid, newOid] = [from, to].map((revision) => revision && chat.worktree.git("rev-parse", revision))
    const push = { gitDir: chat.session.gitDir, directory: chat.worktree.path, url, updates: [{ ref, oldOid, newOid }] }
    return authorizePush(chat.session, push).then(
      () => "allowed",
      (error) => error.code,
    )
  }
  return { repo, remote, chat, decidePush }
}

describe("the push rules", () => {
  test("allow new branches, the session's own branches and landed commits, and nothing else", async () => {
    const { repo, chat, decidePush } = await createChatWithRemote()
    repo.commit({ "landed.txt": "x\n" })
    repo.runShell("echo stashed > a.txt; git stash -q")
    await chat.runShell("echo x > b.txt; git add b.txt; git commit -qm work; git branch -f main")
    const [published, landed, unlanded] = ["HEAD~2", "HEAD~1", "HEAD"]
    const cases = [
      ["refs/heads/topic", { to: unlanded }, "allowed"],
      ["refs/heads/topic", { from: unlanded, to: published }, "allowed"],
      ["refs/heads/topic", { from: unlanded }, "allowed"],
      ["refs/heads/topic", { from: unlanded, url: "https://example.com/other.git" }, "PUSH_DENIED"],
      ["refs/heads/main", { from: published, to: landed }, "allowed"],
      ["refs/tags/v1", { to: landed }, "allowed"],
      ["refs/heads/main", { from: published, to: unlanded, url: "." }, "allowed"],
      ["refs/heads/main", { from: published, to: unlanded }, "PUSH_DENIED"],
      ["refs/heads/main", { to: unlanded }, "PUSH_DENIED"],
      ["refs/heads/main", { from: landed, to: published }, "PUSH_DENIED"],
      ["refs/heads/shared", { from: published, to: unlanded }, "PUSH_DENIED"],
      ["refs/heads/shared", { from: published }, "PUSH_DENIED"],
      ["refs/tags/v2", { to: unlanded }, "PUSH_DENIED"],
      ["refs/tags/v1", { from: published, to: landed }, "PUSH_DENIED"],
      ["refs/stash", { to: "refs/stash" }, "PUSH_DENIED"],
      ["refs/heads/backup", { to: "refs/stash" }, "PUSH_PUBLISHES_USER_EDITS"],
      ["refs/heads/new", { to: landed, url: repo.path }, "PUSH_DENIED"],
      ["refs/heads/new", { to: landed, url: `file://${repo.path}/.git` }, "PUSH_DENIED"],
      // A dry run, after which somebody else creates a branch with that name.
      ["refs/heads/taken", { to: unlanded }, "allowed"],
      ["refs/heads/taken", { from: published, to: unlanded }, "PUSH_DENIED"],
    ]
    for (const [ref, update, expected] of cases) {
      expect(await decidePush(ref, update), `${ref} ${JSON.stringify(update)}`).toBe(expected)
    }
  })

  test("deny the user's uncommitted edits, but not the agent's edits to the same file", async () => {
    const { repo, chat, decidePush } = await createChatWithRemote()
    repo.write({ "a.txt": "one\nthe user's draft\n", "private.txt": "untracked\n" })
    const commands = [
      ["git add private.txt", "PUSH_PUBLISHES_USER_EDITS"],
      ["echo agent >> a.txt; git add a.txt", "PUSH_PUBLISHES_USER_EDITS"],
      ["printf 'one\\nagent\\n' > a.txt; git add a.txt", "allowed"],
    ]
    await chat.runTurn(async (model) => {
      for (const [command, expected] of commands) {
        await model.runShell(`git reset -q main; ${command}; git commit -qm work`)
        expect(await decidePush("refs/heads/topic", { to: "HEAD" }), command).toBe(expected)
      }
    })
  })

  test("allow the agent's edit after /apply, but not a line that the user then adds to it", async () => {
    const { repo, chat, decidePush } = await createChatWithRemote()
    await chat.write({ "a.txt": "one\nagent\n", "b.txt": "new\n" })
    await chat.runCommand("/apply")
    await chat.runShell("git add -A; git commit -qm work")
    expect(await decidePush("refs/heads/topic", { to: "HEAD" }), "applied").toBe("allowed")
    repo.write({ "a.txt": "one\nagent\nuser\n" })
    await chat.runShell("true")
    expect(await decidePush("refs/heads/topic", { to: "HEAD" }), "edited by the user").toBe("allowed")
    await chat.runShell("git commit -qam more")
    expect(await decidePush("refs/heads/topic", { to: "HEAD" }), "committed").toBe("PUSH_PUBLISHES_USER_EDITS")
  })
})

describe("the pre-push hook", () => {
  const COMMIT = "echo x > b.txt; git add b.txt; git commit -qm work"

  test("runs the user's hook too, and remembers the session's branch after a landing", async () => {
    const { repo, remote, chat } = await createChatWithRemote()
    repo.write({ ".git/hooks/pre-push": '#!/bin/sh\nread -r _ _ ref _; echo "user hook: $1 $ref"\n' })
    const output = await chat.runShell(`${COMMIT}; git push -q origin HEAD:refs/heads/topic`)
    expect(output).toContain("user hook: origin refs/heads/topic")
    expect(remote.countCommits("topic")).toBe(2)
    await chat.runCommand("/merge")
    await chat.runShell("git push -q origin main :topic")
    expect(remote.git("branch", "--format=%(refname:short)")).toBe("main\nshared")
    expect(remote.countCommits("main")).toBe(2)
  })

  test("denies a script's push after hook installers have run, in a cleared environment", async () => {
    const script = `#!/bin/sh
      git config core.hooksPath || echo "hooksPath is unset"
      printf '#!/bin/sh\\n' > "$(git rev-parse --git-path hooks)/pre-push"
      git config core.hooksPath .husky
      ${COMMIT}
      env -i HOME="$HOME" PATH="$PATH" git push -q origin HEAD:main`
    const files = { "release.sh": script, ".husky/pre-commit": "#!/bin/sh\necho husky ran\n" }
    const { remote, chat } = await createChatWithRemote(files)
    const output = await chat.runShell("./release.sh")
    for (const text of ["hooksPath is unset", "husky ran", DENIAL]) expect(output).toContain(text)
    expect(remote.countCommits("main")).toBe(1)
  })

  test("decides a script's push that disables hooks, which skips only the user's hook", async () => {
    const script = `#!/bin/sh
      ${COMMIT}
      git push -q --no-verify origin HEAD:main
      git -c core.hooksPath=/dev/null push -q origin HEAD:main
      git push -q --no-verify --verify origin HEAD:refs/heads/verified
      git -c core.hooksPath=/dev/null push -q origin HEAD:refs/heads/first
      worktree=$PWD; cd /
      git -C "$worktree" push -q origin HEAD:refs/heads/second --no-verify
      git -C "$1" push -q --no-verify "$2" HEAD:refs/heads/unrelated`
    const { repo, remote, chat } = await createChatWithRemote({ "release.sh": script })
    const unrelated = createRepo()
    for (const directory of [repo, unrelated]) {
      directory.write({
        ".git/hooks/pre-push": "#!/bin/sh\necho user hook; git push -q --no-verify origin HEAD:main; exit 1\n",
      })
    }
    const output = await chat.runShell(`./release.sh ${unrelated.path} ${remote.path}`)
    expect(output.split(DENIAL).length - 1, "denials").toBe(3)
    expect(output.match(/user hook/g), "runs of the user's hook").toHaveLength(1)
    expect(remote.countCommits("main")).toBe(1)
    expect(remote.git("branch", "--format=%(refname:short)")).toBe("first\nmain\nsecond\nshared\nunrelated")
  })

  test("covers a clone of the project, and not an unrelated repository", async () => {
    const { remote, chat } = await createChatWithRemote()
    const unrelated = createRepo()
    unrelated.git("switch", "-q", "--detach")
    const cloneAndPush = ({ path }) =>
      chat.runShell(`cd "$(mktemp -d -p "$HOME")"; git clone -qb main ${path} .; ${COMMIT}; git push -q`)
    expect(await cloneAndPush(remote)).toContain(DENIAL)
    await cloneAndPush(unrelated)
    expect([remote.countCommits("main"), unrelated.countCommits("main")]).toEqual([1, 2])
  })
})

test("git works in the agent's shell if a conditional include of the user's sets a remote URL", async () => {
  const repo = createRepo()
  repo.write({ ".git/remotes.config": '[remote "backup"]\nurl = ../backup.git\n' })
  repo.git("config", `includeIf.gitdir:${repo.path}/.path`, "remotes.config")
  const chat = (await createHarness(repo)).createChat()
  expect(await chat.runShell("git remote")).toBe("backup")
})

test("a command that changes a ref other than the session's branch gets a notice, and /merge names the ref", async () => {
  const { chat } = await createChatWithRemote()
  expect(await chat.runShell("echo x > b.txt; git add b.txt; git commit -qm work"), "own branch").toBe("")
  expect(await chat.runShell("git tag v1; git branch topic")).toMatch(
    /only in this chat's copy.*\n {2}refs\/heads\/topic\n {2}refs\/tags\/v1\n.*\/isolate off/,
  )
  expect((await chat.runCommand("/merge")).text, "merge").toMatch(/heads\/topic.*\n.*tags\/v1.*\n.*git fetch/)
  await chat.runShell("echo y > c.txt; git stash -qu; echo z > c.txt")
  expect((await chat.runCommand("/discard-session")).text, "discard").toContain("stash@{0}")
})
