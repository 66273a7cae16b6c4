// Translates between a host's tool arguments and the policy's host-independent `ToolCall`.
import type { Caller, HostEvents } from "../src/app/index.ts"
import type { PolicyDecision, ToolCall } from "../src/policy/index.ts"
import { CodeforgeError } from "../src/util/index.ts"

export type ToolArguments = Record<string, unknown>

/** A host tool's kind and, for each `ToolCall` field of that kind, the name of the host's argument. */
type ToolMapping =
  | { readonly kind: "read" | "write" | "search"; readonly path: string }
  | { readonly kind: "patch"; readonly text: string }
  | { readonly kind: "shell"; readonly command: string; readonly workdir: string }
  | { readonly kind: "delegate"; readonly agent: string; readonly prompt: string }

/** A host's built-in tools, by name. Any other tool becomes a call of kind `other`. */
export type ToolMappings = Readonly<Record<string, ToolMapping>>

export interface HostToolCall {
  readonly caller: Caller
  /** The host's name for the tool. */
  readonly toolName: string
  /** The arguments under the host's names. `applyToolPolicy` modifies this object. */
  readonly args: ToolArguments
}

const OPTIONAL_FIELDS: Readonly<Record<string, readonly string[]>> = {
  search: ["path"],
  shell: ["workdir"],
}

function listMappedFields(mapping: ToolMapping): [field: string, argumentName: string][] {
  return Object.entries(mapping).filter(([field]) => field !== "kind")
}

function parseToolCall({ toolName, args }: HostToolCall, mapping: ToolMapping | undefined): ToolCall {
  if (!mapping) return { kind: "other", name: toolName, args }
  const call: ToolArguments = { kind: mapping.kind }
  for (const [field, argumentName] of listMappedFields(mapping)) {
    const value = args[argumentName]
    // Some models send null or "" for an omitted argument.
    if (!value && OPTIONAL_FIELDS[mapping.kind]?.includes(field)) continue
    if (typeof value !== "string") {
      throw new CodeforgeError("INVALID_ARGUMENT", `${toolName} did not run: "${argumentName}" must be a string.`, {
        hint: "Correct the argument and call the tool again.",
      })
    }
    call[field] = value
  }
  return call as ToolCall
}

function copyFieldsToArguments(call: ToolArguments, mapping: ToolMapping, args: ToolArguments): void {
  for (const [field, argumentName] of listMappedFields(mapping)) {
    if (call[field] === undefined) delete args[argumentName]
    else args[argumentName] = call[field]
  }
}

/**
 * Evaluates `hostCall` against the policy and writes the rewritten paths and commands back into `hostCall.args`, since
 * opencode only honours changes made in place. Throws a `CodeforgeError` if the call is denied.
 */
export async function applyToolPolicy(
  events: Pick<HostEvents, "beforeToolCall">,
  mappings: ToolMappings,
  hostCall: HostToolCall,
): Promise<PolicyDecision> {
  const { caller, toolName, args } = hostCall
  const mapping = Object.hasOwn(mappings, toolName) ? mappings[toolName] : undefined
  const decision = await events.beforeToolCall(caller, parseToolCall(hostCall, mapping))
  if (decision.call.kind === "other") Object.assign(args, decision.call.args)
  else if (mapping) copyFieldsToArguments(decision.call, mapping, args)
  return decision
}
