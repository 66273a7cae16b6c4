// Records what the user has asked for since the change began, for the reviewer's and the coder's prompts.
import { truncateMiddle } from "../util/index.ts"
import type { Session } from "./session.ts"
import type { SessionState } from "./state.ts"

const MAX_PROMPTS = 12
const MAX_PROMPT_LENGTH = 6000
const MAX_REPLIES = 2
const REPLY_LENGTH_LIMITS = { head: 3000, tail: 1000 }

type UserPrompt = SessionState["conversation"]["userPrompts"][number]

/** Returns the prompts that are not undone. Those at or before the undo barrier always count, as their edits remain. */
export function getActivePrompts({ conversation, undo }: SessionState): UserPrompt[] {
  const { userPrompts, undoneFromMessageId } = conversation
  const { barrierMessageId = "" } = undo
  return userPrompts.filter(({ messageId }) => {
    if (!messageId || !undoneFromMessageId) return true
    // Message ids sort by time.
    return messageId < undoneFromMessageId || messageId <= barrierMessageId
  })
}

function truncatePrompt(text: string): string {
  const excessLength = text.length - MAX_PROMPT_LENGTH
  return excessLength > 0 ? `${text.slice(0, MAX_PROMPT_LENGTH)} [… ${excessLength} more characters]` : text
}

/**
 * Appends `text` to the prompts, once for each `messageId`, and drops the undone ones. Above the limit, it keeps the
 * first prompt, which usually states the goal, and the latest ones.
 */
export function recordUserPrompt(session: Session, text: string, messageId?: string): void {
  const { state } = session
  const isRecorded = messageId && state.conversation.userPrompts.some((prompt) => prompt.messageId === messageId)
  if (!text.trim() || isRecorded) return
  const userPrompts = [...getActivePrompts(state), { text: truncatePrompt(text), messageId }]
  if (userPrompts.length > MAX_PROMPTS) userPrompts.splice(1, 2, { text: "[… earlier messages …]" })
  session.update({ conversation: { userPrompts, undoneFromMessageId: undefined } })
}

/** Whether the current turn answers the latest prompt and has changed no files. Call after a capture. */
export function isTextOnlyTurn({ conversation, undo, revisions }: SessionState): boolean {
  const checkpoint = undo.checkpoints.at(-1)
  if (!checkpoint || checkpoint.after) return false
  const answersLatestPrompt = checkpoint.messageId === conversation.userPrompts.at(-1)?.messageId
  return answersLatestPrompt && checkpoint.before.workTree === revisions?.workTree
}

/** Stores the model's `reply` to the latest prompt, as context for a follow-up such as "yes". Keeps the last two. */
export function recordModelReply(session: Session, reply: string): void {
  const previousPrompts = session.state.conversation.userPrompts
  const latestPrompt = previousPrompts.at(-1)
  if (!latestPrompt || !reply.trim()) return
  const prompts = previousPrompts.with(-1, { ...latestPrompt, reply: truncateMiddle(reply, REPLY_LENGTH_LIMITS) })
  const recentlyAnswered = prompts.filter((prompt) => prompt.reply).slice(-MAX_REPLIES)
  const userPrompts = prompts.map((prompt) =>
    recentlyAnswered.includes(prompt) ? prompt : { ...prompt, reply: undefined },
  )
  session.update({ conversation: { userPrompts } })
}
