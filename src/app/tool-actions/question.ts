import { askQuestion, formatQuestion } from "../../merge/index.ts"
import { joinParagraphs, toSingleLine } from "../../util/index.ts"
import { appendStatusLine } from "../events.ts"
import { findActiveSession, type ToolContext } from "./context.ts"

const INSTRUCTION = "Show this to the user and end your turn. Do not choose for them."

/**
 * Stores `question` for the user to answer, unless the session already has a pending one. Returns the output for the
 * model.
 */
export async function requestUserDecision(context: ToolContext, question: string, options: string[]): Promise<string> {
  const { session } = await findActiveSession(context)
  const pendingQuestion = session.state.question
  const text = pendingQuestion
    ? joinParagraphs("Not asked: this question is still open.", formatQuestion(pendingQuestion))
    : await askQuestion(session, { text: question, options: options.map(toSingleLine) })
  return appendStatusLine({ status: "awaiting", text: joinParagraphs(text, INSTRUCTION) }).text
}
