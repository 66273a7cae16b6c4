// Tested on opencode 1.19.5. It has no events for a fork or an undo. But session metadata is persistent and is copied
// into a fork, so Codeforge detects both by comparing a session with the metadata that it last stored there.
import type { Client, SessionInfo } from "../types.ts"

export interface SessionMetadata {
  /** The session for which the metadata was written. In a new fork, this is the source session. */
  readonly hostSessionId: string
  /** The earliest undone message at the time of writing. */
  readonly revertMessageId?: string
}

/** The form in which version 0.1.0 stored `SessionMetadata`. */
interface LegacySessionMetadata {
  readonly chat: string
  readonly undone?: string
}

/** Returns Codeforge's entry in the metadata of `session`, or `undefined` if it has none. */
export function readSessionMetadata(session: SessionInfo): SessionMetadata | undefined {
  const stored = session.metadata?.codeforge as SessionMetadata | LegacySessionMetadata | undefined
  if (stored && "chat" in stored) return { hostSessionId: stored.chat, revertMessageId: stored.undone }
  return stored
}

/**
 * Stores Codeforge's entry in the metadata of `session`, which must be freshly fetched so that other entries survive.
 */
export async function writeSessionMetadata(
  client: Client,
  session: SessionInfo,
  revertMessageId?: string,
): Promise<void> {
  const codeforge: SessionMetadata = { hostSessionId: session.id, revertMessageId }
  const body = { title: undefined, metadata: { ...session.metadata, codeforge } }
  await client.session.update({ path: { id: session.id }, body, throwOnError: true })
}
