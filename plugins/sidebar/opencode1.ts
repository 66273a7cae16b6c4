import type { TuiPluginApi } from "@opencode-ai/plugin/tui"
import { CANCEL_HINT } from "../../src/merge/index.ts"
import type { CommandEvent } from "../shared/command-event.ts"
import { Dialogs } from "./dialogs.ts"
import {
  type DisplayStatus,
  formatMergeProgress,
  formatRepositorySummary,
  formatSidebar,
  formatSummary,
  type Line,
} from "./lines.ts"
import type { Terminal } from "./terminal.ts"
import { PROGRESS_LAYOUT, renderLines } from "./view.ts"
import { loadRepositoryStatuses, type VisibleSession, watchStatus } from "./watch-status.ts"

/** Sorts the section between opencode's own context and MCP sections. */
const SLOT_ORDER = 150

function findRootSession(api: TuiPluginApi, hostSessionId: string): VisibleSession | undefined {
  const session = api.state.session.get(hostSessionId)
  return session?.parentID ? findRootSession(api, session.parentID) : session
}

function createTerminal(api: TuiPluginApi): Terminal {
  const { dialog, DialogSelect } = api.ui
  return {
    getPalette() {
      const { text, textMuted, diffAdded, diffRemoved, info, warning } = api.theme.current
      return { plain: text, muted: textMuted, added: diffAdded, removed: diffRemoved, busy: info, warning }
    },
    getRowCount: () => api.renderer.height,
    getVisibleSession() {
      const route = api.route.current
      return route.name === "session" ? findRootSession(api, String(route.params?.sessionID)) : undefined
    },
    isBusy: (hostSessionId) => dialog.open || (api.state.session.status(hostSessionId)?.type ?? "idle") !== "idle",
    showDialog(render) {
      dialog.replace(render)
      dialog.setSize("xlarge")
    },
    pickOption: (title, options) =>
      new Promise((resolve) => {
        function handleSelect({ value }: { value: string }): void {
          resolve(value)
          dialog.clear()
        }
        const render = () => DialogSelect({ title, options: [...options], onSelect: handleSelect })
        dialog.replace(render, () => resolve(undefined))
      }),
    sendCommand(sessionID, command, argumentText) {
      // Without these, opencode would run the command with its default agent and model.
      const { agent, model } = api.state.session.get(sessionID) ?? {}
      const selection = { agent, model: model && `${model.providerID}/${model.id}`, variant: model?.variant }
      const request = { sessionID, command, arguments: argumentText, ...selection }
      return api.client.session.command(request, { throwOnError: true })
    },
  }
}

/** Shows the session's status in opencode 1's sidebar and beside its prompt, and opens Codeforge's dialogs. */
export function mountOpencode1Sidebar(api: TuiPluginApi): void {
  const terminal = createTerminal(api)
  const dialogs = new Dialogs(terminal)

  function createSlotRenderer(formatStatus: (status: DisplayStatus) => Line[]) {
    return (_context: unknown, props: { session_id: string }) => {
      const getStatus = watchStatus(() => findRootSession(api, props.session_id))
      return renderLines(() => formatStatus(getStatus()), terminal.getPalette)
    }
  }

  function renderProgress(): object {
    const getStatus = watchStatus(terminal.getVisibleSession, (session, status) =>
      dialogs.handleStatus(session, status),
    )
    return renderLines(() => formatMergeProgress(getStatus()), terminal.getPalette, PROGRESS_LAYOUT)
  }

  function renderRepositorySummary(): object {
    const getStatuses = loadRepositoryStatuses(api.state.path.directory)
    return renderLines(() => formatRepositorySummary(getStatuses()), terminal.getPalette)
  }

  api.slots.register({
    order: SLOT_ORDER,
    slots: {
      sidebar_content: createSlotRenderer(formatSidebar),
      session_prompt_right: createSlotRenderer(formatSummary),
      home_bottom: renderRepositorySummary,
      app_bottom: renderProgress,
    },
  })
  api.event.on("tui.toast.show", ({ properties: { message } }) => {
    // The server's toast is for terminals without this plugin. Here it would repeat the progress row, and cover the chat.
    if (message.endsWith(CANCEL_HINT)) api.ui.toast({ message: " ", duration: 1 })
  })
  api.event.on("message.part.updated", ({ properties: { part } }) => {
    if (part.type !== "text") return
    const command = part.metadata?.codeforgeCommand as Pick<CommandEvent, "name" | "status"> | undefined
    if (command) dialogs.handleCommand({ ...command, hostSessionId: part.sessionID, text: part.text })
  })
}
