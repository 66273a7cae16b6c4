import { join } from "node:path"
import {
  type ConfigOptions,
  type HostClient,
  type HostDriver,
  type HttpRequester,
  MODEL_IDS,
  MODEL_LIMITS,
  PROVIDER_ID,
  type SessionAddress,
} from "./driver.ts"
import { writeJson } from "./home.ts"
import { createToolCall } from "./model-script.ts"

interface Content {
  readonly text?: string
  readonly state?: { readonly error?: { readonly message: string }; readonly content?: readonly Content[] }
}

interface Message {
  readonly id: string
  readonly type: string
  readonly text?: string
  readonly description?: string
  readonly content?: readonly Content[]
}

// These built-in plugins make network requests.
const NETWORK_PLUGINS = ["opencode.provider.*", "opencode.websearch.*", "opencode.wellknown"]

function writeConfig({ configDirectory, modelUrl, plugin, config }: ConfigOptions): void {
  const model = { capabilities: { tools: true, input: ["text"], output: ["text"] }, limit: MODEL_LIMITS }
  const provider = {
    package: "@opencode/ai/providers/openai-compatible",
    settings: { baseURL: modelUrl, apiKey: "unused" },
    models: Object.fromEntries(MODEL_IDS.map((name) => [name, model])),
  }
  writeJson(join(configDirectory, "opencode.json"), {
    model: `${PROVIDER_ID}/main`,
    enabled_providers: [PROVIDER_ID],
    providers: { [PROVIDER_ID]: provider },
    update: "disable",
    plugins: [...NETWORK_PLUGINS.map((name) => `-${name}`), ...(plugin ? [plugin] : [])],
    ...config,
  })
}

function extractText({ text, state }: Content): string[] {
  const ownText = text ?? state?.error?.message
  return ownText === undefined ? (state?.content ?? []).flatMap(extractText) : [ownText]
}

// The user sees a synthetic message's description, and the model receives its text.
function extractVisibleText(message: Message): string[] {
  if (message.type === "synthetic") return message.description ? [message.description] : []
  return (message.content ?? [message]).flatMap(extractText)
}

function createClient(sendRequest: HttpRequester): HostClient {
  const callApi: HostClient["callApi"] = async ({ directory }, method, path, body) =>
    (await sendRequest(method, `/api${path}`, body, { "x-opencode-directory": encodeURIComponent(directory) }))?.data
  const getResource = (session: SessionAddress, resource: string) =>
    callApi(session, "GET", `/session/${session.id}/${resource}`)
  const postAction = (session: SessionAddress, action: string, body?: unknown) =>
    callApi(session, "POST", `/session/${session.id}/${action}`, body)
  const waitUntilIdle = (session: SessionAddress) =>
    callApi(session, "POST", `/experimental/session/${session.id}/wait`)
  const fetchNewestFirst = (session: SessionAddress): Promise<Message[]> =>
    getResource(session, "message?order=desc&limit=200")
  return {
    callApi,
    createSession: async (directory) =>
      (await callApi({ directory }, "POST", "/session", { title: "A scripted session", location: { directory } })).id,
    async sendPrompt(session, text, { agent, model }) {
      if (agent) await postAction(session, "agent", { agent })
      if (model) await postAction(session, "model", { model: { providerID: PROVIDER_ID, id: model } })
      await postAction(session, "prompt", { text })
      await waitUntilIdle(session)
    },
    async runCommand(session, name, text) {
      await postAction(session, "command", { name, text })
      await waitUntilIdle(session)
    },
    interrupt: (session) => postAction(session, "interrupt"),
    async undo(session) {
      const { revert } = await callApi(session, "GET", `/session/${session.id}`)
      const prompt = (await fetchNewestFirst(session)).find(
        ({ id, type }) => type === "user" && !(id >= revert?.messageID),
      )
      await postAction(session, "revert/stage", { messageID: prompt?.id })
    },
    redo: (session) => callApi(session, "DELETE", `/session/${session.id}/revert`),
    forkSession: async (session) => (await postAction(session, "fork", {})).id,
    deleteSession: (session) => callApi(session, "DELETE", `/session/${session.id}`),
    async readTranscript(session) {
      // A synthetic message stays in the inbox, which the terminal also shows, until the next turn.
      const inbox: { type: string; payload: Message }[] = await getResource(session, "inbox")
      const pending = inbox.map(({ type, payload }) => ({ ...payload, type }))
      return [...(await fetchNewestFirst(session)).reverse(), ...pending].flatMap(extractVisibleText)
    },
    async listPermissionRequests(session) {
      const pending: { id: string; action: string; resources: string[] }[] = await getResource(session, "permission")
      return pending.map(({ id, action, resources }) => ({
        text: [action, ...resources].join(" "),
        reply: (allow) => postAction(session, `permission/${id}/reply`, { decision: allow ? "once" : "reject" }),
      }))
    },
  }
}

export const opencode2: HostDriver = {
  tools: {
    read: (path) => createToolCall("read", { path }),
    write: (path, content) => createToolCall("write", { path, content }),
    edit: (path, oldString, newString) => createToolCall("edit", { path, oldString, newString }),
    patch: (patchText) => createToolCall("patch", { patchText }),
    shell: (command) => createToolCall("shell", { command }),
    delegate: (agent, prompt) => createToolCall("subagent", { agent, description: `Ask the ${agent}`, prompt }),
  },
  environment: { OPENCODE_DISABLE_FREE_MODELS: "1", OTEL_SDK_DISABLED: "true" },
  getServerEnvironment: (password) => ({ OPENCODE_PASSWORD: password }),
  writeConfig,
  createClient,
}
