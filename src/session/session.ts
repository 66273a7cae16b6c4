import { isAbsolute, join, relative, sep } from "node:path"
import { z } from "zod"
import { CODEFORGE_REF_PREFIX, getSessionGitDir } from "../git/index.ts"
import {
  type AuditEvent,
  CachedRecord,
  hasLockOwnerExited,
  isIsolationDisabledByEnvironment,
  isLocked,
  JsonStore,
  openAuditLog,
  readSettingsIfValid,
  upgradeSessionStateIfFormat1,
  waitUntilUnlocked,
  withLock,
} from "../storage/index.ts"
import { CodeforgeError, computeSha256, isWithin } from "../util/index.ts"
import { isRepositoryCheckout, prepareStorage, type Repository } from "./repository.ts"
import { type SessionRevisions, type SessionState, sessionStateSchema } from "./state.ts"
import { applyPatches, createActivityPatch, type StatePatch } from "./state-patch.ts"

declare const lockHeld: unique symbol

/**
 * A session whose lock the caller holds. Only `Session.withLock` creates one, and it must not outlive that call.
 * Every function that changes the worktree, the session's refs or its revisions requires one.
 */
export type LockedSession = Session & { readonly [lockHeld]: true }

/** Returns the short id that names a host session's worktree, branch and refs. */
export function deriveSessionId(hostSessionId: string): string {
  return computeSha256(hostSessionId).slice(0, 8)
}

const storedStateSchema = z.preprocess(upgradeSessionStateIfFormat1, sessionStateSchema)

function openSessionStore({ stateDirectory }: Repository): JsonStore<SessionState> {
  return new JsonStore(join(stateDirectory, "sessions"), storedStateSchema, { mirrored: true })
}

/** The paths, stored state and lock of one top-level host session. Constructing it creates nothing on disk. */
export class Session {
  readonly id: string
  /** The real path of the session's worktree. */
  readonly worktree: string
  /** The worktree's private git directory, which holds its HEAD, index, refs, stash, configuration and hooks. */
  readonly gitDir: string
  /** The path of the symlink to `worktree` that lies inside the checkout. */
  readonly symlinkPath: string
  readonly branch: string
  /** The prefix of the object store's refs that protect the session's objects from garbage collection. */
  readonly refPrefix: string
  private readonly lockPath: string
  private readonly storedState: CachedRecord<SessionState>

  constructor(
    readonly repository: Repository,
    readonly hostSessionId: string,
  ) {
    this.id = deriveSessionId(hostSessionId)
    this.worktree = join(repository.worktreesDirectory, this.id)
    this.gitDir = getSessionGitDir(repository.gitCommonDir, this.id)
    this.symlinkPath = join(repository.symlinkDirectory, this.id)
    this.branch = `codeforge/${this.id}`
    this.refPrefix = `${CODEFORGE_REF_PREFIX}/${this.id}`
    this.lockPath = join(repository.stateDirectory, "locks", this.id)
    this.storedState = new CachedRecord(openSessionStore(repository), this.id, () => this.createInitialState())
  }

  /** Returns every stored session whose state is readable. */
  static listAll(repository: Repository): Session[] {
    const states = openSessionStore(repository).readAll()
    return states.map(({ identity }) => new Session(repository, identity.hostSessionId))
  }

  /** Returns the id of every stored session, including those whose state is unreadable. */
  static listIds(repository: Repository): string[] {
    return openSessionStore(repository).listKeys()
  }

  /** Returns the stored session with this `id`, if any. Throws if its state is unreadable. */
  static load(repository: Repository, id: string): Session | undefined {
    const state = openSessionStore(repository).read(id)
    return state && new Session(repository, state.identity.hostSessionId)
  }

  /** A snapshot of the state that is on disk now, whichever process wrote it. Later updates do not change it. */
  get state(): SessionState {
    return this.storedState.read()
  }

  /** Whether any state has been stored. */
  get exists(): boolean {
    return this.storedState.exists()
  }

  /** The checkout in which the session began or, if the repository no longer has it, that of this process. */
  get checkout(): string {
    const { checkout } = this.state.identity
    const isCurrent = checkout === this.repository.checkout || isRepositoryCheckout(this.repository, checkout)
    return isCurrent ? checkout : this.repository.checkout
  }

  /** The stored revisions. Throws if the session has never had a worktree. */
  get revisions(): SessionRevisions {
    const { revisions } = this.state
    if (!revisions) throw new Error(`Session ${this.id} has no revisions, because it has never had a worktree.`)
    return revisions
  }

  /** Whether the session had a change when its worktree was last captured. */
  get hasChange(): boolean {
    const { revisions, change } = this.state
    if (!revisions) return false
    if (change.excluded) return true
    return revisions.workTree !== revisions.baseTree || Object.keys(change.includedUncommittedPaths).length > 0
  }

  /** Whether any process holds the session's lock. */
  get isLocked(): boolean {
    return isLocked(this.lockPath)
  }

  /** Whether a merge is running. A merge holds the lock throughout, so a stage left by a crash does not count. */
  get isMerging(): boolean {
    return this.state.merge.stage !== undefined && this.isLocked && !hasLockOwnerExited(this.lockPath)
  }

  /** Converts a path in the checkout, the worktree or its symlink to one relative to the project's root. */
  toProjectPath(path: string): string {
    const roots = isAbsolute(path) ? [this.symlinkPath, this.worktree, this.checkout] : []
    const root = roots.find((directory) => isWithin(directory, path))
    return root ? relative(root, path).replaceAll(sep, "/") : path.replace(/^\.\//, "")
  }

  /** Calls `run` while holding the session's cross-process lock. Not reentrant. Throws while a merge is running. */
  async withLock<T>(run: (session: LockedSession) => Promise<T>): Promise<T> {
    if (this.isMerging) {
      throw new CodeforgeError(
        "MERGE_RUNNING",
        `A merge of this chat's change is running (${this.state.merge.stage}).`,
        {
          hint: "Wait for it to end, or stop it with /merge --cancel.",
        },
      )
    }
    // The store may not have existed when the repository was opened.
    await prepareStorage(this.repository)
    return withLock(this.lockPath, () => {
      // A stage that is set now was left by a merge that crashed.
      this.update({ merge: { stage: undefined } })
      return run(this as Session as LockedSession)
    })
  }

  waitUntilUnlocked(): Promise<void> {
    return waitUntilUnlocked(this.lockPath)
  }

  /**
   * Applies `patches` in one atomic write, or in none if they change nothing. A module patches only the parts that it
   * owns. A patch that adds an object id must go through `saveState`, which protects the object from `git gc`.
   */
  update(...patches: readonly StatePatch[]): void {
    this.storedState.update((state) => applyPatches(state, ...patches))
  }

  /** Marks the session as used now, which postpones the eviction of its worktree. */
  recordActivity(): void {
    this.update(createActivityPatch())
  }

  setTitle(title: string): void {
    this.update({ identity: { title } })
  }

  /** Also drops the undo checkpoints, which describe either the worktree or the checkout. */
  setIsolated(isolated: boolean): void {
    this.update({ identity: { isolated }, undo: { checkpoints: [], undoneCount: 0 } })
  }

  /** Records whether the host session's working directory is in the worktree, and whether at its root. */
  setHostCwd(isHostCwd: boolean, isAtRoot = false): void {
    this.update({ worktree: { isHostCwd, isHostCwdAtRoot: isHostCwd ? isAtRoot : undefined } })
  }

  /** Associates the current change with a plan. */
  setPlanId(planId: string): void {
    this.update({ change: { planId } })
  }

  deleteState(this: LockedSession): void {
    this.storedState.remove()
  }

  recordAuditEvent(event: AuditEvent["event"], summary: string, details: Partial<AuditEvent> = {}): void {
    const timestamp = new Date().toISOString()
    openAuditLog(this.repository.stateDirectory).append({ timestamp, sessionId: this.id, event, summary, ...details })
  }

  private createInitialState(): SessionState {
    const { checkout } = this.repository
    // While the settings are invalid this is `undefined`, so the default applies and isolation stays on.
    const isolated = !isIsolationDisabledByEnvironment() && readSettingsIfValid(checkout)?.isolation
    return sessionStateSchema.parse({
      identity: { id: this.id, hostSessionId: this.hostSessionId, checkout, isolated },
    })
  }
}
