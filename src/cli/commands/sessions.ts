import { findSharedFiles, formatSessionTable, loadSessionStatuses, type SessionStatus } from "../../app/index.ts"
import { formatMessage, joinParagraphs } from "../../util/index.ts"
import type { CommandOutput } from "../output.ts"
import { getRepository } from "../repository.ts"

function formatOpenQuestion({ id, decision }: SessionStatus): string | undefined {
  if (!decision) return undefined
  if (decision.answer) return `${id} has its answer, and acts on it when the chat next runs.`
  const options = decision.options.map((option, index) => `${index + 1}. ${option}`)
  const hint = `Answer with: codeforge decide ${id} <answer> --question ${decision.id}`
  return formatMessage(`${id} asks:`, [decision.question, ...options], hint)
}

/** Converts `status` to the stable keys of `--json`. */
function toJsonSession(status: SessionStatus): object {
  return { ...status, files: status.files.map(({ renamedFrom, ...file }) => ({ ...file, movedFrom: renamedFrom })) }
}

/** Lists the sessions that have a change, the discarded work, and the open questions. */
export async function runSessions(directory: string): Promise<CommandOutput> {
  const sessions = await loadSessionStatuses(await getRepository(directory))
  return {
    text: joinParagraphs(formatSessionTable(sessions), ...sessions.map(formatOpenQuestion)),
    json: {
      sessions: sessions.map(toJsonSession),
      sharedFiles: findSharedFiles(sessions).map(([path, ids]) => ({ path, ids })),
    },
    colorRules: [
      [/^ {2}ID .*/, "bold"],
      [/(?<=^ {2}\S+ +)approved(?= {2})/, "green"],
      [/(?<=^ {2}\S+ +)awaiting(?= {2})/, "yellow"],
      [/(?<=^ {2}\S+ +)reviewing(?= {2})/, "cyan"],
    ],
  }
}
