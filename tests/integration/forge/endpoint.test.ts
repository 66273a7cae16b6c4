// These tests send no request. They check which URL and token a request would use.
import { delimiter } from "node:path"
import { beforeAll, expect, test, vi } from "vitest"
import { connectForge } from "../../../src/forge/connect.ts"
import { resolveForgeEndpoint, TOKEN_VARIABLES } from "../../../src/forge/endpoint.ts"
import { findForgeRemotes } from "../../../src/forge/remotes.ts"
import { resolveToken } from "../../../src/forge/token.ts"
import { captureError, stubForgeVariables } from "../../helpers/forge/support.ts"
import { createRepo, createTempDirectory, openDirectory } from "../../helpers/repo.ts"

beforeAll(() => {
  const bin = openDirectory(createTempDirectory("bin-"))
  // Like the real CLIs, these fakes prefer a token variable to a login, and glab falls back to a global token.
  bin.write({
    ssh: '#!/bin/sh\n[ "$3" = work ] && echo "hostname github.com" || echo "hostname $3"',
    gh: '#!/bin/sh\nprintenv GH_ENTERPRISE_TOKEN || { [ "$4" = known.example ] && echo gh-login; }',
    glab: [
      "#!/bin/sh",
      'case "$2 $3 $5" in',
      '"git-credential get ") grep -qx host=browser.example && echo password=refreshed ;;',
      '"get is_oauth2 browser.example") echo true ;;',
      '"get token browser.example") echo expired ;;',
      '"get token known.example") printenv GITLAB_TOKEN || echo glab-login ;;',
      '"get token "*) printenv GITLAB_TOKEN || echo general ;;',
      "esac",
    ].join("\n"),
    tea: '#!/bin/sh\nprintf "protocol=https\\nhost=known.example\\nusername=me\\npassword=tea-login\\n"',
  })
  vi.stubEnv("PATH", `${bin.path}${delimiter}${process.env.PATH}`)
})

function resolveEndpoint(url, variables = {}, setting = undefined) {
  stubForgeVariables(variables)
  return resolveForgeEndpoint({ push: { name: "origin", urls: [url] } }, setting)
}

const CODESPACE = { GITHUB_API_URL: "https://api.github.com", GITHUB_REPOSITORY: "x/y" }
const ENTERPRISE_RUNNER = { GITHUB_API_URL: "https://api.example/api/v3", GITHUB_REPOSITORY: "x/y" }

test.each([
  ["git@github.com:o/r.git", {}, "github https://api.github.com o/r"],
  ["https://me:p%40ss@GitHub.com/o/r.js/", {}, "github https://api.github.com o/r.js"],
  ["https://www.github.com/o/r", {}, "github https://api.github.com o/r"],
  ["ssh://git@ssh.github.com:443/o/r.git", {}, "github https://api.github.com o/r"],
  ["git@work:o/r.git", {}, "github https://api.github.com o/r"],
  ["work:o/r.git", {}, "github https://api.github.com o/r"],
  ["acme@acme.ghe.com:o/r.git", {}, "github https://api.acme.ghe.com o/r"],
  ["git@github.corp.example:o/r.git", {}, "github https://github.corp.example/api/v3 o/r"],
  ["git@code.example:12/r.git", { GH_HOST: "code.example" }, "github https://code.example/api/v3 12/r"],
  ["https://gitlab.com/g/tree/r.git", {}, "gitlab https://gitlab.com/api/v4 g/tree/r"],
  ["https://a.example/lab/g/r", { GITLAB_HOST: "a.example/lab/" }, "gitlab https://a.example/lab/api/v4 g/r"],
  ["ssh://git@a.example:22/g/r", { GL_HOST: "http://a.example:81" }, "gitlab http://a.example:81/api/v4 g/r"],
  ["http://gitea.example:3000/git/o/r.git", {}, "gitea http://gitea.example:3000/git/api/v1 o/r"],
  ["git@codeberg.org:o/r.git", {}, "gitea https://codeberg.org/api/v1 o/r"],
  ["git@gitlab.com:g/r.git", { GITHUB_API_URL: "https://a.example/" }, "github https://a.example g/r"],
  ["git@github.com:o/r.git", { GITHUB_REPOSITORY: "x/y" }, "github https://api.github.com o/r"],
  ["git@github.com:o/r.git", CODESPACE, "github https://api.github.com o/r"],
  ["git@gitlab.com:g/r.git", CODESPACE, "gitlab https://gitlab.com/api/v4 g/r"],
  ["git@codeberg.org:x/y.git", CODESPACE, "gitea https://codeberg.org/api/v1 x/y"],
  ["git@github.com:o/r.git", ENTERPRISE_RUNNER, "github https://api.github.com o/r"],
  ["git@api.example:o/r.git", ENTERPRISE_RUNNER, "github https://api.example/api/v3 o/r"],
  ["git@github.com:X/Y.git", ENTERPRISE_RUNNER, "github https://api.example/api/v3 X/Y"],
  ["git@mirror.example:o/r.git", CODESPACE, "github https://api.github.com x/y"],
  ["/srv/o/r.git", { GITHUB_REPOSITORY: "x/y", GITHUB_API_URL: "http://a/api/v1" }, "gitea http://a/api/v1 x/y"],
])("resolves %s with %j to %s", async (url, variables, expected) => {
  const { kind, apiUrl, repository } = await resolveEndpoint(url, variables)
  expect(`${kind} ${apiUrl} ${repository}`).toBe(expected)
})

test.each(["/srv/o/r.git", "../o/r", "file:///srv/o/r", "C:\\o\\r", "C:/o/r", "https://me:secret@a.example"])(
  "detects no forge for %s",
  async (url) => {
    await expect(resolveEndpoint(url)).rejects.toMatchObject({
      code: "FORGE_NOT_DETECTED",
      summary: "The remote origin does not point at a forge.",
    })
  },
)

test.each([
  ["https://api.github.com", "https://github.com"],
  ["https://api.acme.ghe.com", "https://acme.ghe.com"],
  ["https://api.example/api/v3", "https://api.example"],
])("derives from GITHUB_API_URL=%s the web address %s", async (apiUrl, expected) => {
  const { webUrl } = await resolveEndpoint("/srv/o/r.git", { GITHUB_API_URL: apiUrl, GITHUB_REPOSITORY: "x/y" })
  expect(webUrl).toBe(expected)
})

test("requires the forge setting for an unknown host, and ignores it for a known one", async () => {
  const { code, message } = await captureError(resolveEndpoint("https://me:secret@a.example/o/r"))
  expect(code).toBe("FORGE_NOT_DETECTED")
  expect(message).toMatch(/^Cannot tell which forge runs on a\.example\./)
  expect((await resolveEndpoint("https://a.example/o/r", {}, "gitea")).kind).toBe("gitea")
  expect((await resolveEndpoint("https://github.com/o/r", {}, "gitlab")).kind).toBe("github")
})

const PUBLIC_TOKENS = { GH_TOKEN: "hub", GITHUB_TOKEN: "hub", GITLAB_TOKEN: "lab" }

const ALL_TOKENS = Object.fromEntries(
  Object.values(TOKEN_VARIABLES).flatMap((names) => names.map((name) => [name, "x"])),
)

test.each(["github", "gitlab", "gitea", undefined])(
  "with forge=%s, withholds token variables from a host that the environment does not name",
  async (setting) => {
    const hosts = ["github.com.example", "gitlab.com.example", "gitea.example"]
    for (const host of setting ? [...hosts, "a.example", "github.com@a.example"] : hosts) {
      const endpoint = await resolveEndpoint(`https://${host}/o/r`, ALL_TOKENS, setting)
      await expect(resolveToken(endpoint)).rejects.toMatchObject({
        code: "FORGE_TOKEN_MISSING",
        message: expect.stringMatching(/^There is no token for .*_TOKEN was not sent/s),
      })
    }
  },
)

test.each(["github", "gitlab", "gitea"])(
  "on %s, setting the variables that the hint names supplies the token",
  async (setting) => {
    const url = "https://a.example:8443/o/r"
    const { hint } = await captureError(resolveToken(await resolveEndpoint(url, {}, setting)))
    const [, hostVariable, address, tokenVariable] = /^Set (\w+) to (\S+) and (\w+) to its token/.exec(hint)
    const endpoint = await resolveEndpoint(url, { [hostVariable]: address, [tokenVariable]: "own" })
    expect(endpoint.webUrl).toBe("https://a.example:8443")
    expect((await resolveToken(endpoint)).value).toBe("own")
  },
)

test.each([
  ["github.com", "github", PUBLIC_TOKENS, "hub"],
  ["gitlab.com", "gitlab", PUBLIC_TOKENS, "lab"],
  ["a.example", "gitlab", { GITLAB_HOST: "a.example", GITLAB_TOKEN: " own\r\n" }, "own"],
  ["a.example", "github", { ...PUBLIC_TOKENS, GH_HOST: "a.example", GH_ENTERPRISE_TOKEN: "own" }, "own"],
  ["a.example", "github", { GITEA_SERVER_URL: "a.example", GITEA_TOKEN: "own" }, "own"],
  ["a.example", "github", { GITHUB_API_URL: "https://a.example/api/v1", GITEA_TOKEN: "own" }, "own"],
  ["codeberg.org", "github", { GITEA_TOKEN: "own" }, "own"],
  ["known.example", "gitea", { GITEA_TOKEN: "for-codeberg" }, "tea-login"],
  ["known.example", "github", { GH_HOST: "b.example", GH_ENTERPRISE_TOKEN: "for-b" }, "gh-login"],
  ["known.example", "gitlab", PUBLIC_TOKENS, "glab-login"],
  ["browser.example", "gitlab", {}, "refreshed"],
  ["known.example", "gitea", { GITEA_SERVER_URL: "b.example", GITEA_TOKEN: "for-b" }, "tea-login"],
])("for %s with forge=%s and %j, uses the token %s", async (host, setting, variables, expected) => {
  expect((await resolveToken(await resolveEndpoint(`https://${host}/o/r`, variables, setting))).value).toBe(expected)
})

test("uses the remote named origin, or else the only remote", async () => {
  stubForgeVariables(PUBLIC_TOKENS)
  const repo = createRepo()
  await expect(connectForge(repo.path)).rejects.toMatchObject({
    code: "FORGE_NOT_DETECTED",
    summary: expect.stringContaining("no remote"),
  })
  repo.git("remote", "add", "hub", "https://github.com/o/r")
  expect((await connectForge(repo.path)).remote).toBe("hub")
  repo.git("remote", "add", "origin", "https://gitlab.com/o/r")
  expect((await connectForge(repo.path)).remote).toBe("origin")
})

const FORK = { "remote.origin.url": "https://me:secret@github.com/me/r.git" }
const UPSTREAM = { "remote.upstream.url": "git@github.com:o/r.git" }

test.each([
  ["upstream", { ...FORK, ...UPSTREAM }, "origin me/r upstream o/r"],
  [
    "origin if upstream is on another host",
    { ...FORK, "remote.upstream.url": "git@gitlab.com:o/r" },
    "origin - origin me/r",
  ],
  [
    "origin if that is gh's default",
    { ...FORK, ...UPSTREAM, "remote.origin.gh-resolved": "base" },
    "origin - origin me/r",
  ],
  [
    "gh's default remote",
    { ...FORK, ...UPSTREAM, "remote.Team.url": "git@github.com:t/r", "remote.Team.gh-resolved": "base" },
    "origin me/r Team t/r",
  ],
  [
    "gh's default repository, which has no remote",
    { ...FORK, "remote.origin.gh-resolved": "o/r" },
    "origin me/r https://github.com/o/r.git o/r",
  ],
  [
    "glab's default repository",
    { "remote.origin.url": "git@gitlab.com:me/r.git", "remote.origin.glab-resolved-base": "base:g/s/r" },
    "origin me/r git@gitlab.com:g/s/r.git g/s/r",
  ],
  [
    "upstream if glab marks origin as the head",
    { ...FORK, ...UPSTREAM, "remote.origin.glab-resolved": "head:me/r" },
    "origin me/r upstream o/r",
  ],
  [
    "origin if pushes go to another remote",
    {
      "remote.origin.url": "git@github.com:o/r",
      "remote.fork.url": "git@github.com:me/r",
      "remote.pushDefault": "fork",
    },
    "fork me/r origin o/r",
  ],
  [
    "the repository of url if pushurl names a fork",
    { "remote.origin.url": "https://github.com/o/r", "remote.origin.pushurl": "git@github.com:me/r.git" },
    "origin me/r origin o/r",
  ],
  ...["git@github.com:Me/r.git", "git@gitlab.com:mirror/r.git", "no_push"].map((pushUrl) => [
    `origin, without a fork, if pushurl is ${pushUrl}`,
    { ...FORK, "remote.origin.pushurl": pushUrl },
    "origin - origin me/r",
  ]),
])("pull requests belong to %s", async (_, config, expected) => {
  // A codespace that was created from the fork names the fork.
  stubForgeVariables({ ...CODESPACE, GITHUB_REPOSITORY: "me/r" })
  const repo = createRepo()
  for (const [key, value] of Object.entries(config)) repo.git("config", key, value)
  const remotes = await findForgeRemotes(repo.path)
  const { fork = "-", repository } = await resolveForgeEndpoint(remotes, undefined)
  expect(`${remotes.push.name} ${fork} ${remotes.base.remote} ${repository}`).toBe(expected)
})
