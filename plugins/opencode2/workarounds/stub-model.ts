// Tested on opencode 2.2.5. `opencode run` prints only model output, and there is no API to add a reply to a session.
// So for one step the session is switched to a stub model, whose HTTP request is replaced with a `data:` URL.
import { randomUUID } from "node:crypto"
import type { ModelRef, PluginContext } from "../types.ts"

export interface StubModelOptions {
  readonly sessionID: string
  /** The session's real model. The stub is registered under its provider, since the config may allow no other. */
  readonly model: ModelRef
  /** Produces the stub's reply. Called when the step begins. */
  readonly createReply: () => Promise<string>
}

/** Answers a request that reaches the stub before the step has begun, and so before `createReply` has run. */
const FALLBACK_REPLY = "Codeforge"
const STUB_DEFINITION = {
  name: "Codeforge",
  package: "@opencode/ai/providers/openai-compatible",
  settings: { baseURL: "http://codeforge.invalid", apiKey: "unused" },
  capabilities: { tools: true, input: ["text"], output: ["text"] },
  // Large enough that no session is compacted to fit.
  limit: { context: 1e9, output: 1e6 },
}

/** Returns a request whose response is an OpenAI completion stream with `content`. */
function createCompletionRequest(content: string): Request {
  const chunk = { choices: [{ index: 0, delta: { role: "assistant", content }, finish_reason: "stop" }] }
  const stream = Buffer.from(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`)
  return new Request(`data:text/event-stream;base64,${stream.toString("base64")}`)
}

/** Makes a stub answer the session's next step. Returns a function that removes the stub, for the end of the turn. */
export async function installStubModel(
  context: PluginContext,
  { sessionID, model, createReply }: StubModelOptions,
): Promise<() => Promise<void>> {
  const { providerID } = model
  const stubId = `codeforge-${randomUUID().slice(0, 8)}`
  let reply: string | undefined
  let modelRestoration: Promise<unknown> | undefined

  function restoreModel(): Promise<unknown> {
    modelRestoration ??= context.session.switchModel({ sessionID, model })
    return modelRestoration
  }

  const registrations = await Promise.all([
    context.model.transform((models) => {
      models.update(providerID, stubId, (entry) => Object.assign(entry, STUB_DEFINITION))
    }),
    context.session.hook("context", async (request) => {
      if (request.model.id !== stubId) return
      // The current step keeps the stub, but subagents that `createReply` starts must inherit the real model.
      await restoreModel()
      reply ??= await createReply()
    }),
    context.session.hook("http.request", (event) => {
      if (event.model.id === stubId) event.request = createCompletionRequest(reply ?? FALLBACK_REPLY)
    }),
  ])
  await context.session.switchModel({ sessionID, model: { providerID, id: stubId } })
  return async () => {
    await restoreModel()
    await Promise.all(registrations.map((registration) => registration.dispose()))
  }
}
