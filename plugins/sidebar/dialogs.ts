import cliTruncate from "cli-truncate"
import { BoundedMap, logAndIgnore, toSingleLine } from "../../src/util/index.ts"
import type { CommandEvent } from "../shared/command-event.ts"
import { formatDiffLines } from "./diff-lines.ts"
import { createSpan, type DisplayStatus, type Line, type Question } from "./lines.ts"
import type { PickerOption, Terminal } from "./terminal.ts"
import { renderScrollView } from "./view.ts"
import { readDisplayStatus, type VisibleSession } from "./watch-status.ts"

const MAX_TRACKED_SESSIONS = 100
const MAX_TITLE_COLUMNS = 140
/** Both hosts place a dialog a quarter of the way down the screen. */
const DIALOG_HEIGHT_RATIO = 0.75
const DIALOG_FRAME_ROWS = 5
const DIFF_HEADING: Line = {
  left: [{ text: "Session diff", color: "plain", bold: true }],
  right: [createSpan("↑↓ scroll · esc close", "muted")],
}
/** It comes first, so that an Enter that was meant for the prompt decides nothing. */
const POSTPONE_OPTION: PickerOption = { title: "Decide later", description: "/decide opens this again", value: "" }

/** Returns the question that the user can answer now, if there is one. */
function findAnswerableQuestion(status: DisplayStatus): Question | undefined {
  if (typeof status !== "object" || status.stage) return undefined
  const { decision } = status
  return decision?.isOutdated || decision?.answer ? undefined : decision
}

/** Opens a picker for each new question, and a viewer for the result of /session-diff. */
export class Dialogs {
  /** The id of each session's latest question that needs no picker: it has had one, or predates this terminal. */
  readonly #seenQuestionIds = new BoundedMap<string, string | undefined>(MAX_TRACKED_SESSIONS)
  #isPickerOpen = false

  constructor(private readonly terminal: Terminal) {}

  /** Call at each poll of the visible session's status. */
  handleStatus(session: VisibleSession, status: DisplayStatus): void {
    const question = findAnswerableQuestion(status)
    if (!this.#seenQuestionIds.has(session.id)) this.#seenQuestionIds.set(session.id, question?.id)
    if (!question || question.id === this.#seenQuestionIds.get(session.id) || this.terminal.isBusy(session.id)) return
    this.#openPicker(session, question)
  }

  handleCommand({ hostSessionId, name, status, text }: CommandEvent): void {
    if (hostSessionId !== this.terminal.getVisibleSession()?.id) return
    // The next poll then opens the picker, unless an earlier poll already has.
    if (status === "awaiting" && !this.#isPickerOpen) this.#seenQuestionIds.set(hostSessionId, undefined)
    if (name === "session-diff") this.#openDiffViewer(formatDiffLines(text))
  }

  #openDiffViewer(lines: readonly Line[]): void {
    if (lines.length === 0) return
    const { terminal } = this
    const rowCount = Math.floor(terminal.getRowCount() * DIALOG_HEIGHT_RATIO) - DIALOG_FRAME_ROWS
    terminal.showDialog(() => renderScrollView({ heading: DIFF_HEADING, lines, rowCount }, terminal.getPalette))
  }

  #openPicker(session: VisibleSession, question: Question): void {
    this.#seenQuestionIds.set(session.id, question.id)
    this.#askForAnswer(session, question).catch(logAndIgnore("answer a question with the picker"))
  }

  async #askForAnswer(session: VisibleSession, { id, question, options, descriptions }: Question): Promise<void> {
    const title = cliTruncate(toSingleLine(question.replace(/\n.*/s, "")), MAX_TITLE_COLUMNS)
    const choices = options.map((option, index) => ({
      title: toSingleLine(option),
      description: descriptions?.[index],
      value: String(index + 1),
    }))
    this.#isPickerOpen = true
    const answer = await this.terminal.pickOption(title, [POSTPONE_OPTION, ...choices])
    this.#isPickerOpen = false
    // The question may have been answered or replaced elsewhere while the picker was open.
    const isStillOpen = findAnswerableQuestion(await readDisplayStatus(session))?.id === id
    if (answer && isStillOpen) await this.terminal.sendCommand(session.id, "decide", answer)
  }
}
