// Tested on opencode 1.19.5. A plugin's client has no method for the endpoint that replaces a message part. That
// endpoint also creates a part whose id is new, and the terminal shows it at once, even while a tool call is running.
import { isDeepStrictEqual } from "node:util"
import type { Client, HookOutput, MessagePart } from "../types.ts"
import { createTextPart } from "./draft-messages.ts"

interface HttpClient {
  patch(request: { url: string; body: unknown; headers: object; throwOnError: true }): Promise<unknown>
}

/** Marks a part that is only for the user. opencode requires the values of a reply's metadata to be objects. */
const USER_ONLY_METADATA = { codeforge: { isUserOnly: true } }
/** Messages that the user sent during the turn come after its reply. */
const MAX_SEARCHED_MESSAGES = 20

/** Creates or replaces `part` in its stored message. */
export async function savePart(client: Client, part: MessagePart): Promise<void> {
  const { _client: httpClient } = client as unknown as { _client: HttpClient }
  await httpClient.patch({
    url: `/session/${part.sessionID}/message/${part.messageID}/part/${part.id}`,
    body: part,
    headers: { "Content-Type": "application/json" },
    throwOnError: true,
  })
}

/** Appends `text` to the session's latest reply. A message of its own would end or redirect the running turn. */
export async function appendToLatestReply(client: Client, hostSessionId: string, text: string): Promise<void> {
  const { data: messages } = await client.session.messages({
    path: { id: hostSessionId },
    query: { limit: MAX_SEARCHED_MESSAGES },
    throwOnError: true,
  })
  const reply = messages.findLast(({ info }) => info.role === "assistant")
  if (!reply) throw new Error(`Host session ${hostSessionId} has no reply to append to.`)
  const now = Date.now()
  const overrides = { metadata: USER_ONLY_METADATA, time: { start: now, end: now } }
  await savePart(client, createTextPart({ message: reply.info, parts: reply.parts }, text, overrides))
}

/** Removes what `appendToLatestReply` added from the history that is about to be sent to the model. */
export function removeUserOnlyParts({ messages }: HookOutput<"experimental.chat.messages.transform">): void {
  for (const message of messages) {
    message.parts = message.parts.filter(
      (part) => part.type !== "text" || !isDeepStrictEqual(part.metadata, USER_ONLY_METADATA),
    )
  }
}
