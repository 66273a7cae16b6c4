import {
  type AndOr,
  type Assignment,
  type Command,
  type For,
  forEachChild,
  type ParsedScript,
  type Pipeline,
  parse,
  type Redirection,
  type SyntaxNode,
} from "unbash"
import type { PolicyContext, RepositoryQueries } from "../types.ts"
import { type ExpansionContext, expandHereDoc, expandWithoutSplitting, expandWord } from "./expand.ts"
import type { ShellEnvironment } from "./invocation.ts"
import { type AnalysisBudget, assertNestingDepth } from "./limits.ts"
import { createUnmappedText, joinTexts, type MappedText, UNKNOWN } from "./mapped-text.ts"
import { rewritePaths } from "./rewrite-paths.ts"
import { type CommandAnalysis, SimulatedShell } from "./simulated-shell.ts"

/** The body of a `for` loop with more items than this is analyzed once, with the loop variable unknown. */
const MAX_UNROLLED_ITERATIONS = 12

/** Visits a script's syntax tree in execution order, and passes each expanded command to `shell`. */
class ScriptVisitor implements ExpansionContext {
  private readonly analysis: CommandAnalysis

  constructor(
    readonly source: MappedText,
    private readonly shell: SimulatedShell,
  ) {
    this.analysis = shell.analysis
  }

  get unsplittablePath(): string | undefined {
    const worktree = this.analysis.context.session?.worktree
    return worktree && /\s/.test(worktree) ? worktree : undefined
  }

  readVariable(name: string): string {
    return this.shell.readVariable(name)
  }

  substituteCommand(script: ParsedScript | undefined): string {
    const output = script && this.createSubshellVisitor().visitNode(script)
    if (!output) return UNKNOWN
    if (!output.value.includes("\n")) rewritePaths(output, this.analysis.context)
    return output.value.trimEnd()
  }

  visitChildren(node: SyntaxNode, stdin?: MappedText): void {
    forEachChild(node, (child) => this.visitNode(child, stdin))
  }

  /** Returns the stdout of `node`, if it can be predicted. Any command in `node` may be the one that reads `stdin`. */
  visitNode(node: SyntaxNode, stdin?: MappedText): MappedText | undefined {
    switch (node.type) {
      case "Script":
        return this.visitScript(node, stdin)
      case "Statement":
        return (node.background ? this.createSubshellVisitor() : this).visitNode(node.command, stdin)
      case "Command":
        return this.visitCommand(node, stdin)
      case "Pipeline":
        return this.visitPipeline(node, stdin)
      case "Redirected":
        return this.visitNode(node.command, this.visitRedirections(node.redirects, stdin))
      case "AndOr":
        this.visitAndOr(node, stdin)
        break
      case "Subshell":
      case "Coproc":
      case "ProcessSubstitution":
      case "CommandExpansion":
      case "ArithmeticCommandExpansion":
        this.analysis.runNested(() => this.createSubshellVisitor().visitChildren(node, stdin))
        break
      case "If":
      case "While":
      case "Case":
      case "Select":
      case "ArithmeticFor":
      case "Elif":
      case "CaseItem":
        this.analysis.runNested(() => this.shell.visitConditional(() => this.visitChildren(node, stdin)))
        break
      case "For":
        this.analysis.runNested(() => this.shell.visitConditional(() => this.visitForLoop(node, stdin)))
        break
      case "Function":
        // The body is analyzed at each call, where its arguments are known.
        this.shell.defineFunction(node.name.value, (shell, callStdin) =>
          new ScriptVisitor(this.source, shell).visitNode(node.body, callStdin),
        )
        break
      case "Word":
        rewritePaths(expandWithoutSplitting(node, this), this.analysis.context)
        break
      case "CompoundList":
        this.visitChildren(node, stdin)
        break
      default:
        this.analysis.runNested(() => this.visitChildren(node, stdin))
    }
    return undefined
  }

  private createSubshellVisitor(): ScriptVisitor {
    return new ScriptVisitor(this.source, this.shell.createSubshell())
  }

  private visitScript(script: ParsedScript, stdin: MappedText | undefined): MappedText | undefined {
    // Inside escaped backticks, node offsets refer to the unescaped `script.source`, which cannot be edited.
    const visitor =
      script.source === undefined ? this : new ScriptVisitor(createUnmappedText(script.source), this.shell)
    if (script.errors?.length) this.analysis.unparsedScripts.push(visitor.source.value)
    const outputs = this.analysis.runNested(() =>
      script.commands.map((statement) => visitor.visitNode(statement, stdin)),
    )
    return outputs.length === 1 ? outputs[0] : undefined
  }

  private visitPipeline({ commands }: Pipeline, stdin: MappedText | undefined): MappedText | undefined {
    let pipedText = stdin
    for (const command of commands) {
      const visitor = commands.length > 1 ? this.createSubshellVisitor() : this
      pipedText = visitor.visitNode(command, pipedText)
    }
    return pipedText
  }

  /** Assumes that a command after `&&` runs, and that one after `||` may or may not. */
  private visitAndOr({ commands, operators }: AndOr, stdin: MappedText | undefined): void {
    for (const [index, command] of commands.entries()) {
      if (operators[index - 1] === "||") this.shell.visitConditional(() => this.visitNode(command, stdin))
      else this.visitNode(command, stdin)
    }
  }

  private visitForLoop({ name, wordlist, body }: For, stdin: MappedText | undefined): void {
    const items = wordlist?.flatMap((word) => expandWord(word, this)) ?? []
    for (const item of items) rewritePaths(item, this.analysis.context)
    const canUnroll = items.length > 0 && items.length <= MAX_UNROLLED_ITERATIONS && this.analysis.budget.canUnrollLoop
    for (const { value } of canUnroll ? items : [createUnmappedText(UNKNOWN)]) {
      this.shell.setVariable(name.value, value)
      this.visitNode(body, stdin)
    }
  }

  /** Records each output redirection as an invocation. Returns the resulting standard input, if it is known. */
  private visitRedirections(
    redirections: readonly Redirection[],
    inheritedStdin: MappedText | undefined,
  ): MappedText | undefined {
    let stdin = inheritedStdin
    for (const redirection of redirections) {
      if (redirection.type === "HereDoc") {
        stdin = expandHereDoc(redirection, this)
      } else if (redirection.target) {
        const target = expandWithoutSplitting(redirection.target, this)
        const isFileDescriptor = redirection.operator === ">&" && /^(\d+-?|-)$/.test(target.value)
        if (redirection.type === "HereString") stdin = target
        else if (redirection.operator.includes(">") && !isFileDescriptor) this.shell.recordInvocation(">", [target])
        else rewritePaths(target, this.analysis.context)
        if (redirection.operator === "<") stdin = undefined
      }
    }
    if (stdin !== inheritedStdin) this.analysis.budget.chargeCharacters(stdin?.value.length ?? 0)
    return stdin
  }

  /** Returns `assignment` as `NAME=value`. The value of an array, an array element or a `+=` is unknown. */
  private expandAssignment(assignment: Assignment): MappedText {
    const { name, value, append, index } = assignment
    if (value.type === "ArrayValue" || append || index) {
      this.visitChildren(assignment)
      return createUnmappedText(`${name}=${UNKNOWN}`)
    }
    const expanded = expandWithoutSplitting(value, this)
    // "=" has the length of the space that `joinTexts` inserts, so the source mapping stays valid.
    return { ...joinTexts([createUnmappedText(name), expanded]), value: `${name}=${expanded.value}` }
  }

  private visitCommand(node: Command, inheritedStdin: MappedText | undefined): MappedText | undefined {
    const wordNodes = node.name ? [node.name, ...node.args] : []
    const words = wordNodes.flatMap((word) =>
      word.type === "Word" ? expandWord(word, this) : [this.expandAssignment(word)],
    )
    const stdin = this.visitRedirections(node.redirects, inheritedStdin)
    const assignments = node.prefix.filter((item) => item.type === "Assignment")
    // Assignments before a command name apply only to that command.
    const visitor = words.length > 0 && assignments.length > 0 ? this.createSubshellVisitor() : this
    for (const assignment of assignments) visitor.shell.applyAssignment(visitor.expandAssignment(assignment))
    return visitor.shell.simulateCommand(words, stdin)
  }
}

interface AnalyzeOptions {
  /** The working directory and variables that the script starts with. */
  readonly environment: ShellEnvironment
  readonly context: PolicyContext
  readonly queries: RepositoryQueries
  readonly budget: AnalysisBudget
}

/** Finds the programs that the script `source` would start, and edits its checkout paths to the worktree's. */
export function analyzeScript(
  source: MappedText,
  { environment, context, queries, budget }: AnalyzeOptions,
): CommandAnalysis {
  let depth = 0
  const analysis: CommandAnalysis = {
    context,
    queries,
    budget,
    invocations: [],
    assignments: [],
    unparsedScripts: [],
    visitSource(script, shell, stdin) {
      budget.chargeCharacters(script.value.length)
      return new ScriptVisitor(script, shell).visitNode(parse(script.value), stdin)
    },
    runNested(visit) {
      assertNestingDepth(++depth)
      const result = visit()
      depth--
      return result
    },
  }
  analysis.visitSource(source, new SimulatedShell(analysis, environment))
  return analysis
}
