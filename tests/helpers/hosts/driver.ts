// The interface through which `HostHarness` configures and controls one generation of opencode.
import type { ToolCall } from "./model-server.ts"

/** Creates calls to the host's built-in tools, for use as script steps. */
export interface HostTools {
  read(path: string): ToolCall
  write(path: string, content: string): ToolCall
  edit(path: string, oldString: string, newString: string): ToolCall
  /** The model `gpt-5` gets this tool instead of `write` and `edit`. */
  patch(patchText: string): ToolCall
  shell(command: string): ToolCall
  delegate(agent: string, prompt: string): ToolCall
}

export interface ConfigOptions {
  /** opencode's global config directory. */
  readonly configDirectory: string
  readonly modelUrl: string
  readonly plugin: string | undefined
  /** Additional keys for the global opencode.json, in that generation's format. */
  readonly config: Readonly<Record<string, unknown>>
}

export interface SessionAddress {
  readonly id: string
  /** The directory in which the session was created. */
  readonly directory: string
}

export interface TurnOptions {
  readonly agent?: string
  /** One of `MODEL_IDS`. */
  readonly model?: string
}

export interface PermissionRequest {
  readonly text: string
  reply(allow: boolean): Promise<void>
}

/** Sends a request to the server's HTTP API, and returns the parsed response. */
export type HttpRequester = (
  method: string,
  path: string,
  body?: unknown,
  headers?: Record<string, string>,
  // biome-ignore lint/suspicious/noExplicitAny: tests read the responses untyped.
) => Promise<any>

/** The user's actions in a host. `sendPrompt` and `runCommand` resolve when the session is idle again. */
export interface HostClient {
  createSession(directory: string): Promise<string>
  sendPrompt(session: SessionAddress, text: string, options: TurnOptions): Promise<void>
  runCommand(session: SessionAddress, name: string, text: string): Promise<void>
  interrupt(session: SessionAddress): Promise<void>
  undo(session: SessionAddress): Promise<void>
  redo(session: SessionAddress): Promise<void>
  forkSession(session: SessionAddress): Promise<string>
  deleteSession(session: SessionAddress): Promise<void>
  /** Returns each text that the user can see, oldest first. */
  readTranscript(session: SessionAddress): Promise<string[]>
  listPermissionRequests(session: SessionAddress): Promise<PermissionRequest[]>
  /** Sends any other request, scoped to the session's directory. */
  callApi(
    session: Pick<SessionAddress, "directory">,
    method: string,
    path: string,
    body?: unknown,
  ): ReturnType<HttpRequester>
}

export interface HostDriver {
  readonly tools: HostTools
  /** Variables that disable this generation's network access. */
  readonly environment: Readonly<Record<string, string>>
  /** Returns the variables that set `password` for the harness's server and its clients. */
  getServerEnvironment(password: string): Record<string, string>
  writeConfig(options: ConfigOptions): void
  createClient(sendRequest: HttpRequester): HostClient
}

export const PROVIDER_ID = "scripted"
export const MODEL_IDS = ["main", "other", "gpt-5"]
export const MODEL_LIMITS = { context: 1_000_000, output: 8000 }
