import { findRepositoryLayout } from "../git/index.ts"
import { openRepository, type Repository } from "../session/index.ts"
import { CodeforgeError } from "../util/index.ts"

function createNotARepositoryError(directory: string): CodeforgeError {
  return new CodeforgeError("NOT_A_REPOSITORY", `${directory} is not in a git repository.`, {
    hint: "Run codeforge inside your project.",
  })
}

/** Returns the user's repository, whether `directory` is in their checkout or in a session's worktree. */
export async function getRepository(directory: string): Promise<Repository> {
  const repository = await openRepository(directory)
  if (!repository) throw createNotARepositoryError(directory)
  return repository
}

/** Returns the root of the working tree that contains `directory`, which may be a session's worktree. */
export async function getWorkingTreeRoot(directory: string): Promise<string> {
  const layout = await findRepositoryLayout(directory)
  if (!layout?.checkout) throw createNotARepositoryError(directory)
  return layout.checkout
}
