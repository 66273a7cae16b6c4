import { getSandboxStatus, type Repository } from "../../session/index.ts"
import { createOk, createProblem, createWarning, type Diagnosis } from "./diagnosis.ts"

/** Reports whether the sandbox is active and, if it is not, how to get it. */
export async function diagnoseSandbox({ checkout }: Repository): Promise<Diagnosis> {
  const status = await getSandboxStatus(checkout)
  if ("bwrapPath" in status) {
    return createOk(`Active (${status.bwrapPath}): sessions see your checkout and its git directory as read-only.`)
  }
  const { mode, reason, hint, details } = status
  if (mode === "required") return createProblem(`Required, but ${reason}, so commands are refused.`, hint, details)
  const summary = `Not active: ${reason}. A script's writes to your checkout are detected, but not prevented.`
  return createWarning(summary, hint, details)
}
