import { mkdirSync } from "node:fs"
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

interface Message {
  readonly info: { readonly id: string; readonly role: string }
  readonly parts: readonly { readonly text?: string; readonly state?: { output?: string; error?: string } }[]
}

function writeConfig({ configDirectory, modelUrl, plugin, config }: ConfigOptions): void {
  const provider = {
    npm: "@ai-sdk/openai-compatible",
    options: { baseURL: modelUrl, apiKey: "unused" },
    models: Object.fromEntries(MODEL_IDS.map((name) => [name, { tool_call: true, limit: MODEL_LIMITS }])),
  }
  const plugins = { plugin: plugin ? [plugin] : [] }
  writeJson(join(configDirectory, "opencode.json"), {
    model: `${PROVIDER_ID}/main`,
    enabled_providers: [PROVIDER_ID],
    provider: { [PROVIDER_ID]: provider },
    share: "disabled",
    ...plugins,
    ...config,
  })
  writeJson(join(configDirectory, "tui.json"), plugins)

  // opencode would download its plugin package into a config directory that does not list it as installed.
  const manifest = { dependencies: { "@opencode-ai/plugin": "*" } }
  writeJson(join(configDirectory, "package.json"), manifest)
  writeJson(join(configDirectory, "package-lock.json"), { packages: { "": manifest } })
  mkdirSync(join(configDirectory, "node_modules"), { recursive: true })
}

function createClient(sendRequest: HttpRequester): HostClient {
  const callApi: HostClient["callApi"] = ({ directory }, method, path, body) =>
    sendRequest(method, `${path}?${new URLSearchParams({ directory })}`, body)
  const postAction = (session: SessionAddress, action: string, body = {}) =>
    callApi(session, "POST", `/session/${session.id}/${action}`, body)
  const fetchMessages = (session: SessionAddress): Promise<Message[]> =>
    callApi(session, "GET", `/session/${session.id}/message`)
  return {
    callApi,
    createSession: async (directory) =>
      (await callApi({ directory }, "POST", "/session", { title: "A scripted session" })).id,
    sendPrompt: (session, text, { agent, model }) =>
      postAction(session, "message", {
        agent,
        model: model && { providerID: PROVIDER_ID, modelID: model },
        parts: [{ type: "text", text }],
      }),
    runCommand: (session, command, text) => postAction(session, "command", { command, arguments: text }),
    interrupt: (session) => postAction(session, "abort"),
    async undo(session) {
      const { revert } = await callApi(session, "GET", `/session/${session.id}`)
      const prompt = (await fetchMessages(session)).findLast(
        ({ info }) => info.role === "user" && !(info.id >= revert?.messageID),
      )
      await postAction(session, "revert", { messageID: prompt?.info.id })
    },
    redo: (session) => postAction(session, "unrevert"),
    forkSession: async (session) => (await postAction(session, "fork")).id,
    deleteSession: (session) => callApi(session, "DELETE", `/session/${session.id}`),
    async readTranscript(session) {
      const parts = (await fetchMessages(session)).flatMap((message) => message.parts)
      return parts.flatMap(({ text, state }) => text ?? state?.output ?? state?.error ?? [])
    },
    async listPermissionRequests(session) {
      const pending: { id: string; permission: string; patterns: string[] }[] = await callApi(
        session,
        "GET",
        "/permission",
      )
      return pending.map(({ id, permission, patterns }) => ({
        text: [permission, ...patterns].join(" "),
        reply: (allow) => callApi(session, "POST", `/permission/${id}/reply`, { reply: allow ? "once" : "reject" }),
      }))
    },
  }
}

export const opencode1: HostDriver = {
  tools: {
    read: (filePath) => createToolCall("read", { filePath }),
    write: (filePath, content) => createToolCall("write", { filePath, content }),
    edit: (filePath, oldString, newString) => createToolCall("edit", { filePath, oldString, newString }),
    patch: (patchText) => createToolCall("apply_patch", { patchText }),
    shell: (command) => createToolCall("bash", { command }),
    delegate: (agent, prompt) =>
      createToolCall("task", { subagent_type: agent, description: `Ask the ${agent}`, prompt }),
  },
  environment: { OPENCODE_DISABLE_DEFAULT_PLUGINS: "1", OPENCODE_DISABLE_LSP_DOWNLOAD: "1" },
  getServerEnvironment: (password) => ({ OPENCODE_SERVER_PASSWORD: password }),
  writeConfig,
  createClient,
}
