import gitUrlParse from "git-url-parse"
import { logInfo } from "../util/index.ts"
import { readCliOutput } from "./read-cli-output.ts"

/** A git remote's URL, without its credentials. */
export interface RemoteLocation {
  /** The origin of the web server that corresponds to the remote. */
  readonly serverUrl: URL
  /** The repository's path on the server, without `.git` and without leading or trailing slashes. */
  readonly path: string
}

/** Maps alternative host names of github.com and gitlab.com, such as ssh.github.com, to the canonical origin. */
function canonicalizeOrigin(origin: string): string {
  return origin.replace(/^\w+:\/\/(?:(?:www|ssh|altssh)\.)?(git(?:hub|lab)\.com)$/, "https://$1")
}

/**
 * Returns the web origin for `sshHost`. An alias in the user's SSH configuration is followed only to github.com or
 * gitlab.com, because other aliases often point at a tunnel that serves no API.
 */
async function resolveSshOrigin(sshHost: string): Promise<string> {
  const sshConfig = await readCliOutput("ssh", ["-G", "--", sshHost])
  const resolvedHost = /^hostname (\S+)/m.exec(sshConfig)?.[1] ?? sshHost
  const isPublicForge = /(^|\.)git(hub|lab)\.com$/.test(resolvedHost)
  return `https://${isPublicForge ? resolvedHost : sshHost}`
}

async function parseRemoteUrl(url: string): Promise<RemoteLocation | undefined> {
  // git accepts `host:path`, but git-url-parse requires `user@host:path`. A one-letter host is a Windows drive.
  const urlWithUser = url.replace(/^(?=[\w.-]{2,}:(?!\/\/))/, "git@")
  const { protocol, resource, pathname } = gitUrlParse(urlWithUser)
  const path = pathname.replace(/^\/|(\.git)?\/?$/g, "")
  if (!resource || protocol === "file" || !path.includes("/")) return undefined
  const origin = /^https?$/.test(protocol) ? new URL(url).origin : await resolveSshOrigin(resource)
  return { serverUrl: new URL(canonicalizeOrigin(origin)), path }
}

/** Parses the first of `urls` that names a repository on a server. Returns `undefined` if all are local or invalid. */
export async function findRemoteLocation(urls: readonly string[]): Promise<RemoteLocation | undefined> {
  for (const url of urls) {
    try {
      const location = await parseRemoteUrl(url)
      if (location) return location
    } catch {
      // The parser's error is not logged, because it quotes the URL with its password.
      logInfo("Skipped a remote URL that could not be parsed as a forge URL.")
    }
  }
  return undefined
}
