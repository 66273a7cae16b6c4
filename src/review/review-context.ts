import type { CheckResult } from "../checks/index.ts"
import type { FileDiff } from "../git/index.ts"
import { type Plan, readPlan, readSpec, type Spec } from "../knowledge/index.ts"
import type { Session } from "../session/index.ts"
import type { Settings } from "../storage/index.ts"
import { type Change, computeSha256, getPaths, type Host } from "../util/index.ts"
import type { ReviewMode } from "./directive.ts"
import { type ProfileSelection, selectProfiles } from "./profiles.ts"

/** The profiles, plan and spec that a target is reviewed against. An approval is stale once they change. */
export interface ReviewCriteria extends ProfileSelection {
  readonly plan?: Plan
  readonly planDigest?: string
  readonly spec?: Spec
}

export interface ReviewedCode {
  /** For a pull request, `change.to` is its head commit. */
  readonly change: Change
  readonly diffs: readonly FileDiff[]
  /** The pending change ids of the session's whole change, of which `change` may be a subset. */
  readonly allFileIds: readonly string[]
}

/** What is reviewed: a session's change or part of it, a pull request, a plan or a decision. */
export interface ReviewTarget {
  readonly mode: ReviewMode
  /** Identifies the target across revisions. A review builds on the previous one with the same key. */
  readonly key: string
  /** Identifies the target's exact content. */
  readonly digest: string
  /** Names the target in prompts and reports. */
  readonly label: string
  /** The values that the reviewer may pass as `pendingIds`. */
  readonly ids: readonly string[]
  /** Absent for a plan or a decision. */
  readonly code?: ReviewedCode
  readonly pullRequest?: { readonly number: number; readonly description?: string }
}

/** All inputs of one review. */
export interface ReviewContext {
  readonly session: Session
  readonly settings: Settings
  readonly target: ReviewTarget
  readonly criteria: ReviewCriteria
  readonly checks: readonly CheckResult[]
  /** The caller's prompt or, in a merge, the coder's summary of its fix. */
  readonly note?: string
  /** The round of the merge loop, from 1. Absent outside a merge. */
  readonly round?: number
  /** The paths of the session's change that are outside a partial `target`. Their findings are not rechecked. */
  readonly unselectedPaths?: ReadonlySet<string>
}

export interface CriteriaOptions {
  /** The value of `review_target`. By default, the paths of `change` select the profiles. */
  readonly profileSelector?: string
  readonly planId?: string
  readonly change?: Change
}

/** Loads the profiles, the plan and its spec. Files are read from the user's checkout, never from the worktree. */
export async function loadReviewCriteria(
  { checkout, repository }: Session,
  { configDirectory }: Host,
  { profileSelector, planId, change }: CriteriaOptions,
): Promise<ReviewCriteria> {
  const paths = getPaths(change?.entries ?? [])
  const selection = selectProfiles({ selector: profileSelector, paths, checkout, configDirectory })
  if (!planId) return selection
  const plan = readPlan(repository.stateDirectory, planId)
  const spec = plan.spec ? await readSpec(checkout, plan.spec) : undefined
  const planDigest = computeSha256(JSON.stringify([plan.id, plan.title, plan.content, plan.spec]))
  return { ...selection, plan, spec, planDigest }
}

export function hasProfile({ profiles }: ReviewCriteria, name: string): boolean {
  return profiles.some((profile) => profile.name === name)
}
