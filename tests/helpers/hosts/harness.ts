// Runs a real opencode offline, with a temporary home directory and a scripted model.
import { randomUUID } from "node:crypto"
import { rmSync } from "node:fs"
import { join } from "node:path"
import { ensureHostBinary, type Generation } from "./binary.ts"
import type { HostClient, HostDriver, HostTools } from "./driver.ts"
import { createHome, createHomeEnvironment } from "./home.ts"
import { type HostServer, startHostServer } from "./host-server.ts"
import { ModelScript } from "./model-script.ts"
import { type ModelServer, startModelServer } from "./model-server.ts"
import { opencode1 } from "./opencode1.ts"
import { opencode2 } from "./opencode2.ts"
import { TestSession } from "./test-session.ts"

/** This working copy, as a plugin spec. */
export const LOCAL_PLUGIN_SPEC = new URL("../../..", import.meta.url).href.replace(/\/$/, "")

const DRIVERS: Readonly<Record<Generation, HostDriver>> = { 1: opencode1, 2: opencode2 }

export interface HostHarnessOptions {
  readonly generation: Generation
  /** A plugin spec. Defaults to this working copy; `false` runs opencode without the plugin. */
  readonly plugin?: string | false
  /** Additional keys for the global opencode.json, in that generation's format. */
  readonly config?: Readonly<Record<string, unknown>>
  readonly env?: NodeJS.ProcessEnv
}

export class HostHarness {
  readonly home = createHome()
  private readonly password = randomUUID()
  private runningServer: HostServer | undefined

  private constructor(
    private options: HostHarnessOptions,
    readonly script: ModelScript,
    readonly model: ModelServer,
  ) {}

  /**
   * Creates the home directory and the model server, but no opencode server. That suffices to run opencode with `env`.
   */
  static async prepare(options: HostHarnessOptions): Promise<HostHarness> {
    const script = new ModelScript()
    const harness = new HostHarness(options, script, await startModelServer((request) => script.getReply(request)))
    harness.writeConfig()
    return harness
  }

  /** As `prepare`, and also starts `opencode serve`. */
  static async start(options: HostHarnessOptions): Promise<HostHarness> {
    const harness = await HostHarness.prepare(options)
    await harness.restart()
    return harness
  }

  get generation(): Generation {
    return this.options.generation
  }

  /** Returns the path of the opencode binary, and downloads it first if it is not cached. */
  ensureBinary(): string {
    return ensureHostBinary(this.generation)
  }

  get tools(): HostTools {
    return this.driver.tools
  }

  /** The complete environment for opencode, or for another program that must use the same home directory. */
  get env(): NodeJS.ProcessEnv {
    return { ...createHomeEnvironment(this.home), ...this.driver.environment, ...this.options.env }
  }

  /** As `env`, for a client that attaches to `server.url`. */
  get serverEnv(): NodeJS.ProcessEnv {
    return { ...this.env, ...this.driver.getServerEnvironment(this.password) }
  }

  get server(): HostServer {
    if (!this.runningServer) throw new Error("The harness has no server. Use HostHarness.start(), or call restart().")
    return this.runningServer
  }

  get client(): HostClient {
    return this.driver.createClient(this.server.sendRequest)
  }

  /** Creates a session in `directory`, or attaches to the existing session `id`. */
  async openSession(directory: string, id?: string): Promise<TestSession> {
    return new TestSession(
      id ?? (await this.client.createSession(directory)),
      directory,
      () => this.client,
      this.script,
    )
  }

  /** Kills the server and starts another with the same home. Simulates a crash or, with `overrides`, an upgrade. */
  async restart(overrides: Partial<HostHarnessOptions> = {}): Promise<void> {
    await this.runningServer?.kill()
    this.options = { ...this.options, ...overrides }
    this.writeConfig()
    this.runningServer = await startHostServer(this.ensureBinary(), this.serverEnv, this.password)
  }

  async stop(): Promise<void> {
    await this.runningServer?.kill()
    this.model.stop()
    rmSync(this.home, { recursive: true, force: true, maxRetries: 10 })
  }

  private get driver(): HostDriver {
    return DRIVERS[this.generation]
  }

  private writeConfig(): void {
    const { plugin = LOCAL_PLUGIN_SPEC, config = {} } = this.options
    const configDirectory = join(this.home, ".config", "opencode")
    this.driver.writeConfig({ configDirectory, modelUrl: this.model.url, plugin: plugin || undefined, config })
  }
}
