import { createForge, findForgeRemotes, ignoreNotFound, resolveForgeEndpoint, resolveToken } from "../../forge/index.ts"
import type { Repository } from "../../session/index.ts"
import { readSettingsIfValid } from "../../storage/index.ts"
import { CodeforgeError } from "../../util/index.ts"
import { createOk, createWarning, type Diagnosis } from "./diagnosis.ts"

/** Checks that the forge accepts the user's token, with one read request. */
export async function diagnoseForge({ checkout }: Repository): Promise<Diagnosis> {
  const remotes = await findForgeRemotes(checkout)
  if (!remotes.push && !process.env.GITHUB_REPOSITORY) return createOk("No remote; only pull requests need one.")
  const kind = readSettingsIfValid(checkout)?.forge
  try {
    const endpoint = await resolveForgeEndpoint(remotes, kind)
    const token = await resolveToken(endpoint)
    const forge = createForge(remotes, endpoint, token)
    // Any read request detects an expired token, whether or not this pull request exists.
    await forge.getPullRequest(1).catch(ignoreNotFound)
    return createOk(`${endpoint.webUrl} accepts the token from ${token.source}, for ${endpoint.repository}.`)
  } catch (error) {
    if (!(error instanceof CodeforgeError)) throw error
    return createWarning(`${error.summary} Only pull requests need it.`, error.hint, error.details)
  }
}
