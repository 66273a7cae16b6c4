// Tested on opencode 1.19.5. It stores a tool call with its rewritten arguments. The terminal shows those, and a model
// that sees them in its history imitates them. So the original arguments are saved in the call's metadata, and restored.
import { isDeepStrictEqual } from "node:util"
import type { ToolArguments } from "../../tool-policy.ts"
import type { Client, HookOutput, ToolPart } from "../types.ts"
import { savePart } from "./stored-parts.ts"

const METADATA_KEY = "codeforgeOriginalArguments"
/** The key under which version 0.1.0 stored the same value. */
const LEGACY_METADATA_KEY = "codeforgeGiven"

/** Returns the original value of each argument that differs in `rewritten`, or `null` if the model omitted it. */
export function findOriginalValues(original: ToolArguments, rewritten: ToolArguments): ToolArguments {
  const changedNames = Object.keys(rewritten).filter((name) => rewritten[name] !== original[name])
  return Object.fromEntries(changedNames.map((name) => [name, original[name] ?? null]))
}

/**
 * Saves `originalValues` with the stored call, so that all later requests are identical and prompt caches stay valid.
 */
export function saveOriginalValues(result: { metadata?: object }, originalValues: ToolArguments): void {
  if (Object.keys(originalValues).length > 0) result.metadata = { ...result.metadata, [METADATA_KEY]: originalValues }
}

function getSavedValues({ state }: ToolPart): ToolArguments | undefined {
  if (state.status !== "completed") return undefined
  return (state.metadata?.[METADATA_KEY] ?? state.metadata?.[LEGACY_METADATA_KEY]) as ToolArguments | undefined
}

function applyOriginalValues(input: ToolArguments, originalValues: ToolArguments = {}): ToolArguments {
  const entries = Object.entries({ ...input, ...originalValues })
  return Object.fromEntries(entries.filter(([name]) => originalValues[name] !== null))
}

/** Restores the original arguments of each completed tool call in the history that is about to be sent to the model. */
export function restoreOriginalArguments({ messages }: HookOutput<"experimental.chat.messages.transform">): void {
  for (const part of messages.flatMap(({ parts }) => parts)) {
    if (part.type !== "tool") continue
    part.state = { ...part.state, input: applyOriginalValues(part.state.input, getSavedValues(part)) }
  }
}

/**
 * Restores the original arguments in the stored `part` once its call has ended, so that its title shows the project's
 * path. A failed call has no saved values, so the caller passes them as `originalValues`.
 */
export async function restoreStoredArguments(
  client: Client,
  part: ToolPart,
  originalValues: ToolArguments | undefined,
): Promise<void> {
  const { state } = part
  if (state.status !== "completed" && state.status !== "error") return
  const input = applyOriginalValues(state.input, getSavedValues(part) ?? originalValues)
  if (!isDeepStrictEqual(input, state.input)) await savePart(client, { ...part, state: { ...state, input } })
}
