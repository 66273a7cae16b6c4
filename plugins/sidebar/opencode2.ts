import { logAndIgnore, toSingleLine } from "../../src/util/index.ts"
import type { Notification } from "../opencode2/notifications.ts"
import { getOrCreateSingleton } from "../opencode2/workarounds/process-state.ts"
import { WARNING_DURATION_MS } from "../shared/opencode.ts"
import { Dialogs } from "./dialogs.ts"
import {
  createLine,
  type DisplayStatus,
  formatMergeProgress,
  formatRepositorySummary,
  formatSidebar,
  formatSummary,
  type Line,
} from "./lines.ts"
import type { SlotInput, TerminalContext } from "./opencode2-types.ts"
import type { Terminal } from "./terminal.ts"
import { PROGRESS_LAYOUT, renderLines } from "./view.ts"
import { loadRepositoryStatuses, type VisibleSession, watchStatus } from "./watch-status.ts"
import { bindCancelKey } from "./workarounds/cancel-key.ts"
import { continueNewestSession } from "./workarounds/continue-session.ts"
import { createEffect, createSignal } from "./workarounds/solid-modules.ts"

function findRootSession({ data }: TerminalContext, { sessionID }: SlotInput): VisibleSession | undefined {
  const session = sessionID ? data.session.get(data.session.root(sessionID)) : undefined
  return session && { id: session.id, directory: session.location.directory }
}

function createTerminal(context: TerminalContext): Terminal {
  const { client, data, keymap, ui } = context
  return {
    getPalette() {
      const { base, muted, feedback } = context.theme.text
      const { success, error, info, warning } = feedback
      return { plain: base, muted, added: success.base, removed: error.base, busy: info.base, warning: warning.base }
    },
    getRowCount: () => context.renderer.height,
    getVisibleSession: () => findRootSession(context, ui.router.current()),
    isBusy: (hostSessionId) => keymap.mode.current() !== "base" || data.session.status(hostSessionId) === "running",
    showDialog(render) {
      ui.dialog.show(render)
      ui.dialog.set({ size: "xlarge" })
    },
    pickOption: (title, options) => ui.dialog.select({ title, options }),
    sendCommand: (sessionID, name, text) => client.session.command({ sessionID, name, text }),
  }
}

/**
 * Shows the session's status in opencode 2's sidebar and around its prompt, shows warnings as toasts, and opens
 * Codeforge's dialogs. Returns a cleanup function.
 */
export function mountOpencode2Sidebar(context: TerminalContext): () => void {
  const { data, keymap, ui } = context
  const terminal = createTerminal(context)
  const dialogs = new Dialogs(terminal)
  /** The progress of a turn, such as the checks for an @reviewer. */
  const [getTurnProgress, setTurnProgress] = createSignal<Notification>()

  function createSlotRenderer(formatStatus: (status: DisplayStatus) => Line[]) {
    return (input: SlotInput) => {
      const getStatus = watchStatus(() => findRootSession(context, input))
      return renderLines(() => formatStatus(getStatus()), terminal.getPalette)
    }
  }

  function formatTurnProgress(): Line[] {
    const progress = getTurnProgress()
    if (!progress?.text || progress.hostSessionId !== terminal.getVisibleSession()?.id) return []
    return [createLine(`● ${toSingleLine(progress.text)}`, "busy")]
  }

  function cancelMerge(): void {
    const session = terminal.getVisibleSession()
    if (session) terminal.sendCommand(session.id, "merge", "--cancel").catch(logAndIgnore("cancel a merge"))
  }

  function renderProgress(input: SlotInput): object {
    const getStatus = watchStatus(terminal.getVisibleSession, (session, status) =>
      dialogs.handleStatus(session, status),
    )
    const isMerging = () => formatMergeProgress(getStatus()).length > 0
    // In a subagent's view, Esc returns to the parent.
    bindCancelKey(keymap, () => isMerging() && input.sessionID === terminal.getVisibleSession()?.id, cancelMerge)
    createEffect(() => {
      const progress = getTurnProgress()
      if (progress && (isMerging() || data.session.status(progress.hostSessionId) === "idle"))
        setTurnProgress(undefined)
    })
    const getLines = () => [...formatMergeProgress(getStatus()), ...formatTurnProgress()]
    return renderLines(getLines, terminal.getPalette, PROGRESS_LAYOUT)
  }

  function renderRepositorySummary(): object {
    const getStatuses = loadRepositoryStatuses(data.location.default().directory)
    return renderLines(() => formatRepositorySummary(getStatuses()), terminal.getPalette)
  }

  function handleNotification(notification: Notification): void {
    // The background service sends each notification to every terminal.
    if (terminal.getVisibleSession()?.id !== data.session.root(notification.hostSessionId)) return
    if (notification.level === "progress") setTurnProgress(notification)
    else
      ui.toast.show({
        title: "Codeforge",
        message: notification.text,
        variant: "warning",
        duration: WARNING_DURATION_MS,
      })
  }

  ui.slot({ append: "sidebar.content", render: createSlotRenderer(formatSidebar) })
  ui.slot({ append: "prompt.footer.status", render: createSlotRenderer(formatSummary) })
  ui.slot({ append: "session.composer.top", render: renderProgress })
  ui.slot({ append: "home.footer.status", render: renderRepositorySummary })
  // opencode mounts the plugin again whenever it reloads its plugins.
  getOrCreateSingleton("continue", () => continueNewestSession(context).catch(logAndIgnore("continue a session")))
  const subscriptions = [
    data.on("rpc.codeforge.notification", (event) => handleNotification(event.data)),
    data.on("rpc.codeforge.command", (event) => dialogs.handleCommand(event.data)),
  ]
  return () => {
    for (const unsubscribe of subscriptions) unsubscribe()
  }
}
