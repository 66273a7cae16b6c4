// Describes updates of the session state, including those that span several parts. Nothing here writes.
import type { z } from "zod"
import { type SessionState, sessionStateSchema } from "./state.ts"

/** The optional parts, which are set or cleared as a whole. */
const REPLACED_PARTS = ["revisions", "question", "landing"] as const
type ReplacedPart = (typeof REPLACED_PARTS)[number]
type MergedPart = Exclude<keyof SessionState, ReplacedPart>

/** The fields to set in each part; `undefined` clears a field. `REPLACED_PARTS` are replaced as a whole. */
export type StatePatch = Pick<SessionState, ReplacedPart> & {
  readonly [Part in MergedPart]?: Partial<SessionState[Part]>
}

/** Returns a copy of `state` with `patches` applied in order. */
export function applyPatches(state: SessionState, ...patches: readonly StatePatch[]): SessionState {
  const parts: Record<string, object | undefined> = { ...state }
  for (const [part, fields] of patches.flatMap((patch) => Object.entries(patch))) {
    const isReplaced = REPLACED_PARTS.some((replacedPart) => replacedPart === part)
    parts[part] = isReplaced ? fields : { ...parts[part], ...fields }
  }
  return parts as SessionState
}

/** Returns `fields` with every other field of the part reset: to its default, or explicitly to `undefined`. */
function resetOtherFields<Schema extends z.ZodObject>(
  partSchema: z.ZodPrefault<Schema>,
  fields: Partial<z.infer<Schema>> = {},
): z.infer<Schema> {
  const schema = partSchema.unwrap()
  const clearedFields = Object.fromEntries(Object.keys(schema.shape).map((field) => [field, undefined]))
  return { ...clearedFields, ...schema.parse(fields) }
}

/**
 * Returns the patch that replaces everything that belongs to one change with the values in `source`, and resets what
 * `source` lacks. `merge.stage` is kept, because it describes the running merge and not the change.
 */
export function createChangeReplacementPatch(source: StatePatch): StatePatch {
  const { shape } = sessionStateSchema
  const { stage: _stage, ...merge } = resetOtherFields(shape.merge, source.merge)
  return {
    change: resetOtherFields(shape.change, source.change),
    conversation: resetOtherFields(shape.conversation, source.conversation),
    review: resetOtherFields(shape.review, source.review),
    merge,
    question: source.question,
  }
}

/** Returns the patch that clears the undo stack and moves the undo barrier to its newest message. */
export function createUndoBarrierPatch({ undo }: SessionState): StatePatch {
  const barrierMessageId = undo.checkpoints.at(-1)?.messageId ?? undo.barrierMessageId
  return { undo: { checkpoints: [], undoneCount: 0, barrierMessageId } }
}

/** Returns the patch that marks the session as used now, which postpones the eviction of its worktree. */
export function createActivityPatch(): StatePatch {
  return { identity: { lastActiveAt: Date.now() } }
}
