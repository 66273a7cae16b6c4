// The tool actions for plans and search. Each returns its output for the model.
import { formatSpec, type PlanDraft, readPlan, readSpec, writePlan } from "../../knowledge/index.ts"
import { formatBlockquote, joinParagraphs } from "../../util/index.ts"
import { formatPlanReview } from "../session-reports.ts"
import { findActiveSession, type ToolContext } from "./context.ts"

/** Returns the plan's text, followed by its spec and its latest review if it has them. */
export async function showPlan(context: ToolContext, planId: string): Promise<string> {
  const { stateDirectory, checkout } = context.codeforge.repository
  const { id, title, status, content, spec } = readPlan(stateDirectory, planId)
  const requirements = spec ? formatSpec(await readSpec(checkout, spec)) : undefined
  const { session } = await findActiveSession(context)
  return joinParagraphs(`# ${title}`, `${id}, ${status}`, content, requirements, formatPlanReview(session, id))
}

/** Stores a new plan, or revises the one that `draft.planId` names, and makes it the plan of the caller's session. */
export async function saveSessionPlan(context: ToolContext, draft: PlanDraft): Promise<string> {
  const { session } = await findActiveSession(context)
  // Throws if the spec is missing or invalid.
  if (draft.spec) await readSpec(session.checkout, draft.spec)
  const { id } = writePlan(session.repository.stateDirectory, draft)
  session.setPlanId(id)
  const verb = draft.planId ? "Revised" : "Stored"
  return `${verb} ${id}. For a review of it, give the reviewer: review_target=plan_only plan_id=${id}`
}

/** Returns excerpts of at most `limit` lessons, findings, plans and decision records that match `query`. */
export async function searchKnowledge(context: ToolContext, query: string, limit: number): Promise<string> {
  const { codeforge } = context
  const { session } = await findActiveSession(context)
  const isStrict = codeforge.toolCallGuard.getReviewerReadScope(session, context) === "strict"
  // Decision records are repository files, which a reviewer in strict mode may not read.
  const hits = await codeforge.knowledgeBase.search(query, limit, { excludedKind: isStrict ? "decision" : undefined })
  const entries = hits.map(
    ({ kind, title, source, excerpt }) => `${kind}: ${title} (${source})\n${formatBlockquote(excerpt)}`,
  )
  return entries.join("\n\n") || "Nothing matches."
}
