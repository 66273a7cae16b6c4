import { computeChange } from "../../../src/git/diff.ts"
import { readDiffsWithRenames } from "../../../src/review/read-diffs.ts"
import { createRepo } from "../repo.ts"

/**
 * Returns git's diffs between the files `before` and the same with the edits `after`, in which `null` deletes a file.
 * `script` runs after the edits, to stage symbolic links or submodules.
 */
export async function createDiffs(before, after, script = "") {
  const repo = createRepo(before, { commit: false })
  const from = repo.runShell("git add -Af && git write-tree")
  const edits = Object.entries(after)
  for (const [path, content] of edits) if (content === null) repo.git("rm", "-qf", "--", path)
  repo.write(Object.fromEntries(edits.filter(([, content]) => content !== null)))
  const to = repo.runShell(`git add -Af\n${script}\ngit write-tree`)
  return readDiffsWithRenames(repo.path, await computeChange(repo.path, from, to))
}
