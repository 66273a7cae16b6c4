import {
  type DiscardedChange,
  deriveSessionId,
  listDiscardedChanges,
  type Repository,
  Session,
} from "../session/index.ts"
import { CodeforgeError } from "../util/index.ts"

/** Returns the latest discarded change for `id`: its own name, a session id or a host session id. */
export function findDiscardedChange(repository: Repository, id: string): DiscardedChange | undefined {
  return listDiscardedChanges(repository).find(({ name, state }) =>
    [name, state.identity.id, state.identity.hostSessionId].includes(id),
  )
}

/** Returns the stored session for `id`: a session id or a host session id. */
export function findSession(repository: Repository, id: string): Session | undefined {
  return Session.listAll(repository).find((session) => session.id === id || session.id === deriveSessionId(id))
}

/** `description` names what was searched for, such as "discarded work". */
export function createUnknownIdError(id: string, description = "session"): CodeforgeError {
  return new CodeforgeError("SESSION_NOT_FOUND", `No ${description} has the id ${id}.`, {
    hint: "/sessions and `codeforge sessions` list the ids.",
  })
}
