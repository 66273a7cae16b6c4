import { resolve } from "node:path"
import type { PolicyContext, RepositoryQueries } from "../types.ts"
import {
  changeDirectory,
  createNameSet,
  getProgramName,
  type Invocation,
  type ShellEnvironment,
  setVariable,
} from "./invocation.ts"
import type { AnalysisBudget } from "./limits.ts"
import {
  createUnmappedText,
  getValues,
  joinTexts,
  type MappedText,
  sliceText,
  splitFields,
  UNKNOWN,
} from "./mapped-text.ts"
import { ParsedArguments } from "./options.ts"
import { predictOutput } from "./predict-output.ts"
import { rewriteArgumentPaths, rewritePaths } from "./rewrite-paths.ts"
import { unwrapInvocation, type WrappedCommands } from "./wrappers.ts"

/** The results of analyzing one command line, and the state that all of its subshells share. */
export interface CommandAnalysis {
  readonly context: PolicyContext
  readonly queries: RepositoryQueries
  readonly budget: AnalysisBudget
  /** In execution order. */
  readonly invocations: Invocation[]
  /** Every variable that is set. Unsetting one counts as assigning "". */
  readonly assignments: { name: string; value: string }[]
  /** The source of each script or nested script that has syntax errors. */
  readonly unparsedScripts: string[]
  /** Parses and analyzes `script` in `shell`. Returns its stdout, if that can be predicted. */
  visitSource(script: MappedText, shell: SimulatedShell, stdin?: MappedText): MappedText | undefined
  /** Calls `visit` one nesting level deeper. Throws if that exceeds the depth limit. */
  runNested<T>(visit: () => T): T
}

/** Analyzes the body of a shell function in `shell`. */
type FunctionBody = (shell: SimulatedShell, stdin: MappedText | undefined) => void

const DIRECTORY_BUILTINS = createNameSet("cd pushd popd")
const DECLARATION_BUILTINS = createNameSet("export declare typeset local readonly")
const LINE_INPUT_BUILTINS = createNameSet("read mapfile readarray")
const INPUT_BUILTINS = new Set([...LINE_INPUT_BUILTINS, "getopts"])
/** These run their command in the current shell, so its `cd` persists. */
const SAME_SHELL_WRAPPERS = createNameSet("builtin command")
/** In a function, these declare variables that are local to it. */
const LOCAL_DECLARATION_BUILTINS = createNameSet("declare typeset local")
const POSITIONAL_PARAMETERS = createNameSet("1 2 3 4 5 6 7 8 9 @ *")

/** Aliases are stored among the variables, under a key that no variable can have. */
function getAliasKey(name: string): string {
  return `alias ${name}`
}

/** Tracks a shell's directory, variables and functions through already expanded commands. Executes nothing. */
export class SimulatedShell {
  private functions: ReadonlyMap<string, FunctionBody> = new Map()
  private directoryStack: readonly string[] = []
  /** If this shell runs a function's body, the variables that are restored when it returns. */
  private readonly localNames = new Set<string>()

  constructor(
    readonly analysis: CommandAnalysis,
    private environment: ShellEnvironment,
  ) {}

  createSubshell(): SimulatedShell {
    const subshell = new SimulatedShell(this.analysis, this.environment)
    subshell.functions = this.functions
    subshell.directoryStack = this.directoryStack
    return subshell
  }

  /** Returns the value of `$name`, or `UNKNOWN`, and charges its length to the budget. */
  readVariable(name: string): string {
    if (name === "PWD") return this.environment.directory
    const inheritedValue = name === "HOME" ? this.analysis.queries.homeDirectory : UNKNOWN
    const value = this.environment.variables.get(name) ?? inheritedValue
    this.analysis.budget.chargeCharacters(value.length)
    return value
  }

  setVariable(name: string, value: string): void {
    this.analysis.budget.chargeCommand()
    this.analysis.assignments.push({ name, value })
    this.environment = setVariable(this.environment, name, value)
  }

  /** Applies an `assignment` of the form `NAME=value`, and rewrites the paths in the value. Ignores other text. */
  applyAssignment(assignment: MappedText): void {
    const name = /^(\w+)=/.exec(assignment.value)?.[1]
    if (!name) return
    const valueText = sliceText(assignment, name.length + 1)
    rewritePaths(valueText, this.analysis.context, "list")
    this.setVariable(name, valueText.value)
  }

  defineFunction(name: string, body: FunctionBody): void {
    this.analysis.budget.chargeCommand()
    this.functions = new Map(this.functions).set(name, body)
  }

  /** Calls `visit` for code that may or may not run. Any directory or variable that it changes becomes unknown. */
  visitConditional(visit: () => void): void {
    const before = this.environment
    visit()
    const after = this.environment
    if (after === before) return
    const variables = new Map(after.variables)
    for (const [name, value] of after.variables) {
      if (before.variables.get(name) !== value) variables.set(name, UNKNOWN)
    }
    const directory = after.directory === before.directory ? before.directory : resolve(before.directory, UNKNOWN)
    this.environment = { directory, variables }
  }

  /** Adds an invocation to the analysis, and rewrites the paths in `args`. */
  recordInvocation(program: string, args: readonly MappedText[], stdin?: MappedText): Invocation {
    const invocation = { ...this.environment, program, args, stdin }
    rewriteArgumentPaths(invocation, this.analysis.context)
    this.analysis.invocations.push(invocation)
    return invocation
  }

  /** Analyzes the command whose name and arguments are `words`. Returns its stdout, if that can be predicted. */
  simulateCommand(words: readonly MappedText[], stdin: MappedText | undefined): MappedText | undefined {
    const { budget, context, queries } = this.analysis
    const [name, ...args] = words
    if (!name) return undefined
    budget.chargeCommand()
    budget.chargeCharacters(joinTexts(words).value.length)
    if (this.simulateFunctionOrAlias(name.value, args, stdin)) return undefined
    const program = getProgramName(name.value)
    // Their input is usually a list of paths.
    if (stdin && (program === "xargs" || LINE_INPUT_BUILTINS.has(program))) {
      budget.chargeCharacters(stdin.value.length)
      rewritePaths(stdin, context, "list")
    }
    if (this.simulateBuiltin(name.value, args, stdin)) return undefined

    rewritePaths(name, context)
    const invocation = { ...this.environment, program, args, stdin }
    const wrapped = unwrapInvocation(invocation, budget)
    if (wrapped) return this.analysis.runNested(() => this.simulateWrapper(invocation, wrapped))
    // A project script such as `./test` keeps its prefix, so that rules do not mistake it for the standard program.
    const isProjectScript = /^\.\.?\//.test(name.value) && !name.value.includes("/.bin/")
    return predictOutput(this.recordInvocation(isProjectScript ? `./${program}` : program, args, stdin), queries)
  }

  private simulateWrapper({ program, args, stdin }: Invocation, wrapped: WrappedCommands): MappedText | undefined {
    const { commands = [], script, parameters, assignments = [], unsetVariables = [], directory } = wrapped
    const forwardedArgs = new Set([...commands.flat(), ...assignments, script])
    const ownArgs = args.filter((arg) => !forwardedArgs.has(arg))
    if (wrapped.hasOwnEffects) this.recordInvocation(program, ownArgs)
    else for (const arg of ownArgs) rewritePaths(arg, this.analysis.context)

    const shell = SAME_SHELL_WRAPPERS.has(program) ? this : this.createSubshell()
    for (const name of unsetVariables) shell.setVariable(name, "")
    for (const assignment of assignments) shell.applyAssignment(assignment)
    if (directory !== undefined) shell.environment = changeDirectory(shell.environment, directory)
    if (parameters) shell.setPositionalParameters(parameters.slice(1))
    if (script) return this.analysis.visitSource(script, shell, script === stdin ? undefined : stdin)
    const forwardedStdin = program === "xargs" ? undefined : stdin
    return commands.map((words) => shell.simulateCommand(words, forwardedStdin)).at(-1)
  }

  private setPositionalParameters(args: readonly MappedText[]): void {
    for (const arg of args) rewritePaths(arg, this.analysis.context)
    const values = getValues(args)
    const variables = new Map([...this.environment.variables].filter(([name]) => !POSITIONAL_PARAMETERS.has(name)))
    for (const [index, value] of values.slice(0, 9).entries()) variables.set(String(index + 1), value)
    for (const name of ["@", "*"]) variables.set(name, values.join(" "))
    this.environment = { ...this.environment, variables }
  }

  /** Returns false if `name` is neither a function nor an alias. */
  private simulateFunctionOrAlias(name: string, args: readonly MappedText[], stdin: MappedText | undefined): boolean {
    const body = this.functions.get(name)
    const aliasValue = this.environment.variables.get(getAliasKey(name)) ?? ""
    if (!body && !aliasValue) return false
    // `name` is undefined inside its own body, so that the analysis of recursive code terminates.
    const shell = this.createSubshell()
    shell.functions = new Map([...this.functions].filter(([otherName]) => otherName !== name))
    shell.environment = setVariable(shell.environment, getAliasKey(name), "")
    if (body) {
      shell.setPositionalParameters(args)
      this.analysis.runNested(() => body(shell, stdin))
      this.returnFromFunction(shell)
    } else {
      const words = [...splitFields(createUnmappedText(aliasValue)), ...args]
      this.analysis.runNested(() => shell.simulateCommand(words, stdin))
    }
    return true
  }

  /** Takes the directory and variables of the shell that ran a function, except its parameters and local variables. */
  private returnFromFunction({ environment, localNames }: SimulatedShell): void {
    const variables = new Map(environment.variables)
    for (const name of [...POSITIONAL_PARAMETERS, ...localNames]) {
      const callerValue = this.environment.variables.get(name)
      if (callerValue === undefined) variables.delete(name)
      else variables.set(name, callerValue)
    }
    this.environment = { ...environment, variables }
  }

  /** Returns false if `name` is not a builtin that changes the shell's state. */
  private simulateBuiltin(name: string, args: readonly MappedText[], stdin: MappedText | undefined): boolean {
    const options = new ParsedArguments(args)
    if (DIRECTORY_BUILTINS.has(name)) this.simulateDirectoryChange(name, options.operands[0])
    else if (DECLARATION_BUILTINS.has(name)) this.simulateDeclaration(name, options)
    else if (INPUT_BUILTINS.has(name)) this.setVariables(options.operandValues, UNKNOWN)
    else if (name === "unset") this.setVariables(options.operandValues, "")
    else if (name === "eval") this.analysis.visitSource(joinTexts(args), this, stdin)
    else if (name === "shift") this.setPositionalParameters([createUnmappedText(UNKNOWN)])
    else if (name === "set" && options.separatorIndex !== undefined) this.setPositionalParameters(options.operands)
    else if (name === "alias") this.defineAliases(options.operandValues)
    else return false
    return true
  }

  private setVariables(names: readonly string[], value: string): void {
    for (const name of names) this.setVariable(name, value)
  }

  private defineAliases(definitions: readonly string[]): void {
    for (const definition of definitions) {
      const [, name, value = ""] = /^([^=]+)=(.*)/s.exec(definition) ?? []
      if (name !== undefined) this.setVariable(getAliasKey(name), value)
    }
  }

  private simulateDeclaration(builtin: string, options: ParsedArguments): void {
    if (LOCAL_DECLARATION_BUILTINS.has(builtin) && !options.has("-g")) {
      for (const operand of options.operandValues) this.localNames.add(operand.replace(/=.*/s, ""))
    }
    const removesExport = options.has("-n") || options.operandValues.includes("+x")
    if (removesExport) this.setVariables(options.operandValues, "")
    else for (const operand of options.operands) this.applyAssignment(operand)
  }

  private simulateDirectoryChange(builtin: string, operand: MappedText | undefined): void {
    const previousDirectory = this.environment.directory
    if (operand) rewritePaths(operand, this.analysis.context)
    let destination = operand?.value ?? this.readVariable("HOME")
    if (operand?.value === "-") destination = this.readVariable("OLDPWD")
    if (builtin === "pushd") this.directoryStack = [...this.directoryStack, previousDirectory]
    if (builtin === "popd") {
      destination = this.directoryStack.at(-1) ?? previousDirectory
      this.directoryStack = this.directoryStack.slice(0, -1)
    }
    this.analysis.budget.chargeCharacters(destination.length)
    this.environment = setVariable(changeDirectory(this.environment, destination), "OLDPWD", previousDirectory)
  }
}
