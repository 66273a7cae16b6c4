import { afterAll, beforeAll, beforeEach, expect } from "vitest"
import { createRepo } from "../repo.ts"
import { HostHarness, type HostHarnessOptions } from "./harness.ts"

/** Starts one real opencode for the enclosing test file or suite, and returns fixtures that use it. */
export function useHost(options: HostHarnessOptions) {
  let harness: HostHarness
  beforeAll(async () => {
    harness = await HostHarness.start(options)
  })
  beforeEach(() => harness.script.reset())
  afterAll(() => harness?.stop())

  /** Creates a repository with `files`, and a session in it. */
  async function createSession(files?: Record<string, string>) {
    const repo = createRepo(files)
    return {
      harness,
      repo,
      session: await harness.openSession(repo.path),
      tools: harness.tools,
      script: harness.script,
    }
  }

  /** As `createSession`, with a change that adds notes.txt. */
  async function createSessionWithChange(files?: Record<string, string>) {
    const fixture = await createSession(files)
    await fixture.session.runTurn(harness.tools.write("notes.txt", "first draft\n"))
    expect(fixture.repo.getStatus()).toBe("")
    return fixture
  }

  /** Makes the reviewer's model never reply. Resolves when its request arrives. */
  function blockReviewer(): Promise<void> {
    return new Promise((resolve) => {
      harness.script.reviewer = () => [() => new Promise(() => resolve())]
    })
  }

  return { createSession, createSessionWithChange, blockReviewer }
}
