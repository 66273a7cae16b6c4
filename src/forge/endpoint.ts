import { CodeforgeError } from "../util/index.ts"
import type { ForgeKind } from "./forge.ts"
import { findRemoteLocation, type RemoteLocation } from "./remote-url.ts"
import type { ForgeRemotes } from "./remotes.ts"

/** Where a repository is hosted. URLs have no trailing slash. */
export interface ForgeEndpoint {
  readonly kind: ForgeKind
  /** The root of the forge's web interface. */
  readonly webUrl: string
  readonly apiUrl: string
  /** The repository of pull requests: `owner/name`, or on GitLab also `group/subgroup/name`. */
  readonly repository: string
  /** The repository that branches are pushed to, if that is another one. */
  readonly fork?: string
  /** The environment variables whose token may be sent to `apiUrl`, in order of precedence. */
  readonly tokenVariables: readonly string[]
}

const FORGE_KINDS: readonly ForgeKind[] = ["github", "gitlab", "gitea"]
const GITHUB_CLOUD_HOST = /(^|\.)(github|ghe)\.com$/
const PUBLIC_HOSTS: Readonly<Record<ForgeKind, RegExp>> = {
  github: GITHUB_CLOUD_HOST,
  gitlab: /^gitlab\.com$/,
  gitea: /^(gitea\.com|codeberg\.org)$/,
}
const API_PATHS: Readonly<Record<ForgeKind, string>> = { github: "/api/v3", gitlab: "/api/v4", gitea: "/api/v1" }

/** The environment variables that name a self-hosted server, in order of precedence. */
export const HOST_VARIABLES: Readonly<Record<ForgeKind, readonly string[]>> = {
  github: ["GH_HOST"],
  gitlab: ["GITLAB_HOST", "GITLAB_URI", "GL_HOST", "CI_SERVER_URL"],
  gitea: ["GITEA_SERVER_URL", "GITEA_INSTANCE_URL"],
}

/** The environment variables that hold a token, in order of precedence. `enterprise` is GitHub Enterprise Server. */
export const TOKEN_VARIABLES = {
  github: ["GH_TOKEN", "GITHUB_TOKEN"],
  enterprise: ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"],
  gitlab: ["GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN"],
  gitea: ["GITEA_TOKEN", "GITEA_SERVER_TOKEN"],
} as const

function readUrlVariable(name: string): URL | undefined {
  const value = process.env[name]?.trim()
  if (!value) return undefined
  const url = value.includes("://") ? value : `https://${value}`
  if (URL.canParse(url)) return new URL(url)
  throw new CodeforgeError("FORGE_URL_INVALID", `${name} is not a valid URL.`, {
    hint: "Set it to a URL such as https://git.example.com.",
  })
}

/** Returns the server that `HOST_VARIABLES` name for `kind`, if any. */
function getConfiguredServer(kind: ForgeKind): URL | undefined {
  return HOST_VARIABLES[kind].map(readUrlVariable).find(Boolean)
}

function formatBaseUrl(url: URL): string {
  return `${url.origin}${url.pathname}`.replace(/\/$/, "")
}

function detectForgeKind(hostname: string, configuredKind: ForgeKind | undefined): ForgeKind | undefined {
  return (
    FORGE_KINDS.find((kind) => PUBLIC_HOSTS[kind].test(hostname)) ??
    FORGE_KINDS.find((kind) => getConfiguredServer(kind)?.hostname === hostname) ??
    configuredKind ??
    FORGE_KINDS.find((kind) => hostname.split(/[.-]/).includes(kind))
  )
}

/** Returns the variables that hold the token of the server that `HOST_VARIABLES` name for `kind`. */
export function getServerTokenVariables(kind: ForgeKind): readonly string[] {
  return TOKEN_VARIABLES[kind === "github" ? "enterprise" : kind]
}

/**
 * Returns the variables whose token may be sent to `hostname`. A token variable does not name its host, so it applies
 * only to the server in `HOST_VARIABLES` or, if that is unset, to a host for which `isDefaultHost` is true.
 * The remote URL alone is not trusted, because a submodule's URL comes from a committed file.
 */
function getAllowedTokenVariables(kind: ForgeKind, hostname: string, isDefaultHost: boolean): readonly string[] {
  if (GITHUB_CLOUD_HOST.test(hostname)) return TOKEN_VARIABLES.github
  const configuredServer = getConfiguredServer(kind)
  const isTrusted = configuredServer ? configuredServer.hostname === hostname : isDefaultHost
  return isTrusted ? getServerTokenVariables(kind) : []
}

function isSameRepository(first: string, second: string): boolean {
  return first.toLowerCase() === second.toLowerCase()
}

function getRepositoryFields(repository: string, pushRepository: string): Pick<ForgeEndpoint, "repository" | "fork"> {
  return { repository, fork: isSameRepository(repository, pushRepository) ? undefined : pushRepository }
}

/** The paths of the repository of pull requests and of the one that receives pushes, as `RemoteLocation.path`. */
interface RepositoryPaths {
  readonly base: string
  readonly push: string
}

/** `location` is that of the push remote's fetch URL. */
function createEndpointFromRemote(location: RemoteLocation, paths: RepositoryPaths, kind: ForgeKind): ForgeEndpoint {
  const { serverUrl, path } = location
  const configuredServer = getConfiguredServer(kind)
  // Only GitLab nests groups. On other forges, the segments before `owner/name` are the server's base path.
  const basePath = kind === "gitlab" ? "" : path.split("/").slice(0, -2).join("/")
  const rootUrl =
    configuredServer?.hostname === serverUrl.hostname ? configuredServer : new URL(`${serverUrl.origin}/${basePath}`)
  const { hostname, pathname } = rootUrl
  const pathPrefix = `${pathname.replace(/\/$/, "")}/`.slice(1)
  const removePrefix = (text: string): string => (text.startsWith(pathPrefix) ? text.slice(pathPrefix.length) : text)
  return {
    kind,
    webUrl: formatBaseUrl(rootUrl),
    apiUrl: GITHUB_CLOUD_HOST.test(hostname) ? `https://api.${hostname}` : formatBaseUrl(rootUrl) + API_PATHS[kind],
    ...getRepositoryFields(removePrefix(paths.base), removePrefix(paths.push)),
    tokenVariables: getAllowedTokenVariables(kind, hostname, PUBLIC_HOSTS[kind].test(hostname)),
  }
}

/** `url` is the value of `GITHUB_API_URL`, which Gitea's CI runners set too. */
function createEndpointFromApiUrl(url: URL, repository: string, pushRepository: string): ForgeEndpoint {
  const apiUrl = formatBaseUrl(url)
  const kind = apiUrl.endsWith(API_PATHS.gitea) ? "gitea" : "github"
  return {
    kind,
    webUrl: GITHUB_CLOUD_HOST.test(url.hostname) ? apiUrl.replace("//api.", "//") : apiUrl.replace(/\/api\/v\d$/, ""),
    apiUrl,
    ...getRepositoryFields(repository, pushRepository),
    tokenVariables: [...getAllowedTokenVariables(kind, url.hostname, true), ...TOKEN_VARIABLES.github],
  }
}

function getOwnerAndName(path: string): string {
  return path.split("/").slice(-2).join("/")
}

/** Returns the endpoint for a push remote at `location`. */
function resolveServerEndpoint(
  location: RemoteLocation,
  paths: RepositoryPaths,
  configuredKind: ForgeKind | undefined,
): ForgeEndpoint {
  const { hostname } = location.serverUrl
  const kind = detectForgeKind(hostname, configuredKind)
  const apiUrl = readUrlVariable("GITHUB_API_URL")
  const namedRepository = process.env.GITHUB_REPOSITORY?.trim()
  const repositories = [getOwnerAndName(paths.base), getOwnerAndName(paths.push)] as const
  const isOnOtherForge = kind === "gitlab" || PUBLIC_HOSTS.gitea.test(hostname)
  // Codespaces and CI runners set both variables for every process, also for those in a clone of another repository.
  const isOtherRepository =
    namedRepository && (isOnOtherForge || !repositories.some((name) => isSameRepository(name, namedRepository)))
  if (apiUrl && (!isOtherRepository || apiUrl.hostname === hostname)) {
    return createEndpointFromApiUrl(apiUrl, ...repositories)
  }
  if (kind) return createEndpointFromRemote(location, paths, kind)
  if (apiUrl && namedRepository) return createEndpointFromApiUrl(apiUrl, namedRepository, namedRepository)
  throw new CodeforgeError("FORGE_NOT_DETECTED", `Cannot tell which forge runs on ${hostname}.`, {
    hint: "Name it in GH_HOST, GITLAB_HOST or GITEA_SERVER_URL, or set `forge` in .codeforge/merge-loop.json.",
  })
}

/**
 * Determines where the repository is hosted, from its remotes and the environment. Sends no request.
 * `configuredKind` (the `forge` setting) comes from a committed file, so it only selects the API of an unknown host.
 */
export async function resolveForgeEndpoint(
  { push, base, pushRepository }: ForgeRemotes,
  configuredKind: ForgeKind | undefined,
): Promise<ForgeEndpoint> {
  const location = await findRemoteLocation(push?.urls ?? [])
  if (location) {
    const paths = { base: base?.path ?? location.path, push: pushRepository?.path ?? location.path }
    return resolveServerEndpoint(location, paths, configuredKind)
  }
  const repository = process.env.GITHUB_REPOSITORY?.trim()
  const apiUrl = readUrlVariable("GITHUB_API_URL") ?? new URL("https://api.github.com")
  if (repository) return createEndpointFromApiUrl(apiUrl, repository, repository)
  throw new CodeforgeError(
    "FORGE_NOT_DETECTED",
    push ? `The remote ${push.name} does not point at a forge.` : "This repository has no remote called origin.",
    { hint: "Point origin at the repository on its forge, or set GITHUB_REPOSITORY." },
  )
}
