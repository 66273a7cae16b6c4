// A loopback server that implements OpenAI's chat completions protocol with scripted replies.
import { once } from "node:events"
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http"
import type { AddressInfo } from "node:net"
import { text } from "node:stream/consumers"

export interface ToolCall {
  readonly tool: string
  readonly args: Record<string, unknown>
}

/** Text, a tool call, or an HTTP error from the provider. */
export type ModelReply = string | ToolCall | { readonly httpStatus: number }

export interface ModelRequest {
  /** The id that a tool call made in reply will have. */
  readonly id: string
  readonly hostSessionId: string
  /** For a subagent, the session that started it. */
  readonly parentId: string | undefined
  readonly model: string
  readonly system: string
  readonly prompts: readonly string[]
  readonly tools: readonly string[]
  /** The arguments of earlier tool calls, as the host sends them back. */
  readonly calls: readonly unknown[]
  /** The outputs of earlier tool calls, by call id. */
  readonly results: ReadonlyMap<string, string>
  readonly bytes: number
}

export interface ModelServer {
  readonly url: string
  /** Every request so far, except those for a session's title. */
  readonly requests: readonly ModelRequest[]
  stop(): void
}

interface Message {
  readonly role: string
  readonly content?: string | readonly { readonly text?: string }[] | null
  readonly tool_call_id?: string
  readonly tool_calls?: readonly { readonly function: { readonly arguments: string } }[]
}

interface RequestBody {
  readonly model: string
  readonly messages: readonly Message[]
  readonly tools?: readonly { readonly function: { readonly name: string } }[]
}

const BYTES_PER_TOKEN = 4

function extractText({ content }: Message): string {
  return typeof content === "string" ? content : (content ?? []).map((part) => part.text ?? "").join("\n")
}

function parseRequest(id: string, headers: IncomingHttpHeaders, bodyText: string): ModelRequest {
  const body: RequestBody = JSON.parse(bodyText)
  const getMessages = (role: string) => body.messages.filter((message) => message.role === role)
  const hostSessionId = String(headers["x-opencode-session-id"])
  const parentId = String(headers["x-parent-session-id"] ?? headers["x-session-id"] ?? hostSessionId)
  return {
    id,
    hostSessionId,
    parentId: parentId === hostSessionId ? undefined : parentId,
    model: body.model,
    system: getMessages("system").map(extractText).join("\n"),
    prompts: getMessages("user").map(extractText),
    tools: (body.tools ?? []).map((tool) => tool.function.name),
    calls: getMessages("assistant").flatMap(({ tool_calls = [] }) =>
      tool_calls.map((call) => JSON.parse(call.function.arguments)),
    ),
    results: new Map(getMessages("tool").map((message) => [String(message.tool_call_id), extractText(message)])),
    bytes: Buffer.byteLength(bodyText),
  }
}

function isTitleRequest({ tools, system }: ModelRequest): boolean {
  return tools.length === 0 && /title generator|You name conversations/i.test(system)
}

function sendReply(response: ServerResponse, { id, model, bytes }: ModelRequest, reply: ModelReply): void {
  if (typeof reply !== "string" && "httpStatus" in reply) {
    response.writeHead(reply.httpStatus).end(JSON.stringify({ error: { message: "The script fails here." } }))
    return
  }
  const isText = typeof reply === "string"
  const delta = isText
    ? { content: reply }
    : {
        tool_calls: [
          { index: 0, id, type: "function", function: { name: reply.tool, arguments: JSON.stringify(reply.args) } },
        ],
      }
  const usage = { prompt_tokens: Math.ceil(bytes / BYTES_PER_TOKEN), completion_tokens: 20 }
  const chunks = [
    { id, model, choices: [{ index: 0, delta: { role: "assistant", ...delta } }] },
    { id, model, choices: [{ index: 0, delta: {}, finish_reason: isText ? "stop" : "tool_calls" }], usage },
  ]
  response.writeHead(200, { "content-type": "text/event-stream" })
  response.end([...chunks.map((chunk) => JSON.stringify(chunk)), "[DONE]"].map((data) => `data: ${data}\n\n`).join(""))
}

/** Starts a server that answers each request with `getReply`, except that it answers title requests itself. */
export async function startModelServer(
  getReply: (request: ModelRequest) => ModelReply | Promise<ModelReply>,
): Promise<ModelServer> {
  const requests: ModelRequest[] = []
  let requestCount = 0
  const server = createServer(async (incoming, response) => {
    // A host that is interrupted or killed may close the connection before its request is complete.
    const bodyText = await text(incoming).catch(() => undefined)
    if (!bodyText) return
    const request = parseRequest(`call_${++requestCount}`, incoming.headers, bodyText)
    if (isTitleRequest(request)) return sendReply(response, request, "A scripted session")
    requests.push(request)
    sendReply(response, request, await getReply(request))
  })
  await once(server.listen(0, "127.0.0.1"), "listening")
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    requests,
    stop: () => server.close().closeAllConnections(),
  }
}
