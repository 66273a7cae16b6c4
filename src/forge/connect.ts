import { type ForgeEndpoint, resolveForgeEndpoint } from "./endpoint.ts"
import type { Forge, ForgeKind } from "./forge.ts"
import { GiteaForge } from "./gitea.ts"
import { GitHubForge } from "./github.ts"
import { GitLabForge } from "./gitlab.ts"
import { type ForgeRemotes, findForgeRemotes } from "./remotes.ts"
import { resolveToken, type Token } from "./token.ts"

const FORGE_CLASSES = { github: GitHubForge, gitlab: GitLabForge, gitea: GiteaForge } as const

/** Returns a client for `endpoint`, which was resolved from `remotes`. */
export function createForge({ base, push }: ForgeRemotes, endpoint: ForgeEndpoint, token: Token): Forge {
  return new FORGE_CLASSES[endpoint.kind](base?.remote ?? push?.name ?? "origin", endpoint, token)
}

/**
 * Returns a client for the repository that the pull requests of `checkout` belong to. Sends no request to its API.
 * `configuredKind` is the `forge` setting. Throws if the forge or a token for it cannot be determined.
 */
export async function connectForge(checkout: string, configuredKind?: ForgeKind): Promise<Forge> {
  const remotes = await findForgeRemotes(checkout)
  const endpoint = await resolveForgeEndpoint(remotes, configuredKind)
  return createForge(remotes, endpoint, await resolveToken(endpoint))
}
