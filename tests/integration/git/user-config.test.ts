import { expect, onTestFinished, test, vi } from "vitest"
import { listCommitSubjects, listCommits } from "../../../src/git/commit.ts"
import { listConfigEntries } from "../../../src/git/config-file.ts"
import { computeChange } from "../../../src/git/diff.ts"
import { getDiffStat } from "../../../src/git/diff-stat.ts"
import { createDirectoryReader, createTreeReader } from "../../../src/git/file-reader.ts"
import { filterIgnoredFiles } from "../../../src/git/ignored.ts"
import { readFileDiffs } from "../../../src/git/patches.ts"
import {
  findBranchWorktree,
  getBranchTip,
  getCurrentBranch,
  listBranchTips,
  listRefs,
  readHeadReflog,
} from "../../../src/git/refs.ts"
import { readStatus } from "../../../src/git/status.ts"
import { createInternalCommit } from "../../../src/git/trees.ts"
import { createHarnessWithChange } from "../../helpers/harness.ts"
import { createRepo } from "../../helpers/repo.ts"

/** Every configuration key that changes the output of a git command that Codeforge parses, or of its porcelain form. */
const CONFIG = {
  "color.ui": "always",
  "color.diff": "always",
  "color.status": "always",
  "color.branch": "always",
  "column.ui": "always",
  "branch.sort": "-refname",
  "core.abbrev": "4",
  "core.bigFileThreshold": "1",
  "core.commentChar": ";",
  "core.quotePath": "false",
  "diff.algorithm": "patience",
  "diff.context": "0",
  "diff.dirstat": "files",
  "diff.external": "false",
  "diff.ignoreSubmodules": "all",
  "diff.indentHeuristic": "false",
  "diff.interHunkContext": "50",
  "diff.mnemonicPrefix": "true",
  "diff.noprefix": "true",
  "diff.orderFile": ".git/order",
  "diff.relative": "true",
  "diff.renameLimit": "1",
  "diff.renames": "copies",
  "diff.srcPrefix": "x/",
  "diff.submodule": "log",
  "diff.suppressBlankEmpty": "true",
  "format.pretty": "oneline",
  "grep.patternType": "fixed",
  "i18n.commitEncoding": "ISO-8859-1",
  "i18n.logOutputEncoding": "UTF-16",
  "log.abbrevCommit": "true",
  "log.date": "relative",
  "log.decorate": "full",
  "log.follow": "true",
  "log.showRoot": "false",
  "log.showSignature": "true",
  "merge.conflictStyle": "diff3",
  "status.branch": "true",
  "status.relativePaths": "false",
  "status.renames": "copies",
  "status.short": "true",
  "status.showStash": "true",
  "status.showUntrackedFiles": "no",
  "trailer.separators": "#",
}

const ENVIRONMENT = {
  GIT_ATTR_SOURCE: "missing",
  GIT_CONFIG: "/dev/null",
  GIT_DIFF_OPTS: "--unified=0",
  GIT_EXTERNAL_DIFF: "false",
  GIT_GLOB_PATHSPECS: "1",
  GIT_ICASE_PATHSPECS: "1",
  GIT_LITERAL_PATHSPECS: "1",
  GIT_NOGLOB_PATHSPECS: "1",
  GIT_PAGER: "false",
  GIT_PRINT_SHA1_ELLIPSIS: "yes",
  GIT_REDIRECT_STDERR: "2>&1",
  GIT_REDIRECT_STDOUT: "off",
  LANGUAGE: "de",
}

function applyUserConfig(repo) {
  repo.write({ ".git/order": "src/*\n" })
  for (const [key, value] of Object.entries(CONFIG)) repo.git("config", key, value)
  for (const [name, value] of Object.entries(ENVIRONMENT)) vi.stubEnv(name, value)
  onTestFinished(() => vi.unstubAllEnvs())
}

async function runQueries({ path, resolvePath, git }) {
  const change = await computeChange(path, git("rev-parse", "main~1"), git("rev-parse", "main"))
  return {
    change,
    diffs: await readFileDiffs(path, change),
    diffStat: await getDiffStat(path, { from: change.from, to: change.to, findRenames: true }),
    commits: await listCommits(path, "main"),
    reflog: await readHeadReflog(path),
    status: await readStatus(path, "user"),
    ignored: await filterIgnoredFiles(path, [resolvePath("debug.log"), resolvePath("a.txt")]),
    treeFiles: await createTreeReader(path, "main").list("src"),
    directoryFiles: await createDirectoryReader(path).list("src"),
    branch: await getCurrentBranch(path),
    tip: await getBranchTip(path, "main"),
    worktree: await findBranchWorktree(path, "main"),
    branchTips: await listBranchTips(path, "m*"),
    subjects: await listCommitSubjects(path, "main", 5),
    refs: await listRefs(path, "refs"),
    userName: (await listConfigEntries(path)).filter(({ key }) => key === "user.name").map(({ value }) => value),
  }
}

test("parsed git output is the same under any user configuration and environment", async () => {
  const repo = createRepo({ ".gitignore": "*.log\n", "a.txt": "a\n\n\n\nb\n", "src/é.txt": "1\n2\n3\n4\n" })
  repo.runShell("git mv src/é.txt src/ü.txt; echo 5 >> src/ü.txt")
  repo.runShell("echo c >> a.txt; git commit -qam 'Café' -m 'Codeforge-Review: approved'")
  repo.runShell("echo d >> a.txt; git stash -q; git mv a.txt b.txt; touch new.txt debug.log")
  const expected = await runQueries(repo)
  applyUserConfig(repo)
  expect(await runQueries(repo)).toEqual(expected)
})

test("a merge has the right line numbers and commit message under any user configuration and environment", async () => {
  const { harness, chat, repo } = await createHarnessWithChange(
    { "a.txt": "a\n\n\n\nb\nadded\n" },
    { "a.txt": "a\n\n\n\nb\n" },
  )
  applyUserConfig(repo)
  expect((await chat.runCommand('/merge -m "Café"')).text).toContain("Merged into main")
  expect(harness.reviewerPrompts[0]).toContain("6 + added")
  expect(await listCommits(repo.path, "main", 1)).toMatchObject([{ subject: "Café" }])
})

test("an internal commit keeps its non-ASCII message when i18n.commitEncoding is not UTF-8", async () => {
  const repo = createRepo()
  repo.git("config", "i18n.commitEncoding", "ISO-8859-1")
  const commit = await createInternalCommit(repo.path, repo.git("rev-parse", "HEAD^{tree}"), { message: "Café" })
  expect(await listCommits(repo.path, commit)).toMatchObject([{ subject: "Café" }])
})

test("the diffstat counts lines by a file's content, whatever its attributes", async () => {
  const repo = createRepo({ ".gitattributes": "*.lock -diff\n*.bin diff\n", "a.lock": "1\n2\n" })
  repo.commit({ "a.lock": "1\n3\n4\n", "b.bin": "\0\n" })
  expect(
    await getDiffStat(repo.path, { from: repo.git("rev-parse", "main~1"), to: repo.git("rev-parse", "main") }),
  ).toEqual([
    { path: "a.lock", added: 2, removed: 1 },
    { path: "b.bin", added: 0, removed: 0 },
  ])
})
