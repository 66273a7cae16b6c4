import { mkdirSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { z } from "zod"
import { JsonStore, serializeRecord } from "../storage/index.ts"
import { CodeforgeError, formatCount, getErrorCode, toSingleLine } from "../util/index.ts"

const MAX_PLAN_LENGTH = 200_000

const planSchema = z.object({
  id: z.string(),
  title: z.string(),
  content: z.string(),
  spec: z.string().optional(),
  status: z.enum(["open", "merged", "discarded"]),
})
export type Plan = z.infer<typeof planSchema>

export interface PlanDraft {
  readonly title: string
  readonly content: string
  /** The slug of the spec that the plan implements. If omitted, a revised plan keeps its spec. */
  readonly spec?: string
  /** The plan to revise. If omitted, a new plan is created. */
  readonly planId?: string
}

export function openPlanStore(stateDirectory: string): JsonStore<Plan> {
  return new JsonStore(join(stateDirectory, "plans"), planSchema)
}

export function isPlanId(text: string): boolean {
  return /^plan-\d{8}-\d{6}-\d{3}$/.test(text)
}

/** Returns plan `id`. Throws if `id` is malformed or no such plan exists. */
export function readPlan(stateDirectory: string, id: string): Plan {
  if (!isPlanId(id)) {
    throw new CodeforgeError("INVALID_ARGUMENT", `"${toSingleLine(id)}" is not a plan id.`, {
      hint: "Give one that looks like plan-20260131-093000-001.",
    })
  }
  const plan = openPlanStore(stateDirectory).read(id)
  if (plan) return plan
  throw new CodeforgeError("PLAN_NOT_FOUND", `Plan ${id} was not found.`, {
    hint: "Find its id with smart_search, or write a new plan.",
  })
}

/** Returns `plan-YYYYMMDD-HHmmss-NNN` for the current UTC time. */
function generatePlanId(sequenceNumber: number): string {
  const timestamp = new Date().toISOString().slice(0, 19).replace(/[-:]/g, "").replace("T", "-")
  return `plan-${timestamp}-${String(sequenceNumber % 1000).padStart(3, "0")}`
}

function createPlan(store: JsonStore<Plan>, fields: Omit<Plan, "id">): Plan {
  mkdirSync(store.directory, { recursive: true })
  for (let attempt = 1; ; attempt++) {
    const plan = { id: generatePlanId(attempt), ...fields }
    try {
      // Exclusive creation keeps ids unique across processes.
      writeFileSync(store.getPath(plan.id), serializeRecord(plan), { flag: "wx" })
      return plan
    } catch (error) {
      if (getErrorCode(error) !== "EEXIST") throw error
    }
  }
}

/** Creates a plan, or revises and reopens plan `planId`, and returns it. A merged plan cannot be revised. */
export function writePlan(stateDirectory: string, { title, content, spec, planId }: PlanDraft): Plan {
  if (title.length + content.length > MAX_PLAN_LENGTH) {
    const summary = `The plan is longer than ${formatCount(MAX_PLAN_LENGTH, "character")}.`
    throw new CodeforgeError("LIMIT_EXCEEDED", summary, {
      hint: "Split it into several plans.",
    })
  }
  const fields = { title: toSingleLine(title), content, status: "open" } as const
  if (!fields.title || !content.trim()) {
    throw new CodeforgeError("INVALID_ARGUMENT", "The plan's title or content is empty.", { hint: "Give both." })
  }
  const store = openPlanStore(stateDirectory)
  if (!planId) return createPlan(store, { ...fields, spec: spec || undefined })

  const previous = readPlan(stateDirectory, planId)
  if (previous.status === "merged") {
    throw new CodeforgeError("PLAN_ALREADY_MERGED", `Plan ${planId} has been merged, so it cannot be revised.`, {
      hint: "Omit plan_id to write a new plan.",
    })
  }
  const plan = { ...previous, ...fields, spec: spec || previous.spec }
  store.write(planId, plan)
  return plan
}

/**
 * Sets the status of plan `id`. A merged plan can be reopened, but not discarded. Ignores a missing plan, so that it
 * cannot fail a landing.
 */
export function setPlanStatus(stateDirectory: string, id: string, status: Plan["status"]): void {
  const store = openPlanStore(stateDirectory)
  const plan = isPlanId(id) ? store.read(id) : undefined
  if (plan && (plan.status !== "merged" || status === "open")) store.write(id, { ...plan, status })
}
