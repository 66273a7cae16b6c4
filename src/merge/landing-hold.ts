// A hold keeps a change from landing, whatever `auto_merge` says, until the user types /merge again.
import type { Session, SessionState } from "../session/index.ts"
import { CodeforgeError, joinParagraphs } from "../util/index.ts"
import { formatCoderChanges } from "./coder-changes.ts"
import type { MergeOutcome } from "./request.ts"

/** Tells the user how to cancel a running merge from its chat. */
export const CANCEL_HINT = "Stop: Esc twice or /merge --cancel"

const HELD_SUMMARY = "Not merged: you interrupted the merge or sent a message during it."

export function holdLanding(session: Session): void {
  session.update({ merge: { isLandingHeld: true } })
}

export function releaseLandingHold(session: Session): void {
  session.update({ merge: { isLandingHeld: undefined } })
}

/** Returns the outcome of an approved merge that a hold keeps from landing. A forced one has no approval, and throws. */
export function endHeldMerge(state: SessionState, { isForced }: { isForced: boolean }): MergeOutcome {
  if (isForced) throw new CodeforgeError("MERGE_CANCELLED", HELD_SUMMARY, { hint: "Run /merge to continue." })
  const text = `${HELD_SUMMARY}\nThe approval is kept: /merge lands the change without a second review.`
  return { status: "approved", text: joinParagraphs(formatCoderChanges(state), text) }
}
