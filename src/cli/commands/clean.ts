import { collectGarbage } from "../../session/index.ts"
import { CodeforgeError, formatMessage, joinParagraphs } from "../../util/index.ts"
import { refillWorktreePool } from "../../worktree/index.ts"
import { listSessionWorktrees } from "../orphans.ts"
import type { CommandOutput } from "../output.ts"
import { getRepository } from "../repository.ts"
import { uninstallFromRepository } from "../repository-removal.ts"

interface CleanOptions {
  readonly uninstall?: boolean
  /** Confirms `uninstall`. */
  readonly yes?: boolean
}

/** Removes idle and pooled worktrees and expired discarded work, or uninstalls Codeforge from the repository. */
export async function runClean(directory: string, { uninstall, yes = false }: CleanOptions): Promise<CommandOutput> {
  const repository = await getRepository(directory)
  if (uninstall) return uninstallFromRepository(repository, yes)
  if (yes) {
    throw new CodeforgeError("INVALID_ARGUMENT", "Nothing was done: --yes only confirms --uninstall.", {
      hint: "Add --uninstall, or omit --yes.",
    })
  }
  // Only the host can move a host session out of its worktree.
  const { reclaimed, expired, notices, failures } = await collectGarbage(repository, {
    eager: true,
    moveSessionOut: async () => false,
  })
  await refillWorktreePool(repository, 0)
  const worktreesInUse = listSessionWorktrees(repository)
  return {
    text: joinParagraphs(
      reclaimed.length > 0 &&
        formatMessage(
          "Removed these sessions' worktrees:",
          reclaimed,
          "Each is recreated, with its change, when needed.",
        ),
      expired.length > 0 && formatMessage("Deleted discarded work that was older than retention_days:", expired),
      ...notices,
      failures.length > 0 &&
        formatMessage("These steps failed, and their data was kept:", failures, "Run `codeforge doctor`."),
      worktreesInUse.length > 0 &&
        formatMessage("These are in use by a chat, and are removed when it is idle or deleted:", worktreesInUse),
      "Cleaned up. No unmerged work was removed.",
    ),
    json: { reclaimed, expired, failures },
    isError: failures.length > 0,
  }
}
