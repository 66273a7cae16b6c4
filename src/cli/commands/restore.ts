import { createUnknownIdError, findDiscardedChange, restoreSession, withRecoveredSession } from "../../app/index.ts"
import { Session } from "../../session/index.ts"
import { joinParagraphs } from "../../util/index.ts"
import type { CommandOutput } from "../output.ts"
import { getRepository } from "../repository.ts"
import { inferSessionId } from "../session-lookup.ts"

/** Restores discarded work into the session that discarded it, recreating that session if it was deleted. */
export async function runRestore(directory: string, requestedId: string | undefined): Promise<CommandOutput> {
  const repository = await getRepository(directory)
  const discardedId = requestedId ?? inferSessionId(repository, directory, "discarded")
  const discarded = findDiscardedChange(repository, discardedId)
  if (!discarded) throw createUnknownIdError(discardedId, "discarded work")
  const session = new Session(repository, discarded.state.identity.hostSessionId)
  const { id, worktree, exists } = session
  // Only a deleted chat's work never expires. `exists` is also false once an empty session is garbage collected.
  const hasChat = discarded.expires
  const summary = await withRecoveredSession(session, (locked) => restoreSession(locked, discarded.name))
  const hint = [
    hasChat ? "It is back in the chat that discarded it." : "Its chat was deleted.",
    ...(hasChat && exists ? [] : [`To continue in another chat, type /restore-session ${id} there.`]),
  ].join(" ")
  return {
    text: joinParagraphs(summary, `Worktree: ${worktree}\n${hint}`),
    json: { restored: discarded.name, id, worktree, hasChat },
  }
}
