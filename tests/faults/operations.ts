// The operations that a fault can interrupt. `prepare` sets one up, `run` runs it, and `verify` asserts the final state.
import assert from "node:assert/strict"

export const HOST_SESSION_ID = "ses_faults"
export const PROJECT_FILES = {
  "a.txt": "one\n",
  "gone.txt": "x\n",
  "mine.txt": "1\n",
  "staged.txt": "1\n",
  ".gitignore": ".env\nnode_modules/\n",
}
export const USER_EDITS_SCRIPT =
  "echo 2 > mine.txt; echo 2 > staged.txt; git add staged.txt; echo u > untracked.txt; mkdir -p node_modules/x; echo d > node_modules/x/i.js"

const USER_STATUS = " M mine.txt\nM  staged.txt\n?? untracked.txt"
export const CHANGED_PATHS = ["a.txt", "gone.txt", "src/b.txt"]

/** Returns the paths in which the target differs from its root commit. */
export function listLandedPaths(repo) {
  const rootCommit = repo.git("rev-list", "--max-parents=0", "main")
  return repo.git("diff-tree", "-r", "--name-only", rootCommit, "main").split("\n")
}

const AGENT_EDITS_SCRIPT = "echo two > a.txt; rm gone.txt; mkdir -p src; seq 3000 > src/b.txt; echo KEY=1 > .env"
const PRINT_FILES_SCRIPT = "cat a.txt; wc -l < src/b.txt; test ! -e gone.txt || echo still there"
const makeChange = (chat) => chat.runShell(AGENT_EDITS_SCRIPT)

async function assertWorkInSession(chat, expectedPaths = CHANGED_PATHS) {
  assert.match(
    await chat.runShell(`${PRINT_FILES_SCRIPT}; cat .env mine.txt node_modules/x/i.js`),
    /^two\n *3000\nKEY=1\n2\nd$/,
  )
  const paths = chat.session.state.change.files.map(({ path }) => path)
  assert.deepEqual(paths, expectedPaths)
}

function assertLanded(chat, repo, commitCount = 1) {
  assert.match(repo.runShell(PRINT_FILES_SCRIPT), /^two\n *3000$/)
  assert.equal(repo.countCommits(), 1 + commitCount)
  assert.deepEqual(listLandedPaths(repo), CHANGED_PATHS)
  assert.equal(repo.getStatus(), USER_STATUS)
  assert.equal(chat.session.hasChange, false)
  assert.match(repo.runShell(`grep -rh KEY= ${chat.session.repository.worktreesDirectory}`), /KEY=1/)
}

export const OPERATIONS = {
  open: {
    prepare: (_chat, harness) => harness.codeforge.maintenance.run(),
    run: (chat) => chat.runTurn(),
    async verify(chat) {
      assert.equal(chat.session.hasChange, false)
      await makeChange(chat)
      await assertWorkInSession(chat)
    },
  },
  sync: {
    prepare: (chat, { repo }) => makeChange(chat).then(() => repo.write({ "later.txt": "later\n" })),
    run: (chat) => chat.runTurn(),
    verify: (chat) => assertWorkInSession(chat).then(() => assert.equal(chat.worktree.read("later.txt"), "later\n")),
  },
  merge: { prepare: makeChange, run: (chat) => chat.runCommand("/merge"), verify: assertLanded },
  "merge after apply": {
    prepare: (chat) => makeChange(chat).then(() => chat.runCommand("/apply a.txt")),
    run: (chat) => chat.runCommand("/merge"),
    verify: assertLanded,
  },
  "merge --only": {
    prepare: makeChange,
    run: (chat) => chat.runCommand("/merge --only a.txt gone.txt"),
    landedPaths: ["a.txt", "gone.txt"],
    async verify(chat, repo) {
      assert.equal(repo.countCommits(), 2)
      assert.equal(repo.getStatus(), USER_STATUS)
      await assertWorkInSession(chat, ["src/b.txt"])
    },
  },
  "merge --no-squash": {
    prepare: (chat) => chat.runShell(`${AGENT_EDITS_SCRIPT}; git commit -qm "Edit a" a.txt`),
    run: (chat) => chat.runCommand("/merge --no-squash"),
    verify: (chat, repo) => assertLanded(chat, repo, 2),
  },
  "undo-merge": {
    prepare: (chat) => makeChange(chat).then(() => chat.runCommand("/merge")),
    run: (chat) => chat.runCommand("/undo-merge"),
    async verify(chat, repo) {
      assert.equal(repo.countCommits(), 1)
      assert.equal(repo.getStatus(), USER_STATUS)
      await chat.runCommand("/merge")
      assertLanded(chat, repo)
    },
  },
  "discard --only": {
    prepare: makeChange,
    run: (chat) => chat.runCommand("/discard-session --only src"),
    async verify(chat) {
      assert.equal(await chat.runShell("cat a.txt .env; ls -d src gone.txt 2>/dev/null"), "two\nKEY=1")
      assert.match((await chat.runCommand(`/session-diff ${chat.session.id}-1`)).text, /src\/b\.txt.*3000/)
    },
  },
  apply: {
    prepare: makeChange,
    run: (chat) => chat.runCommand("/apply"),
    async verify(chat, repo) {
      assert.match(repo.runShell(PRINT_FILES_SCRIPT), /^two\n *3000$/)
      assert.equal(repo.countCommits(), 1)
      await chat.runCommand("/merge")
      assertLanded(chat, repo)
    },
  },
  discard: {
    prepare: makeChange,
    run: (chat) => chat.runCommand("/discard-session"),
    async verify(chat) {
      assert.equal(await chat.runShell("cat a.txt; ls -d src .env 2>/dev/null"), "one")
      await chat.runCommand("/restore-session")
      await assertWorkInSession(chat)
    },
  },
  restore: {
    prepare: (chat) => makeChange(chat).then(() => chat.runCommand("/discard-session")),
    run: (chat) => chat.runCommand("/restore-session"),
    verify: (chat) => assertWorkInSession(chat),
  },
}
