import { type FileDiff, parseDiffLines } from "../git/index.ts"
import { toSingleLine } from "../util/index.ts"

/** A checkbox item in a spec's tasks.md. */
export interface Task {
  readonly text: string
  readonly isDone: boolean
}

/** Captures a task's list marker, the character in its checkbox, and its text. */
const TASK_LINE = /^([\p{Zs}\t\uFEFF]*(?:[-*+]|\d+[.)])[\p{Zs}\t]+)\[([\p{Zs}xX])\]([\p{Zs}\t].*)/gmu
const TASKS_FILE_PATH = /^\.codeforge\/specs\/[^/]+\/tasks\.md$/i

export function parseTasks(markdown: string): Task[] {
  return [...markdown.matchAll(TASK_LINE)].map(([, , checkbox, text = ""]) => ({
    text: toSingleLine(text),
    isDone: checkbox?.toLowerCase() === "x",
  }))
}

/** Returns `markdown` with every task unchecked. */
export function clearCheckboxes(markdown: string): string {
  return markdown.replace(TASK_LINE, "$1[ ]$3")
}

function findCompletedTasksInFile({ hunks }: FileDiff): string[] {
  // For each task's text: its checked lines that were added, minus those that were removed.
  const netCheckedCounts = new Map<string, number>()
  for (const { kind, text } of parseDiffLines(hunks)) {
    if (kind !== "added" && kind !== "removed") continue
    const [task] = parseTasks(text)
    if (!task?.isDone) continue
    const delta = kind === "added" ? 1 : -1
    netCheckedCounts.set(task.text, (netCheckedCounts.get(task.text) ?? 0) + delta)
  }
  return [...netCheckedCounts].filter(([, count]) => count > 0).map(([text]) => text)
}

/** Returns the text of each task that `diffs` check off in a spec. A checked task that only moved is not included. */
export function findCompletedTasks(diffs: readonly FileDiff[]): string[] {
  return diffs.filter(({ entry }) => TASKS_FILE_PATH.test(entry.path)).flatMap(findCompletedTasksInFile)
}
