import { z } from "zod"

export const VERDICTS = ["APPROVE", "APPROVE_WITH_NOTES", "REQUEST_CHANGES", "BLOCK"] as const
export type Verdict = (typeof VERDICTS)[number]

/** From the worst to the mildest. */
export const SEVERITIES = ["blocker", "major", "minor", "note"] as const

/** One problem that a reviewer reports. */
const findingSchema = z.object({
  path: z.string().min(1),
  line: z.number().int().min(1).optional(),
  severity: z.enum(SEVERITIES),
  message: z.string().min(1),
  suggestion: z.string().optional(),
  id: z.string().optional().describe("Only for an earlier finding that is still open: its id"),
})

/** A finding as it is stored. `dismissalReason` is set once the user has overruled it, and no reviewer can submit it. */
export const storedFindingSchema = findingSchema.extend({ dismissalReason: z.string().optional() })
export type Finding = z.infer<typeof storedFindingSchema>

export function isApproval(verdict: Verdict): boolean {
  return verdict === "APPROVE" || verdict === "APPROVE_WITH_NOTES"
}

/** Whether the finding's severity rules out an approval. */
export function isBlockingFinding({ severity }: Finding): boolean {
  return severity === "blocker" || severity === "major"
}

/** Returns "<id> [<severity>] <path>:<line>: <message>", with its dismissal or the suggestion on a second line. */
export function formatFinding({ id, path, line, severity, message, suggestion, dismissalReason }: Finding): string {
  const idPrefix = id ? `${id} ` : ""
  const location = line ? `${path}:${line}` : path
  const summary = `${idPrefix}[${severity}] ${location}: ${message}`
  if (dismissalReason) return `${summary}\nDismissed by the user: ${dismissalReason}`
  return suggestion ? `${summary}\nFix: ${suggestion}` : summary
}

/** The arguments of the `review_approval` tool. */
export const reviewSubmissionShape = {
  verdict: z.enum(VERDICTS),
  notes: z.string().describe("Your reasons"),
  pendingIds: z.array(z.string()).optional().describe("By default, all that you were shown"),
  decisionLine: z.string().optional().describe("The one sentence that matters most"),
  findings: z.array(findingSchema).optional(),
  commitMessage: z.string().optional(),
  criteria: z.array(z.string()).optional().describe("The ids of the spec's acceptance criteria that are covered"),
}
export type ReviewSubmission = z.infer<z.ZodObject<typeof reviewSubmissionShape>>
