// The subset of opencode 2.2's plugin API that Codeforge uses. The official type package has about 270 dependencies.
import type { TokenCounts } from "../shared/opencode.ts"
import type { EmitTerminalEvent, TERMINAL_RPC } from "./notifications.ts"

export interface ModelRef {
  readonly providerID: string
  readonly id: string
  readonly variant?: string
}

export interface Model extends ModelRef {
  readonly limit: { readonly context: number }
}

export interface SessionInfo {
  readonly id: string
  readonly parentID?: string
  readonly revert?: Revert
  readonly fork?: { readonly sessionID: string }
  readonly title?: string
  readonly agent?: string
  readonly model?: ModelRef
  readonly location: { readonly directory: string }
  /** The session's directory, relative to the root of its checkout or worktree. */
  readonly subpath?: string
}

export interface Message {
  readonly type: string
  readonly model?: ModelRef
  readonly content?: readonly { readonly type: string; readonly text?: string }[]
  readonly cost?: number
  readonly tokens?: TokenCounts
  readonly error?: { readonly message: string }
  /** Set on the `idle` message that ends a turn. */
  readonly outcome?: "succeeded" | "failed" | "interrupted"
}

export interface Agent {
  system?: string
  description?: string
  mode: string
  model?: ModelRef
  permissions: { action: string; resource: string; effect: "allow" | "ask" | "deny" }[]
}

export interface SessionRef {
  readonly sessionID: string
}

export interface ToolCallRef extends SessionRef {
  readonly id: string
  readonly agent: string
}

export type ToolContent = string | readonly { readonly type: string; readonly text?: string }[]

// In each hook's event, the writable fields are those that a plugin may change.

export interface PromptEvent extends SessionRef {
  readonly messageID: string
  readonly prompt: { text: string }
}

/** Fires before each model request of a turn. */
export interface ModelRequestEvent extends SessionRef {
  readonly agent: string
  readonly model: ModelRef
  readonly system: { type: "text"; text: string }[]
  readonly tools: Record<string, unknown>
  readonly messages: readonly { readonly content: readonly { readonly text?: string }[] }[]
}

export interface HttpRequestEvent extends SessionRef {
  readonly model: ModelRef
  request: Request
}

export interface ToolCallEvent extends ToolCallRef {
  readonly tool: string
  input: unknown
}

export interface ToolResultEvent extends ToolCallRef {
  /** Missing when the call failed. */
  result?: {
    readonly content?: ToolContent
    readonly metadata?: { readonly sessionID?: string; readonly status?: string }
  }
}

export interface ShellCreateEvent {
  readonly command: string
  cwd: string
  /** The path of the shell program. */
  shell: string
  readonly env: Record<string, string | undefined>
}

export interface PermissionRequest extends SessionRef {
  readonly action: string
  readonly resources: readonly string[]
  readonly agent?: string
  readonly metadata?: object
}

export interface PermissionEvent extends PermissionRequest {
  effect: string
}

export interface ShellInfo {
  readonly id: string
  /** `background` marks the user's own `!command`, and never an agent's. */
  readonly metadata: { readonly sessionID?: string; readonly background?: boolean }
}

/** The state of /undo: the earliest undone message. */
export interface Revert {
  readonly messageID: string
}

export interface SessionEventData extends SessionRef {
  readonly revert?: Revert
}

export type ServerEvent = { readonly id: string } & (
  | { readonly type: "shell.created"; readonly data: { readonly info: ShellInfo } }
  | { readonly type: "shell.exited" | "shell.deleted"; readonly data: { readonly id: string } }
  | { readonly type: `session.${string}`; readonly data: SessionEventData }
)

export interface Registration {
  dispose(): Promise<void>
}

type RegisterHook<Events> = <Name extends keyof Events>(
  name: Name,
  callback: (event: Events[Name]) => unknown,
) => Promise<Registration>

type RegisterTransform<Editor> = (edit: (editor: Editor) => void) => Promise<Registration>

export interface ToolDefinition {
  readonly name: string
  readonly description: string
  readonly input: object
  readonly options: { readonly codemode: boolean }
  execute(input: unknown, call: ToolCallRef & { readonly signal: AbortSignal }): Promise<{ content: string }>
}

export interface CommandDefinition {
  readonly name: string
  readonly description: string
  execute(invocation: SessionRef & { readonly prompt: { readonly text: string } }): Promise<void>
}

/** The argument of `setup`, which opencode calls once for each directory that a session runs in. */
export interface PluginContext {
  readonly app?: { readonly version: string }
  readonly location: { readonly directory: string }
  readonly agent: {
    list(): Promise<{ data: (Agent & { id: string })[] }>
    transform: RegisterTransform<{ update(id: string, change: (agent: Agent) => void): void }>
  }
  readonly command: { transform: RegisterTransform<{ add(command: CommandDefinition): void }> }
  readonly event: { subscribe(options: { types: string[]; signal: AbortSignal }): AsyncIterable<ServerEvent> }
  readonly model: {
    list(): Promise<{ data: Model[] }>
    default(): Promise<{ data?: Model }>
    transform: RegisterTransform<{ update(providerID: string, id: string, change: (model: object) => void): void }>
  }
  readonly permission: {
    assert(request: PermissionRequest): Promise<void>
    hook: RegisterHook<{ evaluate: PermissionEvent }>
  }
  readonly rpc: {
    register(rpc: typeof TERMINAL_RPC, methods: object): Promise<{ events: { emit: EmitTerminalEvent } }>
  }
  readonly session: {
    create(input: { parentID: string; title: string; agent: string; model?: ModelRef }): Promise<SessionInfo>
    get(input: SessionRef): Promise<SessionInfo>
    list(input: { directory: string }): Promise<{ data: SessionInfo[] }>
    context(input: SessionRef): Promise<Message[]>
    prompt(input: SessionRef & { text: string }): Promise<unknown>
    synthetic(input: SessionRef & { text: string; description?: string; resume: false }): Promise<unknown>
    switchModel(input: SessionRef & { model: ModelRef }): Promise<unknown>
    move(input: SessionRef & { directory: string }): Promise<unknown>
    interrupt(input: SessionRef & { resume?: boolean }): Promise<unknown>
    wait(input: SessionRef): Promise<unknown>
    hook: RegisterHook<{
      prompt: PromptEvent
      context: ModelRequestEvent
      compaction: ModelRequestEvent
      "http.request": HttpRequestEvent
    }>
  }
  readonly shell: { hook: RegisterHook<{ "create.before": ShellCreateEvent }> }
  readonly tool: {
    transform: RegisterTransform<{ add(tool: ToolDefinition): void; remove(name: string): void }>
    hook: RegisterHook<{ "execute.before": ToolCallEvent; "execute.after": ToolResultEvent }>
  }
}
