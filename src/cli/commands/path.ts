import { withRecoveredSession } from "../../app/index.ts"
import { openWorktree } from "../../session/index.ts"
import { CodeforgeError } from "../../util/index.ts"
import type { CommandOutput } from "../output.ts"
import { getRepository } from "../repository.ts"
import { getLiveSession, inferSessionId } from "../session-lookup.ts"

/** Outputs the path of a session's worktree, after recreating the worktree if it was removed. */
export async function runPath(directory: string, requestedId: string | undefined): Promise<CommandOutput> {
  const repository = await getRepository(directory)
  const session = getLiveSession(repository, requestedId ?? inferSessionId(repository, directory, "live"))
  const { id, worktree, state } = session
  if (!state.identity.isolated || !state.revisions) {
    throw new CodeforgeError("SESSION_HAS_NO_WORKTREE", `${id} has no worktree.`, {
      hint: "It gets one with its next turn, unless isolation is off for it.",
    })
  }
  if (!session.isMerging) await withRecoveredSession(session, openWorktree)
  return { text: worktree, json: { id, worktree }, rawOutput: Buffer.from(`${worktree}\n`) }
}
