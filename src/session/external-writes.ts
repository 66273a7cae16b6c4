// Without the sandbox, detects what a session's command wrote to the user's checkout or branch, and keeps what it
// overwrote.
import { diffCommits, diffTrees, getBranchTip, listCommits, type Snapshot, snapshotCheckout } from "../git/index.ts"
import {
  type DiffEntry,
  formatError,
  formatFileVersion,
  formatMessage,
  getPaths,
  logError,
  type ObjectId,
} from "../util/index.ts"
import { createBackupRefs, formatShowCommand } from "./backup-refs.ts"
import { Session } from "./session.ts"

interface CheckoutState extends Pick<Snapshot, "tree" | "head"> {
  readonly targetTip: ObjectId | undefined
}

async function readCheckoutState({ checkout }: Session, target: string | undefined): Promise<CheckoutState> {
  const { tree, head, branch } = await snapshotCheckout(checkout)
  const targetTip = target && target !== branch ? await getBranchTip(checkout, target) : head
  return { tree, head, targetTip }
}

/** Whether the commits from `from` to `to` end in a landing. */
async function isLanding(checkout: string, from: ObjectId | undefined, to: ObjectId | undefined): Promise<boolean> {
  if (!to || to === from) return false
  const [tip] = await listCommits(checkout, from ? `${from}..${to}` : to, 1)
  return tip?.trailers.some((trailer) => trailer.startsWith("Codeforge-Change:")) === true
}

function formatPathVersion({ path, after }: DiffEntry): string {
  return `${path}\0${formatFileVersion(after)}`
}

/** Returns the file versions, as `formatPathVersion` gives them, that a landing or an apply wrote to the checkout. */
async function listLandedVersions(session: Session, before: CheckoutState, after: CheckoutState): Promise<string[]> {
  const { checkout, repository } = session
  const appliedVersions = Session.listAll(repository).flatMap(({ state }) =>
    Object.entries(state.change.includedUncommittedPaths).map(([path, { version }]) => `${path}\0${version}`),
  )
  if (!(await isLanding(checkout, before.head, after.head))) return appliedVersions
  return [...appliedVersions, ...(await diffCommits(checkout, before.head, after.head)).map(formatPathVersion)]
}

/** Returns the paths that differ between `before` and `after`, except those that a landing or an apply explains. */
async function listWrittenPaths(session: Session, before: CheckoutState, after: CheckoutState): Promise<string[]> {
  if (before.tree === after.tree) return []
  const landedVersions = new Set(await listLandedVersions(session, before, after))
  const entries = await diffTrees(session.checkout, before.tree, after.tree)
  return getPaths(entries.filter((entry) => !landedVersions.has(formatPathVersion(entry))))
}

/**
 * Records the state of the checkout before `commandName` runs. Returns a function to call afterwards, which never
 * rejects. If the checkout or the target branch has changed, it backs up the earlier files, and audits and returns a
 * notice.
 */
export async function watchCheckout(session: Session, commandName: string): Promise<() => Promise<string | undefined>> {
  const { target } = session.state.change
  const before = await readCheckoutState(session, target)

  async function detectWrites(): Promise<string | undefined> {
    const after = await readCheckoutState(session, target)
    const details = await listWrittenPaths(session, before, after)
    const from = before.targetTip
    const to = after.targetTip
    if (from !== to && !(await isLanding(session.checkout, from, to))) {
      details.unshift(`${target ?? "HEAD"} moved from ${from?.slice(0, 12)} to ${to?.slice(0, 12)}`)
    }
    if (details.length === 0) return undefined

    await createBackupRefs(session, { tree: before.tree })
    const notice = formatMessage(
      `The checkout changed while ${commandName} ran:`,
      details,
      `If the user made these changes, no action is needed. Otherwise the command bypassed the gate: tell the user, and revert nothing. To see a file's previous content: ${formatShowCommand(session.checkout, before.tree)}`,
    )
    session.recordAuditEvent("external-write", notice)
    return notice
  }
  return () =>
    detectWrites().catch((error) => {
      logError("detect writes to the checkout", error)
      return formatError(error)
    })
}
