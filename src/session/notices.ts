// Messages for the user that arise deep inside an operation. They are kept in memory until src/app shows them.
import type { Session } from "./session.ts"

const queuedNotices = new WeakMap<Session, string[]>()

/** Keeps `notice`, if there is one, for the next call of `takeNotices` with the same `session` object. */
export function queueNotice(session: Session, notice: string | undefined): void {
  if (notice) queuedNotices.set(session, [...(queuedNotices.get(session) ?? []), notice])
}

/** Removes and returns the queued notices of `session`, oldest first. */
export function takeNotices(session: Session): string[] {
  const notices = queuedNotices.get(session) ?? []
  queuedNotices.delete(session)
  return notices
}
