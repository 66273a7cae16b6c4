// The subset of opencode 2.2's terminal API that Codeforge uses.
import type { TerminalEvents } from "../opencode2/notifications.ts"
import type { SessionInfo } from "../opencode2/types.ts"
import type { PickerOption } from "./terminal.ts"

export interface SlotInput {
  readonly sessionID?: string
}

interface KeymapLayer {
  readonly enabled: boolean
  /** A command returns false to pass the key on to opencode. */
  readonly commands: readonly { readonly bind: string; run(): false }[]
}

export interface TerminalContext {
  readonly client: {
    readonly session: {
      command(input: { sessionID: string; name: string; text: string }): Promise<unknown>
      list(query: { limit: number; order: "desc"; parentID: null }): Promise<{ data: SessionInfo[] }>
    }
  }
  readonly data: {
    on<Name extends keyof TerminalEvents>(
      type: `rpc.codeforge.${Name}`,
      handler: (event: { data: TerminalEvents[Name] }) => void,
    ): () => void
    readonly location: { default(): { readonly directory: string } }
    readonly session: {
      root(id: string): string
      get(id: string): SessionInfo | undefined
      status(id: string): "idle" | "running"
    }
  }
  readonly keymap: { layer(getLayer: () => KeymapLayer): void; readonly mode: { current(): string } }
  readonly renderer: { readonly height: number }
  readonly theme: {
    readonly text: Record<"base" | "muted", unknown> & {
      readonly feedback: Record<"success" | "error" | "warning" | "info", { base: unknown }>
    }
  }
  readonly ui: {
    slot(slot: { append: string; render(input: SlotInput): object }): void
    readonly dialog: {
      show(render: () => object): void
      set(options: { size: "xlarge" }): void
      select(options: { title: string; options: readonly PickerOption[] }): Promise<string | undefined>
    }
    readonly toast: { show(toast: { title: string; message: string; variant: string; duration: number }): void }
    readonly router: { current(): SlotInput; navigate(route: { type: "session"; sessionID: string }): void }
  }
}
