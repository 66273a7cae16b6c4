// Conventions that opencode 1 and 2 have in common.
import { toSingleLine } from "../../src/util/index.ts"

/** The prefix of the permission names with which Codeforge asks the user for confirmation. */
export const CONFIRMATION_PREFIX = "Codeforge: "

/** The context size assumed for a model that has no configured limit. */
export const DEFAULT_CONTEXT_TOKENS = 128_000

/** How long a toast with a warning stays on screen. */
export const WARNING_DURATION_MS = 15_000

export const DEFAULT_AGENT = "build"

export interface TokenCounts {
  readonly input: number
  readonly output: number
  readonly reasoning: number
  readonly cache: { readonly read: number; readonly write: number }
}

/** Encodes `question` as a permission name, which is the only text that opencode's permission dialog shows. */
export function formatConfirmationPermission(question: string): string {
  return CONFIRMATION_PREFIX + toSingleLine(question)
}

/** Splits "provider/model" at the first slash. The model id may contain more. */
export function parseModelName(name: string): { providerId: string; modelId: string } {
  const [providerId = "", ...modelSegments] = name.split("/")
  return { providerId, modelId: modelSegments.join("/") }
}

export function sumTokens({ input, output, reasoning, cache }: TokenCounts): number {
  return input + output + reasoning + cache.read + cache.write
}
