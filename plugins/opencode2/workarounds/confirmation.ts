// Tested on opencode 2.2.5. A plugin's server side has no dialog API, so a question is asked as a permission request.
import { logError } from "../../../src/util/index.ts"
import { CONFIRMATION_PREFIX, formatConfirmationPermission } from "../../shared/opencode.ts"
import type { HostSessions } from "../host-sessions.ts"
import type { PermissionEvent } from "../types.ts"

/** Makes opencode show a dialog for Codeforge's permission requests, which its default rule would allow silently. */
export function forceConfirmationDialog(event: PermissionEvent): void {
  if (event.action.startsWith(CONFIRMATION_PREFIX)) event.effect = "ask"
}

/** Shows `question` in the session's permission dialog, and returns whether the user allowed it. */
export async function requestConfirmation(
  sessions: HostSessions,
  sessionID: string,
  question: string,
): Promise<boolean> {
  const { permission } = sessions.getContext(await sessions.fetchSession(sessionID))
  try {
    await permission.assert({ sessionID, action: formatConfirmationPermission(question), resources: ["*"] })
    return true
  } catch (error) {
    logError("get the user's confirmation", error)
    return false
  }
}
