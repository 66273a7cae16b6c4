import { basename, dirname, join } from "node:path"
import { CodeforgeError } from "../../util/index.ts"
import { getPathScope, listScopeRoots, type PathScope, splitPath } from "../paths.ts"
import { couldMatch, isKnown } from "../shell/mapped-text.ts"
import type { PolicyContext, RepositoryQueries } from "../types.ts"

/** Throws unless the agent may write in `scope`. `path` only appears in the error. */
function assertScopeWritable(scope: PathScope, path: string, context: PolicyContext): void {
  const details = [path]
  if (scope === "state") {
    throw new CodeforgeError("STATE_PROTECTED", "Refused: only Codeforge changes its stored state.", {
      hint: "Use session_merge or pending_changes to see or change the session's state.",
      details,
    })
  }
  if (scope === "other-session") {
    throw new CodeforgeError("OTHER_SESSION_PROTECTED", "Refused: this would change another session's files.", {
      hint: "Work on this chat's own files.",
      details,
    })
  }
  if (!context.session) return
  if (scope === "checkout") {
    throw new CodeforgeError("CHECKOUT_PROTECTED", "Refused: this would change the user's checkout.", {
      hint: `Change the copy in ${context.session.worktree} instead. The user lands it with /merge.`,
      details,
    })
  }
  if (scope === "git") {
    const summary = "Refused: this would change the user's git directory, or the worktree's .git file."
    throw new CodeforgeError("GIT_DIRECTORY_PROTECTED", summary, {
      hint: "Use your own git directory, which `git rev-parse --git-dir` prints, or ask the user to make this change.",
      details,
    })
  }
}

/** Throws unless the agent may write to the absolute `path`, after following symlinks. */
export function assertWriteAllowed(path: string, context: PolicyContext, queries: RepositoryQueries): void {
  const realPath = queries.resolveRealPath(path)
  assertScopeWritable(getPathScope(realPath, context), realPath, context)
}

/** Returns the entry that removing `path` deletes. A final symlink is followed only before `/`, `/.` or `/..`. */
function resolveRemovedEntry(path: string, queries: RepositoryQueries): string {
  if (/[\\/]\.{0,2}$/.test(path)) return queries.resolveRealPath(path)
  return join(queries.resolveRealPath(dirname(path)), basename(path))
}

/** Whether the glob with the segments `patterns` could match the directory with the segments `names`, or an ancestor. */
function couldMatchAncestor(patterns: readonly string[], names: readonly string[]): boolean {
  if (patterns.length > names.length) return false
  return patterns.every((pattern, index) => {
    const name = names[index] ?? ""
    if (pattern === name) return true
    // As in the shell, `*` does not match a leading dot.
    return couldMatch(pattern, name) && (!name.startsWith(".") || pattern.startsWith("."))
  })
}

/** Throws if removing the absolute `path`, which may be a glob, would delete a protected path or the worktree. */
export function assertRemovalAllowed(path: string, context: PolicyContext, queries: RepositoryQueries): void {
  const entry = resolveRemovedEntry(path, queries)
  assertScopeWritable(getPathScope(entry, context), entry, context)
  if (!isKnown(entry)) return
  const patterns = splitPath(entry)
  for (const { directory, scope, segments } of listScopeRoots(context).toReversed()) {
    if (!couldMatchAncestor(patterns, segments)) continue
    if (scope === "worktree") {
      throw new CodeforgeError("WORKTREE_PROTECTED", "Refused: this would remove the session's worktree.", {
        hint: "Remove individual files in it instead.",
        details: [entry],
      })
    }
    assertScopeWritable(scope, directory, context)
  }
}
