import type { Repository, Session } from "../session/index.ts"
import { refreshSessionState } from "./session-lock.ts"
import { createUnknownIdError, findDiscardedChange, findSession } from "./session-lookup.ts"

/** What showing a change needs. A `Session` is one, and a discarded change is one without a worktree. */
export interface ChangeView extends Pick<Session, "id" | "checkout" | "state" | "revisions" | "hasChange"> {
  readonly worktree?: string
}

/** Returns the up-to-date session `id`, or else the discarded change `id`. Throws if there is neither. */
export async function loadChangeView(repository: Repository, id: string): Promise<ChangeView> {
  const session = findSession(repository, id)
  if (session) {
    await refreshSessionState(session)
    return session
  }
  const discarded = findDiscardedChange(repository, id)
  const revisions = discarded?.state.revisions
  if (!discarded || !revisions) throw createUnknownIdError(id)
  return { id: discarded.name, checkout: repository.checkout, state: discarded.state, revisions, hasChange: true }
}
