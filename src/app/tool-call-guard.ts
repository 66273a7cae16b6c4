import { getPushGuardDirectory } from "../git/index.ts"
import {
  evaluateToolCall,
  filterReviewerSearchOutput,
  hideSymlinkPath,
  type PolicyContext,
  type PolicyDecision,
  type SessionContext,
  type ToolCall,
} from "../policy/index.ts"
import { hasProfile, type ReviewCoordinator } from "../review/index.ts"
import {
  createRepositoryQueries,
  explainSandboxFailure,
  getSandboxLauncher,
  type Session,
  trackDestructiveCommand,
  trackRefChanges,
  watchCheckout,
} from "../session/index.ts"
import { readSettingsIfValid } from "../storage/index.ts"
import { CodeforgeError, formatError, joinParagraphs, logError } from "../util/index.ts"
import type { ActiveSession } from "./active-session.ts"
import { isMutatingCall } from "./debounced-refresh.ts"
import type { Caller, WorktreePaths } from "./events.ts"
import type { ResolvedCaller } from "./session-registry.ts"

/** What `completeCall` needs to know about a call that `authorizeCall` allowed. */
interface RunningCall {
  readonly context: PolicyContext
  readonly isSandboxed: boolean
  /** Set for a command with unknown effects that runs without the sandbox. Returns a notice of what it wrote. */
  readonly detectWrites?: () => Promise<string | undefined>
  /** Set for a git command that may overwrite files. Must be called when it has ended. */
  readonly onDestructiveCommandEnd?: () => void
  /** Set for a command with unknown effects. Returns a notice of the session's refs that it changed. */
  readonly describeRefChanges?: () => Promise<string | undefined>
}

export function getWorktreePaths({ worktree, symlinkPath, state }: Session): WorktreePaths {
  return { worktree, accessPath: state.worktree.isHostCwd ? worktree : symlinkPath }
}

function createSessionContext(session: Session): SessionContext {
  const { gitDir, state } = session
  const pushGuardDirectory = getPushGuardDirectory(gitDir)
  return { ...getWorktreePaths(session), gitDir, pushGuardDirectory, target: state.change.target }
}

/** While a merge is running, only its coders may change files. */
function assertNoConcurrentMerge({ session, runningMerge }: ActiveSession, caller: Caller, call: ToolCall): void {
  if (!isMutatingCall(call) || !session.isMerging || runningMerge?.coderIds.has(caller.hostSessionId)) return
  const summary = `Refused: a merge of this chat's change is running (${session.state.merge.stage}).`
  const hint = "End your turn, and tell the user to wait for it, or to stop it with /merge --cancel."
  throw new CodeforgeError("MERGE_RUNNING", summary, { hint })
}

/**
 * Prepares the worktree, and returns whether `call` runs in it. If it cannot be opened, a read or a search runs in the
 * checkout, and any other call is denied.
 */
async function prepareWorktreeForCall(activeSession: ActiveSession, call: ToolCall): Promise<boolean> {
  try {
    await activeSession.prepareWorktree()
    return activeSession.session.state.identity.isolated
  } catch (error) {
    logError("open the worktree for a tool call", error)
    if (call.kind === "read" || call.kind === "search") return false
    const summary = "Refused: this chat has no worktree to work in, and its edits must not go to the checkout."
    throw new CodeforgeError("WORKTREE_UNAVAILABLE", summary, {
      hint: "Tell the user why. They can fix the cause, or type /isolate off.",
      details: [formatError(error)],
      cause: error,
    })
  }
}

/** Removes the search results that a reviewer may not read, and the symlink's path, from `output`. */
async function filterOutput(call: ToolCall, output: string, context: PolicyContext): Promise<string> {
  const readableOutput = await filterReviewerSearchOutput({ call, output }, context, createRepositoryQueries(context))
  return hideSymlinkPath(readableOutput, context)
}

/** Applies the tool policy before each call, and afterwards detects the effects that the policy cannot predict. */
export class ToolCallGuard {
  private readonly runningCalls = new WeakMap<PolicyDecision, RunningCall>()

  constructor(private readonly coordinator: ReviewCoordinator) {}

  /** Returns the policy's decision for `call`, or throws if it is denied. */
  async authorizeCall(caller: Caller & ResolvedCaller, call: ToolCall): Promise<PolicyDecision> {
    const { activeSession } = caller
    const { session, debouncedRefresh } = activeSession
    debouncedRefresh.cancelTimer()
    assertNoConcurrentMerge(activeSession, caller, call)
    const context = this.createPolicyContext(caller, await prepareWorktreeForCall(activeSession, call))
    const decision = await evaluateToolCall(call, context, createRepositoryQueries(context))
    const isSandboxed = Boolean(context.session && call.kind === "shell" && (await getSandboxLauncher(session)))
    const mayWriteToCheckout = context.session && decision.hasUnknownEffects && !isSandboxed
    const detectWrites = mayWriteToCheckout ? await watchCheckout(session, "the agent's command") : undefined
    const isDestructive = context.session && decision.mayOverwriteFiles
    const onDestructiveCommandEnd = isDestructive ? await trackDestructiveCommand(session) : undefined
    const mayChangeRefs = context.session && decision.hasUnknownEffects
    const describeRefChanges = mayChangeRefs ? await trackRefChanges(session) : undefined
    if (decision.call.kind === "read") {
      this.coordinator.getReview(caller.hostSessionId)?.filesRead.add(session.toProjectPath(decision.call.path))
    }
    debouncedRefresh.handleCallStart(decision.call)
    this.runningCalls.set(decision, { context, isSandboxed, detectWrites, describeRefChanges, onDestructiveCommandEnd })
    return decision
  }

  /** Reports any write to the checkout that the call made. Returns its filtered `output`, with queued notices appended. */
  async completeCall(caller: Caller & ResolvedCaller, decision: PolicyDecision, output: string): Promise<string> {
    const { activeSession, isPrimary, agent } = caller
    const { context, isSandboxed, detectWrites, describeRefChanges, onDestructiveCommandEnd } =
      this.runningCalls.get(decision) ?? {}
    onDestructiveCommandEnd?.()
    const refNotice = await describeRefChanges?.()
    activeSession.debouncedRefresh.handleCallEnd(decision.call)
    const externalWritesNotice = await detectWrites?.()
    if (externalWritesNotice) activeSession.notifyUserAndModel(externalWritesNotice)
    const filteredOutput = context ? await filterOutput(decision.call, output, context) : output
    const receivesNotices = (isPrimary || externalWritesNotice) && agent !== "reviewer"
    const sandboxHint = isSandboxed && explainSandboxFailure(activeSession.session, output)
    return joinParagraphs(
      filteredOutput,
      sandboxHint,
      refNotice,
      receivesNotices ? activeSession.drainNotices() : undefined,
    )
  }

  /** Returns which files `caller` may read if it is a reviewer, and `undefined` for any other agent. */
  getReviewerReadScope(
    { checkout }: Session,
    { hostSessionId, agent }: Caller,
  ): PolicyContext["reviewerRead"] | undefined {
    if (agent !== "reviewer") return undefined
    if (readSettingsIfValid(checkout)?.reviewer_read === "repository") return "repository"
    const criteria = this.coordinator.getReview(hostSessionId)?.context.criteria
    return criteria && hasProfile(criteria, "adr") ? "adr" : "strict"
  }

  private createPolicyContext(caller: Caller & ResolvedCaller, hasWorktree: boolean): PolicyContext {
    const { session } = caller.activeSession
    const { gitCommonDir, dataDirectory, symlinkDirectory } = session.repository
    return {
      agent: caller.agent,
      isPrimary: caller.isPrimary,
      checkout: session.checkout,
      workingDirectory: caller.directory,
      gitCommonDir,
      dataDirectory,
      symlinkDirectory,
      session: hasWorktree ? createSessionContext(session) : undefined,
      reviewerRead: this.getReviewerReadScope(session, caller) ?? "repository",
      scannedPaths: this.coordinator.getReview(caller.hostSessionId)?.scannedPaths,
    }
  }
}
