// Tested on opencode 1.19.5. It orders messages and parts by id, and stores whatever the `chat.message` hook leaves in
// the draft, even another role.
import type { Client, DraftMessage, TextPart } from "../types.ts"

export interface DirectReply {
  /** The user's prompt, as it is to be stored. */
  readonly prompt: Pick<TextPart, "type" | "text" | "metadata">
  /** The text of the assistant message. */
  readonly reply: string
  /** Stored with `reply`. Its values must be objects. */
  readonly metadata: TextPart["metadata"]
  /** The host session's working directory. */
  readonly directory: string
}

interface MessageWithParts {
  readonly message: { readonly id: string; readonly sessionID: string }
  readonly parts: readonly { readonly id: string }[]
}

/** Returns a text part of `message` whose id sorts after all of `parts`. */
export function createTextPart(
  { message, parts }: MessageWithParts,
  text: string,
  overrides?: Partial<TextPart>,
): TextPart {
  const sortedIds = parts.map(({ id }) => id).toSorted()
  const lastId = sortedIds.at(-1) ?? `prt_${message.id}`
  return { id: `${lastId}0`, sessionID: message.sessionID, messageID: message.id, type: "text", text, ...overrides }
}

/** Appends `text` to `draft` as a part that the model receives and the terminal hides. */
export function appendSyntheticPart(draft: DraftMessage, text: string): void {
  draft.parts.push(createTextPart(draft, text, { synthetic: true }))
}

/** Replaces all parts of `draft` with one text part. */
export function replaceDraftText(draft: DraftMessage, text: string, overrides?: Partial<TextPart>): void {
  draft.parts.splice(0, Infinity, createTextPart(draft, text, overrides))
}

/**
 * Answers `draft` without a model request. opencode has no API for this, but its loop stops once the latest prompt has
 * a finished reply. So the prompt is stored separately, and the draft, which opencode stores next, becomes that reply.
 * If a later version sends it to the model anyway, the model only reads the result.
 */
export async function replyWithoutModel(
  client: Client,
  draft: DraftMessage,
  { prompt, reply, metadata, directory }: DirectReply,
): Promise<void> {
  const { id, sessionID, agent, model } = draft.message
  const { variant } = model as { variant?: string }
  const body = { messageID: id, agent, model, variant, noReply: true, parts: [prompt] }
  await client.session.prompt({ path: { id: sessionID }, body, throwOnError: true })

  const now = Date.now()
  Object.assign(draft.message, {
    ...model,
    id: `${id}0`,
    role: "assistant",
    parentID: id,
    mode: agent,
    path: { cwd: directory, root: directory },
    finish: "stop",
    cost: 0,
    tokens: { input: 0, output: 0, reasoning: 0, cache: { read: 0, write: 0 } },
    time: { created: now, completed: now },
  })
  Reflect.deleteProperty(draft.message, "model")
  replaceDraftText(draft, reply, { metadata, time: { start: now, end: now } })
}

/** Removes `toolNames` from the model requests of the turn that `draft` begins. */
export function hideTools({ message }: DraftMessage, toolNames: readonly string[]): void {
  for (const toolName of toolNames) message.tools = { ...message.tools, [toolName]: false }
}
