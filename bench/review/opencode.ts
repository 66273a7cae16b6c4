// Runs the developer's own opencode 1, with their providers and logins, for the review benchmark.
import { execFile, execFileSync } from "node:child_process"
import { randomUUID } from "node:crypto"
import { promisify } from "node:util"
import { parseModelName } from "../../plugins/shared/opencode.ts"
import type { HostClient, SessionAddress } from "../../tests/helpers/hosts/driver.ts"
import { LOCAL_PLUGIN_SPEC } from "../../tests/helpers/hosts/harness.ts"
import { type HostServer, startHostServer } from "../../tests/helpers/hosts/host-server.ts"
import { opencode1 } from "../../tests/helpers/hosts/opencode1.ts"

const COMMAND_TIMEOUT_MS = 30 * 60_000
const READ_ONLY_COMMANDS = ["git diff*", "git show*", "git log*", "git status*", "git grep*", "git blame*", "rg *"]
/** Nobody is there to answer a permission dialog, so no rule asks. */
const PERMISSIONS = {
  bash: { "*": "deny", ...Object.fromEntries(READ_ONLY_COMMANDS.map((pattern) => [pattern, "allow"])) },
  read: "allow",
  edit: "deny",
  webfetch: "deny",
  external_directory: "deny",
  doom_loop: "deny",
}

interface Message {
  readonly info: {
    readonly role: string
    readonly error?: unknown
    readonly tokens?: { input: number; cache: { read: number; write: number } }
  }
  readonly parts: readonly { readonly type: string; readonly text?: string }[]
}

/** What the subagents of one command did. */
export interface SubagentRun {
  readonly lastReply: string
  readonly requestCount: number
  /** Cached tokens are included. */
  readonly inputTokenCount: number
}

function getText(message: Message | undefined): string {
  return message?.parts.flatMap(({ type, text = "" }) => (type === "text" ? text : [])).join("\n") ?? ""
}

function countInputTokens({ info: { tokens } }: Message): number {
  return tokens ? tokens.input + tokens.cache.read + tokens.cache.write : 0
}

export class Opencode {
  readonly client: HostClient

  private constructor(
    private readonly binary: string,
    private readonly env: NodeJS.ProcessEnv,
    readonly server: HostServer,
  ) {
    this.client = opencode1.createClient(server.sendRequest)
  }

  /** Starts a server in which every agent uses `model`. Without `hasPlugin`, a globally installed Codeforge is off. */
  static async start({
    binary,
    model,
    hasPlugin,
  }: {
    binary: string
    model: string
    hasPlugin: boolean
  }): Promise<Opencode> {
    const version = execFileSync(binary, ["--version"], { encoding: "utf8" }).trim()
    if (!version.startsWith("1.")) throw new Error(`${binary} is version ${version}. Pass opencode 1 as --opencode.`)
    const password = randomUUID()
    const config = {
      model,
      agent: { build: { model }, ...(hasPlugin && { reviewer: { model } }) },
      plugin: hasPlugin ? [LOCAL_PLUGIN_SPEC] : [],
      permission: PERMISSIONS,
      share: "disabled",
    }
    const env = {
      ...process.env,
      ...opencode1.getServerEnvironment(password),
      OPENCODE_CONFIG_CONTENT: JSON.stringify(config),
      // A pull request must not load plugins of its own.
      OPENCODE_DISABLE_PROJECT_CONFIG: "1",
      CODEFORGE_ISOLATION: hasPlugin ? undefined : "off",
    }
    return new Opencode(binary, env, await startHostServer(binary, env, password))
  }

  /** Runs `job` in a new session in `directory`, and then deletes the session. */
  async withSession<T>(directory: string, job: (session: SessionAddress) => Promise<T>): Promise<T> {
    const session = { id: await this.client.createSession(directory), directory }
    try {
      return await job(session)
    } finally {
      await this.client.deleteSession(session)
    }
  }

  /** Runs a slash command through the CLI, since `fetch` gives up on a response after five minutes. */
  async runCommand(session: SessionAddress, name: string, argument: string): Promise<SubagentRun> {
    const target = ["--attach", this.server.url, "--dir", session.directory, "--session", session.id]
    const options = { cwd: session.directory, env: this.env, timeout: COMMAND_TIMEOUT_MS }
    const run = promisify(execFile)(this.binary, ["run", ...target, "--command", name, "--", argument], options)
    run.child.stdin?.end()
    await run
    const children: { id: string }[] = await this.client.callApi(session, "GET", `/session/${session.id}/children`)
    const messageLists = await Promise.all(
      children.map(({ id }): Promise<Message[]> => this.client.callApi(session, "GET", `/session/${id}/message`)),
    )
    // A step that was aborted before its request was sent has no tokens.
    const replies = messageLists.flat().filter((message) => countInputTokens(message) > 0)
    return {
      lastReply: getText(replies.at(-1)),
      requestCount: replies.length,
      inputTokenCount: replies.reduce((total, message) => total + countInputTokens(message), 0),
    }
  }

  /** Returns the reply of `model`, which has no tools, to `text`. */
  askModel(directory: string, model: string, text: string): Promise<string> {
    const { providerId, modelId } = parseModelName(model)
    return this.withSession(directory, async (session) => {
      const reply: Message = await this.client.callApi(session, "POST", `/session/${session.id}/message`, {
        model: { providerID: providerId, modelID: modelId },
        tools: { "*": false },
        parts: [{ type: "text", text }],
      })
      if (reply.info.error) throw new Error(`${model} failed: ${JSON.stringify(reply.info.error)}`)
      return getText(reply)
    })
  }
}
