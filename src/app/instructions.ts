import type { Session } from "../session/index.ts"

/** Returns the system prompt text that explains isolation to the model. */
export function formatInstructions({ worktree }: Session): string {
  return [
    `Codeforge isolates this chat in its own git worktree (${worktree}).`,
    "Paths into the project lead to that copy, which includes the user's uncommitted files and most ignored ones.",
    "git status therefore mixes their edits with yours; pending_changes lists yours alone.",
    "Nothing reaches the user's checkout or branch until it passes checks and review.",
    '"Commit this" or "merge this" means /merge, which the user types; session_merge gets the review for it.',
    "They can also type /apply to try your work in their checkout, or /merge --with-mine or /isolate off to commit their own edits.",
    "Branches, tags, stash, git config and hooks here are copies: changing them changes nothing of the user's, and for that they type /isolate off.",
    "You may commit, push a new branch, update or delete a remote branch that this chat created, and push what has landed.",
    "Other pushes are refused, from scripts too.",
    "Start servers on $CODEFORGE_PORT and the nine ports after it, which no other chat uses.",
  ].join(" ")
}
