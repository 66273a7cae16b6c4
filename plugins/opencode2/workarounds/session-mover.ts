// Tested on opencode 2.2.5. `session.move` is queued: a busy session moves before its next step, and an idle session
// is woken to move, which also makes the model answer any message in its inbox.

import { mkdirSync } from "node:fs"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { listDirectory } from "../../../src/util/index.ts"
import { createSessionCache } from "../../shared/session-cache.ts"
import type { HostSessions } from "../host-sessions.ts"
import type { SessionInfo } from "../types.ts"
import { writeInheritedConfig } from "./inherited-config.ts"
import { hasSameProjectConfig } from "./project-config.ts"
import { isInProxyDirectory, writeProxyDirectory } from "./proxy-directory.ts"

const PLUGIN_LOAD_TIMEOUT_MS = 10_000
const POLL_INTERVAL_MS = 10
const PLUGIN_NOT_LOADED_WARNING =
  "opencode did not load Codeforge in this chat's worktree, so the rest of this turn runs from the checkout. " +
  "An /undo of it also reverts the edits that you make meanwhile."

/**
 * Sets each isolated session's working directory to its worktree, or to that worktree's proxy directory while its
 * opencode config differs from the checkout's. There the policy rewrites the paths of its tool calls.
 */
export class SessionMover {
  /** The idle sessions that are being moved, each with its interrupt request if one was needed. */
  readonly #activeMoves = new Map<string, Promise<unknown> | undefined>()
  /** The destination of the last move that was queued for each busy session. */
  readonly #queuedDirectories = createSessionCache<string>()

  constructor(
    private readonly sessions: HostSessions,
    private readonly showWarning: (hostSessionId: string, text: string) => void,
  ) {}

  /**
   * Moves the session into `worktree` or its proxy directory, or to the checkout if `worktree` is undefined. Returns
   * false if opencode loads the plugin in neither, and the session is in the checkout instead.
   */
  async moveSession(hostSessionId: string, worktree: string | undefined): Promise<boolean> {
    if (worktree && (await this.#tryEnterWorktree(hostSessionId, worktree))) return true
    const isBusy = this.sessions.busySessionIds.has(hostSessionId)
    if (worktree && isBusy) this.showWarning(hostSessionId, PLUGIN_NOT_LOADED_WARNING)
    // In a directory without the plugin, the agent would run with no gate.
    await this.moveToCheckout(hostSessionId, this.sessions.checkout)
    return !worktree
  }

  /** Moves the session to `checkout`, which may be a different one of the user's working trees than this adapter's. */
  async moveToCheckout(hostSessionId: string, checkout: string): Promise<void> {
    const session = await this.sessions.fetchSession(hostSessionId)
    await this.#changeDirectory(hostSessionId, join(checkout, this.sessions.getSubdirectory(session)))
  }

  /**
   * Moves the session and its ancestors out of the worktree if its config differs. Call it after files may have
   * changed.
   */
  async enforceProjectConfig(hostSessionId: string): Promise<void> {
    const session = await this.sessions.fetchSession(hostSessionId)
    await this.#leaveIfConfigDiffers(session)
    if (session.parentID) await this.enforceProjectConfig(session.parentID)
  }

  /**
   * Checks the sessions in a directory from which opencode unloaded the plugin, since a config change can cause that.
   */
  async handlePluginUnload(directory: string): Promise<void> {
    if (!this.sessions.isInWorktree(directory)) return
    const { data: sessions } = await this.sessions.api.list({ directory })
    await Promise.all(sessions.map((session) => this.#leaveIfConfigDiffers(session)))
  }

  /** Interrupts a model request that a move has triggered. Returns whether the session is being moved. */
  async interruptIfMoving(sessionID: string): Promise<boolean> {
    if (!this.#activeMoves.has(sessionID)) return false
    const interruptRequest = this.sessions.api.interrupt({ sessionID, resume: true })
    this.#activeMoves.set(sessionID, interruptRequest)
    await interruptRequest
    return true
  }

  async #leaveIfConfigDiffers(session: SessionInfo): Promise<void> {
    const { directory } = session.location
    if (!this.sessions.isInWorktree(directory) || isInProxyDirectory(directory)) return
    const worktree = this.sessions.getWorktree(directory)
    if (hasSameProjectConfig(worktree, this.sessions.checkout, this.sessions.getSubdirectory(session))) return
    await this.moveSession(session.id, worktree)
  }

  /** Moves the session into `worktree` or its proxy directory, and returns whether the plugin is loaded there. */
  async #tryEnterWorktree(hostSessionId: string, worktree: string): Promise<boolean> {
    const { checkout } = this.sessions
    const subdirectory = this.sessions.getSubdirectory(await this.sessions.fetchSession(hostSessionId))
    writeInheritedConfig(checkout, worktree)
    const isUsable = listDirectory(worktree).length > 0 && hasSameProjectConfig(worktree, checkout, subdirectory)
    if (isUsable && (await this.#tryEnterDirectory(hostSessionId, join(worktree, subdirectory)))) return true
    return this.#tryEnterDirectory(hostSessionId, writeProxyDirectory({ checkout, worktree }, subdirectory))
  }

  /** Moves the session to `directory`, and returns whether opencode has loaded the plugin there. */
  async #tryEnterDirectory(hostSessionId: string, directory: string): Promise<boolean> {
    await this.#changeDirectory(hostSessionId, directory)
    // In a directory that is already open, opencode reloads a restored config asynchronously.
    const deadline = Date.now() + PLUGIN_LOAD_TIMEOUT_MS
    while (!this.sessions.isPluginLoaded(directory)) {
      if (Date.now() > deadline) return false
      await sleep(POLL_INTERVAL_MS)
    }
    return true
  }

  async #changeDirectory(sessionID: string, directory: string): Promise<void> {
    const { api, busySessionIds } = this.sessions
    const { location } = await this.sessions.fetchSession(sessionID)
    const isBusy = busySessionIds.has(sessionID)
    if (!isBusy) this.#queuedDirectories.delete(sessionID)
    if ((this.#queuedDirectories.get(sessionID) ?? location.directory) === directory) return
    // An empty or ignored directory of the checkout does not exist in the worktree.
    mkdirSync(directory, { recursive: true })
    if (isBusy) {
      this.#queuedDirectories.set(sessionID, directory)
      await api.move({ sessionID, directory })
      return
    }
    this.#activeMoves.set(sessionID, undefined)
    try {
      await api.move({ sessionID, directory })
      await api.wait({ sessionID })
      // If the session was interrupted, opencode performs the move in a second run.
      await this.#activeMoves.get(sessionID)
      await api.wait({ sessionID })
    } finally {
      this.#activeMoves.delete(sessionID)
    }
  }
}
