import { createUnknownIdError } from "../../app/index.ts"
import { deriveSessionId, parseSessionId } from "../../session/index.ts"
import { type AuditEvent, openAuditLog } from "../../storage/index.ts"
import { formatCount, joinParagraphs, type Usage } from "../../util/index.ts"
import type { CommandOutput } from "../output.ts"
import { getRepository } from "../repository.ts"

type Totals = Usage & Record<"reviews" | "fixes" | "merges" | "forced", number>

function formatUsage({ requests, tokens, cost }: Usage): string {
  return `${formatCount(requests, "request")}, ${formatCount(tokens, "token")}, $${cost.toFixed(4)}`
}

/** Indents all but the header line, so that no summary or report can be mistaken for another event. */
function formatEvent({ timestamp, sessionId, event, summary, commit, round, usage, report }: AuditEvent): string {
  const details = [round && `round ${round}`, commit?.slice(0, 12), usage && formatUsage(usage)].filter(Boolean)
  const header = [timestamp.replace(/\.\d+/, ""), sessionId, event, details.join(", ")].join("  ").trimEnd()
  return `${header}\n${joinParagraphs(summary, report?.trimEnd()).replace(/^(?=.)/gm, "    ")}`
}

/** Converts an audit event to the stable keys and values of `--json`. */
function toJsonEvent({ timestamp, sessionId, event, ...rest }: AuditEvent): object {
  return { at: timestamp, session: sessionId, event: event === "external-write" ? "stray" : event, ...rest }
}

function computeTotals(events: readonly AuditEvent[]): Totals {
  const sumUsage = (key: keyof Usage): number => events.reduce((total, { usage }) => total + (usage?.[key] ?? 0), 0)
  const countEvents = (name: AuditEvent["event"]): number => events.filter(({ event }) => event === name).length
  return {
    // A review's usage may be logged as a separate event, which has no report.
    reviews: events.filter(({ event, report }) => event === "review" && report !== undefined).length,
    fixes: countEvents("fix"),
    merges: countEvents("merged") + countEvents("forced"),
    forced: countEvents("forced"),
    requests: sumUsage("requests"),
    tokens: sumUsage("tokens"),
    cost: sumUsage("cost"),
  }
}

function formatTotals(totals: Totals): string {
  const counts = [
    formatCount(totals.reviews, "review"),
    formatCount(totals.fixes, "fix round"),
    `${formatCount(totals.merges, "merge")} (${totals.forced} forced)`,
  ]
  return `Total: ${counts.join(", ")}; ${formatUsage(totals)}`
}

/** Returns the `events` of the session `id`, which may also be a host session's id or a discarded change's name. */
function selectSessionEvents(events: readonly AuditEvent[], id: string): AuditEvent[] {
  // The audit log outlives a session's state, so the id is computed instead of looked up.
  const sessionIds = [parseSessionId(id), deriveSessionId(id)]
  const selected = events.filter(({ sessionId }) => sessionIds.includes(sessionId))
  if (selected.length === 0) throw createUnknownIdError(id, "session in the audit log")
  return selected
}

/** Outputs the audit log of the session `id`, or of all sessions. `short` omits the review reports. */
export async function runLog(
  directory: string,
  id: string | undefined,
  { short }: { readonly short?: boolean },
): Promise<CommandOutput> {
  const allEvents = openAuditLog((await getRepository(directory)).stateDirectory).read()
  const selected = id ? selectSessionEvents(allEvents, id) : allEvents
  const totals = computeTotals(selected)
  const events = short ? selected.map((event) => ({ ...event, report: undefined })) : selected
  return {
    text:
      events.length > 0 ? [...events.map(formatEvent), formatTotals(totals)].join("\n\n") : "The audit log is empty.",
    json: { events: events.map(toJsonEvent), totals },
    colorRules: [
      [/^\S+ {2}\S+ {2}(forced|check-skipped|dismissed|external-write)/, "red"],
      [/^\S+ {2}\S+ {2}\S+/, "yellow"],
      [/^Total:.*/, "bold"],
    ],
  }
}
