import { CodeforgeError } from "../util/index.ts"
import { type ForgeEndpoint, getServerTokenVariables, HOST_VARIABLES, TOKEN_VARIABLES } from "./endpoint.ts"
import type { ForgeKind } from "./forge.ts"
import { readCliOutput } from "./read-cli-output.ts"

export interface Token {
  readonly value: string
  /** The environment variable or login command that supplied the token, for messages. */
  readonly source: string
}

interface ForgeCli {
  readonly loginCommand: string
  /** Returns the token that the CLI has stored for `serverUrl`; empty or `undefined` if it has none. */
  readToken(serverUrl: URL): Promise<string | undefined>
}

// The CLIs return the value of these variables for any host, so they run with the variables unset.
const HIDDEN_VARIABLES = [...Object.values(TOKEN_VARIABLES).flat(), "OAUTH_TOKEN", "CI_JOB_TOKEN"]
const CLI_ENV: NodeJS.ProcessEnv = Object.fromEntries(HIDDEN_VARIABLES.map((name) => [name, undefined]))

function readGhToken({ host }: URL): Promise<string> {
  return readCliOutput("gh", ["auth", "token", "--hostname", host], { env: CLI_ENV })
}

/** Runs `command`, which implements git's credential helper protocol, and returns its fields for `serverUrl`. */
async function readCredential(command: readonly string[], { protocol, host }: URL): Promise<Map<string, string>> {
  const [program = "", ...args] = command
  const input = `protocol=${protocol.slice(0, -1)}\nhost=${host}\n\n`
  const output = await readCliOutput(program, [...args, "get"], { env: CLI_ENV, input })
  return new Map([...output.matchAll(/^(\w+)=(.*)/gm)].map(([, name = "", value = ""]) => [name, value]))
}

async function readGlabToken(serverUrl: URL): Promise<string | undefined> {
  const { host } = serverUrl
  const readConfig = (key: string, hostName: string): Promise<string> =>
    readCliOutput("glab", ["config", "get", key, "--host", hostName], { env: CLI_ENV })
  // The token of a browser login expires after two hours. The credential helper refreshes it; `config get` does not.
  const token =
    (await readConfig("is_oauth2", host)) === "true"
      ? (await readCredential(["glab", "auth", "git-credential"], serverUrl)).get("password")
      : await readConfig("token", host)
  if (host === "gitlab.com") return token
  // For a host without a login, glab returns its global token, which must not be sent to that host.
  return token === (await readConfig("token", "unknown.invalid")) ? undefined : token
}

async function readTeaToken(serverUrl: URL): Promise<string | undefined> {
  const credential = await readCredential(["tea", "login", "helper"], serverUrl)
  return credential.get("host") === serverUrl.host ? credential.get("password") : undefined
}

const FORGE_CLIS: Readonly<Record<ForgeKind, ForgeCli>> = {
  github: { loginCommand: "gh auth login", readToken: readGhToken },
  gitlab: { loginCommand: "glab auth login", readToken: readGlabToken },
  gitea: { loginCommand: "tea login add", readToken: readTeaToken },
}

function findEnvironmentToken(variableNames: readonly string[]): Token | undefined {
  for (const name of variableNames) {
    const value = process.env[name]?.trim()
    if (value) return { value, source: name }
  }
  return undefined
}

function createMissingTokenError(endpoint: ForgeEndpoint): CodeforgeError {
  const { kind, tokenVariables } = endpoint
  const createError = (assignments: string, details: string[] = []) =>
    new CodeforgeError("FORGE_TOKEN_MISSING", `There is no token for ${endpoint.webUrl}.`, {
      hint: `Set ${assignments}, or run \`${FORGE_CLIS[kind].loginCommand}\`, then try again.`,
      details,
    })
  if (tokenVariables.length > 0) return createError([...new Set(tokenVariables)].join(" or "))

  const [hostVariable] = HOST_VARIABLES[kind]
  const serverVariables = getServerTokenVariables(kind)
  const withheldVariable = findEnvironmentToken(serverVariables)?.source
  // gh also reads GH_HOST, and accepts only a bare host name there.
  const hostValue = kind === "github" ? endpoint.webUrl.replace("https://", "") : endpoint.webUrl
  return createError(
    `${hostVariable} to ${hostValue} and ${withheldVariable ?? serverVariables[0]} to its token`,
    withheldVariable ? [`${withheldVariable} was not sent, since ${hostVariable} does not name that host.`] : [],
  )
}

/**
 * Returns the token for `endpoint`, from one of its `tokenVariables` or else from the forge CLI's login.
 * The CLIs store tokens by host, so a wrong `forge` setting cannot obtain another host's token.
 */
export async function resolveToken(endpoint: ForgeEndpoint): Promise<Token> {
  const environmentToken = findEnvironmentToken(endpoint.tokenVariables)
  if (environmentToken) return environmentToken
  const cli = FORGE_CLIS[endpoint.kind]
  const value = await cli.readToken(new URL(endpoint.webUrl))
  if (!value) throw createMissingTokenError(endpoint)
  return { value, source: `\`${cli.loginCommand}\`` }
}
