// Chooses the remote that receives a pull request's branch, and the repository that receives the pull request.
import { type ConfigEntry, listConfigEntries, listRemotes, type Remote } from "../git/index.ts"
import { findRemoteLocation } from "./remote-url.ts"

/** A repository on the same host as the push remote. */
export interface HostedRepository {
  /** As `RemoteLocation.path`. */
  readonly path: string
  /** A remote's name or, if no remote fetches from the repository, a URL without a password. */
  readonly remote: string
}

export interface ForgeRemotes {
  /** Missing if the repository has no remote, or several of which none is `origin` or `remote.pushDefault`. */
  readonly push?: Remote
  /** The repository that pull requests belong to. Missing if no remote is on a server. */
  readonly base?: HostedRepository
  /** The repository that `push` pushes to, if it fetches from another one. */
  readonly pushRepository?: HostedRepository
}

/** The keys under `remote.<name>` in which gh and glab store their default repository. */
const DEFAULT_REPOSITORY_KEYS = ["gh-resolved", "glab-resolved-base", "glab-resolved"]

function getConfigValues(config: readonly ConfigEntry[], key: string): string[] {
  return config.filter((entry) => entry.key === key).map(({ value }) => value ?? "")
}

/** Returns "base" if `remote` is the default repository, the path of another repository that is, or `undefined`. */
function getDefaultRepository(config: readonly ConfigEntry[], { name }: Remote): string | undefined {
  const values = DEFAULT_REPOSITORY_KEYS.flatMap((key) => getConfigValues(config, `remote.${name}.${key}`))
  // glab stores a path as "base:<path>", and uses "head" and "head:<path>" for the fork.
  return values.map((value) => value.replace(/^base:/, "")).find((value) => /^base$|^[^:]+\/[^:]+$/.test(value))
}

function removeHttpCredentials(url: string): string {
  return url.replace(/^(https?:\/\/)[^/]*@/, "$1")
}

/** Returns the URL of the repository at `newPath`, given the `url` of the one at `path` on the same server. */
function replaceRepositoryPath(url: string, path: string, newPath: string): string {
  const pathIndex = url.lastIndexOf(path)
  return removeHttpCredentials(url.slice(0, pathIndex)) + newPath + url.slice(pathIndex + path.length)
}

/** Returns the first push URL's repository on the host that `remote` fetches from, unless it pushes to its own too. */
async function findPushRepository({ urls, pushUrls }: Remote): Promise<HostedRepository | undefined> {
  if (pushUrls.some((url) => urls.includes(url))) return undefined
  const fetchLocation = await findRemoteLocation(urls)
  let repository: HostedRepository | undefined
  for (const url of new Set(pushUrls)) {
    const location = await findRemoteLocation([url])
    if (!location || location.serverUrl.hostname !== fetchLocation?.serverUrl.hostname) continue
    if (location.path.toLowerCase() === fetchLocation.path.toLowerCase()) return undefined
    repository ??= { path: location.path, remote: removeHttpCredentials(url) }
  }
  return repository
}

/** Returns the first of `candidates` that is on the host of `push`, or the default repository that it names. */
async function findBaseRepository(
  push: Remote,
  candidates: readonly Remote[],
  config: readonly ConfigEntry[],
): Promise<HostedRepository | undefined> {
  const pushLocation = await findRemoteLocation(push.urls)
  if (!pushLocation) return undefined
  for (const remote of candidates) {
    const location = remote === push ? pushLocation : await findRemoteLocation(remote.urls)
    if (location?.serverUrl.hostname !== pushLocation.serverUrl.hostname) continue
    const path = getDefaultRepository(config, remote) ?? "base"
    const url = remote.urls.findLast((candidate) => candidate.includes(location.path))
    if (path === "base" || !url) return { path: location.path, remote: remote.name }
    return { path, remote: replaceRepositoryPath(url, location.path, path) }
  }
  return undefined
}

/**
 * Reads the remotes of `checkout`. Branches are pushed to `remote.pushDefault`, `origin` or the only remote. Pull
 * requests belong to the default repository of gh or glab, or else to `upstream`, `origin` or the push remote.
 */
export async function findForgeRemotes(checkout: string): Promise<ForgeRemotes> {
  const [remotes, config] = await Promise.all([listRemotes(checkout), listConfigEntries(checkout)])
  const selectRemotes = (...names: (string | undefined)[]): Remote[] =>
    names.flatMap((name) => remotes.filter((remote) => remote.name === name))
  const pushDefault = getConfigValues(config, "remote.pushdefault").at(-1)
  const [push] = remotes.length === 1 ? remotes : selectRemotes(pushDefault, "origin")
  if (!push) return {}
  const defaultRemotes = remotes.filter((remote) => getDefaultRepository(config, remote))
  const candidates = [...defaultRemotes, ...selectRemotes("upstream", "origin"), push]
  const base = await findBaseRepository(push, candidates, config)
  return { push, base, pushRepository: await findPushRepository(push) }
}
