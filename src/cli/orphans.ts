import { basename, join } from "node:path"
import { CODEFORGE_REF_PREFIX, getObjectStore, listRefs, listSessionGitDirs } from "../git/index.ts"
import { formatStoreCommand, isSessionId, listDiscardedChanges, type Repository, Session } from "../session/index.ts"
import { listDirectory, lstatIfExists } from "../util/index.ts"

/** Returns the next step for the results of `findOrphans`. */
export function formatOrphanHint({ checkout }: Repository): string {
  const git = formatStoreCommand(checkout)
  return `Copy out what you need (\`${git} diff <ref>:base <ref>:work\` shows a ref's change), then delete each directory, and run \`${git} update-ref -d\` on each ref.`
}

/** Returns the paths of the session worktrees on disk that are not empty. */
export function listSessionWorktrees({ worktreesDirectory }: Repository): string[] {
  return listDirectory(worktreesDirectory)
    .filter(isSessionId)
    .map((name) => join(worktreesDirectory, name))
    .filter((directory) => listDirectory(directory).length > 0)
}

/** Returns the worktrees, git directories and refs that may hold work, but whose session state is missing or unreadable. */
export async function findOrphans(repository: Repository): Promise<string[]> {
  const sessions = Session.listAll(repository)
  const knownWorktrees = new Set(sessions.map(({ worktree }) => worktree))
  const knownIds = new Set([
    ...sessions.map(({ id }) => id),
    ...listDiscardedChanges(repository).map(({ name }) => name),
  ])
  const store = getObjectStore(repository.checkout)
  const retentionRefs = (lstatIfExists(store) ? await listRefs(store, CODEFORGE_REF_PREFIX) : []).filter((ref) =>
    ref.endsWith("/trees"),
  )
  return [
    ...listSessionWorktrees(repository).filter((directory) => !knownWorktrees.has(directory)),
    ...listSessionGitDirs(repository.gitCommonDir).filter((gitDir) => !knownIds.has(basename(gitDir))),
    ...retentionRefs.filter((ref) => !knownIds.has(ref.split("/").at(-2) ?? "")),
  ]
}
