import { createNameSet, type Invocation } from "./invocation.ts"
import type { AnalysisBudget } from "./limits.ts"
import { createUnmappedText, getValues, joinTexts, type MappedText, splitFields, UNKNOWN } from "./mapped-text.ts"
import { ParsedArguments } from "./options.ts"

/** What a wrapper program, such as `env`, `sh` or `xargs`, runs: either `commands` or a `script`. */
export interface WrappedCommands {
  /** Each command is a program name followed by its arguments. */
  readonly commands?: readonly (readonly MappedText[])[]
  /** Shell source. */
  readonly script?: MappedText
  /** The script's `$0`, `$1` and so on. */
  readonly parameters?: readonly MappedText[]
  /** Variables to set, each as `NAME=value`. */
  readonly assignments?: readonly MappedText[]
  readonly unsetVariables?: readonly string[]
  /** The directory to change to first. */
  readonly directory?: string | undefined
  /** The wrapper may modify files itself, as `find -delete` does. */
  readonly hasOwnEffects?: boolean
}

/** Programs that run their operands as a command, each with its options that take a value. */
const PREFIX_PROGRAMS = new Map(
  Object.entries({
    builtin: "",
    busybox: "",
    bunx: "-p --package",
    caffeinate: "-t -w",
    command: "",
    "cross-env": "",
    doas: "-u -C",
    env: "-u --unset -C --chdir -S --split-string -P",
    exec: "-a",
    flock: "-w --timeout -E",
    gtimeout: "-s --signal -k --kill-after",
    ionice: "-c -n",
    nice: "-n --adjustment",
    nohup: "",
    npx: "-p --package -c --call -w --workspace",
    setsid: "",
    stdbuf: "-i -o -e",
    sudo: "-u --user -g --group -h --host -p --prompt -C -D --chdir -R -T -U -r -t",
    time: "-f --format -o --output",
    timeout: "-s --signal -k --kill-after",
  }),
)
/** These take a duration or a lock file before the command. */
const PROGRAMS_WITH_LEADING_OPERAND = createNameSet("timeout gtimeout flock")
const PACKAGE_RUNNER = /^((npm|pnpm|yarn|bundle) exec|(pnpm|yarn) dlx|(npm|bun) x|(uv|poetry|pipenv) run)$/
const SHELL_PROGRAMS = createNameSet("sh bash zsh dash ksh ash fish")
const FIND_EXEC_ACTIONS = createNameSet("-exec -execdir -ok -okdir")
const XARGS_VALUE_OPTIONS = "-I -J -n -P -L -d -E -s -a --max-args --max-procs --delimiter --arg-file"

function unwrapPrefixProgram({ program, args }: Invocation, valueOptions: string): WrappedCommands | undefined {
  const options = new ParsedArguments(args, valueOptions, { stopAtOperand: true })
  if (program === "command" && options.has("-v -V")) return undefined
  const [npxScript] = program === "npx" ? options.getTexts("-c --call") : []
  if (npxScript) return { script: npxScript }

  const isEnv = program === "env"
  const splitStringWords = isEnv ? options.getTexts("-S --split-string").flatMap(splitFields) : []
  const hasLeadingOperand = PROGRAMS_WITH_LEADING_OPERAND.has(program) || options.operandValues[0] === "-"
  const words = [...splitStringWords, ...options.operands.slice(hasLeadingOperand ? 1 : 0)]
  if (program === "flock" && words[0]?.value === "-c" && words[1]) return { script: words[1] }

  const commandIndex = words.findIndex(({ value }) => !/^\w+=/.test(value))
  return {
    commands: commandIndex < 0 ? [] : [words.slice(commandIndex)],
    assignments: commandIndex < 0 ? words : words.slice(0, commandIndex),
    unsetVariables: isEnv ? options.getValues("-u --unset") : [],
    directory: options.getValues(isEnv ? "-C --chdir" : "-D --chdir").at(-1),
  }
}

function unwrapShell({ args, stdin }: Invocation): WrappedCommands | undefined {
  const options = new ParsedArguments(args, "-o -O --rcfile --init-file", {
    stopAtOperand: true,
    allowPlusPrefix: true,
  })
  const [firstOperand, ...parameters] = options.operands
  if (options.has("-c")) return firstOperand ? { script: firstOperand, parameters } : undefined
  const executesStdin = !firstOperand || firstOperand.value === "-" || options.has("-s")
  return stdin && executesStdin ? { script: stdin } : undefined
}

/** Returns `words` with every `placeholder` replaced by `value`, and charges the result's length to `budget`. */
function substitutePlaceholder(
  words: readonly MappedText[],
  { placeholder, value, budget }: { placeholder: string; value: string; budget: AnalysisBudget },
): MappedText[] {
  return words.map((word): MappedText => {
    const placeholderCount = word.value.split(placeholder).length - 1
    budget.chargeCharacters(1 + word.value.length + placeholderCount * value.length)
    if (placeholderCount === 0) return word
    const firstIndex = word.value.indexOf(placeholder)
    return {
      value: word.value.replaceAll(placeholder, () => value),
      // The source mapping stays valid only before the first placeholder.
      replace: (start, end, replacement) => end <= firstIndex && word.replace(start, end, replacement),
    }
  })
}

function unwrapXargs({ args, stdin }: Invocation, budget: AnalysisBudget): WrappedCommands {
  const options = new ParsedArguments(args, XARGS_VALUE_OPTIONS, { stopAtOperand: true })
  const { operands } = options
  const items = stdin ? splitFields(stdin) : [createUnmappedText(UNKNOWN)]
  const defaultPlaceholder = options.has("-i --replace") ? "{}" : undefined
  const placeholder = options.getValues("-I -J --replace").at(-1) || defaultPlaceholder
  if (!placeholder) return { commands: operands.length > 0 ? [[...operands, ...items]] : [] }
  return { commands: items.map(({ value }) => substitutePlaceholder(operands, { placeholder, value, budget })) }
}

/** Returns, for each directory that `find` searches, a path with an unknown name below it. */
export function predictFindResults(args: readonly MappedText[]): string[] {
  const words = getValues(args).filter((word) => !/^-[HLPEx]$/.test(word))
  const expressionIndex = words.findIndex((word) => /^[-(!]/.test(word))
  const directories = expressionIndex < 0 ? words : words.slice(0, expressionIndex)
  return (directories.length > 0 ? directories : ["."]).map((directory) => `${directory}/${UNKNOWN}`)
}

/** Returns the words of each `-exec` or similar action in the arguments of `find`. */
function parseFindActions(args: readonly MappedText[]): MappedText[][] {
  const actions: MappedText[][] = []
  let currentAction: MappedText[] | undefined
  for (const arg of args) {
    if (arg.value === ";" || arg.value === "+") {
      currentAction = undefined
    } else if (currentAction) {
      currentAction.push(arg)
    } else if (FIND_EXEC_ACTIONS.has(arg.value)) {
      currentAction = []
      actions.push(currentAction)
    }
  }
  return actions.filter((words) => words.length > 0)
}

function unwrapFind({ args }: Invocation, budget: AnalysisBudget): WrappedCommands {
  const paths = predictFindResults(args)
  const commands = parseFindActions(args).flatMap((words) =>
    paths.map((path) => substitutePlaceholder(words, { placeholder: "{}", value: path, budget })),
  )
  return { commands, hasOwnEffects: true }
}

/** Returns what `invocation` runs if its program is a wrapper, and otherwise `undefined`. */
export function unwrapInvocation(invocation: Invocation, budget: AnalysisBudget): WrappedCommands | undefined {
  const { program, args } = invocation
  const valueOptions = PREFIX_PROGRAMS.get(program)
  if (valueOptions !== undefined) return unwrapPrefixProgram(invocation, valueOptions)
  if (PACKAGE_RUNNER.test(`${program} ${args[0]?.value}`)) {
    return unwrapPrefixProgram({ ...invocation, args: args.slice(1) }, "--package --with")
  }
  if (SHELL_PROGRAMS.has(program)) return unwrapShell(invocation)
  switch (program) {
    case "xargs":
      return unwrapXargs(invocation, budget)
    case "find":
      return unwrapFind(invocation, budget)
    case "watch":
      return { script: joinTexts(new ParsedArguments(args, "-n --interval", { stopAtOperand: true }).operands) }
    case "trap":
      return { script: new ParsedArguments(args).operands[0] ?? createUnmappedText("") }
    case "su":
    case "script": {
      const [script] = new ParsedArguments(args, "-c --command").getTexts("-c --command")
      return script ? { script, hasOwnEffects: true } : undefined
    }
    default:
      return undefined
  }
}
