// Stores and announces a question for the user: a paused merge, or a model's `request_decision`.
import { randomUUID } from "node:crypto"
import { connectForge, postNotice } from "../forge/index.ts"
import { isQuestionOutdated, type PendingQuestion, type Session } from "../session/index.ts"
import { readSettingsIfValid } from "../storage/index.ts"
import { CodeforgeError, formatError, joinParagraphs, logError, runShell } from "../util/index.ts"

const PAUSE_OPTION_DESCRIPTIONS: Readonly<Record<string, string>> = {
  retry: "run /merge again, once the cause is fixed",
  discard: "drop the change: /discard-session",
  force: "land it unreviewed, on record: /merge --force",
}

/** The options of every paused merge. */
export const PAUSE_OPTIONS = Object.keys(PAUSE_OPTION_DESCRIPTIONS)

const DECISION_COMMAND_TIMEOUT_MS = 30_000

/** Returns what each option does, or `undefined` for a model's question, whose options describe themselves. */
export function getOptionDescriptions({ options, pausedMerge }: PendingQuestion): string[] | undefined {
  return pausedMerge && options.map((option) => PAUSE_OPTION_DESCRIPTIONS[option] ?? "")
}

/** Returns the question's options as a numbered list. */
export function formatOptions(question: PendingQuestion): string {
  const descriptions = getOptionDescriptions(question)
  const labels = question.options.map((option, index) => (descriptions ? `${option} (${descriptions[index]})` : option))
  return labels.map((label, index) => `${index + 1}. ${label}`).join("\n")
}

function formatTextAndOptions(question: PendingQuestion): string {
  return joinParagraphs(question.text, formatOptions(question))
}

/** Returns `question`, its options and how to answer it, for the chat. */
export function formatQuestion(question: PendingQuestion): string {
  return joinParagraphs(
    formatTextAndOptions(question),
    "Answer with /decide <number, keyword or text>. Only the user can.",
  )
}

/** As `formatQuestion`, but omits the cause of a pause that no longer describes the session's change. */
export function formatOpenQuestion(session: Session, question: PendingQuestion): string {
  if (!isQuestionOutdated(session.state, question)) return formatQuestion(question)
  return "The change has been edited since the merge paused, and has not been checked or reviewed again. The user must type /merge to resume."
}

/** Passes `question` to the `decision_command` setting on standard input, if that is set. */
async function runDecisionCommand(session: Session, question: PendingQuestion): Promise<void> {
  const command = readSettingsIfValid(session.checkout)?.decision_command
  if (!command) return
  const instructions = `Answer with: codeforge decide ${session.id} <answer> --question ${question.id}`
  const { code, output } = await runShell(command, {
    cwd: session.checkout,
    env: { CODEFORGE_SESSION: session.id, CODEFORGE_QUESTION: question.id },
    input: `${joinParagraphs(formatTextAndOptions(question), instructions)}\n`,
    timeoutMs: DECISION_COMMAND_TIMEOUT_MS,
  })
  if (code === 0) return
  throw new CodeforgeError("DECISION_COMMAND_FAILED", "decision_command failed, so the question was not forwarded.", {
    hint: "Check that setting.",
    details: [output],
  })
}

/**
 * Returns the text of `question` for a pull request, which may be public. For a pause, that is only the summary line:
 * its details quote checks' output, agents' replies and the user's arguments, any of which may contain a secret.
 */
function formatPublicText({ text, pausedMerge }: PendingQuestion): string {
  return pausedMerge ? `${text.split("\n", 1)[0]} The details are in the author's chat.` : text
}

/** Posts `question` on the session's pull request, if it has one. */
async function postQuestion(session: Session, question: PendingQuestion): Promise<void> {
  const pullRequestNumber = session.state.merge.pullRequest?.number
  if (!pullRequestNumber) return
  const forge = await connectForge(session.checkout, readSettingsIfValid(session.checkout)?.forge)
  const restriction = question.pausedMerge ? " Only retry can be chosen here." : ""
  const instructions = `Reply with an option's number, or with \`/decide\` and your answer.${restriction} (Question ${question.id})`
  const { id } = await postNotice(
    forge,
    pullRequestNumber,
    joinParagraphs(formatPublicText(question), formatOptions(question), instructions),
  )
  // The question may have been answered, closed or replaced during the request.
  const { question: openQuestion } = session.state
  if (openQuestion?.id === question.id) session.update({ question: { ...openQuestion, commentId: id } })
}

/**
 * Stores a new question, and announces it through `decision_command` and on the pull request. Returns the text for the
 * chat, which includes any failure to announce it.
 */
export async function askQuestion(
  session: Session,
  content: Pick<PendingQuestion, "text" | "options" | "pausedMerge">,
): Promise<string> {
  const question = { ...content, id: randomUUID().slice(0, 8) }
  session.update({ question })
  session.recordAuditEvent("question", formatTextAndOptions(question))
  const results = await Promise.allSettled([runDecisionCommand(session, question), postQuestion(session, question)])
  const errors = results.filter((result) => result.status === "rejected").map(({ reason }) => reason)
  for (const error of errors) logError("announce a question", error)
  return joinParagraphs(formatQuestion(question), ...errors.map(formatError))
}
