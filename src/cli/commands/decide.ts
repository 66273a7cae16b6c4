import { findSession, refreshSessionState, withRecoveredSession } from "../../app/index.ts"
import { recordAnswer } from "../../merge/index.ts"
import { CodeforgeError } from "../../util/index.ts"
import type { CommandOutput } from "../output.ts"
import { getRepository } from "../repository.ts"
import { getLiveSession, inferSessionId } from "../session-lookup.ts"

interface DecideOptions {
  /** The session's id. By default, the only session with an open question. */
  readonly id?: string
  /** An option's number or keyword, or free text. */
  readonly answer: string
  /** If given, the answer is refused unless this question is the open one. */
  readonly questionId?: string
}

/** Stores the answer to a session's open question, for its next turn. */
export async function runDecide(directory: string, { id, answer, questionId }: DecideOptions): Promise<CommandOutput> {
  const repository = await getRepository(directory)
  if (!id && findSession(repository, answer)) {
    throw new CodeforgeError("INVALID_ARGUMENT", `${answer} is a session id, not an answer.`, {
      hint: `Run \`codeforge decide ${answer} <answer>\`.`,
    })
  }
  const session = getLiveSession(repository, id ?? inferSessionId(repository, directory, "awaiting"))
  await refreshSessionState(session)
  const question = await withRecoveredSession(session, async () =>
    recordAnswer(session, { text: answer, from: "the command line", via: "command line", questionId }),
  )
  const recordedAnswer = question.answer?.text
  return {
    text: `Recorded for ${session.id}: ${recordedAnswer}\nThe chat acts on it when it next runs.`,
    json: { id: session.id, chatId: session.hostSessionId, question: question.id, answer: recordedAnswer },
  }
}
