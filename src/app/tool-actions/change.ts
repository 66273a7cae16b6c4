// The tool actions that inspect, merge, apply or discard a session's change. Each returns its output for the model.
import { applyApprovedChanges } from "../../merge/index.ts"
import { CodeforgeError } from "../../util/index.ts"
import { discardSession } from "../discard.ts"
import { discardPendingChanges, inspectPendingChanges } from "../pending-changes.ts"
import { formatSessionStatus } from "../session-reports.ts"
import { findActiveSession, type ToolContext } from "./context.ts"

export interface SessionMergeAction {
  readonly action: "merge" | "status" | "discard"
  readonly planId?: string
  /** Always denied. It is accepted as an argument so that the denial can name the user's command. */
  readonly force?: boolean
}

export interface PendingChangesAction {
  readonly action: "list" | "show" | "diff" | "apply" | "discard"
  /** The ids of the pending changes. Undefined selects all of them. */
  readonly ids?: string[]
}

/** Merges the caller's change, reports its status, or discards it once the user confirms. */
export async function runSessionMergeAction(
  context: ToolContext,
  { action, planId, force }: SessionMergeAction,
): Promise<string> {
  const activeSession = await findActiveSession(context)
  if (action === "status") {
    await activeSession.refreshState()
    return formatSessionStatus(activeSession.session)
  }
  if (action === "discard") {
    const isConfirmed = await context.confirm("Discard this session's change? /restore-session can bring it back.")
    if (isConfirmed) return activeSession.withLock(discardSession)
    throw new CodeforgeError("CONFIRMATION_DECLINED", "Not discarded: the user did not confirm it.", {
      hint: "They can type /discard-session.",
    })
  }
  if (force) {
    throw new CodeforgeError("TOOL_NOT_ALLOWED", "Refused: only the user can force a merge.", {
      hint: "Call this without force, or ask them to type /merge --force.",
    })
  }
  // The arguments of a /merge that the user typed take precedence over the model's.
  const request = activeSession.consumeMergeAuthorization() ?? { userAuthorized: false, planId }
  const result = await context.codeforge.runMerge(activeSession, request, context.signal)
  return result.text
}

/** Lists, shows, applies or discards the selected pending changes of the caller's session. */
export async function runPendingChangesAction(
  context: ToolContext,
  { action, ids }: PendingChangesAction,
): Promise<string> {
  const { codeforge, signal } = context
  const activeSession = await findActiveSession(context)
  const { session } = activeSession
  if (!session.state.identity.isolated) {
    throw new CodeforgeError("SESSION_NOT_ISOLATED", "This chat works in the checkout, so nothing is pending.", {
      hint: "Use git there.",
    })
  }
  if (ids?.length === 0 && (action === "apply" || action === "discard")) {
    throw new CodeforgeError("INVALID_ARGUMENT", "Nothing was done: ids is empty.", {
      hint: "Name the pending changes, or omit ids to select all of them.",
    })
  }
  if (action === "apply") {
    return activeSession.withLock((locked) =>
      applyApprovedChanges(locked, { host: codeforge.host, ids: ids ?? [], signal }),
    )
  }
  if (action === "discard") return activeSession.withLock((locked) => discardPendingChanges(locked, ids))
  await activeSession.refreshState()
  return inspectPendingChanges(session, {
    action,
    ids,
    reviewerReadScope: codeforge.toolCallGuard.getReviewerReadScope(session, context),
  })
}
