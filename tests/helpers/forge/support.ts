import { vi } from "vitest"
import { HOST_VARIABLES, TOKEN_VARIABLES } from "../../../src/forge/endpoint.ts"

/** Extracts a comment's verdict with the regular expression that CI pipelines use. */
export const parseVerdict = (text) => /## Code Review Summary.*?###\s*Verdict:\s*(\w+)/is.exec(text)?.[1]

export const removeZeroWidthSpaces = (text) => text.replaceAll("\u200b", "")

/** Sets the environment variables in `values` and unsets all other forge variables, such as the developer's tokens. */
export function stubForgeVariables(values) {
  const names = [HOST_VARIABLES, TOKEN_VARIABLES].flatMap((table) => Object.values(table).flat())
  for (const name of [...names, "GITHUB_API_URL", "GITHUB_REPOSITORY"]) vi.stubEnv(name, undefined)
  for (const [name, value] of Object.entries(values)) vi.stubEnv(name, value)
}

/** Returns the error that `promise` rejects with. Throws if it resolves. */
export const captureError = (promise) =>
  promise.then(
    () => Promise.reject(new Error("Expected the promise to reject.")),
    (error) => error,
  )

/** Commits `files` on a new `branch` from main, checks out main again, and returns the commit's id. */
export function commitOnBranch(repo, branch, files) {
  repo.git("checkout", "-qb", branch, "main")
  repo.commit(files)
  repo.git("checkout", "-q", "main")
  return repo.git("rev-parse", branch)
}
