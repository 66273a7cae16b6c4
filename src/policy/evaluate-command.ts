import { CodeforgeError } from "../util/index.ts"
import { joinWithoutNormalizing, remapPath, resolveToolPath } from "./paths.ts"
import { assertNoForgeMerge } from "./rules/forge-merges.ts"
import { evaluateGitCommand } from "./rules/git.ts"
import { assertRemovalAllowed, assertWriteAllowed } from "./rules/protected-paths.ts"
import { assertUnparsedScriptAllowed, assertWorktreePathNotSplit } from "./rules/shell-syntax.ts"
import { assertAssignmentAllowed, assertNotUserOnly } from "./rules/user-only.ts"
import { analyzeScript } from "./shell/analyze.ts"
import { getFileEffects } from "./shell/file-effects.ts"
import { type Invocation, type ShellEnvironment, toNativePath } from "./shell/invocation.ts"
import { AnalysisBudget, assertCommandLength } from "./shell/limits.ts"
import { EditableCommand, getValues, isKnown } from "./shell/mapped-text.ts"
import type { CommandAnalysis } from "./shell/simulated-shell.ts"
import type { CommandEffects, PolicyContext, PolicyDecision, RepositoryQueries, ToolCall } from "./types.ts"

/** One rewrite can require another, such as quoting a variable whose value now contains a space. */
const MAX_REWRITE_PASSES = 4
const FORGE_CHECKOUT_COMMAND = /^(gh pr|glab mr|tea (pr|pulls?)) (checkout|co)\b/

/** Returns the effects of a program other than git. Throws if it writes to a protected path. */
function evaluateProgram(invocation: Invocation, { context, queries, budget }: CommandAnalysis): CommandEffects {
  const { program, args, directory } = invocation
  const effects = getFileEffects(invocation)
  budget.chargeChangedPaths(effects.written.length + effects.removed.length)
  const resolvePath = (path: string): string => joinWithoutNormalizing(directory, toNativePath(path))
  const writtenPaths = effects.written.map(resolvePath)
  const removedPaths = effects.removed.map(resolvePath)
  for (const path of writtenPaths) assertWriteAllowed(path, context, queries)
  for (const path of removedPaths) assertRemovalAllowed(path, context, queries)
  if (effects.mayWriteWorkingDirectory) assertWriteAllowed(directory, context, queries)
  return {
    hasUnknownEffects: !effects.isComplete || ![...writtenPaths, ...removedPaths].every(isKnown),
    mayOverwriteFiles: FORGE_CHECKOUT_COMMAND.test([program, ...getValues(args.slice(0, 2))].join(" ")),
  }
}

/** Returns the combined effects of the invocations in `analysis`. Throws if a rule denies any part of it. */
function applyRules(analysis: CommandAnalysis): CommandEffects {
  const { context, queries, assignments, unparsedScripts, invocations } = analysis
  const { session } = context
  for (const { name, value } of assignments) assertAssignmentAllowed(name, value)
  for (const script of unparsedScripts) assertUnparsedScriptAllowed(script, context)
  const effects = invocations.map((invocation) => {
    assertNotUserOnly(invocation)
    if (session) {
      assertNoForgeMerge(invocation, session.target)
      assertWorktreePathNotSplit(invocation, session.worktree)
    }
    if (invocation.program === "git") return evaluateGitCommand(invocation, context, queries)
    return evaluateProgram(invocation, analysis)
  })
  return {
    hasUnknownEffects: unparsedScripts.length > 0 || effects.some(({ hasUnknownEffects }) => hasUnknownEffects),
    mayOverwriteFiles: effects.some(({ mayOverwriteFiles }) => mayOverwriteFiles),
  }
}

/** Rewrites the paths in `command` until nothing changes, so that the analysis describes the text that will run. */
function rewriteUntilStable(
  command: string,
  {
    environment,
    context,
    queries,
  }: { environment: ShellEnvironment; context: PolicyContext; queries: RepositoryQueries },
): { command: string; analysis: CommandAnalysis } {
  let source = new EditableCommand(command)
  for (let pass = 0; pass < MAX_REWRITE_PASSES; pass++) {
    const analysis = analyzeScript(source, { environment, context, queries, budget: new AnalysisBudget() })
    const rewritten = source.getEditedText()
    if (rewritten === source.value) return { command: rewritten, analysis }
    source = new EditableCommand(rewritten)
  }
  const summary = "Refused: Codeforge cannot rewrite this command's paths to the worktree."
  throw new CodeforgeError("COMMAND_NOT_ANALYZABLE", summary, { hint: "Use paths relative to the project." })
}

/** Returns `queries` with `resolveRealPath` memoized, since the operands of a command share few directories. */
function memoizeRealPaths(queries: RepositoryQueries): RepositoryQueries {
  const realPaths = new Map<string, string>()
  function resolveRealPath(path: string): string {
    const realPath = realPaths.get(path) ?? queries.resolveRealPath(path)
    realPaths.set(path, realPath)
    return realPath
  }
  return { ...queries, resolveRealPath }
}

/** Returns the shell `call` rewritten to run in the session's worktree. Throws a `CodeforgeError` if it is denied. */
export function evaluateCommand(
  call: Extract<ToolCall, { kind: "shell" }>,
  context: PolicyContext,
  queries: RepositoryQueries,
): PolicyDecision {
  assertCommandLength(call.command)
  const requestedWorkdir = resolveToolPath(call.workdir ?? ".", context, queries)
  const workdir = remapPath(requestedWorkdir, context, context.session?.worktree)
  const environment: ShellEnvironment = { directory: workdir, variables: new Map() }
  const { command, analysis } = rewriteUntilStable(call.command, {
    environment,
    context,
    queries: memoizeRealPaths(queries),
  })
  return { call: { kind: "shell", command, workdir }, ...applyRules(analysis) }
}
