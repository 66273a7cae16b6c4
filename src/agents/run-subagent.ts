import {
  addUsage,
  formatBlockquote,
  type Host,
  NO_USAGE,
  type SubagentRequest,
  type SubagentResult,
} from "../util/index.ts"

export interface SubagentOptions extends Omit<SubagentRequest, "model"> {
  /** Applies to each attempt separately. */
  readonly timeoutMs: number
  /** Tried in order, as "provider/model", after the default model's provider fails. */
  readonly fallbackModels: readonly string[]
  /** Given the final `reply`, returns a prompt for one more turn in the same host session if the job is not done. */
  getReminder?(reply: string): string | undefined
}

export interface SubagentOutcome extends Omit<SubagentResult, "outcome"> {
  readonly outcome: SubagentResult["outcome"] | "timed out"
}

const TIMEOUT_SETTINGS = { reviewer: "review_timeout_ms", coder: "coder_timeout_ms" }

async function runWithReminder(
  host: Host,
  request: SubagentRequest,
  getReminder: SubagentOptions["getReminder"],
): Promise<SubagentResult> {
  let hostSessionId: string | undefined
  function onStart(startedId: string): void {
    hostSessionId = startedId
    request.onStart(startedId)
  }
  const firstResult = await host.runSubagent({ ...request, onStart })
  const prompt = firstResult.outcome === "finished" && getReminder?.(firstResult.text)
  if (!prompt) return firstResult
  const result = await host.runSubagent({ ...request, hostSessionId, prompt })
  return { ...result, text: result.text || firstResult.text, usage: addUsage(firstResult.usage, result.usage) }
}

async function runWithTimeout(host: Host, options: SubagentOptions, model?: string): Promise<SubagentOutcome> {
  const timeout = new AbortController()
  const timer = setTimeout(() => timeout.abort(), options.timeoutMs)
  try {
    const signal = AbortSignal.any([options.signal, timeout.signal])
    const result = await runWithReminder(host, { ...options, model, signal }, options.getReminder)
    return timeout.signal.aborted ? { ...result, outcome: "timed out" } : result
  } finally {
    clearTimeout(timer)
  }
}

/**
 * Runs a subagent, and retries with the next fallback model after a provider failure, but not after a timeout.
 * Returns the last attempt's outcome with the total usage of all attempts.
 */
export async function runSubagent(host: Host, options: SubagentOptions): Promise<SubagentOutcome> {
  const { agent, parentId, fallbackModels, signal } = options
  let lastResult: SubagentOutcome = { outcome: "interrupted", text: "", usage: NO_USAGE }
  for (const model of [undefined, ...fallbackModels]) {
    if (signal.aborted) return { ...lastResult, outcome: "interrupted" }
    if (model) host.showNotification(parentId, `The ${agent}'s provider failed; trying ${model}.`, "progress")
    const result = await runWithTimeout(host, options, model)
    lastResult = { ...result, usage: addUsage(lastResult.usage, result.usage) }
    if (result.outcome !== "failed") break
  }
  return lastResult
}

/** Explains why `agent` produced no result. The outcome "finished" means that it submitted no verdict. */
export function formatSubagentFailure(agent: SubagentRequest["agent"], { outcome, text }: SubagentOutcome): string {
  switch (outcome) {
    case "failed":
      return `The ${agent}'s provider failed: ${text}`
    case "timed out":
      return `The ${agent} timed out (${TIMEOUT_SETTINGS[agent]}).`
    case "interrupted":
      return `The ${agent} was interrupted.`
    case "finished": {
      const reply = text.trim() ? ` It said:\n${formatBlockquote(text)}` : ""
      return `The ${agent} ended without a verdict.${reply}`
    }
  }
}
