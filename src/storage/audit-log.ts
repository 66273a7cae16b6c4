import { join } from "node:path"
import { z } from "zod"
import { JsonLinesLog } from "./json-lines-log.ts"

const auditEventSchema = z.object({
  /** In ISO 8601 format. */
  timestamp: z.string(),
  sessionId: z.string(),
  event: z.enum([
    "review",
    "fix",
    "merged",
    "forced",
    "undone",
    "check-skipped",
    "dismissed",
    "pull-request",
    "applied",
    "discarded",
    "restored",
    "purged",
    "isolation",
    "question",
    "answer",
    "external-write",
    "leftover-processes",
  ]),
  summary: z.string(),
  commit: z.string().optional(),
  /** The merge round of a review or a fix. */
  round: z.number().optional(),
  /** The rendered report of a review. */
  report: z.string().optional(),
  /** The model usage of a review or a fix. */
  usage: z.object({ requests: z.number(), tokens: z.number(), cost: z.number() }).optional(),
})
export type AuditEvent = z.infer<typeof auditEventSchema>

/** Returns the repository's audit log, which all of its sessions append to. */
export function openAuditLog(stateDirectory: string): JsonLinesLog<AuditEvent> {
  return new JsonLinesLog(join(stateDirectory, "audit.jsonl"), auditEventSchema)
}
