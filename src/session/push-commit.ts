import { getLfsStorage, type PushOptions, pushCommit } from "../git/index.ts"
import { runSessionCommand } from "./sandbox.ts"
import type { Session } from "./session.ts"

/** Pushes a commit from the session's worktree, with the user's pre-push hook in the sandbox. */
export function pushSessionCommit(session: Session, push: PushOptions): Promise<void> {
  // An upload writes temporary files there.
  const writableDirectories = [getLfsStorage(session.worktree)]
  return pushCommit(session.worktree, push, (options, run) =>
    runSessionCommand(session, { ...options, writableDirectories }, run),
  )
}
