import { CodeforgeError } from "../../util/index.ts"

export const MAX_COMMAND_LENGTH = 200_000
export const MAX_COMMAND_COUNT = 2000
/** Each of these paths is resolved on the file system. */
export const MAX_CHANGED_PATH_COUNT = 10_000
const MAX_NESTING_DEPTH = 32
/** Variables and nested shells make the analysis process the same text several times. */
const MAX_EXPANDED_LENGTH = MAX_COMMAND_LENGTH * 10

function createLimitError(limit: number, unit: string): CodeforgeError {
  return new CodeforgeError(
    "LIMIT_EXCEEDED",
    `Refused: Codeforge checks shell commands with at most ${limit.toLocaleString("en")} ${unit}.`,
    { hint: "Split it into several calls, and create long files with the file tools." },
  )
}

export function assertCommandLength(command: string): void {
  if (command.length > MAX_COMMAND_LENGTH) throw createLimitError(MAX_COMMAND_LENGTH, "characters")
}

export function assertNestingDepth(depth: number): void {
  if (depth > MAX_NESTING_DEPTH) throw createLimitError(MAX_NESTING_DEPTH, "levels of nesting")
}

/** Bounds the work of analyzing one command line, which loops, functions and variables can multiply. */
export class AnalysisBudget {
  private characterCount = 0
  private commandCount = 0
  private changedPathCount = 0

  /** Whether enough budget remains to analyze a loop's body once for each of its items. */
  get canUnrollLoop(): boolean {
    return this.commandCount < MAX_COMMAND_COUNT / 8 && this.characterCount < MAX_COMMAND_LENGTH
  }

  /** Counts `count` processed characters. Throws if the total exceeds the limit. */
  chargeCharacters(count: number): void {
    this.characterCount += count
    if (this.characterCount > MAX_EXPANDED_LENGTH) {
      throw createLimitError(MAX_COMMAND_LENGTH, "characters, once expanded")
    }
  }

  /** Counts `count` paths that a program writes or removes. Throws if the total exceeds the limit. */
  chargeChangedPaths(count: number): void {
    this.changedPathCount += count
    if (this.changedPathCount > MAX_CHANGED_PATH_COUNT) {
      throw createLimitError(MAX_CHANGED_PATH_COUNT, "paths to write or remove")
    }
  }

  /** Counts one command or assignment. Throws if the total exceeds the limit. */
  chargeCommand(): void {
    this.commandCount++
    if (this.commandCount > MAX_COMMAND_COUNT) throw createLimitError(MAX_COMMAND_COUNT, "commands and assignments")
  }
}
