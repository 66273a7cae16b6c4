import type { Hooks, PluginInput } from "@opencode-ai/plugin"

export type Client = PluginInput["client"]

type Hook<Name extends keyof Hooks> = Extract<NonNullable<Hooks[Name]>, (...args: never[]) => unknown>
export type HookInput<Name extends keyof Hooks> = Parameters<Hook<Name>>[0]
export type HookOutput<Name extends keyof Hooks> = Parameters<Hook<Name>>[1]

/** A user message that opencode is about to store. Only changes made in place take effect. */
export type DraftMessage = HookOutput<"chat.message">
export type MessagePart = DraftMessage["parts"][number]
export type TextPart = Extract<MessagePart, { type: "text" }>
export type ToolPart = Extract<MessagePart, { type: "tool" }>

// The published types are older than the server. The types below describe what opencode 1.19 sends and accepts.

export interface SessionInfo {
  readonly id: string
  readonly parentID?: string
  readonly title: string
  readonly directory: string
  readonly agent?: string
  readonly model?: { readonly providerID: string; readonly id: string; readonly variant?: string }
  /** Set while /undo is in effect: the earliest undone message. */
  readonly revert?: { readonly messageID: string }
  readonly metadata?: Record<string, unknown>
}

export type PermissionAction = "allow" | "ask" | "deny"

/** Rules by permission name, then by pattern. Both may contain wildcards, and the last matching rule wins. */
export type Permissions = Record<string, PermissionAction | Record<string, PermissionAction>>

export interface AgentConfig {
  readonly mode?: string
  readonly model?: string
  readonly permission?: Permissions
}

export interface Config {
  shell?: string
  snapshot?: boolean
  permission?: Permissions
  agent?: Record<string, AgentConfig>
  command?: Record<string, object>
}
