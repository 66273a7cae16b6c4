// Validates, records and applies the answer to a session's open question.
import { connectForge, listRepliesAfter } from "../forge/index.ts"
import { isQuestionOutdated, type PendingQuestion, recordUserPrompt, type Session } from "../session/index.ts"
import { readSettingsIfValid } from "../storage/index.ts"
import { CodeforgeError, formatMessage, logError, toSingleLine } from "../util/index.ts"
import { formatOptions } from "./questions.ts"
import type { MergeRequest } from "./request.ts"

/** The options of a paused merge that can be chosen only in the chat. */
const CHAT_ONLY_OPTIONS = ["discard", "force"]

export interface Answer {
  /** An option's number or keyword, or free text. */
  readonly text: string
  readonly via: NonNullable<PendingQuestion["answer"]>["via"]
  /** Who answered, for the audit log. */
  readonly from: string
  /** If set, the answer is rejected unless this is the id of the open question. */
  readonly questionId?: string
}

/** What the caller must do for an answer: run a merge, discard the change, or send a message to the model. */
export type NextAction = { readonly merge: MergeRequest } | { readonly discard: true } | { readonly forModel: string }

function normalizeOption(text: string): string {
  return toSingleLine(text).replace(/\.$/, "").toLowerCase()
}

/** Returns the option that `text` names by number or keyword, ignoring case and a final period. */
export function matchOption({ options }: PendingQuestion, text: string): string | undefined {
  const normalizedText = normalizeOption(text)
  const numberedOption = /^\d+$/.test(normalizedText) ? options[Number(normalizedText) - 1] : undefined
  return numberedOption ?? options.find((option) => normalizeOption(option) === normalizedText)
}

function createOutdatedError(reason: string): CodeforgeError {
  return new CodeforgeError("QUESTION_OUTDATED", `That answer is to an outdated question: ${reason}.`, {
    hint: "Check the session's status, and run /merge if it is ready.",
  })
}

function assertValidAnswer(session: Session, question: PendingQuestion, { text, via, questionId }: Answer): void {
  if (questionId && questionId !== question.id) throw createOutdatedError(`the open one is ${question.id}`)
  const option = matchOption(question, text)
  if (!option && /^\d*$/.test(text.trim())) {
    throw new CodeforgeError("INVALID_ARGUMENT", `There is no option "${text.trim()}".`, {
      hint: "Choose one of these.",
      details: [formatOptions(question)],
    })
  }
  const isChatOnly = question.pausedMerge !== undefined && CHAT_ONLY_OPTIONS.includes(option ?? "")
  if (isChatOnly && via !== "chat") {
    throw new CodeforgeError("CHAT_ONLY_OPTION", `Only the user can choose ${option}, in the chat.`, {
      hint: "Answer retry, or use /decide there.",
    })
  }
  if ((isChatOnly || via !== "chat") && isQuestionOutdated(session.state, question)) {
    throw createOutdatedError("the change has been edited since")
  }
}

/**
 * Validates `answer`, writes it to the audit log, and returns the open question with it. An answer from outside the
 * chat is also stored, and takes effect in the session's next turn.
 */
export function recordAnswer(session: Session, answer: Answer): PendingQuestion {
  const { question } = session.state
  if (!question) {
    throw new CodeforgeError("NO_OPEN_QUESTION", "No decision is open in this session.", {
      hint: "/sessions shows which sessions are awaiting one.",
    })
  }
  assertValidAnswer(session, question, answer)
  const { via, from } = answer
  const text = matchOption(question, answer.text) ?? answer.text.trim()
  const answeredQuestion = { ...question, answer: { via, text } }
  // A stored answer from the chat would let a model trigger the user's force or discard later.
  if (via !== "chat") session.update({ question: answeredQuestion })
  session.recordAuditEvent("answer", `${from}: ${text}`)
  return answeredQuestion
}

/**
 * Returns the open question if it has an answer from outside the chat. Without a stored answer, fetches the replies on
 * the pull request and records the first valid one.
 */
export async function findAnsweredQuestion(session: Session): Promise<PendingQuestion | undefined> {
  const { question, merge } = session.state
  if (!question || isQuestionOutdated(session.state, question)) return undefined
  if (question.answer) return question
  const pullRequestNumber = merge.pullRequest?.number
  if (!question.commentId || !pullRequestNumber) return undefined

  const forge = await connectForge(session.checkout, readSettingsIfValid(session.checkout)?.forge)
  for (const reply of await listRepliesAfter(forge, pullRequestNumber, question.commentId)) {
    const text = /^\s*\/decide\s+(\S.*)/s.exec(reply.text)?.[1] ?? matchOption(question, reply.text)
    if (!text) continue
    try {
      const from = `${reply.author} on #${pullRequestNumber}`
      return recordAnswer(session, { text, via: "forge", from, questionId: question.id })
    } catch (error) {
      if (!(error instanceof CodeforgeError)) throw error
      logError(`accept a reply on #${pullRequestNumber} as the answer`, error)
    }
  }
  return undefined
}

/**
 * Returns the action for an answered `question`. An answer that is not an option of a paused merge dismisses no
 * rejection and lands nothing: it closes the question, joins the user's prompts and goes to the model.
 */
export function applyAnswer(session: Session, question: PendingQuestion): NextAction {
  const { pausedMerge } = question
  const { text = "", via } = question.answer ?? {}
  if (pausedMerge && question.options.includes(text)) {
    if (text === "discard") return { discard: true }
    const userAuthorized = via !== "command line" || pausedMerge.request.userAuthorized
    const force = text === "force"
    const request = { ...pausedMerge.request, userAuthorized, resetReviewState: true, isResumed: true, force }
    // A reply on the pull request may update that pull request, but never the user's own branch.
    return { merge: via === "forge" ? { ...request, pr: true, withMine: undefined } : request }
  }
  recordUserPrompt(session, `${question.text}\n${text}`)
  session.update({ question: undefined }, pausedMerge ? { merge: { roundsUsed: 0 } } : {})
  return {
    forModel: formatMessage(`The question was: ${question.text}\nThe answer:`, [text], "Continue with that answer."),
  }
}
