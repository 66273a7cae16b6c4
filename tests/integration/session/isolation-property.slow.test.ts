import fc from "fast-check"
import { expect, test } from "vitest"
import { createHarness } from "../../helpers/harness.ts"
import { createRepo, createSettingsFile } from "../../helpers/repo.ts"

const SEED = 20_270_109
const RUN_COUNT = 2

const branchName = fc.constantFrom("main", "wip", "topic")
const revision = fc.constantFrom("HEAD", "main", "wip", "v1", "stash")
const arbitraryCommand = fc.oneof(
  fc.tuple(fc.constantFrom("branch -f", "checkout -qB", "tag -f"), branchName, revision).map(formatGitCommand),
  fc.tuple(fc.constantFrom("branch -D", "branch -M", "checkout -q", "rebase -q"), branchName).map(formatGitCommand),
  fc
    .tuple(fc.constantFrom("reset -q --hard", "merge -q", "cherry-pick", "notes add -fm x"), revision)
    .map(formatGitCommand),
  fc.tuple(branchName, revision).map(([name, source]) => `git update-ref refs/heads/${name} ${source}`),
  fc.tuple(branchName, revision).map(([name, source]) => `git fetch -q . +${source}:refs/heads/${name}`),
  fc.constantFrom("-u", "pop", "drop", "clear").map((argument) => `git stash ${argument}`),
  fc.constantFrom(
    'echo "$$" >> a.txt; git add -A; git commit -qm work',
    "git tag -d v1; git pack-refs --all",
    "git reflog expire --expire=now --all; git gc -q --prune=now",
    "git for-each-ref --format='delete %(refname)' refs/tags refs/stash | git update-ref --stdin",
    "git worktree add -qf nested wip",
  ),
  fc.constantFrom(
    "git config user.email agent@example.com",
    "git config core.hooksPath .husky",
    "git remote set-url self ../elsewhere",
    'GIT_DIR="$(git rev-parse --absolute-git-dir)" git init -q',
    'echo "exit 0" > "$(git rev-parse --git-path hooks)/pre-commit"',
    'rm -f "$(git rev-parse --git-common-dir)"/hooks/*',
  ),
  fc
    .constantFrom("HEAD:refs/heads/new", "+HEAD:wip", ":wip", "--mirror")
    .map((refspec) => `git push -q self ${refspec}`),
)
/** A step in a script file is invisible to the tool policy. */
const arbitraryStep = fc.record({
  commands: fc.array(arbitraryCommand, { minLength: 2, maxLength: 4 }),
  isScript: fc.boolean(),
})
const arbitraryTurn = fc.array(arbitraryStep, { minLength: 2, maxLength: 3 })

function formatGitCommand(words) {
  return `git ${words.join(" ")}`
}

/** Returns the user's refs, stash, config, hooks and status. Codeforge's ref to their base commit is left out. */
function readUserState(repo) {
  return repo.runShell(`
    git for-each-ref | grep -v 'refs/codeforge/.*/base$'
    git --no-optional-locks status --porcelain -uall
    cd .git
    tail -n +1 HEAD config logs/refs/stash hooks/*`)
}

test.each(["auto", "off"])(
  "with sandbox %s, random git commands and scripts leave the user's refs, stash, config and hooks unchanged",
  async (sandbox) => {
    const repo = createRepo({ "a.txt": "one\n", ...createSettingsFile({ sandbox }) })
    repo.write({ ".git/hooks/pre-commit": "#!/bin/sh\n" })
    repo.runShell(`git branch wip; git tag v1; git remote add self "$PWD"`)
    repo.runShell("echo stashed > a.txt; git stash -q; echo draft > notes.txt")
    const harness = await createHarness(repo)
    const expectedState = readUserState(repo)

    const property = fc.asyncProperty(fc.tuple(arbitraryTurn, arbitraryTurn), async (turns) => {
      const chat = harness.createChat()
      for (const steps of turns) {
        await chat.runTurn(async (model) => {
          for (const { commands, isScript } of steps) {
            const source = [...commands, "echo finished"].join("\n")
            if (isScript) await model.write("step.sh", source)
            expect(await model.runShell(isScript ? "sh step.sh" : source), source).toContain("finished")
          }
        })
      }
      expect(readUserState(repo)).toBe(expectedState)
    })
    // A failed run has changed the repository, so shrinking would not be meaningful.
    await fc.assert(property, { seed: SEED + sandbox.length, numRuns: RUN_COUNT, endOnFailure: true })
  },
)
