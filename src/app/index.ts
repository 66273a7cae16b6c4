export { alignColumns } from "./align-columns.ts"
export { loadChangeView } from "./change-view.ts"
export { Codeforge } from "./codeforge.ts"
export { isHelpRequest } from "./command-help.ts"
export { discardById, restoreSession } from "./discard.ts"
export { appendStatusLine, type Caller, type CommandResult, type HostEvents } from "./events.ts"
export { captureHasChange, refreshSessionState, withRecoveredSession } from "./session-lock.ts"
export { createUnknownIdError, findDiscardedChange, findSession } from "./session-lookup.ts"
export { findSharedFiles, formatSessionTable } from "./session-table.ts"
export {
  addTargetConflicts,
  getSessionStatus,
  isIsolated,
  listSessionStatuses,
  loadSessionStatuses,
  type SessionStatus,
} from "./status.ts"
export { runPendingChangesAction, runSessionMergeAction } from "./tool-actions/change.ts"
export type { ToolContext } from "./tool-actions/context.ts"
export { saveSessionPlan, searchKnowledge, showPlan } from "./tool-actions/knowledge.ts"
export { requestUserDecision } from "./tool-actions/question.ts"
export { postCallerCodeReview, postCallerDocsReview, submitCallerReview } from "./tool-actions/review.ts"
