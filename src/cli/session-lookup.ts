import {
  createUnknownIdError,
  findDiscardedChange,
  findSession,
  listSessionStatuses,
  type SessionStatus,
} from "../app/index.ts"
import { type Repository, Session } from "../session/index.ts"
import { CodeforgeError, isWithin, toSingleLine } from "../util/index.ts"

const SESSION_FILTERS = {
  live: { isMatch: ({ state }: SessionStatus) => state !== "discarded", emptyMessage: "No session has a change." },
  awaiting: { isMatch: ({ state }: SessionStatus) => state === "awaiting", emptyMessage: "No decision is open." },
  discarded: {
    isMatch: ({ state }: SessionStatus) => state === "discarded",
    emptyMessage: "Nothing has been discarded.",
  },
}

/** Returns the id of the session whose worktree contains `directory`, or else of the only one that matches `filter`. */
export function inferSessionId(
  repository: Repository,
  directory: string,
  filter: keyof typeof SESSION_FILTERS,
): string {
  const enclosingSession = Session.listAll(repository).find(({ worktree }) => isWithin(worktree, directory))
  if (enclosingSession) return enclosingSession.id
  const { isMatch, emptyMessage } = SESSION_FILTERS[filter]
  const candidates = listSessionStatuses(repository).filter(isMatch)
  const [candidate] = candidates
  if (!candidate) {
    throw new CodeforgeError("SESSION_NOT_FOUND", emptyMessage, { hint: "`codeforge sessions` lists the sessions." })
  }
  if (candidates.length === 1) return candidate.id
  throw new CodeforgeError("AMBIGUOUS_SESSION", "No id was given, and more than one session matches.", {
    hint: "Add one of these ids.",
    details: candidates.map(({ id, title }) => `${id}  ${toSingleLine(title)}`),
  })
}

/** Returns the session with `id`. Throws if there is none, or if `id` names discarded work. */
export function getLiveSession(repository: Repository, id: string): Session {
  const session = findSession(repository, id)
  if (session) return session
  const discarded = findDiscardedChange(repository, id)
  if (!discarded) throw createUnknownIdError(id)
  throw new CodeforgeError("SESSION_NOT_FOUND", `${id} is discarded.`, {
    hint: `Run \`codeforge restore ${discarded.name}\` first.`,
  })
}
