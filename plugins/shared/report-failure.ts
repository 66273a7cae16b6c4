import { formatError, type Host, logError } from "../../src/util/index.ts"

/**
 * Logs `error` and shows it to the user. opencode would report a hook's exception as a bare HTTP 500, or not at all.
 */
export function reportHookFailure(host: Host, hostSessionId: string, error: unknown): void {
  logError(`handle an opencode event for ${hostSessionId}`, error)
  host.showNotification(hostSessionId, formatError(error), "warning")
}
