import { createUnmappedText, getValues, type MappedText, sliceText } from "./mapped-text.ts"

/** The length of the shortest accepted abbreviation of a long option, including its dashes. */
const MIN_ABBREVIATION_LENGTH = 5

/** A program's arguments, parsed by GNU conventions. Every list of option names is a space-separated string. */
export class ParsedArguments {
  readonly operands: MappedText[] = []
  /** The number of operands before `--`; `undefined` if there is no `--`. */
  readonly separatorIndex: number | undefined
  private readonly options: { name: string; value: MappedText | undefined }[] = []

  /**
   * `valueOptions` names the options that take a value. With `stopAtOperand`, everything from the first operand on
   * is an operand, as for programs that run another program. With `allowPlusPrefix`, a shell's `+x` is parsed as `-x`.
   */
  constructor(args: readonly MappedText[], valueOptions = "", { stopAtOperand = false, allowPlusPrefix = false } = {}) {
    const optionPattern = allowPlusPrefix ? /^[-+]./ : /^-./
    const valueOptionNames = new Set(valueOptions.split(" "))
    const remainingArgs = args.values()
    const takeNextArg = (): MappedText => remainingArgs.next().value ?? createUnmappedText("")
    for (const arg of remainingArgs) {
      const isPastOptions = this.separatorIndex !== undefined || (stopAtOperand && this.operands.length > 0)
      if (isPastOptions || !optionPattern.test(arg.value)) this.operands.push(arg)
      else if (arg.value === "--") this.separatorIndex = this.operands.length
      else if (arg.value.startsWith("--")) this.parseLongOption(arg, valueOptionNames, takeNextArg)
      else this.parseShortOptions(arg, valueOptionNames, takeNextArg)
    }
  }

  get operandValues(): string[] {
    return getValues(this.operands)
  }

  /** Whether any option in `names` was given. Accepts abbreviated long options, as git and the GNU tools do. */
  has(names: string): boolean {
    const isMatch = (actual: string, expected: string): boolean =>
      actual === expected || (actual.length >= MIN_ABBREVIATION_LENGTH && expected.startsWith(actual))
    return names.split(" ").some((expected) => this.options.some(({ name }) => isMatch(name, expected)))
  }

  /** Returns the values of the options in `names`, in command-line order. */
  getTexts(names: string): MappedText[] {
    const requestedNames = names.split(" ")
    return this.options.flatMap(({ name, value }) => (value && requestedNames.includes(name) ? [value] : []))
  }

  /** Like `getTexts`, as plain strings. */
  getValues(names: string): string[] {
    return getValues(this.getTexts(names))
  }

  private parseLongOption(arg: MappedText, valueOptionNames: Set<string>, takeNextArg: () => MappedText): void {
    const [name = ""] = arg.value.split("=", 1)
    if (name !== arg.value) this.options.push({ name, value: sliceText(arg, name.length + 1) })
    else this.options.push({ name, value: valueOptionNames.has(name) ? takeNextArg() : undefined })
  }

  /** Parses a cluster such as `-am`. An option that takes a value consumes the rest of it, or the next argument. */
  private parseShortOptions(arg: MappedText, valueOptionNames: Set<string>, takeNextArg: () => MappedText): void {
    for (let index = 1; index < arg.value.length; index++) {
      const name = `-${arg.value[index]}`
      if (valueOptionNames.has(name)) {
        const hasAttachedValue = index + 1 < arg.value.length
        this.options.push({ name, value: hasAttachedValue ? sliceText(arg, index + 1) : takeNextArg() })
        return
      }
      this.options.push({ name, value: undefined })
    }
  }
}
