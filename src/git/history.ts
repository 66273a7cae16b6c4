// Reads the commits of a linear history.

import type { ObjectId } from "../util/index.ts"
import { LOG_FLAGS } from "./commit.ts"
import { runGit } from "./run.ts"
import type { CommitAuthor } from "./trees.ts"

/** A commit with one parent, or with none if it is a root commit. */
export interface LinearCommit {
  readonly oid: ObjectId
  readonly tree: ObjectId
  readonly parent: ObjectId | undefined
  readonly author: CommitAuthor
  /** The subject and the body. */
  readonly message: string
}

/** Returns the commits that `tip` reaches and `excludedCommits` do not, parents first, without merge commits. */
export async function listLinearCommits(
  cwd: string,
  tip: ObjectId,
  excludedCommits: readonly ObjectId[],
): Promise<LinearCommit[]> {
  const flags = [...LOG_FLAGS, "-z", "--reverse", "--topo-order", "--no-merges", "--ignore-missing"]
  const revisions = [tip, ...excludedCommits.map((commit) => `^${commit}`)]
  const output = await runGit(cwd, ["log", ...flags, "--format=%H%n%T%n%P%n%an%n%ae%n%aI%n%B", ...revisions, "--"])
  const records = output.split("\0").filter(Boolean)
  return records.map((record) => {
    const [oid = "", tree = "", parent, name = "", email = "", date = "", ...messageLines] = record.split("\n")
    return {
      oid,
      tree,
      parent: parent || undefined,
      author: { name, email, date },
      message: messageLines.join("\n").trimEnd(),
    }
  })
}
